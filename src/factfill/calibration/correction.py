"""From the odds of being held out to the probability of being true (Elkan and Noto 2008).

The held-out triples are a fraction c of the true triples that training lacked. A candidate with
odds o of being held out, which is not held out, is true with probability o · (1 − c) / c. That
factor is the number of triples still missing for each one that is held out.
"""

from numbers import Real

import numpy as np

from factfill.array_types import FloatArray
from factfill.errors import FactfillError

MAX_PROBABILITY = 0.99

_CALIBRATION_EXPONENT = 1.1
"""Compensates for the shrinkage of logits by weight decay and a short training schedule."""


def validate_missing_share(missing_share: object) -> float:
    """Return `missing_share` as a float, or raise `FactfillError` unless it is in (0, 1)."""
    if not (isinstance(missing_share, Real) and 0 < float(missing_share) < 1):
        raise FactfillError(
            "`missing_share` is the fraction of all true facts that the graph lacks, so it must "
            f"be above 0 and below 1, such as 0.2 for a fifth; got {missing_share!r}"
        )
    return float(missing_share)


def correct_log_odds(log_odds: FloatArray, missing_share: float) -> FloatArray:
    """Return each candidate's probability, if the graph lacks `missing_share` of all true triples.

    `log_odds` are those of being held out, for a hold-out as large as the graph. The corrected odds
    scatter around a probability, which cannot exceed 1, so they saturate smoothly.
    """
    odds = np.exp(np.minimum(log_odds, 50, dtype=float)) * missing_share / (1 - missing_share)
    odds = _CALIBRATION_EXPONENT * odds**_CALIBRATION_EXPONENT
    return np.minimum(odds / (1 + odds**4) ** 0.25, MAX_PROBABILITY)
