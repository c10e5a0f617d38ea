"""Binary search for kernels."""

from factfill.array_types import IntArray
from factfill.runtime.jit import inline


@inline
def search_sorted_range(values: IntArray, min_value: int, low: int, high: int) -> int:
    """Return the first index in [low, high) with a value of at least `min_value`, or `high`."""
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if values[middle] < min_value else (low, middle)
    return low
