import numpy as np
import pytest
from numpy.testing import assert_allclose

from factfill.runtime.vector_ops import (
    add_matrix_product,
    add_matrix_product_gradient,
    allocate_aligned_zeros,
    exp_nonpositive,
    tanh,
)


def test_exp_nonpositive_is_accurate_and_clamped():
    values = np.linspace(-30, 0, 601, dtype=np.float32)
    assert_allclose([exp_nonpositive(value) for value in values], np.exp(values), rtol=1e-5)
    assert exp_nonpositive(np.float32(-1e9)) == exp_nonpositive(np.float32(-30))


def test_tanh_is_accurate_and_saturates():
    values = np.append(np.linspace(-12, 12, 961), [-1e30, 1e30]).astype(np.float32)
    assert_allclose([tanh(value) for value in values], np.tanh(values), rtol=0, atol=2e-6)


@pytest.mark.parametrize("shape", [(1,), (3, 5), (7, 3, 100), (50_000, 3)])
def test_allocate_aligned_zeros_starts_at_a_cache_line(shape):
    array = allocate_aligned_zeros(*shape)
    assert (array.shape, array.ctypes.data % 64, array.any()) == (shape, 0, False)


@pytest.mark.parametrize("row_count", [1, 4, 11])
def test_matrix_product_and_its_gradient_match_numpy(row_count):
    rng = np.random.default_rng(row_count)
    matrix = rng.normal(size=(row_count, 5))
    vector = rng.normal(size=5)
    out = np.ones(row_count)
    add_matrix_product(out, 2, matrix.ravel(), vector)
    assert_allclose(out, 1 + 2 * matrix @ vector)

    grad_output = rng.normal(size=row_count)
    grad_matrix = np.ones(matrix.size)
    grad_vector = np.ones(5)
    add_matrix_product_gradient(grad_output, 2, matrix.ravel(), vector, grad_matrix, grad_vector)
    assert_allclose(grad_matrix, 1 + 2 * np.outer(grad_output, vector).ravel())
    assert_allclose(grad_vector, 1 + 2 * grad_output @ matrix)
