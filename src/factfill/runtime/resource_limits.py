"""The CPUs and memory that this process may use, including the limits of its cgroups."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

_MEMBERSHIP_FILE = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")


def get_cpu_limit() -> int:
    """Return the number of CPUs in the affinity mask, or the CPU quota, rounded up, if lower."""
    limits = [os.process_cpu_count() or 1]
    quotas = _read_cgroup_limits("cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"], ["cpu.max"])
    limits += [math.ceil(quota / period) for quota, period in quotas if quota > 0]  # v1: -1 is none
    return min(limits)


def get_memory_limit() -> int:
    """Return the machine's memory in bytes, or the cgroup's memory limit if that is lower."""
    limits: list[int] = [psutil.virtual_memory().total]
    for values in _read_cgroup_limits("memory", ["memory.limit_in_bytes"], ["memory.max"]):
        limits += values
    return min(limits)


def _read_cgroup_limits(
    controller: str, v1_files: list[str], v2_files: list[str]
) -> Iterator[list[int]]:
    """Yield the integers in the named files, for this process's cgroup and each ancestor."""
    for line in _MEMBERSHIP_FILE.read_text().splitlines() if _MEMBERSHIP_FILE.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        mount = _CGROUP_ROOT / controller if controllers else _CGROUP_ROOT
        file_names = v1_files if controllers else v2_files
        cgroup = PurePosixPath(path.lstrip("/"))
        for ancestor in (cgroup, *cgroup.parents):
            with suppress(OSError, ValueError):  # not visible in this container, or "max"
                text = " ".join((mount / ancestor / name).read_text() for name in file_names)
                yield [int(value) for value in text.split()]
