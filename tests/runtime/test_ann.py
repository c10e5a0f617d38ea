import numpy as np
import pytest

from factfill.runtime.ann import ApproximateIndex


@pytest.mark.parametrize("dim", [15, 32])
def test_approximate_search_has_high_recall_and_exact_products(dim):
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(100, dim))
    vectors = (centers.repeat(50, axis=0) + rng.normal(0, 0.4, (5000, dim))).astype(np.float32)
    queries = vectors[::2]
    index = ApproximateIndex(vectors)
    indices, products = index.search(queries, 10)
    exact_products = queries @ vectors.T
    np.testing.assert_allclose(products, np.take_along_axis(exact_products, indices, 1), rtol=1e-4)
    assert (np.diff(products) <= 0).all()
    assert np.mean(products >= np.sort(exact_products)[:, -10, None] - 1e-3) > 0.8

    indices, products = index.search(queries[:3], 5000)
    assert (indices[:, -1] == -1).all()
    assert ((indices < 0) == np.isneginf(products)).all()
