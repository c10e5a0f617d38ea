"""`factfill.train(cluster=...)` on the inline cluster."""

import logging
import pickle

import numpy as np
import pytest

import factfill
from factfill import FactfillError
from factfill.distributed import block_loop, partial_models, ray_client, sharded_table
from factfill.distributed.sharded_model import SHARDABLE_MODELS
from factfill.distributed.sharded_table import ShardedTable
from factfill.embeddings.training.loop import LocalLoop
from factfill.errors import ClusterDataLossError
from factfill.features import query_statistics
from factfill.runtime import extras
from factfill.storage.checkpoints import Checkpoint
from factfill.storage.sharded_array import ShardedArray

FAST_OPTIONS = {"dim": 16, "probabilities": False}
MAIN_MODELS = ["complex", "pbe", "transe"]


@pytest.fixture
def checkpoint_every_epoch(monkeypatch):
    monkeypatch.setattr(Checkpoint, "is_due", lambda *arguments: True)


def load_entity_vectors(model_directory):
    return factfill.load(model_directory).vectors()["vector"].to_numpy()


@pytest.mark.parametrize("name", MAIN_MODELS)
def test_cluster_training_mrr_is_close_to_local_mrr(geography_splits, inline_options, name):
    splits = geography_splits
    options = {"model": name, "valid": splits.valid, "epochs": 12, "threads": 1, **FAST_OPTIONS}
    local_mrr, cluster_mrr = (
        factfill.train(splits.train, **options | extra).evaluate(splits.test)["filtered"]["mrr"]
        for extra in ({}, inline_options)
    )
    assert local_mrr > 0.15
    assert cluster_mrr > 0.85 * local_mrr


@pytest.mark.parametrize("name", sorted(set(SHARDABLE_MODELS) - set(MAIN_MODELS)))
def test_cluster_model_learns_and_ranks_like_joined_model(
    geography_splits, inline_options, tmp_path, name
):
    splits = geography_splits
    options = {"model": name, "valid": splits.valid[:20], "epochs": 3, "partitions": 3}
    sharded = factfill.train(
        splits.train, out=tmp_path, **options, **FAST_OPTIONS, **inline_options
    )
    task = "relation" if name == "jrme" else "entity"
    mrr, expected = (
        model.evaluate(splits.test, task=task)["filtered"]["mrr"]
        for model in (sharded, factfill.load(tmp_path))
    )
    assert mrr == pytest.approx(expected, abs=1e-3)
    assert mrr > (0.4 if name == "jrme" else 0.04)  # about twice the MRR of random scores


def test_cluster_training_learns_mentions(mention_dataset, inline_options):
    options = {"model": "pbe", "epochs": 10, "partitions": 3, **FAST_OPTIONS, **inline_options}
    model = factfill.train(mention_dataset.train, **options)
    assert model.evaluate(mention_dataset.test, task="relation")["raw"]["hits_at_1"] > 0.9


def test_cluster_training_lowers_scores_of_labeled_negatives(geography_splits, inline_options):
    def compute_score_gap(negatives):
        """How far the first 60 test triples score below the others, in standard deviations."""
        options = {"model": "complex", "epochs": 10, "dim": 32, "probabilities": False}
        model = factfill.train(geography_splits.train, false=negatives, **options, **inline_options)
        scores = model.score(geography_splits.test)["score"]
        return (scores[60:].mean() - scores[:60].mean()) / scores.std()

    assert compute_score_gap(geography_splits.test[:60]) > compute_score_gap(None) + 0.1


def test_cluster_epoch_trains_on_each_labeled_negative_once(
    geography_splits, inline_options, monkeypatch
):
    pair_counts = []
    monkeypatch.setattr(
        LocalLoop, "train_on_negatives", lambda loop, pairs: pair_counts.append(len(pairs))
    )
    heads = sorted({head for head, _, _ in geography_splits.train})[:30]
    negatives = [(head, "borders", head) for head in heads]
    options = {"model": "transe", "epochs": 2, "valid": geography_splits.valid, **FAST_OPTIONS}
    factfill.train(geography_splits.train, false=negatives, **options, **inline_options)
    assert sum(pair_counts) == 2 * len(negatives)


def test_cluster_training_handles_empty_blocks(inline_options):
    chain = [(f"e{i}", f"r{i % 7}", f"e{i + 1}") for i in range(40)]
    options = {"model": "transe", "epochs": 2, "sampler": "bernoulli", "partitions": 10}
    model = factfill.train(chain, **options, **FAST_OPTIONS, **inline_options)
    assert model.score(chain)["score"].is_finite().all()


@pytest.mark.usefixtures("checkpoint_every_epoch")
def test_no_cluster_task_holds_whole_entity_table(
    geography_splits, inline_options, monkeypatch, tmp_path
):
    row_counts = []

    def record_row_count(model, *tables):
        row_counts.append(sum(map(len, tables)))
        return partial_models.attach_entities(model, *tables)

    for module in ("block_training", "sharded_model", "sharded_ranking", "sharded_scorer"):
        monkeypatch.setattr(f"factfill.distributed.{module}.attach_entities", record_row_count)
    monkeypatch.setattr(query_statistics, "MAX_EXACT_SEARCH_SIZE", 0)  # as in a large graph
    monkeypatch.setattr(sharded_table, "_MIN_GATHER_BATCH_SIZE", 1)
    monkeypatch.setattr(ShardedArray, "join", None)
    options = {"model": "complex", "dim": 8, "max_epochs": 2, "partitions": 8, **inline_options}
    report = factfill.train(geography_splits.train, out=tmp_path, **options).report
    model = factfill.load(tmp_path, **inline_options)
    model.evaluate(geography_splits.test)
    assert len(model.populate()) == 100
    assert report["checks"]
    assert max(row_counts) < 0.4 * report["entities"]
    with pytest.raises(FactfillError, match="load it without `cluster`"):
        model.vectors()


@pytest.mark.usefixtures("checkpoint_every_epoch")
@pytest.mark.parametrize("error_class", [KeyboardInterrupt, ClusterDataLossError])
def test_cluster_training_resumes_from_checkpoint_after_failure(
    geography_splits, inline_options, monkeypatch, tmp_path, caplog, error_class
):
    options = {"model": "pbe", "max_epochs": 4, **FAST_OPTIONS, **inline_options}
    factfill.train(geography_splits.train, out=tmp_path / "uninterrupted", **options)
    blocks = []
    train_block = block_loop.train_block

    def fail_once(block, *arguments):
        blocks.append(block)
        if len(blocks) == 16:  # in the third epoch
            raise error_class
        return train_block(block, *arguments)

    monkeypatch.setattr(block_loop, "train_block", fail_once)
    caplog.set_level(logging.INFO, "factfill")
    if error_class is KeyboardInterrupt:
        with pytest.raises(error_class):
            factfill.train(geography_splits.train, out=tmp_path / "resumed", **options)
    factfill.train(geography_splits.train, out=tmp_path / "resumed", **options)
    assert "continues after epoch 2" in caplog.text
    assert len(blocks) == 16 + 2 * 6
    expected = load_entity_vectors(tmp_path / "uninterrupted")
    assert np.array_equal(load_entity_vectors(tmp_path / "resumed"), expected)


@pytest.mark.usefixtures("checkpoint_every_epoch")
def test_checkpoint_write_propagates_shard_loss(
    geography_splits, inline_options, tmp_path, monkeypatch, caplog
):
    errors = [ClusterDataLossError()]
    read_shard = ShardedTable.read_shard

    def fail_once(table, shard_index):
        if errors:
            raise errors.pop()
        return read_shard(table, shard_index)

    monkeypatch.setattr(ShardedTable, "read_shard", fail_once)
    options = {"model": "transe", "epochs": 1, **FAST_OPTIONS, **inline_options}
    factfill.train(geography_splits.train, out=tmp_path, **options)
    assert "lost some shards" in caplog.text
    assert "cannot write" not in caplog.text


def test_cluster_training_reports_divergence(geography_splits, inline_options):
    options = {"model": "pbe", "optimiser": "sgd", "learning_rate": 1e20, "epochs": 1}
    with pytest.raises(FactfillError, match="diverged"):
        factfill.train(geography_splits.train, **options, **FAST_OPTIONS, **inline_options)


def test_pickling_trained_cluster_model_raises_with_fix(geography_splits, inline_options):
    options = {"model": "transe", "epochs": 1, **FAST_OPTIONS, **inline_options}
    model = factfill.train(geography_splits.train, **options)
    with pytest.raises(FactfillError, match="save it, and load it instead"):
        pickle.dumps(model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cluster": "local"}, "fused model does not train on a cluster.*`model` to complex, pbe"),
        ({"cluster": "local", "model": "teke-e"}, "teke-e model does not train"),
        ({"cluster": "local", "model": "transr"}, "transr model does not train"),
        ({"cluster": "local", "model": "pbe", "partitions": 2}, "from 3 to 1,024, not 2"),
        ({"model": "pbe", "partitions": 4}, "pass `cluster`"),
        ({"cluster": "ray://head:10001", "model": "pbe"}, "HOST:PORT"),
        ({"cluster": True, "model": "pbe"}, "HOST:PORT"),
        ({"cluster": "", "model": "pbe"}, "HOST:PORT"),
    ],
)
def test_invalid_cluster_options_are_rejected_before_connecting(monkeypatch, options, message):
    monkeypatch.setattr(ray_client, "_connect", None)
    with pytest.raises(FactfillError, match=message):
        factfill.train("no such file", **options)


def test_cluster_without_ray_reports_missing_extra(monkeypatch):
    monkeypatch.setattr(ray_client, "_connect", None)
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    with pytest.raises(FactfillError, match="needs the ray extra"):
        factfill.train("no such file", model="complex", cluster="local")
