"""Vector norms, their gradients, and pairwise distances."""

import math

import numpy as np

from factfill.array_types import FloatArray
from factfill.runtime.jit import inline, kernel
from factfill.runtime.simd import (
    SIMD_WIDTH,
    add_lanes,
    broadcast,
    load_lanes,
    maximum,
    store_lanes,
    subtract_lanes,
)
from factfill.runtime.vector_ops import (
    EPSILON,
    TWO,
    ZERO,
    allocate_aligned_zeros,
    dot,
    finish_reduction,
    float32,
    scale_vector,
    unsigned_range,
)

# These codes are stored with a model.
L1, L2, SQUARED_L2 = range(3)
NORMS = {"l1": L1, "l2": L2, "squared": SQUARED_L2}


@inline
def compute_norm(vector: FloatArray, norm: int) -> float32:
    """‖vector‖, where `norm` is a value of `NORMS`."""
    if norm == L1:
        partial_sum = ZERO
        for j in unsigned_range(len(vector)):
            partial_sum += abs(vector[j])
        return finish_reduction(partial_sum)
    squared_norm = dot(vector, vector)
    return squared_norm if norm == SQUARED_L2 else float32(math.sqrt(squared_norm))


@inline
def replace_with_norm_gradient(vector: FloatArray, norm: int, d_norm: float32) -> None:
    """Overwrite `vector` with `d_norm` times the gradient of its norm."""
    if norm == L1:
        for j in unsigned_range(len(vector)):
            vector[j] = d_norm if vector[j] > ZERO else -d_norm
    elif norm == SQUARED_L2:
        scale_vector(vector, TWO * d_norm)
    else:
        scale_vector(vector, d_norm / float32(math.sqrt(dot(vector, vector) + EPSILON)))


def compute_negative_distances(
    queries: FloatArray, candidates: FloatArray, norm: int
) -> FloatArray:
    """[queries, candidates]: −‖q − c‖ for each row q of `queries` and c of `candidates`."""
    queries = np.ascontiguousarray(queries)
    candidates = np.ascontiguousarray(candidates)
    if norm == L1:
        out: FloatArray = np.empty((len(queries), len(candidates)), np.float32)
        panel = allocate_aligned_zeros(queries.shape[1] + 1, SIMD_WIDTH)
        _compute_negative_l1_distances(queries, candidates, queries.sum(axis=1), panel, out)
        return out
    out = queries @ candidates.T
    query_squares = np.einsum("ij,ij->i", queries, queries)
    candidate_squares = np.einsum("ij,ij->i", candidates, candidates)
    _convert_products_to_negative_distances(out, query_squares, candidate_squares, norm == L2)
    return out


@kernel
def _convert_products_to_negative_distances(
    out: FloatArray, query_squares: FloatArray, candidate_squares: FloatArray, take_root: bool
) -> None:
    """‖q − c‖² = ‖q‖² + ‖c‖² − 2 q·c, from the squared norms and the dot products in `out`."""
    for q in range(len(out)):
        row = out[q]
        query_square = query_squares[q]
        for c in range(len(row)):
            square = max(query_square + candidate_squares[c] - TWO * row[c], ZERO)
            row[c] = -float32(math.sqrt(square)) if take_root else -square


@kernel
def _compute_negative_l1_distances(
    queries: FloatArray,
    candidates: FloatArray,
    query_sums: FloatArray,
    panel: FloatArray,
    out: FloatArray,
) -> None:
    """|q − c| = 2 max(q, c) − q − c, so with the row sums known, a term takes two instructions.

    `SIMD_WIDTH` candidates are transposed into `panel`, and three queries share each load from
    it. Its last row buffers the output of a final, incomplete block.
    """
    dim = candidates.shape[1]
    last_query = len(queries) - 1
    remainder = panel[dim]
    for start in range(0, len(candidates), SIMD_WIDTH):
        lane_count = min(SIMD_WIDTH, len(candidates) - start)
        for c in range(lane_count):
            for j in range(dim):
                panel[j, c] = candidates[start + c, j]
        candidate_sums = broadcast(ZERO)
        for j in range(dim):
            candidate_sums = add_lanes(candidate_sums, load_lanes(panel[j], 0))
        for q in range(0, len(queries), 3):
            rows = q, min(q + 1, last_query), min(q + 2, last_query)
            query_0, query_1, query_2 = queries[rows[0]], queries[rows[1]], queries[rows[2]]
            sum_0 = sum_1 = sum_2 = broadcast(ZERO)
            for j in range(dim):
                values = load_lanes(panel[j], 0)
                sum_0 = add_lanes(sum_0, maximum(values, broadcast(query_0[j])))
                sum_1 = add_lanes(sum_1, maximum(values, broadcast(query_1[j])))
                sum_2 = add_lanes(sum_2, maximum(values, broadcast(query_2[j])))
            for row, max_sums in ((rows[0], sum_0), (rows[1], sum_1), (rows[2], sum_2)):
                scores = subtract_lanes(
                    add_lanes(candidate_sums, broadcast(query_sums[row])),
                    add_lanes(max_sums, max_sums),
                )
                # With two store instructions, fast-math would round the last block differently.
                store_lanes(out[row][start:] if lane_count == SIMD_WIDTH else remainder, 0, scores)
                for c in range(lane_count % SIMD_WIDTH):
                    out[row, start + c] = remainder[c]
