"""The sample, the filter and the schedule of validation."""

from dataclasses import replace

import numpy as np
import pytest
from model_samples import get_clustered_split, make_hyperparameters
from numpy.testing import assert_array_equal

from factfill.embeddings.training.validation import (
    compute_next_validation_epoch,
    compute_sample_size,
    index_known_answers,
)
from factfill.graph.triples import HEAD, RELATION, TAIL, GraphShape


def list_validation_epochs(shape, hyperparameters):
    sample_size = compute_sample_size(shape)
    epochs = [0]
    while epochs[-1] < hyperparameters.max_epochs:
        epochs.append(
            compute_next_validation_epoch(epochs[-1], sample_size, shape, hyperparameters)
        )
    return epochs[1:]


@pytest.mark.parametrize("slot", [HEAD, RELATION, TAIL])
def test_index_known_answers_matches_full_index(slot):
    split = get_clustered_split()
    queries = split.validation.triples[::9]
    index = index_known_answers(queries, slot, split)
    expected = split.known_answers[slot].find_answers(queries)
    assert_array_equal(index.find_answers(queries), expected)
    assert len(index.answers) < len(split.graph.triples) / 2


@pytest.mark.parametrize("triple_count", [500_000, 5_000_000, 50_000_000])
def test_schedule_validates_short_run_on_large_graph_once(triple_count):
    hyperparameters = make_hyperparameters("complex", negatives=128, max_epochs=2)
    shape = GraphShape(triple_count // 10, 22, triple_count)
    assert list_validation_epochs(shape, hyperparameters) == [2]


def test_schedule_gap_grows_with_validation_cost():
    hyperparameters = make_hyperparameters("complex", negatives=512, max_epochs=30)
    dense_shape = GraphShape(2000, 9, 10**5)
    dense_epochs = list_validation_epochs(dense_shape, hyperparameters)
    assert dense_epochs == [1, 2, 3, 4, 5, 7, 9, 12, 15, 19, 24, 30]
    sparse_shape = dense_shape._replace(entity_count=50_000)
    assert np.diff([0, *list_validation_epochs(sparse_shape, hyperparameters)]).min() == 5
    margin_hyperparameters = replace(hyperparameters, objective="margin")
    assert list_validation_epochs(sparse_shape, margin_hyperparameters) == dense_epochs
