import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from table_scorer import QUERY_TRIPLES, make_tied_scorer

from factfill.graph.triples import HEAD, TAIL
from factfill.scoring.softmax import compute_log_partitions, compute_log_sum_exp


@pytest.mark.parametrize("inverse_temperature", [0.1, 1, 30])
def test_compute_log_sum_exp_is_stable_for_large_magnitudes(inverse_temperature):
    scores = np.random.default_rng(0).normal([[-500], [0], [500]], 3, (3, 77)).astype(np.float32)
    expected = logsumexp(inverse_temperature * scores.astype(float), axis=1)
    assert_allclose(compute_log_sum_exp(scores, inverse_temperature), expected, rtol=1e-5)


@pytest.mark.parametrize("side", [HEAD, TAIL])
def test_compute_log_partitions_sums_over_given_candidates(side, tile_size):
    scorer, candidates = make_tied_scorer(), np.array([7, 0, 3, 4, 1], np.int32)
    expected = [logsumexp(scorer.get_scores(side, query)[candidates]) for query in QUERY_TRIPLES]
    actual = compute_log_partitions(scorer, side, QUERY_TRIPLES, 1, candidates=candidates)
    assert_allclose(actual, expected, rtol=1e-5)
