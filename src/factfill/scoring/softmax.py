"""Softmax over a query's candidates."""

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.runtime.jit import inline, kernel
from factfill.runtime.simd import maximum
from factfill.runtime.vector_ops import ZERO, exp_nonpositive, float32
from factfill.scoring.scorer import ALL_ENTITIES, Candidates, TripleScorer
from factfill.scoring.tiling import Tile, score_in_tiles

MASKED_SCORE = np.float32(-1e30)
"""Replaces the score of a candidate that is excluded, such as a known answer."""


@inline
def find_maximum(values: FloatArray) -> float32:
    result = values[0]
    for j in range(len(values)):
        result = maximum(result, values[j])
    return float32(result)


def compute_log_sum_exp(scores: FloatArray, inverse_temperature: float = 1.0) -> FloatArray:
    """Return log Σ exp(inverse_temperature · score) for each row. The factor must be positive.

    Unlike `scipy.special.logsumexp`, it makes no temporary copy of the tile.
    """
    out = np.empty(len(scores), np.float32)
    _compute_log_sum_exp(scores, float32(inverse_temperature), out)
    return out


@kernel
def _compute_log_sum_exp(scores: FloatArray, inverse_temperature: float32, out: FloatArray) -> None:
    for i in range(len(scores)):
        row = scores[i]
        row_max = find_maximum(row)
        total = ZERO
        for j in range(len(row)):
            total += exp_nonpositive(inverse_temperature * (row[j] - row_max))
        out[i] = inverse_temperature * row_max + np.log(total)


def compute_log_partitions(
    scorer: TripleScorer,
    slot: int,
    queries: IntArray,
    threads: int,
    *,
    candidates: Candidates = ALL_ENTITIES,
) -> FloatArray:
    """Return the log of each query's softmax denominator, over the `candidates` for `slot`."""
    out = np.empty(len(queries), np.float32)

    def reduce_tile(tile: Tile) -> None:
        out[tile.query_indices] = compute_log_sum_exp(tile.scores)[tile.rows]

    score_in_tiles(scorer, slot, queries, reduce_tile, threads, candidates=candidates)
    return out
