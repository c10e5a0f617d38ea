"""Ranking, classification and calibration metrics."""

import numpy as np

from factfill.array_types import BoolArray, FloatArray, IntArray

_BIN_COUNT = 10


def compute_rank_metrics(ranks: FloatArray) -> dict[str, float]:
    """Return the MRR, mean rank and Hits@1, 3 and 10 of `ranks`."""
    hits = {f"hits_at_{k}": float(np.mean(ranks <= k)) for k in (1, 3, 10)}
    return {"mrr": float(np.mean(1 / ranks)), "mean_rank": float(np.mean(ranks)), **hits}


def count_above_thresholds(
    scores: FloatArray, labels: BoolArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the distinct `scores`, descending, with the true and false positives at each."""
    negated, groups = np.unique(-scores, return_inverse=True)
    true_positives, false_positives = (
        np.bincount(groups, mask, len(negated)).cumsum() for mask in (labels, ~labels)
    )
    return -negated, true_positives, false_positives


def compute_auc(scores: FloatArray, labels: BoolArray) -> float:
    """Return the area under the ROC curve, with ties counting half."""
    _, true_positives, false_positives = count_above_thresholds(scores, labels)
    area = np.trapezoid(np.append(0, true_positives), np.append(0, false_positives))
    return float(area / (true_positives[-1] * false_positives[-1]))


def compute_precision_recall(
    scores: FloatArray, labels: BoolArray
) -> tuple[FloatArray, FloatArray]:
    """Return the precision and recall at each of the distinct `scores`, descending."""
    _, true_positives, false_positives = count_above_thresholds(scores, labels)
    return true_positives / (true_positives + false_positives), true_positives / true_positives[-1]


def compute_brier_score(probabilities: FloatArray, labels: BoolArray) -> float:
    return float(np.mean((probabilities - labels) ** 2))


def compute_calibration_error(probabilities: FloatArray, labels: BoolArray) -> float:
    """Return the expected calibration error (ECE) over bins of equal width."""
    bin_errors = np.bincount(assign_bins(probabilities), probabilities - labels)
    return float(np.abs(bin_errors).sum() / len(labels))


def compute_reliability(probabilities: FloatArray, labels: BoolArray) -> list[dict[str, float]]:
    """Return the mean `stated` probability and the `observed` rate of each bin that has `rows`."""
    bins = assign_bins(probabilities)
    return [
        {
            "stated": float(probabilities[mask].mean()),
            "observed": float(labels[mask].mean()),
            "rows": int(mask.sum()),
        }
        for mask in (bins == index for index in np.unique(bins))
    ]


def assign_bins(probabilities: FloatArray) -> IntArray:
    """Return the index of each of `probabilities` among ten bins of equal width."""
    return np.minimum((probabilities * _BIN_COUNT).astype(np.int64), _BIN_COUNT - 1)
