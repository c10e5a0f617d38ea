import numpy as np
import pytest
from model_formulas import NORM_FORMULAS
from numpy.testing import assert_allclose

from factfill.embeddings.models.norms import L1, NORMS, compute_negative_distances


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize(
    ("query_count", "candidate_count", "dim"), [(1, 5, 1), (3, 64, 4), (8, 101, 19)]
)
def test_negative_distances_match_formula_across_simd_blocks(
    norm, query_count, candidate_count, dim
):
    rng = np.random.default_rng(0)
    queries = rng.random((query_count, dim), np.float32)
    candidates = rng.random((candidate_count, dim), np.float32)
    candidates += rng.choice([-2, 2], candidates.shape)
    expected = [
        [-NORM_FORMULAS[norm](query - candidate) for candidate in candidates] for query in queries
    ]
    actual = compute_negative_distances(queries, candidates, NORMS[norm])
    assert_allclose(actual, expected, rtol=1e-4)


def test_l1_distances_of_equal_candidates_tie_exactly_at_any_column():
    queries, candidates = np.random.default_rng(0).normal(size=(2, 7, 50)).astype(np.float32)
    scores = compute_negative_distances(queries, np.tile(candidates, (10, 1)), L1)
    assert (scores == np.tile(scores[:, :7], 10)).all()
