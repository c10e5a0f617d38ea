import numpy as np
import pytest

from factfill.calibration.correction import correct_log_odds
from factfill.calibration.out_of_fold import OutOfFoldPredictions


def test_reliability_and_curve_recover_simulated_precision():
    """A fifth of the true triples is missing, and a tenth of the rest is held out."""
    rng = np.random.default_rng(0)
    count = 1_000_000
    true_probabilities = rng.random(count) ** 2
    is_true = rng.random(count) < true_probabilities
    draws = rng.random(count)
    is_missing = is_true & (draws < 0.2)
    is_held_out = is_true & (draws > 0.92)
    is_unlabeled = is_missing | ~is_true
    is_sampled = is_held_out | (is_unlabeled & (rng.random(count) < 0.5))
    log_odds = np.log(0.8 * true_probabilities / (1 - 0.8 * true_probabilities))
    predictions = OutOfFoldPredictions.from_unsorted(
        log_odds[is_sampled], is_held_out[is_sampled], np.where(is_held_out, 10, 2)[is_sampled]
    )

    probabilities = correct_log_odds(log_odds[is_unlabeled], 0.2)
    labels = is_missing[is_unlabeled]
    bins = predictions.compute_reliability(0.2)
    assert len(bins) >= 8
    for row in bins:
        is_in_bin = (probabilities * 10).astype(int) == int(row["stated"] * 10)
        assert row["stated"] == pytest.approx(probabilities[is_in_bin].mean(), abs=0.005)
        assert row["observed"] == pytest.approx(labels[is_in_bin].mean(), rel=0.1)

    true_counts = np.cumsum(labels[np.argsort(-probabilities)])
    curve = predictions.compute_curve(0.2, total_weight=10 * is_held_out.sum())
    assert curve["recall"][-1] == 1
    for recall, precision in zip(curve["recall"][9::10], curve["precision"][9::10], strict=True):
        index = np.searchsorted(true_counts, recall * true_counts[-1])
        assert precision == pytest.approx(true_counts[index] / (index + 1), rel=0.08)
