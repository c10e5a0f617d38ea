"""Top-k selection."""

import numpy as np

from factfill.array_types import BoolArray, FloatArray, IntArray
from factfill.runtime.jit import inline, kernel
from factfill.runtime.simd import (
    SIMD_WIDTH,
    broadcast,
    compare_greater,
    count_bits,
    extract_lane,
    find_lowest_bit,
    load_lanes,
    maximum,
)


def select_top_indices(values: FloatArray, count: int, mask: BoolArray) -> IntArray:
    """Return the indices of the `count` highest values where `mask` is set, highest first.

    Ties go to the lower index.
    """
    if count < len(values):  # partitioning is faster than a full sort
        masked_values = np.where(mask, values, -np.inf)
        masked_values.partition(-count)
        mask = mask & (values >= masked_values[-count])
    indices = np.flatnonzero(mask)
    return indices[np.argsort(-values[indices], kind="stable")[:count]]


def select_top_columns(scores: FloatArray, count: int, min_score: float = -1e29) -> IntArray:
    """Return [rows, count]: the columns scoring above `min_score`, highest first, padded by -1."""
    top_columns = np.full((len(scores), count), -1, np.int32)
    top_scores = np.full(top_columns.shape, min_score, np.float32)
    _merge_rows(np.ascontiguousarray(scores, np.float32), top_columns, top_scores)
    return top_columns


@kernel
def _merge_rows(scores: FloatArray, top_columns: IntArray, top_scores: FloatArray) -> None:
    for i in range(len(scores)):
        merge_top_scores(scores[i], top_columns[i], top_scores[i])


@inline
def merge_top_scores(row: FloatArray, top_columns: IntArray, top_scores: FloatArray) -> None:
    """Merge `row` into the descending `top_scores` and their `top_columns`.

    Ties go to the lower column.
    """
    last_index = len(top_scores) - 1
    vectorized_length = len(row) // SIMD_WIDTH * SIMD_WIDTH
    threshold = _estimate_threshold(row, len(top_scores), top_scores[last_index])
    for start in range(0, vectorized_length, SIMD_WIDTH):
        lane_mask = compare_greater(load_lanes(row, start), broadcast(threshold))
        while lane_mask:
            _insert_score(row, start + find_lowest_bit(lane_mask), top_columns, top_scores)
            lane_mask &= lane_mask - 1
            threshold = max(threshold, top_scores[last_index])
    for column in range(vectorized_length, len(row)):
        _insert_score(row, column, top_columns, top_scores)


@inline
def _estimate_threshold(row: FloatArray, count: int, min_score: np.float32) -> np.float32:
    """Return a high score that at least `count` values of `row` exceed, or else `min_score`.

    The lane-wise maxima of a block are cheap to compute, and a threshold that enough of them
    exceed excludes most other scores.
    """
    block_count = 1 + count // (SIMD_WIDTH // 2)
    block_length = len(row) // SIMD_WIDTH // block_count * SIMD_WIDTH
    count_per_block = -(-count // block_count)
    min_threshold = min_score
    for block in range(block_count if block_length > SIMD_WIDTH else 0):
        maxima = load_lanes(row, block * block_length)
        threshold = min_score
        for start in range(SIMD_WIDTH, block_length, SIMD_WIDTH):
            maxima = maximum(maxima, load_lanes(row, block * block_length + start))
        for k in range(SIMD_WIDTH):
            lane_mask = compare_greater(maxima, broadcast(extract_lane(maxima, k)))
            is_valid = count_bits(lane_mask) >= count_per_block
            threshold = maximum(threshold, extract_lane(maxima, k) if is_valid else min_score)
        min_threshold = min(min_threshold, threshold) if block else threshold
    return min_threshold


@inline
def _insert_score(
    row: FloatArray, column: int, top_columns: IntArray, top_scores: FloatArray
) -> None:
    score = row[column]
    index = len(top_scores) - 1
    if score > top_scores[index]:
        while index > 0 and top_scores[index - 1] < score:
            top_scores[index], top_columns[index] = top_scores[index - 1], top_columns[index - 1]
            index -= 1
        top_scores[index], top_columns[index] = score, column
