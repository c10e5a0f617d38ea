"""Estimation of the class prior: the share of all true triples that the graph lacks.

Among candidates that are all true, those that are not held out count the missing triples. Such a
high-precision region shows as a plateau: the rate of held-out rows is constant there, and far above
that of the pool. Without a plateau, the best rate gives only an upper bound.
"""

import math

import numpy as np

from factfill.array_types import FloatArray
from factfill.calibration.out_of_fold import OutOfFoldPredictions

DEFAULT_MISSING_SHARE = 0.05
"""Used if there is no plateau, unless the upper bound is lower."""
MIN_REGION_HITS = 40
"""The held-out rows that the high-precision region must have."""
MAX_ESTIMATED_SHARE = 0.6
"""A higher estimate means that the region's precision is not near 1."""

_REGION_UNLABELED_COUNT = 200
"""The region ends at this many unlabeled rows, which determine the share well. Several splits have
mostly the same ones, and so need more."""
_REGION_HIT_FRACTIONS = (1 / 60, 1 / 6)
"""The range of the fraction of held-out triples in the default region."""
_MIN_LIFT = 3
"""Of the region's held-out rate over that of the pool."""


def estimate_missing_share(
    predictions: OutOfFoldPredictions, held_out_count: int, split_count: int = 1
) -> tuple[float, bool]:
    """Return the missing share, and whether it is an estimate rather than the default.

    `held_out_count` is the total over the `split_count` splits that `predictions` come from.
    """
    held_out, unlabeled = predictions.accumulate_weights()
    hit_count = len(held_out)
    if not hit_count:
        return DEFAULT_MISSING_SHARE, False
    ranks = unlabeled + held_out / (held_out[-1] / hit_count)
    pool_rate = hit_count / (hit_count + predictions.weights[~predictions.is_held_out].sum())

    def compute_share(region_hits: int) -> float:
        # One unlabeled row is added, so that a region without any does not imply a complete graph.
        odds = (unlabeled[region_hits - 1] + 1) / held_out[region_hits - 1]
        return float(odds / (1 + odds))

    default_hits = np.clip(
        np.searchsorted(unlabeled, _REGION_UNLABELED_COUNT * math.sqrt(split_count)),
        *np.multiply(_REGION_HIT_FRACTIONS, min(held_out_count, 2 * hit_count)),
    )
    # Larger regions come last. They help if chance hits at the very top make small ones uneven.
    for exponent in (0, -1, -2, -3, 1, 2):
        hits = max(MIN_REGION_HITS, int(default_hits * 1.5**exponent))
        if hits > hit_count or compute_share(hits) > MAX_ESTIMATED_SHARE:
            continue
        if _is_uniform(ranks[:hits]) and hits / ranks[hits - 1] >= _MIN_LIFT * pool_rate:
            return compute_share(hits), True
    return min(DEFAULT_MISSING_SHARE, compute_share(min(MIN_REGION_HITS, hit_count))), False


def _is_uniform(ranks: FloatArray) -> bool:
    """Laplace's trend test: whether `ranks` are spread evenly, and not concentrated at the top."""
    standard_error = math.sqrt(max(1 - len(ranks) / ranks[-1], 0) / (12 * len(ranks)))
    return bool(ranks.mean() / ranks[-1] >= 0.5 - max(2 * standard_error, 0.025))
