import pytest

from factfill.features.retrieval import compute_budget_scale


def test_candidate_budget_grows_with_cube_root_in_large_graph():
    assert compute_budget_scale(200) == compute_budget_scale(500_000) == 1
    assert 4_000_000 * compute_budget_scale(4_000_000) == pytest.approx(2 * 500_000)
