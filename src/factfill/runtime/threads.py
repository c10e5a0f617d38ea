"""Threads for kernels and matrix products, both of which release the GIL."""

import functools
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from typing import Self

from threadpoolctl import ThreadpoolController

from factfill.errors import FactfillError
from factfill.runtime.resource_limits import get_cpu_limit

MAX_THREADS = 1024


def resolve_thread_count(threads: int | None) -> int:
    """Validate and return `threads`. None means one thread per CPU that this process may use."""
    if threads is None:
        return get_cpu_limit()
    if not 1 <= threads <= MAX_THREADS:
        raise FactfillError(f"threads must be from 1 to {MAX_THREADS:,}, not {threads}")
    return threads


@functools.cache
def _get_threadpool_controller() -> ThreadpoolController:
    return ThreadpoolController()


def limit_blas_threads() -> AbstractContextManager[object]:
    """Return a context in which BLAS is single-threaded, so that its summation order is fixed."""
    controller = _get_threadpool_controller()
    limiter: AbstractContextManager[object] = controller.limit(limits=1, user_api="blas")
    return limiter


class ThreadPool:
    """A thread pool. BLAS is single-threaded inside its `with` block."""

    def __init__(self, thread_count: int) -> None:
        self.thread_count = thread_count
        self._executor = ThreadPoolExecutor(thread_count)
        self._exit_stack = ExitStack()

    def __enter__(self) -> Self:
        self._exit_stack.enter_context(limit_blas_threads())
        self._exit_stack.callback(self._executor.shutdown, cancel_futures=True)
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._exit_stack.close()

    def map[Item, Result](
        self, task: Callable[[Item], Result], items: Iterable[Item]
    ) -> list[Result]:
        """Return `task(item)` for each item, in order."""
        items = list(items)
        is_serial = self.thread_count == 1 or len(items) == 1
        return list(map(task, items) if is_serial else self._executor.map(task, items))

    def run_per_thread[Result](
        self, task: Callable[[int], Result], thread_count: int
    ) -> list[Result]:
        """Return `task(i)` for i < `thread_count`. The caller runs task 0, to lower latency."""
        futures = [self._executor.submit(task, index) for index in range(1, thread_count)]
        return [task(0), *(future.result() for future in futures)]
