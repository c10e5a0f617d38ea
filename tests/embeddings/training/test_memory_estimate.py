"""The memory estimate, and the check that uses it."""

import re
import tracemalloc
from contextlib import contextmanager
from dataclasses import replace

import pytest
from model_samples import get_clustered_split, make_init_context

from factfill.embeddings.models import MODELS
from factfill.embeddings.training import memory_estimate
from factfill.embeddings.training.loop import TrainingTriples
from factfill.embeddings.training.memory_estimate import check_memory, estimate_training_bytes
from factfill.embeddings.training.trainer import train_embedding
from factfill.errors import FactfillError
from factfill.graph.triples import GraphShape


@contextmanager
def trace_allocations():
    """Yield a function that returns the peak bytes allocated."""
    tracemalloc.start()
    try:
        yield lambda: tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture
def one_gigabyte_limit(monkeypatch):
    monkeypatch.setattr(memory_estimate, "get_memory_limit", lambda: 10**9)


def make_training_arguments(name, entity_count=200, relation_count=6, **overrides):
    """For `train_embedding` on the clustered graph, padded with unused entities and relations."""
    split = get_clustered_split()
    shape = GraphShape(entity_count, relation_count, len(split.graph.triples))
    graph = replace(split.graph, shape=shape)
    init_context = make_init_context(name, shape, graph.triples, **overrides)
    training_triples = TrainingTriples(graph.triples, graph.positives.confidence)
    return MODELS[name], init_context, replace(split, graph=graph), training_triples


@pytest.mark.parametrize("name", ["complex", "transe", "pbe", "teke-h", "transr", "ntn"])
def test_estimate_training_bytes_is_close_to_peak_allocation(name):
    train_embedding(*make_training_arguments(name, epochs=1), 1)  # compile
    relation_count = 300 if name == "ntn" else 6
    arguments = make_training_arguments(name, 40_000, relation_count, dim=64, epochs=1)
    with trace_allocations() as get_peak_bytes:
        train_embedding(*arguments, 1)
        assert 0.7 < estimate_training_bytes(*arguments[:2], 1) / get_peak_bytes() < 1.2


@pytest.mark.usefixtures("one_gigabyte_limit")
@pytest.mark.parametrize("name", MODELS)
def test_check_memory_raises_without_allocating_or_using_rng(name):
    model_class, init_context, *data = make_training_arguments(name, 50_000, 1000, dim=4096)
    rng_state = init_context.rng.bit_generator.state
    with trace_allocations() as get_peak_bytes:
        with pytest.raises(FactfillError, match=r"needs about .* limit is 1.0 GB; lower `dim` to"):
            train_embedding(model_class, init_context, *data, 1)
        assert get_peak_bytes() < 10**7
    assert init_context.rng.bit_generator.state == rng_state


@pytest.mark.usefixtures("one_gigabyte_limit")
@pytest.mark.parametrize(
    ("name", "sizes", "threads", "expected_parameters"),
    [
        ("rescal", {"relation_count": 1000, "dim": 2000}, 2, ["dim"]),
        ("transe", {"negatives": 60_000, "dim": 512}, 64, ["dim", "negatives", "threads"]),
        (
            "complex",
            {"entity_count": 70_000, "negatives": 65_536, "dim": 800},
            1,
            ["dim", "negatives"],
        ),
    ],
)
def test_check_memory_suggests_values_that_fit(name, sizes, threads, expected_parameters):
    with pytest.raises(FactfillError) as error:
        check_memory(*make_training_arguments(name, **sizes)[:2], threads)
    suggestions = dict(re.findall(r"`(\w+)` to (\d+)", str(error.value)))
    assert list(suggestions) == expected_parameters
    for parameter, value in suggestions.items():
        lowered = sizes | {"threads": threads, parameter: int(value)}
        thread_count = lowered.pop("threads")
        check_memory(*make_training_arguments(name, **lowered)[:2], thread_count)
