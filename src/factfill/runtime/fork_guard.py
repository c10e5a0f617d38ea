"""Turns a deadlock in a forked child process into an error.

A child inherits Polars' thread pool without its threads, so its first parallel operation waits
forever. The pool starts on first use, not on import. BLAS, Faiss and kernels work after a fork.
"""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from factfill.errors import FactfillError

_THREAD_DIRECTORY = Path("/proc/self/task")
_POLARS_THREAD_PATTERN = re.compile(rb"polars-\d+\n")

_has_called_entry_point = False
_had_polars_pool_at_fork = False
_has_inherited_polars_pool = False


def check_not_forked() -> None:
    """Raise if this process was forked after Polars' thread pool had started.

    Every public entry point calls this before it uses Polars.
    """
    global _has_called_entry_point
    _has_called_entry_point = True
    if _has_inherited_polars_pool:
        raise FactfillError(
            "this process was forked after its parent had used Polars, whose thread pool does not "
            "survive a fork, so factfill would deadlock; start processes with "
            "multiprocessing.get_context('spawn') or 'forkserver', and keep calls to factfill and "
            "Polars out of the main module's top level"
        )


def _is_polars_pool_running() -> bool:
    """Polars has no such query, and the caller may have started the pool: check thread names."""
    if "polars" not in sys.modules:
        return False
    if not _THREAD_DIRECTORY.is_dir():  # not Linux
        return _has_called_entry_point
    for path in _THREAD_DIRECTORY.iterdir():
        with suppress(OSError):  # the thread has exited
            if _POLARS_THREAD_PATTERN.fullmatch((path / "comm").read_bytes()):
                return True
    return False


def _record_pool_before_fork() -> None:
    global _had_polars_pool_at_fork
    _had_polars_pool_at_fork = _is_polars_pool_running()


def _record_pool_in_child() -> None:
    global _has_inherited_polars_pool
    _has_inherited_polars_pool |= _had_polars_pool_at_fork


if sys.platform != "win32":
    os.register_at_fork(before=_record_pool_before_fork, after_in_child=_record_pool_in_child)
