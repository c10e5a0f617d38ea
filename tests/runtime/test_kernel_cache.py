import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import factfill
from factfill.runtime.kernel_cache import KernelCache

KERNEL_SOURCE = """
from factfill.constants import FACTOR
from factfill.runtime.jit import Struct, kernel, method

class Operand(Struct):
    value: int

    @method
    def get_value(self):
        return self.value

@kernel
def scale(value):
    return FACTOR * value

@kernel
def unwrap(operand):
    return operand.get_value()
"""
SUBCLASS_SOURCE = """
from factfill import sample
from factfill.runtime.jit import method

class Operand(sample.Operand):
    @method
    def get_value(self):
        return self.value + {increment}
"""
CORRUPTIONS = {
    "emptied": lambda contents: [b"" for _ in contents],
    "truncated": lambda contents: [content[:-1] for content in contents],
    "bit_flipped": lambda contents: [flip_bit(content, len(content) // 2) for content in contents],
    "swapped": lambda contents: contents[::-1],
}


def flip_bit(content, index):
    return content[:index] + bytes([content[index] ^ 1]) + content[index + 1 :]


def corrupt_entries(directory, corruption):
    paths = list(directory.rglob("*.kernel"))
    assert len(paths) == 2
    contents = CORRUPTIONS[corruption]([path.read_bytes() for path in paths])
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)


@pytest.fixture
def package(tmp_path):
    """A minimal copy of factfill, with sample kernels that use a constant of another module."""
    source = Path(factfill.__file__).parent
    package = tmp_path / "factfill"
    shutil.copytree(source / "runtime", package / "runtime", ignore=lambda *_: ["__pycache__"])
    (package / "__init__.py").touch()
    (package / "constants.py").write_text("FACTOR = 2")
    (package / "sample.py").write_text(KERNEL_SOURCE)
    return package


@pytest.fixture
def cache(tmp_path, package):
    return KernelCache(tmp_path / "cache", package)


def run_python(package, code="print(scale(3), scale(0.25))", **variables):
    prelude = (
        "import logging, sys; logging.basicConfig(level='INFO'); from factfill.sample import *"
    )
    environment = os.environ | {
        "PYTHONPATH": str(package.parent),
        "NUMBA_CACHE_DIR": str(package.parent / "cache"),
        **variables,
    }
    command = [sys.executable, "-B", "-c", f"{prelude}\n{code}"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result


def test_cache_directory_depends_on_every_source_file(tmp_path, package, cache):
    directories = [cache.directory]
    path = package / "runtime" / "new.py"
    for source in ("", "CONSTANT = 1", "CONSTANT = 2", "@inline\ndef get_one(): 1"):
        path.write_text(source)
        directories.append(KernelCache(tmp_path / "cache", package).directory)
    assert len(set(directories)) == 5
    path.unlink()
    moved_package = shutil.move(package, tmp_path / "moved")
    assert KernelCache(tmp_path / "cache", Path(moved_package)).directory == cache.directory


def test_cache_read_rejects_every_truncation_and_flipped_byte(cache):
    cache.write("key", b"payload")
    assert (cache.read("key"), cache.read("other key")) == (b"payload", None)
    (path,) = cache.directory.iterdir()
    content = path.read_bytes()
    for index in range(len(content)):
        for corrupt_content in (content[:index], flip_bit(content, index)):
            path.write_bytes(corrupt_content)
            assert cache.read("key") is None


def test_cache_write_is_skipped_after_a_source_change(package, cache):
    (package / "constants.py").write_text("FACTOR = 3")
    cache.write("key", b"payload")
    assert cache.read("key") is None


def test_cache_write_is_atomic_under_concurrency(cache):
    payloads = [bytes([index]) * 100_000 for index in range(40)]

    def write_and_read(payload):
        cache.write("key", payload)
        return cache.read("key")

    with ThreadPoolExecutor(4) as executor:
        assert set(executor.map(write_and_read, payloads)) <= set(payloads)
    assert len(list(cache.directory.iterdir())) == 1


def test_cache_removes_only_its_own_long_unused_directories(package, cache):
    cache.write("key", b"payload")
    root = cache.directory.parent
    age_days = {"0" * 16: 31, "1" * 16: 29, "user_data": 31, cache.directory.name: 31}
    for name, days in age_days.items():
        (root / name).mkdir(exist_ok=True)
        os.utime(root / name, (time.time() - days * 86400,) * 2)
    assert KernelCache(root, package).read("key") == b"payload"
    assert {path.name for path in root.iterdir()} == age_days.keys() - {"0" * 16}


def test_kernel_compiles_and_logs_only_on_the_first_run(package):
    code = "scale(3), scale(0.25); print('numba.np.arraymath' in sys.modules)"
    results = [run_python(package, code) for _ in range(2)]
    assert [result.stderr.count("compiling") for result in results] == [1, 0]
    assert [result.stdout for result in results] == ["True\n", "False\n"]  # a compiler module
    assert list(package.parent.rglob("*.kernel"))


def test_kernel_is_recompiled_after_a_constant_changes_in_another_module(package):
    assert run_python(package).stdout == "6 0.5\n"
    (package / "constants.py").write_text("FACTOR = 4")
    assert run_python(package).stdout == "12 1.0\n"


def test_kernel_entries_are_rebuilt_after_corruption(package):
    run_python(package)
    for corruption in CORRUPTIONS:
        corrupt_entries(package.parent, corruption)
        result = run_python(package)
        assert (result.stdout, result.stderr.count("compiling")) == ("6 0.5\n", 1), corruption
    result = run_python(package)
    assert (result.stdout, result.stderr) == ("6 0.5\n", "")


def test_kernel_entries_of_concurrent_processes_are_all_valid(package):
    """Each process compiles another signature, then waits so that all save at the same time."""
    arguments = ["3", "0.25", "1j"]
    barrier_directory = package.parent / "barrier"
    barrier_directory.mkdir()
    code = f"""
import os, time
save_overload = scale._cache.save_overload
def save_after_barrier(*arguments):
    os.mkdir(os.path.join({str(barrier_directory)!r}, str(os.getpid())))
    while len(os.listdir({str(barrier_directory)!r})) < {len(arguments)}:
        time.sleep(0.0001)
    save_overload(*arguments)
scale._cache.save_overload = save_after_barrier
"""
    with ThreadPoolExecutor(len(arguments)) as executor:
        list(executor.map(lambda value: run_python(package, f"{code}scale({value})"), arguments))
    result = run_python(package, "print(scale(3), scale(0.25), scale(1j))")
    assert (result.stdout, result.stderr) == ("6 0.5 2j\n", "")


def test_kernel_entries_distinguish_structs_of_the_same_name(package):
    (package / "other.py").write_text(SUBCLASS_SOURCE.format(increment=1))
    assert run_python(package, "print(unwrap(Operand(value=1)))").stdout == "1\n"
    code = "from factfill.other import Operand; print(unwrap(Operand(value=1)))"
    assert run_python(package, code).stdout == "2\n"


def test_kernel_is_not_cached_for_a_struct_outside_the_package(package):
    for increment in (1, 2):
        (package.parent / "plugin.py").write_text(SUBCLASS_SOURCE.format(increment=increment))
        code = "from plugin import Operand; print(unwrap(Operand(value=0)))"
        assert run_python(package, code).stdout == f"{increment}\n"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not locate its cache by HOME")
def test_kernel_runs_with_an_unwritable_home_and_install(package):
    """Unlike permissions, a file at a directory's path also stops root from writing."""
    home = package.parent / "home"
    for path in (home, package / "__pycache__", package / "runtime" / "__pycache__"):
        path.touch()
    result = run_python(package, HOME=str(home), XDG_CACHE_HOME=str(home), NUMBA_CACHE_DIR="")
    assert "if NUMBA_CACHE_DIR names a writable directory" in result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="uses a POSIX resource limit")
def test_kernel_runs_when_the_cache_has_no_disk_space(package):
    code = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); scale(3)"
    assert "compiling" in run_python(package, code).stderr
    assert not list(package.parent.glob("cache/kernels/*/*"))
