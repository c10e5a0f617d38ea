import numpy as np
import pytest

from factfill.runtime.blas import enable_kernel_blas, multiply_matrices
from factfill.runtime.jit import kernel


@kernel
def multiply_in_kernel(left, right, out):
    multiply_matrices(left, right, out)


@pytest.mark.parametrize("left_order", "CF")
@pytest.mark.parametrize("right_order", "CF")
def test_multiply_matrices_matches_numpy(left_order, right_order):
    rng = np.random.default_rng(0)
    left = rng.normal(size=(3, 7)).astype(np.float32, order=left_order)
    right = rng.normal(size=(7, 5)).astype(np.float32, order=right_order)
    out = np.full((3, 5), np.nan, np.float32)
    with enable_kernel_blas():
        multiply_in_kernel(left, right, out)
    np.testing.assert_allclose(out, np.einsum("ik,kj->ij", left, right), atol=1e-5)
