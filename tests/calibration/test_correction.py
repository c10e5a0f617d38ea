import numpy as np
import pytest

from factfill.calibration.correction import MAX_PROBABILITY, correct_log_odds


@pytest.mark.parametrize("missing_share", [0.05, 0.3])
def test_correct_log_odds_approximates_bayes_rule(missing_share):
    """The odds are the number of stored triples for each candidate that the graph lacks."""
    probabilities = np.array([0.01, 0.1, 0.3, 0.5, 0.7])
    odds = probabilities * (1 - missing_share) / missing_share
    assert correct_log_odds(np.log(odds), missing_share) == pytest.approx(probabilities, abs=0.04)


def test_correct_log_odds_rises_monotonically_from_zero_to_max_probability():
    log_odds = np.array([-np.inf, *np.linspace(-200, 200, 999), np.inf], np.float32)
    probabilities = correct_log_odds(log_odds, 0.2)
    assert (probabilities[0], probabilities[-1]) == (0, MAX_PROBABILITY)
    assert (np.diff(probabilities) >= 0).all()
