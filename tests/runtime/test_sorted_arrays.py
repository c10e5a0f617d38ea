import bisect

import numpy as np
import pytest

from factfill.runtime.binary_search import search_sorted_range
from factfill.runtime.sorted_arrays import (
    argsort_descending,
    argsort_rows,
    lookup_values,
    sort_rows,
)


@pytest.mark.parametrize("row_count", [0, 1, 500])
@pytest.mark.parametrize("step", [1, 2**28], ids=["packed", "too wide to pack"])
def test_sort_rows_matches_sorted_tuples(row_count, step):
    rng = np.random.default_rng(row_count)
    columns = rng.integers(6, size=(3, row_count), dtype=np.int32) * step
    tuples = list(zip(*columns.tolist(), strict=True))
    assert list(zip(*sort_rows(*columns), strict=True)) == sorted(tuples)
    assert list(zip(*sort_rows(*columns, unique=True), strict=True)) == sorted(set(tuples))
    assert argsort_rows(*columns).tolist() == sorted(range(row_count), key=tuples.__getitem__)
    assert {column.dtype for column in sort_rows(*columns)} == {columns.dtype}


def test_argsort_descending_matches_stable_argsort():
    values = np.random.default_rng(0).normal(size=300).round(1).astype(np.float32) + 0
    values[:3] = np.inf, -np.inf, -1e30
    assert argsort_descending(values).tolist() == np.argsort(-values, kind="stable").tolist()


@pytest.mark.parametrize("key_count", [0, 1, 20])
def test_lookup_values_matches_a_dict(key_count):
    rng = np.random.default_rng(key_count)
    keys = np.sort(rng.choice(40, key_count, replace=False))
    values = rng.random(key_count)
    query_keys = np.arange(-1, 42)
    mapping = dict(zip(keys, values, strict=True))
    expected = [mapping.get(key, -2) for key in query_keys]
    assert lookup_values(keys, values, query_keys, -2).tolist() == expected


def test_search_sorted_range_matches_bisect():
    rng = np.random.default_rng(0)
    values = np.sort(rng.integers(20, size=30))
    for _ in range(200):
        arguments = (values, rng.integers(-1, 22), *sorted(rng.integers(31, size=2)))
        assert search_sorted_range(*arguments) == bisect.bisect_left(*arguments)
