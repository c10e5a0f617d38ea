"""Vector arithmetic for kernels."""

import math

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.runtime.jit import inline
from factfill.runtime.simd import prefetch

float32 = np.float32

# A float64 literal in a loop would halve its vector width.
ZERO = float32(0)
ONE = float32(1)
TWO = float32(2)
EPSILON = float32(1e-12)

_FLOATS_PER_CACHE_LINE = 16
_LOG_2 = math.log(2)


def allocate_aligned_zeros(*shape: int) -> FloatArray:
    """Allocate float32 zeros, aligned and padded to cache lines.

    No vector load then spans two lines, and no two threads' arrays share one.
    """
    size = math.prod(shape)
    buffer = np.zeros(size + 2 * _FLOATS_PER_CACHE_LINE, np.float32)
    start = -buffer.ctypes.data // buffer.itemsize % _FLOATS_PER_CACHE_LINE
    return buffer[start : start + size].reshape(shape)


@inline
def unsigned_range(stop: int) -> range:
    """Return `range(stop)`, unsigned: the check for a negative index turns loads into gathers."""
    return range(np.uint64(stop))


@inline
def finish_reduction(accumulator: float32) -> float32:
    """Mark the end of a float32 reduction. On a CPU this is the identity."""
    return accumulator


@inline
def prefetch_row(table: FloatArray | IntArray, row: int) -> None:
    """Start loading `table[row]` into the CPU cache."""
    for j in range(0, table.shape[1], _FLOATS_PER_CACHE_LINE):
        prefetch(table, row * table.shape[1] + j)
    prefetch(table, (row + 1) * table.shape[1] - 1)  # an unaligned row spans one more line


@inline
def dot(left: FloatArray, right: FloatArray) -> float32:
    """Return the dot product over the length of `left`."""
    accumulator = ZERO
    for j in unsigned_range(len(left)):
        accumulator += left[j] * right[j]
    return finish_reduction(accumulator)


@inline
def fill_zeros(vector: FloatArray) -> None:
    """vector = 0"""
    for j in unsigned_range(len(vector)):
        vector[j] = ZERO


@inline
def scale_vector(vector: FloatArray, factor: float32) -> None:
    """vector *= factor"""
    for j in unsigned_range(len(vector)):
        vector[j] *= factor


@inline
def copy_vector(out: FloatArray, vector: FloatArray) -> None:
    """out = vector, over the length of `out`."""
    for j in unsigned_range(len(out)):
        out[j] = vector[j]


@inline
def subtract_vectors(out: FloatArray, left: FloatArray, right: FloatArray) -> None:
    """out = left − right"""
    for j in unsigned_range(len(out)):
        out[j] = left[j] - right[j]


@inline
def add_scaled(out: FloatArray, factor: float32, vector: FloatArray) -> None:
    """out += factor · vector, over the shorter of the two."""
    for j in unsigned_range(min(len(out), len(vector))):
        out[j] += factor * vector[j]


@inline
def add_matrix_product(
    out: FloatArray, factor: float32, matrix: FloatArray, vector: FloatArray
) -> None:
    """out += factor · M vector, where the flat `matrix` starts with M in row-major order."""
    width = len(vector)
    unrolled_count = len(out) // 4 * 4
    for i in range(0, unrolled_count, 4):  # four rows share each load of `vector`
        start_0, start_1, start_2, start_3 = _compute_row_offsets(i, width)
        sum_0 = sum_1 = sum_2 = sum_3 = ZERO
        for j in unsigned_range(width):
            sum_0 += matrix[start_0 + j] * vector[j]
            sum_1 += matrix[start_1 + j] * vector[j]
            sum_2 += matrix[start_2 + j] * vector[j]
            sum_3 += matrix[start_3 + j] * vector[j]
        for k, row_sum in enumerate((sum_0, sum_1, sum_2, sum_3)):
            out[i + k] += factor * finish_reduction(row_sum)
    for i in range(unrolled_count, len(out)):
        out[i] += factor * dot(vector, matrix[i * width :])


@inline
def add_matrix_product_gradient(
    grad_output: FloatArray,
    factor: float32,
    matrix: FloatArray,
    vector: FloatArray,
    grad_matrix: FloatArray,
    grad_vector: FloatArray,
) -> None:
    """Add the gradients of grad_output · (factor · M vector) to `grad_matrix` and `grad_vector`.

    `matrix` and `grad_matrix` have the layout of `add_matrix_product`.
    """
    width = len(vector)
    unrolled_count = len(grad_output) // 4 * 4
    for i in range(len(grad_output)):
        add_scaled(grad_matrix[i * width :], factor * grad_output[i], vector)
    for i in range(0, unrolled_count, 4):  # four rows share each load and store of `grad_vector`
        start_0, start_1, start_2, start_3 = _compute_row_offsets(i, width)
        grad_0, grad_1 = grad_output[i], grad_output[i + 1]
        grad_2, grad_3 = grad_output[i + 2], grad_output[i + 3]
        for j in unsigned_range(width):
            partial_sum = (
                grad_0 * matrix[start_0 + j]
                + grad_1 * matrix[start_1 + j]
                + grad_2 * matrix[start_2 + j]
            )
            grad_vector[j] += factor * (partial_sum + grad_3 * matrix[start_3 + j])
    for i in range(unrolled_count, len(grad_output)):
        add_scaled(grad_vector, factor * grad_output[i], matrix[i * width : (i + 1) * width])


@inline
def _compute_row_offsets(first_row: int, width: int) -> tuple[np.uint64, ...]:
    """Return the offsets of four consecutive rows, unsigned to match `unsigned_range`."""
    start = np.uint64(first_row * width)
    step = np.uint64(width)
    return start, start + step, start + step + step, start + step + step + step


@inline
def clip_norm(vector: FloatArray, max_norm: float32) -> None:
    """Scale `vector` in place so that its L2 norm is at most `max_norm`."""
    squared_norm = dot(vector, vector)
    if squared_norm > max_norm * max_norm:
        scale_vector(vector, max_norm / float32(math.sqrt(squared_norm)))


@inline
def normalize_vector(vector: FloatArray) -> None:
    """Scale `vector` in place to unit L2 norm."""
    scale_vector(vector, ONE / float32(math.sqrt(dot(vector, vector) + EPSILON)))


@inline
def exp_nonpositive(value: float32) -> float32:
    """Compute exp(value) for value ≤ 0, to five digits, in a form that vectorizes.

    The result is 2^exponent · exp(remainder). `value` is clamped at −30, which keeps denormal
    numbers out of later arithmetic.
    """
    value = max(value, float32(-30))
    exponent = np.rint(value * float32(1 / _LOG_2))
    remainder = value - exponent * float32(_LOG_2)
    series = float32(1 / 6) + remainder * (float32(1 / 24) + remainder * float32(1 / 120))
    series = ONE + remainder * (ONE + remainder * (float32(1 / 2) + remainder * series))
    bits = np.int32(exponent * float32(1 << 23) + float32(127 << 23))  # IEEE 754 2^exponent
    return float32(series * bits.view(np.float32))


@inline
def tanh(value: float32) -> float32:
    """Compute tanh(value) to within 2 × 10⁻⁶, in a form that vectorizes."""
    exponential = exp_nonpositive(-TWO * abs(value))
    magnitude = (ONE - exponential) / (ONE + exponential)
    return magnitude if value > ZERO else -magnitude
