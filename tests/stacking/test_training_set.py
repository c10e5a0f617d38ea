import numpy as np
import pytest
from mlp_samples import make_matrix, make_xor_examples

from factfill.stacking.training_set import (
    FOLD_COUNT,
    TrainingSet,
    _hash_to_folds,
    assign_pair_folds,
)


def test_concatenate_preserves_row_order():
    examples = make_xor_examples()
    parts = [
        TrainingSet(
            make_matrix(examples.features.values[rows]), *(column[rows] for column in examples[1:])
        )
        for rows in np.s_[:9, 9:9, 9:]
    ]
    np.testing.assert_equal(TrainingSet.concatenate(parts), examples)


@pytest.mark.parametrize("stride", [1, 4, 1 << 32])
def test_folds_are_balanced_for_strided_keys(stride):
    fold_sizes = np.bincount(_hash_to_folds(np.arange(2000) * stride))
    assert fold_sizes == pytest.approx([2000 / FOLD_COUNT] * FOLD_COUNT, rel=0.1)


def test_pair_folds_ignore_direction_and_relation():
    triples = np.random.default_rng(0).integers(500, size=(2000, 3))
    folds = assign_pair_folds(triples)
    assert (folds == assign_pair_folds(triples[:, ::-1] * [1, 0, 1])).all()
    assert np.bincount(folds) == pytest.approx([2000 / FOLD_COUNT] * FOLD_COUNT, rel=0.2)
