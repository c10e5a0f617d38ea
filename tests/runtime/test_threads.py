import os
import threading

import numpy  # noqa: F401 (loads BLAS)
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from factfill.errors import FactfillError
from factfill.runtime.threads import ThreadPool, resolve_thread_count


def test_run_per_thread_is_concurrent_and_ordered():
    barrier = threading.Barrier(3, timeout=60)

    def wait_at_barrier(thread_index):
        barrier.wait()
        return thread_index

    with ThreadPool(3) as pool:
        assert pool.run_per_thread(wait_at_barrier, 3) == [0, 1, 2]


def test_thread_pool_map_propagates_errors():
    with pytest.raises(ZeroDivisionError), ThreadPool(2) as pool:
        pool.map(lambda divisor: 1 / divisor, [1, 0, 2])


def test_thread_pool_limits_and_restores_blas_threads():
    def get_blas_thread_counts():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    if not get_blas_thread_counts():
        pytest.skip("this BLAS has no thread pool to limit")
    with threadpool_limits(2, "blas"):
        initial_counts = get_blas_thread_counts()
        with ThreadPool(2):
            assert 1 in get_blas_thread_counts()
        assert get_blas_thread_counts() == initial_counts


def test_resolve_thread_count_validates_its_argument():
    assert resolve_thread_count(3) == 3
    assert 1 <= resolve_thread_count(None) <= os.cpu_count()
    for invalid_count in (0, -1, 10**6):
        with pytest.raises(FactfillError, match="threads must be"):
            resolve_thread_count(invalid_count)
