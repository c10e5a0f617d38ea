"""Checkpoints, tested through interrupted and resumed calls of `train_embedding`."""

import errno
import itertools
import json
import os
import signal
import time
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.numpy
from model_samples import WORD_COUNT, get_clustered_split, make_init_context, make_rows
from numpy.testing import assert_equal
from scipy import sparse

from factfill import FactfillError
from factfill.embeddings.models import MODELS
from factfill.embeddings.models.base import EmbeddingModel
from factfill.embeddings.training import hogwild, run
from factfill.embeddings.training.loop import TrainingTriples
from factfill.embeddings.training.trainer import train_embedding
from factfill.graph.building import build_split
from factfill.storage import checkpoints
from factfill.storage.checkpoints import CheckpointStore
from factfill.storage.model_directory import CHECKPOINT_DIRECTORY, MANIFEST_FILE, read_groups


class SimulatedKill(BaseException):
    """Stops a run without letting it write anything more."""


@cache
def get_dataset():
    """The clustered graph with labeled negatives, and two mentions for each of 100 triples."""
    clustered = get_clustered_split()
    held_out = clustered.validation.triples
    rows, negative_rows, validation_rows = (
        make_rows(clustered.graph.decode_triples(triples).iter_rows())
        for triples in (clustered.graph.triples, held_out[:9], held_out[9:])
    )
    split = build_split(rows, validation_rows=validation_rows, negative_rows=negative_rows)
    words = np.random.default_rng(0).integers(WORD_COUNT, size=200)
    bags = sparse.csr_array(np.eye(WORD_COUNT, dtype=np.float32)[words])
    positives = split.graph.positives
    return split, TrainingTriples(
        positives.triples, positives.confidence, bags, np.arange(200) // 2
    )


def generate_modified_datasets():
    split, triples = get_dataset()
    yield split, replace(triples, confidence=np.full_like(triples.confidence, 0.5))
    yield split, replace(triples, mention_bags=triples.mention_bags[::-1])
    graph = replace(split.graph, negatives=drop_first_row(split.graph.negatives))
    yield replace(split, graph=graph), triples
    yield replace(split, held_out=drop_first_row(split.held_out)), triples


def drop_first_row(table):
    return table[np.arange(len(table)) > 0]


def train_model(name, store=None, threads=1, seed=0, dataset=None, **overrides):
    """Return every observable result but the timings, including the generator's next value."""
    split, triples = dataset or get_dataset()
    overrides = {"epochs": None, "max_epochs": 8} | overrides
    context = make_init_context(name, split.graph.shape, split.graph.triples, seed, **overrides)
    result = train_embedding(MODELS[name], context, split, triples, threads, checkpoints=store)
    fields = {key: value for key, value in vars(result).items() if "seconds" not in key}
    return fields | {"model": result.model._asdict(), "next_random": context.rng.random()}


def train_with_checkpoints(name, directory, **overrides):
    with CheckpointStore(directory) as store:
        return train_model(name, store, **overrides)


def simulate_kill():
    raise SimulatedKill


def send_sigint():
    signal.raise_signal(signal.SIGINT)


@pytest.fixture
def epochs(monkeypatch):
    """Counts epochs in `count`, and calls `hooks[n]` just before epoch n ends."""
    epochs = SimpleNamespace(count=0, hooks={})
    update_average = EmbeddingModel.update_average

    def update_average_and_count(*arguments):
        update_average(*arguments)
        epochs.count += 1
        epochs.hooks.get(epochs.count, lambda: None)()

    monkeypatch.setattr(EmbeddingModel, "update_average", update_average_and_count)
    monkeypatch.setattr(run, "_INTERRUPT_TIMEOUT_SECONDS", 600)
    return epochs


@pytest.fixture
def write_every_epoch(monkeypatch):
    monkeypatch.setattr(checkpoints, "_MAX_WRITE_TIME_FRACTION", np.inf)


@pytest.fixture
def no_periodic_writes(monkeypatch):
    monkeypatch.setattr(checkpoints, "_MAX_WRITE_TIME_FRACTION", 0)


@pytest.fixture
def interrupted_directory(tmp_path, epochs, write_every_epoch):
    """A model directory in which TransE was killed during epoch 4."""
    epochs.hooks[4] = simulate_kill
    with pytest.raises(SimulatedKill):
        train_with_checkpoints("transe", tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", MODELS)
def test_resume_is_exact_and_repeats_only_the_interrupted_epoch(
    name, tmp_path, epochs, write_every_epoch, caplog
):
    caplog.set_level("INFO", "factfill")
    expected = train_model(name)
    total_epochs = epochs.count
    epochs.count = 0
    epochs.hooks = {3: simulate_kill, total_epochs: simulate_kill}  # the last follows a warm start
    for _ in epochs.hooks:
        with pytest.raises(SimulatedKill):
            train_with_checkpoints(name, tmp_path)
    assert_equal(train_with_checkpoints(name, tmp_path), expected)
    assert epochs.count == total_epochs + 2
    assert f"resuming from a checkpoint: {name} continues after epoch" in caplog.text
    assert "WARNING" not in caplog.text
    assert not (tmp_path / CHECKPOINT_DIRECTORY).exists()


@pytest.mark.parametrize("overrides", [{"max_epochs": 2000}, {"epochs": 20, "optimizer": "sgd"}])
def test_softmax_loop_resumes_with_another_thread_count(
    overrides, tmp_path, epochs, write_every_epoch
):
    expected = train_model("complex", **overrides)
    total_epochs = epochs.count
    epochs.hooks[2 * total_epochs - 1] = simulate_kill
    with pytest.raises(SimulatedKill):
        train_with_checkpoints("complex", tmp_path, threads=3, **overrides)
    assert_equal(train_with_checkpoints("complex", tmp_path, threads=2, **overrides), expected)
    assert epochs.count == 2 * total_epochs + 1


def test_sigint_finishes_and_checkpoints_the_epoch(tmp_path, epochs, no_periodic_writes):
    epochs.hooks[3] = send_sigint
    with pytest.raises(KeyboardInterrupt) as error:
        train_with_checkpoints("transe", tmp_path)
    assert (epochs.count, error.value.__notes__) == (3, ["run the same command again to resume"])
    resumed = train_with_checkpoints("transe", tmp_path)
    assert epochs.count == 8
    assert_equal(resumed, train_model("transe"))


def test_sigint_during_validation_loses_no_epoch(tmp_path, epochs, no_periodic_writes, monkeypatch):
    call_indices = itertools.count()
    rank_answers = EmbeddingModel.rank_answers

    def interrupt_sixth_call(*arguments):
        return send_sigint() if next(call_indices) == 5 else rank_answers(*arguments)

    monkeypatch.setattr(EmbeddingModel, "rank_answers", interrupt_sixth_call)
    with pytest.raises(KeyboardInterrupt):
        train_with_checkpoints("transe", tmp_path)
    resumed = train_with_checkpoints("transe", tmp_path)
    assert epochs.count == 8
    assert_equal(resumed, train_model("transe"))


def test_second_sigint_checkpoints_no_partial_epoch(tmp_path, epochs, no_periodic_writes):
    epochs.hooks[3] = lambda: [send_sigint(), send_sigint()]
    with pytest.raises(KeyboardInterrupt) as error:
        train_with_checkpoints("transe", tmp_path)
    assert not hasattr(error.value, "__notes__")
    assert not (tmp_path / CHECKPOINT_DIRECTORY).exists()


def test_sigint_stops_worker_threads_between_batches(monkeypatch):
    batch_indices = itertools.count()

    def interrupt_sixth_batch(*arguments):
        if next(batch_indices) == 5:
            os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.02)
        return 0

    monkeypatch.setattr(hogwild, "_SAMPLING_BATCH_SIZE", 5)
    monkeypatch.setattr(hogwild, "train_on_groups", interrupt_sixth_batch)
    with pytest.raises(KeyboardInterrupt):
        train_model("transe", threads=2)
    assert next(batch_indices) < len(get_dataset()[0].graph.triples) / 2


def test_store_keeps_finished_models_until_it_exits_normally(tmp_path, epochs, no_periodic_writes):
    names = ["transr", "complex"]
    with pytest.raises(SimulatedKill), CheckpointStore(tmp_path) as store:
        expected = [train_model(name, store) for name in names]
        simulate_kill()
    with pytest.raises(FactfillError, match=r"only the checkpoint.*same factfill train command"):
        read_groups(tmp_path)
    epochs.count = 0
    with CheckpointStore(tmp_path) as store:
        assert_equal([train_model(name, store) for name in names], expected)
    assert epochs.count == 0


@pytest.mark.parametrize(
    "overrides",
    [
        {"seed": 1},
        {"margin": 0.6},
        {"max_epochs": 9},
        *({"dataset": dataset} for dataset in generate_modified_datasets()),
    ],
)
def test_checkpoint_of_other_inputs_is_ignored(overrides, interrupted_directory, epochs, caplog):
    result = train_with_checkpoints("transe", interrupted_directory, **overrides)
    assert epochs.count == 4 + result["epochs"]
    assert "is of other data or settings" in caplog.text


def test_checkpoint_of_another_release_is_ignored(interrupted_directory, epochs):
    with CheckpointStore(interrupted_directory, "next") as store:
        train_model("transe", store)
    assert epochs.count == 4 + 8


@pytest.mark.parametrize("version", [2, 3, 5])
def test_checkpoint_of_another_format_is_ignored(version, interrupted_directory, epochs, caplog):
    (path,) = interrupted_directory.rglob(MANIFEST_FILE)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": version}))
    train_with_checkpoints("transe", interrupted_directory)
    assert epochs.count == 4 + 8
    assert "is damaged" not in caplog.text


def test_checkpoint_survives_another_interrupted_run(interrupted_directory, epochs):
    epochs.hooks[7] = simulate_kill
    with pytest.raises(SimulatedKill):
        train_with_checkpoints("transe", interrupted_directory, seed=1)
    train_with_checkpoints("transe", interrupted_directory)
    assert epochs.count == 7 + 5


@pytest.mark.parametrize("pattern", ["*.safetensors", MANIFEST_FILE])
def test_corrupt_checkpoint_is_recomputed(pattern, interrupted_directory, caplog):
    (path,) = interrupted_directory.rglob(pattern)
    path.write_bytes(path.read_bytes()[:-1] + b"x")
    assert_equal(train_with_checkpoints("transe", interrupted_directory), train_model("transe"))
    assert "is damaged" in caplog.text


def test_full_disk_warns_once_and_training_continues(
    tmp_path, write_every_epoch, monkeypatch, caplog
):
    def raise_disk_full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(safetensors.numpy, "save_file", raise_disk_full)
    assert_equal(train_with_checkpoints("transr", tmp_path), train_model("transr"))
    assert caplog.text.count("cannot write a checkpoint") == caplog.text.count("No space") == 1


def test_checkpoint_writes_stay_within_their_time_budget(tmp_path, epochs, monkeypatch):
    """On the fake clock, an epoch takes 1 second and a write 0.5 seconds."""
    write_epochs = []
    monkeypatch.setattr(checkpoints, "write_groups", lambda *_: write_epochs.append(epochs.count))
    monkeypatch.setattr(time, "perf_counter", lambda: epochs.count + len(write_epochs) / 2)
    train_with_checkpoints("transe", tmp_path, epochs=100)
    assert write_epochs == [1, 26, 51, 76, 100]


@pytest.mark.parametrize("name", MODELS)
def test_diverged_training_raises_and_leaves_no_checkpoint(name, tmp_path, write_every_epoch):
    for optimizer in ("sgd", "adagrad"):
        overrides = {"epochs": 3, "optimizer": optimizer, "learning_rate": 1e30}
        with pytest.raises(FactfillError, match=r"lower `learning_rate`, which is 1e\+30"):
            train_with_checkpoints(name, tmp_path, **overrides)
    assert not list(tmp_path.rglob("*.safetensors"))
