import os

import psutil
import pytest

from factfill.runtime import resource_limits
from factfill.runtime.threads import resolve_thread_count


@pytest.fixture
def create_cgroups(tmp_path, monkeypatch):
    def create_cgroups(membership, files):
        for name, text in (files | ({"membership": membership} if membership else {})).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    monkeypatch.setattr(resource_limits, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(resource_limits, "_MEMBERSHIP_FILE", tmp_path / "membership")
    return create_cgroups


def make_v1_files(cgroup, quota):
    return {f"{cgroup}/cpu.cfs_quota_us": f"{quota}\n", f"{cgroup}/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"memory.max": "5000\n"}, 5000),
        ("0::/job/step", {"job/memory.max": "700\n", "job/step/memory.max": "max\n"}, 700),
        ("4:memory:/docker/a:b\n1:cpu:/", {"memory/memory.limit_in_bytes": "900\n"}, 900),
        ("4:memory:/", {"memory/memory.limit_in_bytes": f"{2**63 - 4096}\n"}, None),
        (None, {}, None),
    ],
)
def test_memory_limit_is_the_minimum_over_cgroups(membership, files, expected, create_cgroups):
    create_cgroups(membership, files)
    assert resource_limits.get_memory_limit() == (expected or psutil.virtual_memory().total)


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "400000 100000\n"}, 4),
        ("0::/", {"cpu.max": "125000 50000\n"}, 3),
        ("0::/", {"cpu.max": "10000 100000\n"}, 1),
        ("0::/", {"cpu.max": "max 100000\n"}, 64),
        ("0::/", {"cpu.max": "9900000 100000\n"}, 64),
        ("0::/pod/job", {"pod/cpu.max": "200000 100000\n", "pod/job/cpu.max": "max 100000\n"}, 2),
        ("3:cpu,cpuacct:/docker/id\n0::/", make_v1_files("cpu", 300000), 3),
        ("3:cpu:/pod/job", make_v1_files("cpu/pod", 500000) | make_v1_files("cpu/pod/job", -1), 5),
        ("3:cpu:/\n2:cpuset:/other", make_v1_files("cpu/other", 100000), 64),
        ("3:cpu:/", make_v1_files("cpu", -1), 64),
        (None, {}, 64),
    ],
)
def test_default_thread_count_respects_the_cpu_quota(
    membership, files, expected, create_cgroups, monkeypatch
):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    create_cgroups(membership, files)
    assert resolve_thread_count(None) == expected
    assert resolve_thread_count(100) == 100
