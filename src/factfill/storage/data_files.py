"""The files of a data directory: safetensors, Parquet, text and JSON, and never pickle.

A value is named "<group>.<key>". Each shard of a `ShardedArray` has its own file.
"""

import json
import shutil
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import safetensors.numpy

from factfill.array_types import FloatArray
from factfill.storage.sharded_array import ShardedArray

_ARRAYS_FILE = "arrays.safetensors"
_VALUES_FILE = "values.json"
_SHARD_LAYOUTS_KEY = "sharded"
_MAX_INLINE_TEXT_LENGTH = 1000
"""A longer string is stored in its own file."""

type Checksums = dict[str, int]
"""CRC-32 by file name."""

type ShardLayouts = dict[str, dict[str, Any]]
"""The "shape" and the shard "count" of each sharded array, by name."""


def write_data_files(directory: Path, values: dict[str, Any]) -> Checksums:
    """Write named `values` to the empty `directory`."""
    arrays = {}
    json_values = {}
    shard_layouts: ShardLayouts = {}
    for name, value in values.items():
        if isinstance(value, np.ndarray):
            arrays[name] = np.ascontiguousarray(value)
        elif isinstance(value, ShardedArray):
            shard_layouts[name] = _write_shards(directory, name, value)
        elif isinstance(value, pl.DataFrame):
            value.write_parquet(directory / f"{name}.parquet")
        elif isinstance(value, str) and len(value) > _MAX_INLINE_TEXT_LENGTH:
            (directory / f"{name}.txt").write_bytes(value.encode())
        else:
            json_values[name] = value
    if shard_layouts:
        json_values[_SHARD_LAYOUTS_KEY] = shard_layouts
    safetensors.numpy.save_file(arrays, directory / _ARRAYS_FILE)
    (directory / _VALUES_FILE).write_text(json.dumps(json_values, indent=1))
    for path in directory.glob("*.safetensors"):
        shutil.copymode(directory / _VALUES_FILE, path)  # safetensors ignores the umask
    return {path.name: _compute_checksum(path) for path in sorted(directory.iterdir())}


def read_data_files(directory: Path, checksums: Checksums) -> tuple[dict[str, Any], ShardLayouts]:
    """Read every value but the shards. Raise ValueError if a file does not match its checksum."""
    file_names = {_ARRAYS_FILE, _VALUES_FILE}
    file_names.update(name for name in checksums if not name.endswith(".safetensors"))
    file_names.update(  # so that a file omitted from `checksums` is an error
        path.name
        for path in directory.iterdir()
        if path.suffix in (".parquet", ".txt") and not path.name.startswith(".")
    )
    values: dict[str, Any] = {}
    for file_name in file_names:
        path = directory / file_name
        verify_checksum(path, checksums)
        if file_name == _ARRAYS_FILE:
            values |= safetensors.numpy.load_file(path)
        elif file_name == _VALUES_FILE:
            values |= json.loads(path.read_bytes())
        elif path.suffix == ".parquet":
            values[path.stem] = pl.read_parquet(path, glob=False).rechunk()
        else:
            values[path.stem] = path.read_bytes().decode()
    shard_layouts = values.pop(_SHARD_LAYOUTS_KEY, {})
    return values, shard_layouts


def read_shard_file(
    directory: Path, checksums: Checksums, name: str, shard_index: int
) -> FloatArray:
    """Read one shard of the array `name`. Raise ValueError if it does not match its checksum."""
    path = _get_shard_path(directory, name, shard_index)
    verify_checksum(path, checksums)
    return safetensors.numpy.load_file(path)[name]


def _write_shards(directory: Path, name: str, array: ShardedArray) -> dict[str, Any]:
    row_count = 0
    for shard_index in range(array.shard_count):
        rows = np.ascontiguousarray(array.read_shard(shard_index))
        safetensors.numpy.save_file({name: rows}, _get_shard_path(directory, name, shard_index))
        row_count += len(rows)
    return {"shape": [row_count, *rows.shape[1:]], "count": array.shard_count}


def _get_shard_path(directory: Path, name: str, shard_index: int) -> Path:
    return directory / f"{name}-{shard_index}.safetensors"


def verify_checksum(path: Path, checksums: Checksums) -> None:
    """Raise ValueError on a mismatch. Kernels do not check bounds, so they need valid data."""
    if _compute_checksum(path) != checksums.get(path.name):
        raise ValueError(f"{path.name} does not match its checksum")


def _compute_checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
