import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from factfill.runtime.threads import ThreadPool
from factfill.text import decomposition
from factfill.text.decomposition import (
    NO_NEIGHBOR,
    compute_lsa_embeddings,
    find_nearest_neighbors,
    project_principal_components,
)


def normalize_rows(vectors):
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def find_neighbors_naively(vectors, row, count):
    cosines = vectors.astype(float) @ vectors[row]
    candidates = [i for i in range(len(vectors)) if i != row and cosines[i] > 0]
    return [*sorted(candidates, key=lambda i: -cosines[i]), *[NO_NEIGHBOR] * count][:count]


def find_neighbors(vectors, count, threads=1):
    with ThreadPool(threads) as pool:
        return find_nearest_neighbors(vectors, count, pool).tolist()


@pytest.mark.parametrize(("row_count", "threads"), [(1, 1), (7, 1), (150, 1), (150, 3)])
def test_exact_neighbors_match_naive_search(row_count, threads, monkeypatch):
    monkeypatch.setattr(decomposition, "_SCORE_BATCH_SIZE", 1000)
    vectors = normalize_rows(np.random.default_rng(row_count).normal(size=(row_count, 6)))
    vectors[3::10] = 0
    expected = [find_neighbors_naively(vectors, row, 5) for row in range(row_count)]
    assert find_neighbors(vectors, 5, threads) == expected


def test_approximate_neighbors_have_high_recall(monkeypatch):
    rng = np.random.default_rng(0)
    centers = np.repeat(rng.normal(size=(250, 32)), 8, 0)
    vectors = normalize_rows(centers + rng.normal(0, 0.4, (2000, 32)))
    vectors[3::10] = 0
    exact = np.array(find_neighbors(vectors, 4))
    monkeypatch.setattr(decomposition, "MAX_EXACT_NEIGHBOR_COUNT", 1000)
    monkeypatch.setattr(decomposition, "_QUERY_BATCH_SIZE", 500)
    approximate = np.array(find_neighbors(vectors, 4, threads=2))
    assert np.mean(approximate == exact) > 0.95
    assert (approximate[3::10] == NO_NEIGHBOR).all()
    assert not (approximate == np.arange(2000)[:, None]).any()


def test_principal_components_match_partially_whitened_svd(monkeypatch):
    monkeypatch.setattr(decomposition, "MAX_COMPONENTS", 4)
    vectors = np.random.default_rng(0).normal(3, [1, 5, 2, 0.1, 3, 0.5], (40, 6)).astype(np.float32)
    svd = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    expected = normalize_rows(svd.U[:, :4] * svd.S[:4] ** (1 - decomposition._WHITENING_EXPONENT))
    actual = project_principal_components(np.insert(vectors, 0, 0, axis=0))
    assert not actual[0].any()
    assert_allclose(actual[1:] * np.sign(actual[1] * expected[0]), expected, atol=1e-4)


@pytest.mark.parametrize("vectors", [np.zeros((3, 4)), np.ones((3, 4)), np.zeros((3, 0))])
def test_constant_vectors_have_no_components_or_neighbors(vectors):
    projected = project_principal_components(vectors.astype(np.float32))
    assert projected.shape == (3, 0)
    assert find_neighbors(projected, 2) == [[NO_NEIGHBOR] * 2] * 3


def test_lsa_embeddings_cluster_by_topic():
    rng = np.random.default_rng(0)
    topics = np.arange(120) % 3
    has_term = (rng.random((120, 24)) < 0.5) & (np.arange(24) % 3 == topics[:, None])
    has_term[0] = False
    vectors = compute_lsa_embeddings(sparse.csr_array(has_term.astype(np.float32)))
    assert_array_equal(vectors.any(axis=1), has_term.any(axis=1))
    cosines = vectors @ vectors.T
    is_same_topic = topics[:, None] == topics
    assert cosines[is_same_topic].mean() > 0.6
    assert abs(cosines[~is_same_topic].mean()) < 0.05
