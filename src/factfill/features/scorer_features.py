"""Features from a triple scorer: a triple's score relative to the other answers of its queries.

They read stored query statistics and never repeat the matrix products, whose last bits would
depend on the batch.
"""

import numpy as np
import polars as pl

from factfill.array_types import FloatArray, IntArray
from factfill.features.columns import Features, build_features
from factfill.features.query_statistics import estimate_log_partitions
from factfill.graph.degrees import DegreeIndex, compute_side_keys
from factfill.graph.triples import HEAD, TAIL, get_opposite_side
from factfill.runtime.sorted_arrays import find_sorted_keys
from factfill.scoring.scorer import TripleScorer

_MAX_MAGNITUDE = 25.0
"""Relative scores are clipped to this. A query without statistics gets its negative."""


def compute_scorer_features(
    scorer: TripleScorer,
    inverse_temperature: float,
    query_statistics: pl.DataFrame,
    degrees: DegreeIndex,
    triples: IntArray,
) -> Features:
    """Describe `triples` as answers to the query of their head, and to that of their tail."""
    features: Features = {}
    for side in (HEAD, TAIL):
        scores = inverse_temperature * scorer.score_triples(triples, get_opposite_side(side))
        rows = find_sorted_keys(
            query_statistics["key"].to_numpy(), compute_side_keys(triples, side)
        )
        affinity, known_mean, unknown_max, unknown_log_sum = (
            query_statistics[name].to_numpy()[rows]
            for name in ("affinity", "known_mean", "unknown_max", "unknown_log_sum")
        )
        known_counts = degrees.get_relation_degrees(triples, side)
        log_partitions = estimate_log_partitions(unknown_log_sum, known_mean, known_counts)
        relative: dict[str, FloatArray] = {
            "log_probability": scores - np.logaddexp(log_partitions, scores),
            "filtered_log_probability": scores - np.logaddexp(unknown_log_sum, scores),
            "margin_to_best": scores - unknown_max,
            "margin_to_known": np.where(known_counts > 0, scores - known_mean, 0),
            "log_affinity": np.log(affinity + 1e-3),
        }
        clipped = {
            name: np.where(rows >= 0, values, -_MAX_MAGNITUDE).clip(-_MAX_MAGNITUDE, _MAX_MAGNITUDE)
            for name, values in relative.items()
        }
        features |= build_features(side, score=scores, has_statistics=rows >= 0, **clipped)
    return features
