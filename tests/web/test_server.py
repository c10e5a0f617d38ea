"""The `serve` and `verdicts` commands, and the server that `serve` runs."""

import sys

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from factfill.cli import main
from factfill.storage.review_labels import Label, ReviewLabelStore
from factfill.web import server
from factfill.web.app import create_app
from factfill.web.model_loader import ModelLoader
from factfill.web.server import create_listener


@pytest.fixture
def run_cli(capsys):
    def run_cli(*arguments, exit_status=0):
        with pytest.raises(SystemExit) as exit_info:
            main(list(map(str, arguments)))
        assert exit_info.value.code == exit_status
        return capsys.readouterr()

    return run_cli


def test_confirmed_labels_survive_kill_under_concurrent_clients(
    serve_benchmark, model_directory, geography_splits
):
    triples = geography_splits.train[:480]
    confirmed, stored = serve_benchmark.submit_labels_and_kill(
        model_directory, triples, client_count=16
    )
    assert len(triples) / 2 <= len(confirmed) < len(triples)
    assert confirmed <= stored
    assert len(stored - confirmed) <= 16  # each client had at most one in flight


def test_verdicts_command_lists_labels(run_cli, model_directory):
    ReviewLabelStore(model_directory).put_label(Label(("Peru", "borders", "Japan"), False, "audit"))
    header, row = (
        line.split("\t") for line in run_cli("verdicts", model_directory).out.splitlines()
    )
    assert header[:5] == ["head", "relation", "tail", "judged_true", "origin"]
    assert row[:5] == ["Peru", "borders", "Japan", "false", "audit"]
    run_cli("verdicts", model_directory, "--out", model_directory.parent / "verdicts.jsonl")
    assert '"judged_true":false' in (model_directory.parent / "verdicts.jsonl").read_text()


def test_serve_rejects_invalid_arguments_before_starting(run_cli, model_directory):
    with create_listener("127.0.0.1", 0) as occupied:
        assert (
            "another --host or --port"
            in run_cli(
                "serve", model_directory, "--port", occupied.getsockname()[1], exit_status=2
            ).err
        )
    assert "port 70000" in run_cli("serve", model_directory, "--port", 70000, exit_status=2).err
    assert (
        "no model in" in run_cli("serve", model_directory / "none", "--port", 0, exit_status=2).err
    )
    assert "--token needs" in run_cli("serve", model_directory, "--token", "abc", exit_status=2).err
    assert (
        "share"
        in run_cli("serve", model_directory, "--port", 0, "--missing-share", 2, exit_status=2).err
    )


def test_serve_requires_extra(run_cli, model_directory, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "pip install '.[serve]'" in run_cli("serve", model_directory, exit_status=2).err


def test_server_limits_blas_to_one_thread(model_directory, monkeypatch):
    thread_pools = []
    app = create_app(ModelLoader(model_directory, 1))
    monkeypatch.setattr(server._Server, "run", lambda *_: thread_pools.extend(threadpool_info()))
    monkeypatch.setattr(server.logger, "setLevel", lambda level: None)
    with threadpool_limits(2, "blas"), create_listener("127.0.0.1", 0) as listener:
        server.run_server(app, listener, None, print)
    assert min(pool["num_threads"] for pool in thread_pools if pool["user_api"] == "blas") == 1
