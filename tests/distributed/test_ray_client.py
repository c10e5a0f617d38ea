"""A real Ray cluster of two nodes, on this machine's loopback interface."""

import io
import ipaddress
import json
import os
import signal
import socket
from contextlib import redirect_stdout
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import ray
from ray import cluster_utils

import factfill
from factfill import FactfillError
from factfill.calibration.proposal_table import build_proposal_table, rank_proposals
from factfill.cli import main
from factfill.distributed import block_loop, ray_client
from factfill.distributed.ray_client import Cluster, restrict_to_loopback
from factfill.distributed.sharded_search import ShardedAnswerSearch
from factfill.distributed.sharded_table import InMemoryShards, LazyShardedTable
from factfill.graph.triples import HEAD, TAIL
from factfill.stacking.split_context import SplitContext
from factfill.storage.checkpoints import Checkpoint

OPTIONS = {"model": "complex", "dim": 16, "epochs": 6, "threads": 1}


@pytest.fixture(scope="module")
def ray_cluster():
    other_processes = set(psutil.Process().children(True))
    sigterm_handler = signal.getsignal(signal.SIGTERM)
    with restrict_to_loopback():
        nodes = cluster_utils.Cluster(shutdown_at_exit=False)
        try:
            for _ in range(2):
                nodes.add_node(include_dashboard=False, no_monitor=True)
            assert Cluster(nodes.address).size[:2] == (2, 1)
            yield SimpleNamespace(
                address=nodes.address,
                list_processes=lambda: set(psutil.Process().children(True)) - other_processes,
            )
        finally:
            ray.shutdown()
            nodes.shutdown()
            signal.signal(signal.SIGTERM, sigterm_handler)


@pytest.fixture(scope="module")
def recovered_run(ray_cluster, geography_splits, tmp_path_factory):
    """A training run whose worker was killed in the second round of the third epoch."""
    model_directory = tmp_path_factory.mktemp("model")
    log_directory = tmp_path_factory.mktemp("task_log")
    kill_marker = model_directory / ".killed"
    train_block = block_loop.train_block

    def train_block_and_crash_once(block, inputs, seed, *arguments):
        results = train_block(block, inputs, seed, *arguments)
        (log_directory / f"{seed} {ray.get_runtime_context().get_node_id()} {os.getpid()}").touch()
        if len(list(log_directory.iterdir())) >= 15 and not kill_marker.exists():
            kill_marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return results

    with pytest.MonkeyPatch.context() as patch, redirect_stdout(io.StringIO()) as stdout:
        patch.setattr(block_loop, "train_block", train_block_and_crash_once)
        patch.setattr(Checkpoint, "is_due", lambda *arguments: False)
        factfill.train(
            geography_splits.train,
            valid=geography_splits.valid,
            out=model_directory,
            cluster="auto",
            **OPTIONS,
        )
    assert not stdout.getvalue()  # by default, Ray prints the worker's death there
    tasks = [path.name.split() for path in log_directory.iterdir()]
    return SimpleNamespace(model_directory=model_directory, tasks=tasks)


def test_killed_worker_repeats_one_block_with_identical_result(
    recovered_run, geography_splits, inline_options
):
    seeds, node_ids, _ = map(set, zip(*recovered_run.tasks, strict=True))
    assert (len(seeds), len(node_ids)) == (6 * 6, 2)
    # Two workers may both find that the kill marker does not exist yet.
    assert len(recovered_run.tasks) - len(seeds) in (1, 2)
    options = OPTIONS | inline_options | {"valid": geography_splits.valid, "probabilities": False}
    expected = factfill.train(geography_splits.train, **options)._artifacts.embedding
    model = factfill.load(recovered_run.model_directory)
    assert np.array_equal(model._artifacts.embedding.entities, expected.entity_table.join())
    assert model.evaluate(geography_splits.test)["filtered"]["mrr"] > 0.3


@pytest.mark.parametrize("task", ["entity", "relation", "classify"])
def test_cluster_evaluation_equals_local_evaluation(recovered_run, geography_splits, capsys, task):
    paths = [str(recovered_run.model_directory), str(geography_splits.test_file)]
    with pytest.raises(SystemExit, match="0"):
        main(["evaluate", *paths, "--task", task, "--cluster", "auto", "--json"])
    report = json.loads(capsys.readouterr().out)
    local_model = factfill.load(recovered_run.model_directory)
    assert report == local_model.evaluate(geography_splits.test, task=task)


def test_cluster_proposals_equal_local_proposals(recovered_run):
    proposals = factfill.load(recovered_run.model_directory, cluster="auto").populate()
    local_model = factfill.load(recovered_run.model_directory)
    assert proposals.equals(local_model.populate())
    assert proposals["probability"].is_between(0, 1).sum() == 100

    artifacts = local_model._artifacts
    context = SplitContext(artifacts.split, artifacts.base_models).score_queries(1, build_pool=True)
    local_table = build_proposal_table(artifacts.calibrator, context, 1)
    stored, expected = (
        rank_proposals(artifacts.calibrator, table).head(500)
        for table in (artifacts.proposal_table, local_table)
    )
    assert stored.drop("probability").equals(expected.drop("probability"))
    assert np.allclose(stored["probability"], expected["probability"], atol=1e-5)


@pytest.mark.usefixtures("recovered_run")
def test_ray_processes_use_only_loopback_sockets(ray_cluster):
    connections = [
        connection
        for process in ray_cluster.list_processes()
        for connection in process.net_connections()
    ]
    assert sum(connection.status == psutil.CONN_LISTEN for connection in connections) >= 5
    for connection in connections:
        for host, _ in filter(None, (connection.laddr, connection.raddr)):
            assert ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback


def test_local_ray_disables_usage_stats_and_metadata_lookup(monkeypatch):
    from ray._common.usage import usage_lib
    from ray._private import ray_constants

    init_calls = []

    def record_init(address, num_cpus, include_dashboard, **options):
        config_path = os.path.expanduser("~/ray_bootstrap_config.yaml")  # noqa: PTH111
        assert usage_lib.get_cluster_config_to_report(config_path).cloud_provider == "local"
        assert not usage_lib.usage_stats_enabled()
        init_calls.append((address, num_cpus, include_dashboard, ray_constants.ENABLE_RAY_CLUSTER))

    for name in ("HOME", "USERPROFILE", "RAY_USAGE_STATS_ENABLED"):  # `ray_cluster` may set them
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(ray_constants, "ENABLE_RAY_CLUSTER", True)
    monkeypatch.setattr(usage_lib, "get_cloud_from_metadata_requests", None)
    monkeypatch.setattr(ray, "init", record_init)
    ray_client._connect("local", threads=3)
    assert init_calls == [("local", 3, False, False)]


def test_restrict_to_loopback_restores_environment_after_error(monkeypatch):
    from ray._private import ray_constants

    monkeypatch.setattr(ray_constants, "ENABLE_RAY_CLUSTER", True)
    expected = os.environ.copy()
    with pytest.raises(RuntimeError), restrict_to_loopback():
        os.environ["FACTFILL_TEST_VARIABLE"] = "1"
        raise RuntimeError
    assert os.environ == expected
    assert ray_constants.ENABLE_RAY_CLUSTER


def test_sharded_search_merges_results_of_shard_actors(ray_cluster):
    vectors = np.random.default_rng(0).normal(size=(600, 32)).astype(np.float32)
    table = LazyShardedTable(Cluster(ray_cluster.address), InMemoryShards(vectors, 2))
    search = ShardedAnswerSearch(table, lambda side, queries: vectors[queries[:, HEAD]])
    queries = np.array([(h, 0, 0) for h in range(50)], np.int32)
    entities, scores = search.search_answers(TAIL, queries, 4)
    assert (entities[:, 0] == np.arange(50)).mean() > 0.9
    assert np.allclose(scores, np.einsum("qj,qcj->qc", vectors[:50], vectors[entities]), atol=1e-4)
    assert (np.diff(scores) <= 0).all()


def test_get_objects_unwraps_factfill_error_of_upstream_task(ray_cluster):
    def raise_error():
        raise FactfillError("invalid")

    cluster = Cluster(ray_cluster.address)
    ref = cluster.submit_task(lambda value: value, cluster.submit_task(raise_error))
    with pytest.raises(FactfillError, match=r"^invalid$"):
        cluster.get_objects([ref])


def test_node_with_other_factfill_version_is_rejected(ray_cluster, monkeypatch):
    driver_pid = os.getpid()
    monkeypatch.setattr(
        ray_client, "_get_installed_version", lambda: "1.0" if os.getpid() == driver_pid else "0.9"
    )
    with pytest.raises(FactfillError, match=r"does not have factfill 1\.0"):
        Cluster(ray_cluster.address).size  # noqa: B018


def test_connect_to_closed_port_fails_before_ray_init(monkeypatch):
    monkeypatch.setattr(ray, "init", None)
    with socket.socket() as bound_socket:  # bound, but not listening
        bound_socket.bind(("127.0.0.1", 0))
        with pytest.raises(FactfillError, match="cannot connect to Ray at 127"):
            ray_client._connect(f"127.0.0.1:{bound_socket.getsockname()[1]}", None)


@pytest.mark.usefixtures("ray_cluster")
def test_connection_to_second_cluster_is_rejected():
    with pytest.raises(FactfillError, match="already connected to Ray at"):
        Cluster("local").put_object(0)


def test_cluster_is_not_restarted_after_shutdown(ray_cluster, monkeypatch):
    cluster = Cluster(ray_cluster.address)
    cluster.put_object(0)
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    monkeypatch.setattr(ray, "init", None)
    with pytest.raises(FactfillError, match="was shut down"):
        cluster.put_object(0)
