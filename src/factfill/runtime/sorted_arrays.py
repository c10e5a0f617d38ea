"""Sorting integer columns, and lookups in sorted arrays.

On millions of rows, NumPy's `sort` is many times faster than its `lexsort`, stable `argsort` and
`unique`, so the columns are packed into one int64 key and sorted with it.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from factfill.array_types import BoolArray, FloatArray, IntArray


def sort_rows(*columns: IntArray, unique: bool = False) -> list[IntArray]:
    """Sort the rows of non-negative `columns` lexicographically. `unique` drops duplicate rows."""
    radices = [int(column.max(initial=0)) + 1 for column in columns]
    if math.prod(radices) >= 2**63:
        order = np.lexsort(columns[::-1])
        sorted_columns = [column[order] for column in columns]
        is_first = np.logical_or.reduce([mark_run_starts(column) for column in sorted_columns])
        return [column[is_first] for column in sorted_columns] if unique else sorted_columns
    keys = columns[0].astype(np.int64)
    for column, radix in zip(columns[1:], radices[1:], strict=True):
        keys *= radix
        keys += column
    keys.sort()
    if unique:
        keys = keys[mark_run_starts(keys)]
    sorted_columns = [np.empty(len(keys), column.dtype) for column in columns]
    for column, radix in zip(sorted_columns[:0:-1], radices[:0:-1], strict=True):
        np.divmod(keys, radix, out=(keys, column), casting="unsafe")
    sorted_columns[0][:] = keys
    return sorted_columns


def argsort_rows(*columns: IntArray) -> IntArray:
    """Return the stable permutation that sorts the rows as `sort_rows` does."""
    return sort_rows(*columns, np.arange(len(columns[0])))[-1]


def argsort_descending(values: FloatArray) -> IntArray:
    """Return the stable permutation that sorts `values`, as float32, in descending order."""
    bits = values.astype(np.float32, copy=False).view(np.int32).astype(np.int64)
    return argsort_rows(np.where(bits < 0, bits + 2**32, 2**31 - 1 - bits))


def mark_run_starts(values: IntArray) -> BoolArray:
    """Return a mask of the first element of each run of equal values."""
    is_start = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=is_start[1:])
    return is_start


def compute_offsets(sizes: IntArray | BoolArray) -> IntArray:
    """Return the CSR offsets of consecutive groups: each start, then the end of the last."""
    return np.append(0, np.cumsum(sizes))


def find_sorted_keys(keys: IntArray, query_keys: IntArray) -> IntArray:
    """Return the index of each of `query_keys` in the sorted `keys`, or -1 if it is absent."""
    if not len(keys):
        return np.full(len(query_keys), -1)
    indices = np.searchsorted(keys, query_keys).clip(max=len(keys) - 1)
    return np.where(keys[indices] == query_keys, indices, -1)


def lookup_values(
    keys: IntArray, values: NDArray[Any], query_keys: IntArray, default: float
) -> NDArray[Any]:
    """Return the value of each of `query_keys` in the sorted `keys`, or `default`."""
    return take_or_default(values, find_sorted_keys(keys, query_keys), default)


def take_or_default(values: NDArray[Any], indices: IntArray, default: float = 0) -> NDArray[Any]:
    """Return `values[indices]`, with `default` where the index is -1."""
    result = np.full(len(indices), default, values.dtype)
    result[indices >= 0] = values[indices[indices >= 0]]
    return result
