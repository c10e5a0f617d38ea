import numpy as np
import pytest
from numpy.testing import assert_allclose

from factfill.scoring.metrics import (
    compute_auc,
    compute_brier_score,
    compute_calibration_error,
    compute_precision_recall,
    compute_rank_metrics,
    compute_reliability,
)


@pytest.fixture(params=range(5))
def predictions(request):
    """Probabilities with many ties, including 0 and 1, and their labels."""
    rng = np.random.default_rng(request.param)
    probabilities = rng.integers(17, size=80) / 16
    return probabilities, rng.random(80) < probabilities


def test_rank_metrics_exclude_tie_for_first_from_hits_at_1():
    assert compute_rank_metrics(np.array([1, 1.5, 3, 10, 10.5])) == pytest.approx(
        {
            "mrr": (1 + 1 / 1.5 + 1 / 3 + 1 / 10 + 1 / 10.5) / 5,
            "mean_rank": 5.2,
            "hits_at_1": 0.2,
            "hits_at_3": 0.6,
            "hits_at_10": 0.8,
        }
    )


def test_auc_equals_fraction_of_concordant_pairs(predictions):
    scores, labels = predictions
    concordance = [
        (positive > negative) + (positive == negative) / 2
        for positive in scores[labels]
        for negative in scores[~labels]
    ]
    assert compute_auc(scores, labels) == pytest.approx(np.mean(concordance))


def test_precision_recall_matches_naive_thresholding(predictions):
    scores, labels = predictions
    accepted = [labels[scores >= threshold] for threshold in sorted(set(scores), reverse=True)]
    precision, recall = compute_precision_recall(scores, labels)
    assert_allclose(precision, [rows.mean() for rows in accepted])
    assert_allclose(recall, [rows.sum() / labels.sum() for rows in accepted])


def test_calibration_error_weights_bins_by_row_count(predictions):
    probabilities, labels = predictions
    bins = np.digitize(probabilities, np.arange(1, 10) / 10)
    masks = [bins == index for index in set(bins)]
    errors = [mask.mean() * abs(probabilities[mask].mean() - labels[mask].mean()) for mask in masks]
    assert compute_calibration_error(probabilities, labels) == pytest.approx(sum(errors))


def test_brier_score_is_mean_squared_error():
    assert compute_brier_score(np.array([0.9, 0.3]), np.array([True, False])) == pytest.approx(0.05)


def test_reliability_reports_means_per_bin():
    probabilities, labels = np.array([0.02, 0.06, 0.95, 1.0]), np.array([False, True, True, True])
    assert compute_reliability(probabilities, labels) == [
        {"stated": pytest.approx(0.04), "observed": 0.5, "rows": 2},
        {"stated": pytest.approx(0.975), "observed": 1.0, "rows": 2},
    ]
