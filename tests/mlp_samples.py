"""Training sets for an `MLPEnsemble`, and a float64 reference of its forward pass."""

import numpy as np

from factfill.features.columns import FeatureMatrix, FeatureSpec
from factfill.stacking.training_set import TrainingSet


def make_matrix(values):
    specs = tuple(FeatureSpec(f"feature_{i}") for i in range(values.shape[1]))
    return FeatureMatrix(specs, values.astype(np.float32))


def make_training_set(
    values, targets, group_sizes=None, offsets=0, initial_logits=0, categories=0, folds=-1
):
    """Scalars are broadcast. By default, each row is its own group."""
    group_sizes = np.ones(len(targets)) if group_sizes is None else group_sizes
    return TrainingSet(
        make_matrix(values),
        *(np.full(len(targets), each, np.float32) for each in (targets, offsets, initial_logits)),
        *(np.full(len(group_sizes), each, np.int64) for each in (group_sizes, categories, folds)),
    )


def make_xor_examples():
    """Category 0 is positive where two features agree in sign, and category 1 where they differ."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(4000, 3))
    categories = rng.integers(2, size=4000)
    targets = (values[:, 0] * values[:, 1] > 0) ^ (categories == 1)
    folds = rng.integers(2, size=4000)
    return make_training_set(values, targets, categories=categories, folds=folds)


def compute_naive_logits(ensemble, hidden_weights, biases, output_weights, values, categories):
    """Return the logits of one MLP, with the scaling and the linear term of `ensemble`."""
    means, factors = ensemble.scaling
    inputs = np.clip((values.astype(float) - means) * factors, -8, 8)
    hidden = inputs @ hidden_weights + biases[0] + biases[1 + categories]
    hidden[:, 1:] = np.maximum(hidden[:, 1:], 0)
    linear_term = inputs @ ensemble.linear_weights[:-1] + ensemble.linear_weights[-1]
    return linear_term + (hidden * (output_weights[0] + output_weights[1 + categories])).sum(axis=1)
