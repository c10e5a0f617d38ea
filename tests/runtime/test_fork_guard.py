import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork")
requires_procfs = pytest.mark.skipif(sys.platform != "linux", reason="reads thread names in /proc")

SCRIPT = """
import multiprocessing, pathlib
import polars as pl
from factfill.errors import FactfillError
from factfill.runtime import fork_guard

def use_polars():
    return pl.DataFrame(dict(key=range(100_000))).group_by("key").len().sort("key").height

def call_entry_point():
    fork_guard.check_not_forked()
    return use_polars()

if __name__ == "__main__":
    {parent_code}
    with multiprocessing.get_context({start_method!r}).Pool(1) as pool:
        try:
            print(pool.apply_async(call_entry_point).get(timeout=120))
        except FactfillError as error:
            print(error)
    call_entry_point()
"""
HIDE_PROCFS = "fork_guard._THREAD_DIRECTORY = pathlib.Path(__file__, 'absent')"


def run_in_child(tmp_path, parent_code, start_method):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT.format(parent_code=parent_code, start_method=start_method))
    return subprocess.check_output([sys.executable, script], text=True, timeout=300)


@pytest.mark.parametrize(
    "parent_code",
    [
        "call_entry_point()",
        pytest.param("use_polars()", marks=requires_procfs),
        f"{HIDE_PROCFS}; call_entry_point()",
    ],
)
def test_check_not_forked_raises_after_the_parent_used_polars(parent_code, tmp_path):
    message = run_in_child(tmp_path, parent_code, "fork")
    assert all(term in message for term in ("forked", "Polars", "spawn", "forkserver"))


@pytest.mark.parametrize(
    ("parent_code", "start_method"),
    [
        ("pass", "fork"),
        (HIDE_PROCFS, "fork"),
        ("call_entry_point()", "spawn"),
        ("call_entry_point()", "forkserver"),
    ],
)
def test_check_not_forked_allows_a_child_that_can_work(parent_code, start_method, tmp_path):
    assert run_in_child(tmp_path, parent_code, start_method) == "100000\n"


def test_fork_guard_and_extras_import_no_numeric_library():
    code = "import sys; from factfill.runtime import extras, fork_guard; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "polars", "numba"} & set(modules)
