"""Weighted out-of-fold predictions of the PU classifier, and the diagnostics that they give."""

from typing import NamedTuple

import numpy as np

from factfill.array_types import BoolArray, FloatArray
from factfill.calibration.correction import correct_log_odds
from factfill.scoring.metrics import assign_bins

_MIN_ROWS_PER_BIN = 20
_CURVE_POINT_COUNT = 100


class OutOfFoldPredictions(NamedTuple):
    """A sample of the candidate pools, by descending log-odds."""

    log_odds: FloatArray
    is_held_out: BoolArray
    weights: FloatArray
    """The known triples that a held-out row represents, or the candidates that another row does."""

    @classmethod
    def from_unsorted(
        cls, log_odds: FloatArray, is_held_out: BoolArray, weights: FloatArray
    ) -> OutOfFoldPredictions:
        order = np.argsort(-log_odds, kind="stable")
        return cls(log_odds[order], is_held_out[order], weights[order])

    def accumulate_weights(self) -> tuple[FloatArray, FloatArray]:
        """Return the held-out weight and the unlabeled weight at or above each held-out row."""
        held_out, unlabeled = (
            np.cumsum(self.weights * mask) for mask in (self.is_held_out, ~self.is_held_out)
        )
        return held_out[self.is_held_out], unlabeled[self.is_held_out]

    def compute_reliability(self, missing_share: float) -> list[dict[str, float]]:
        """By bin: the `stated` probability, and the `observed` one that held-out rows imply."""
        probabilities = correct_log_odds(self.log_odds, missing_share)
        bins, unlabeled_weights = assign_bins(probabilities), self.weights * ~self.is_held_out
        row_counts = np.bincount(bins, ~self.is_held_out)
        unlabeled = np.bincount(bins, unlabeled_weights)
        expected = np.bincount(bins, probabilities * unlabeled_weights)
        held_out = np.bincount(bins, self.weights * self.is_held_out)
        implied = held_out * missing_share / (1 - missing_share)
        observed = np.minimum(1, implied / np.maximum(unlabeled, 1))
        return [
            {
                "stated": float(expected[i] / unlabeled[i]),
                "observed": float(observed[i]),
                "rows": int(row_counts[i]),
            }
            for i in np.flatnonzero(row_counts >= _MIN_ROWS_PER_BIN)
        ]

    def compute_curve(self, missing_share: float, total_weight: float) -> dict[str, list[float]]:
        """Return `precision` and `recall`, given the `total_weight` of all held-out triples."""
        held_out, unlabeled = self.accumulate_weights()
        stops = np.linspace(0, len(held_out), _CURVE_POINT_COUNT + 1).astype(np.int64)
        points = np.unique(stops)[1:] - 1
        implied = held_out[points] * missing_share / (1 - missing_share)
        return {
            "precision": np.minimum(1, implied / (unlabeled[points] + 1)).tolist(),
            "recall": (held_out[points] / total_weight).tolist(),
        }
