import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.training.optimizers import DenseAdam, RowOptimizer


@pytest.mark.parametrize("name", ["sgd", "adagrad"])
def test_row_optimizer_applies_update_rule_to_one_row(name):
    table = np.zeros((3, 5), np.float32)
    gradients = np.random.default_rng(0).normal(size=(4, 5)).astype(np.float32)
    optimizer = RowOptimizer.from_table(table, Hyperparameters(optimizer=name, learning_rate=0.3))
    optimizer.update_row(2, np.zeros(5, np.float32))
    for gradient in gradients:
        optimizer.update_row(1, gradient)
    divisors = np.sqrt(np.cumsum(gradients**2, axis=0)) if name == "adagrad" else 1
    assert_allclose(table[1], -0.3 * (gradients / divisors).sum(axis=0), rtol=1e-5)
    assert_array_equal(table[[0, 2]], 0)


def test_dense_adam_update_is_independent_of_gradient_scale():
    optimizer = DenseAdam()
    gradient = np.array([[2, -0.5]], np.float32)
    expected = -optimizer.learning_rate * np.sign(gradient)
    for _ in range(3):
        assert_allclose(optimizer.compute_update("small", gradient), expected, rtol=1e-4)
        assert_allclose(optimizer.compute_update("large", -1000 * gradient), -expected, rtol=1e-4)
