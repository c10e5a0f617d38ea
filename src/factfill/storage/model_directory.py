"""The model directory: its manifest, its write lock and its atomic replacement.

The manifest, `factfill.json`, holds the format version, the name of a data directory and the
checksum of each file in it. A new model is written to a new data directory and committed by one
rename of the manifest, so a reader, or the next run after a crash, sees a complete model.
"""

import json
import logging
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from filelock import FileLock, Timeout
from safetensors import SafetensorError

from factfill.array_types import FloatArray, State
from factfill.errors import FactfillError
from factfill.storage.data_files import (
    Checksums,
    read_data_files,
    read_shard_file,
    verify_checksum,
    write_data_files,
)
from factfill.storage.review_labels import LABEL_FILE
from factfill.storage.sharded_array import ShardedArray, ShardLoader

logger = logging.getLogger("factfill")

FORMAT_VERSION = 4
_MIN_FORMAT_VERSION = 2
MANIFEST_FILE = "factfill.json"
CHECKPOINT_DIRECTORY = "factfill-checkpoints"
_LOCK_FILE = ".factfill.lock"
_DATA_DIRECTORY_PATTERN = re.compile(r"data-[0-9a-f]{12}\.factfill")
"""Matches are deleted, so it must exclude names that a user might choose: data-202501011200."""
_ALLOWED_FILE_PREFIXES = (".", LABEL_FILE)
"""A directory that holds only such files counts as empty."""
_LOCK_WARNING_SECONDS = 0.5

type StoredGroups = dict[str, State]
"""States by group name. Group names and keys contain no dot. A value may be a `ShardedArray`."""


class ModelCorruptionError(FactfillError):
    """A model's stored data is invalid."""


class StoredModel(NamedTuple):
    """The contents of a model directory, with the keys of its own format version."""

    format_version: int
    groups: StoredGroups


def check_writable(directory: Path) -> None:
    """Raise if `directory` cannot be written, or holds files that are not a model."""
    ancestors = (directory, *directory.absolute().parents)
    existing_path = next(path for path in ancestors if os.path.lexists(path))
    if not existing_path.is_dir():
        raise FactfillError(
            f"{existing_path} is not a directory; choose another path for the model"
        )
    if not os.access(existing_path, os.R_OK | os.W_OK | os.X_OK):
        raise FactfillError(f"cannot write to {existing_path}; choose another path for the model")
    if is_model_file(directory.resolve()):
        raise FactfillError(f"{directory} is among a model's own files; choose another path")
    names = [path.name for path in directory.iterdir()] if existing_path == directory else []
    # The manifest is no evidence: a user's file may have its name, and a damaged model may lack it.
    is_model = any(
        name in (_LOCK_FILE, CHECKPOINT_DIRECTORY) or _DATA_DIRECTORY_PATTERN.fullmatch(name)
        for name in names
    )
    if not is_model and any(not name.startswith(_ALLOWED_FILE_PREFIXES) for name in names):
        raise FactfillError(f"{directory} holds files and is not a model; choose a new directory")


def is_model_file(path: Path) -> bool:
    """Return whether `path` is a model's manifest or is inside a model's data directory."""
    return path.name == MANIFEST_FILE or any(
        _DATA_DIRECTORY_PATTERN.fullmatch(parent.name) and (parent.parent / MANIFEST_FILE).exists()
        for parent in path.parents
    )


def require_model(directory: Path) -> None:
    """Raise unless `directory` has a manifest."""
    if (directory / MANIFEST_FILE).exists():
        return
    if (directory / CHECKPOINT_DIRECTORY).exists():
        raise FactfillError(
            f"no model in {directory} yet, only the checkpoint of unfinished training; "
            "if that has stopped, run the same factfill train command again to resume it"
        )
    cause = f"has no {MANIFEST_FILE}" if directory.exists() else "does not exist"
    raise FactfillError(f"no model in {directory}, which {cause}; make one with factfill train")


def make_corruption_error(directory: Path, cause: str) -> ModelCorruptionError:
    """Return the error for a model whose stored data is invalid."""
    return ModelCorruptionError(
        f"the model in {directory} is damaged ({cause}); restore a copy or train it again"
    )


@contextmanager
def lock_for_writing(directory: Path) -> Iterator[None]:
    """Create `directory` and hold its write lock, which is reentrant and does not block readers.

    The operating system releases the lock when its process dies, so it is never stale.
    """
    check_writable(directory)
    with ExitStack() as stack:
        with _translate_write_errors(directory):
            directory.mkdir(parents=True, exist_ok=True)
            lock = FileLock(directory.resolve() / _LOCK_FILE, is_singleton=True)
            try:
                stack.enter_context(lock.acquire(timeout=_LOCK_WARNING_SECONDS))
            except Timeout:
                logger.warning(
                    f"another factfill is writing to {directory}; waiting for it to finish"
                )
                stack.enter_context(lock)
        yield


@contextmanager
def lock_for_update(directory: Path) -> Iterator[None]:
    """Hold the write lock of an existing model, so that a read-modify-write loses no update."""
    require_model(directory)
    with lock_for_writing(directory):
        yield


def write_groups(directory: Path, groups: StoredGroups) -> None:
    """Atomically replace the model in `directory` with `groups`."""
    data_directory = directory / f"data-{secrets.token_hex(6)}.factfill"
    with lock_for_writing(directory), _translate_write_errors(directory):
        _remove_stale_data_directories(directory)  # frees the disk space that a killed writer used
        try:
            _write_data_directory(data_directory, groups)
        except BaseException:
            shutil.rmtree(data_directory, ignore_errors=True)
            raise
        _sync_directories(data_directory, directory)
        (data_directory / MANIFEST_FILE).replace(directory / MANIFEST_FILE)
        _sync_directories(directory)
        _remove_stale_data_directories(directory)


def read_groups(directory: Path, load_shards: ShardLoader = ShardedArray.join) -> StoredModel:
    """Read the model in `directory`, passing each sharded array through `load_shards`.

    Readers take no lock, so the read is retried if a writer replaces the model during it.
    """
    manifest_path = directory / MANIFEST_FILE
    with _translate_read_errors(directory):
        require_model(directory)
        while True:
            manifest_bytes = manifest_path.read_bytes()
            try:
                return _read_model(directory, json.loads(manifest_bytes), load_shards)
            except OSError, FactfillError:
                if manifest_path.read_bytes() == manifest_bytes:
                    raise


def salvage_frames(directory: Path, group: str) -> dict[str, pl.DataFrame]:
    """Read the data frames of `group` from a model that is damaged or has no manifest."""
    checksums: Checksums = {}
    with suppress(OSError, ValueError, KeyError, TypeError):
        checksums = dict(json.loads((directory / MANIFEST_FILE).read_bytes())["crc32"])
    frames = {}
    for path in sorted(directory.glob(f"data-*.factfill/{group}.*.parquet")):
        try:
            if path.name in checksums:
                verify_checksum(path, checksums)
            frames[path.stem.removeprefix(f"{group}.")] = pl.read_parquet(path, glob=False)
        except (ValueError, OSError, pl.exceptions.PolarsError) as error:
            if checksums:  # otherwise, a first save may have been killed
                raise FactfillError(
                    f"{path} is damaged; restore a copy, or delete it to train without its contents"
                ) from error
    return frames


def read_format_version(directory: Path) -> int:
    """Return the format version in the manifest of `directory`, without reading the data."""
    with _translate_read_errors(directory):
        return int(json.loads((directory / MANIFEST_FILE).read_bytes())["format_version"])


def _write_data_directory(data_directory: Path, groups: StoredGroups) -> None:
    data_directory.mkdir()
    values = {
        f"{group}.{key}": value for group, state in groups.items() for key, value in state.items()
    }
    checksums = write_data_files(data_directory, values)
    manifest = {"format_version": FORMAT_VERSION, "data": data_directory.name, "crc32": checksums}
    (data_directory / MANIFEST_FILE).write_text(json.dumps(manifest, indent=1))
    for path in data_directory.iterdir():
        with path.open("rb+") as file:
            os.fsync(file.fileno())


def _remove_stale_data_directories(directory: Path) -> None:
    """Delete the data directories that the manifest does not name."""
    manifest_path = directory / MANIFEST_FILE
    manifest_bytes = manifest_path.read_bytes() if manifest_path.exists() else b""
    for path in directory.iterdir():
        is_data_directory = _DATA_DIRECTORY_PATTERN.fullmatch(path.name)
        if is_data_directory and path.name.encode() not in manifest_bytes:
            shutil.rmtree(path, ignore_errors=True)


def _sync_directories(*directories: Path) -> None:
    """Flush directory entries, so that a power failure cannot reorder a rename and other writes."""
    for directory in directories:
        with suppress(OSError), ExitStack() as stack:  # not every platform can fsync a directory
            descriptor = os.open(directory, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            os.fsync(descriptor)


def _read_model(directory: Path, manifest: dict[str, Any], load_shards: ShardLoader) -> StoredModel:
    version = manifest["format_version"]
    if version > FORMAT_VERSION:
        raise FactfillError(
            f"the model in {directory} has format {version}, which is newer than this factfill "
            f"reads ({FORMAT_VERSION}); upgrade factfill"
        )
    if version < _MIN_FORMAT_VERSION:
        raise FactfillError(
            f"the model in {directory} has format {version}, from before factfill's first release; "
            "train it again"
        )
    data_directory = directory / manifest["data"]
    values, shard_layouts = read_data_files(data_directory, manifest["crc32"])
    for name, layout in shard_layouts.items():
        values[name] = load_shards(_StoredShards(data_directory, manifest["crc32"], name, layout))
    groups: StoredGroups = {}
    for name, value in values.items():
        group, key = name.split(".")
        groups.setdefault(group, {})[key] = value
    return StoredModel(version, groups)


class _StoredShards(ShardedArray):
    """Shards that are read on demand, and so possibly after the model has been replaced."""

    def __init__(
        self, data_directory: Path, checksums: Checksums, name: str, layout: dict[str, Any]
    ) -> None:
        super().__init__(tuple(layout["shape"]), layout["count"])
        self._data_directory = data_directory
        self._checksums = checksums
        self._name = name

    def read_shard(self, shard_index: int) -> FloatArray:
        directory = self._data_directory.parent
        with _translate_read_errors(directory):
            try:
                return read_shard_file(
                    self._data_directory, self._checksums, self._name, shard_index
                )
            except FileNotFoundError as error:
                if self._data_directory.name in (directory / MANIFEST_FILE).read_text():
                    raise
                raise FactfillError(
                    f"the model in {directory} has been replaced; load it again"
                ) from error


@contextmanager
def _translate_write_errors(directory: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, SafetensorError, pl.exceptions.ComputeError) as error:
        raise FactfillError(
            f"cannot save the model in {directory} ({error}); any model that was there is unchanged"
        ) from error


@contextmanager
def _translate_read_errors(directory: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise FactfillError(f"cannot read {error.filename}: permission denied") from error
    except FileNotFoundError as error:
        raise make_corruption_error(directory, f"{error.filename} is missing") from error
    except (json.JSONDecodeError, UnicodeError, KeyError, TypeError, AttributeError) as error:
        raise make_corruption_error(directory, f"{MANIFEST_FILE} is invalid") from error
    except (OSError, ValueError) as error:
        raise make_corruption_error(directory, str(error)) from error
