import json
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from factfill import FactfillError
from factfill.storage import data_files, model_directory
from factfill.storage.model_directory import (
    MANIFEST_FILE,
    lock_for_update,
    read_groups,
    write_groups,
)
from factfill.storage.sharded_array import ShardedArray

DATA_FILES = ["arrays.safetensors", "values.json", "a.table.parquet", "a.long.txt"]


class InMemoryShards(ShardedArray):
    def __init__(self, array, shard_count):
        super().__init__(array.shape, shard_count)
        self.array = array

    def read_shard(self, shard_index):
        return self.array[shard_index :: self.shard_count]


def make_groups(revision=1):
    return {
        "a": {
            "array": np.full((3, 2), revision, np.float32).T,
            "empty": np.empty((0, 4), np.int32),
            "table": pl.DataFrame({"id": ["007", "nan", None], "revision": revision}),
            "long": "é\r\n" * 1000 + str(revision),
        },
        "b": {"revision": revision, "none": None, "nested": {"x": [1.5, "東"]}},
    }


def read_revision(directory):
    """Return the stored revision, after checking that the model equals that revision's groups."""
    actual = read_groups(directory).groups
    expected = make_groups(actual["b"]["revision"])
    for key in ("array", "empty"):
        np.testing.assert_array_equal(actual["a"].pop(key), expected["a"].pop(key), strict=True)
    assert actual["a"].pop("table").equals(expected["a"].pop("table"))
    assert actual == expected
    return actual["b"]["revision"]


@pytest.fixture
def directory(tmp_path):
    directory = tmp_path / "new" / "model [1]"
    write_groups(directory, make_groups())
    return directory


def get_only_data_directory(directory):
    (data_directory,) = (path for path in directory.iterdir() if path.is_dir())
    return data_directory


def edit_manifest(directory, edit):
    manifest = json.loads((directory / MANIFEST_FILE).read_text())
    edit(manifest)
    (directory / MANIFEST_FILE).write_text(json.dumps(manifest))


def test_read_groups_reads_a_copied_directory(directory, tmp_path):
    assert read_revision(shutil.copytree(directory, tmp_path / "copy")) == 1


def test_model_directory_uses_no_pickle(directory, monkeypatch):
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.delattr(pickle, name)
    file_names = [path.name for path in get_only_data_directory(directory).iterdir()]
    assert sorted(file_names) == sorted(DATA_FILES)
    assert read_revision(directory) == 1


def test_write_groups_removes_old_data_and_keeps_user_files(directory):
    (directory / "notes.txt").write_text("user data")
    write_groups(directory, make_groups(2))
    assert read_revision(directory) == 2
    assert get_only_data_directory(directory).is_dir()
    assert (directory / "notes.txt").read_text() == "user data"


@pytest.mark.parametrize("name", DATA_FILES)
@pytest.mark.parametrize("corruption", ["missing", "truncated", "altered"])
def test_corrupt_file_is_named_on_read_and_replaced_on_write(directory, name, corruption):
    path = get_only_data_directory(directory) / name
    content = bytearray(path.read_bytes())
    content[-1] ^= corruption == "altered"
    path.write_bytes(content[:-1] if corruption == "truncated" else content)
    if corruption == "missing":
        path.unlink()
    with pytest.raises(FactfillError, match=f"^the model in .* is damaged .*{name}.*train it"):
        read_groups(directory)
    write_groups(directory, make_groups(2))
    assert read_revision(directory) == 2


@pytest.mark.parametrize(
    "text", [b"", b'{"format_v', b"[]", b"{}", b"null", b"\xff\xfe\xfd", b'{"format_version": "1"}']
)
def test_read_groups_rejects_an_invalid_manifest(directory, text):
    (directory / MANIFEST_FILE).write_bytes(text)
    with pytest.raises(FactfillError, match=r"damaged \(factfill.json is invalid"):
        read_groups(directory)


@pytest.mark.parametrize("name", DATA_FILES)
def test_read_groups_rejects_a_file_without_a_checksum(directory, name):
    edit_manifest(directory, lambda manifest: manifest["crc32"].pop(name))
    with pytest.raises(FactfillError, match=f"damaged .*{name}"):
        read_groups(directory)


@pytest.mark.parametrize("version", [2, 3])
def test_read_groups_reports_the_format_version(directory, version):
    assert read_groups(directory).format_version == 4
    edit_manifest(directory, lambda manifest: manifest.update(format_version=version))
    assert read_groups(directory).format_version == version
    assert read_revision(directory) == 1


@pytest.mark.parametrize(("version", "fix"), [(99, "upgrade factfill"), (1, "train it again")])
def test_read_groups_rejects_an_unsupported_format_version(directory, version, fix):
    edit_manifest(directory, lambda manifest: manifest.update(format_version=version))
    with pytest.raises(FactfillError, match=f"format {version}.*{fix}"):
        read_groups(directory)


def test_read_groups_rejects_a_path_without_a_model(directory):
    with pytest.raises(FactfillError, match="does not exist"):
        read_groups(directory / "absent")
    for path in (directory.parent, directory / MANIFEST_FILE):
        with pytest.raises(FactfillError, match=r"has no factfill\.json"):
            read_groups(path)


@pytest.mark.parametrize("shard_count", [1, 3, 8])
def test_sharded_array_round_trips(tmp_path, shard_count):
    array = np.random.default_rng(0).random((7, 2), np.float32)
    write_groups(tmp_path, {"a": {"array": InMemoryShards(array, shard_count)}})
    np.testing.assert_array_equal(read_groups(tmp_path).groups["a"]["array"], array, strict=True)


def test_read_shard_distinguishes_a_missing_file_from_a_replaced_model(tmp_path):
    write_groups(tmp_path, {"a": {"array": InMemoryShards(np.ones((4, 2), np.float32), 2)}})
    shards = read_groups(tmp_path, load_shards=lambda shards: shards).groups["a"]["array"]
    (get_only_data_directory(tmp_path) / "a.array-1.safetensors").unlink()
    with pytest.raises(FactfillError, match=r"damaged .*a\.array-1\.safetensors is missing"):
        shards.read_shard(1)
    write_groups(tmp_path, make_groups())
    with pytest.raises(FactfillError, match="has been replaced"):
        shards.read_shard(0)


@pytest.mark.parametrize("target", [(os, "fsync"), (Path, "replace"), (Path, "write_text")])
@pytest.mark.parametrize(
    ("cause", "expected_error"),
    [(OSError("disk full"), FactfillError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_failed_write_keeps_the_old_model(directory, monkeypatch, target, cause, expected_error):
    def raise_error(*arguments):
        raise cause

    with monkeypatch.context() as patch, pytest.raises(expected_error):
        patch.setattr(*target, raise_error)
        write_groups(directory, make_groups(2))
    assert read_revision(directory) == 1
    write_groups(directory, make_groups(3))
    assert read_revision(directory) == 3
    assert get_only_data_directory(directory).is_dir()


@pytest.mark.parametrize("name", ["thesis.tex", MANIFEST_FILE])
def test_write_groups_never_overwrites_user_files(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(FactfillError, match="is not a model"):
        write_groups(tmp_path, make_groups())
    for path in (tmp_path / name, tmp_path / name / "model"):
        with pytest.raises(FactfillError, match="is not a directory"):
            write_groups(path, make_groups())
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "{}")]


def test_read_groups_retries_if_the_model_is_replaced(directory, monkeypatch):
    def replace_model_before_checksum(path):
        monkeypatch.undo()
        write_groups(directory, make_groups(2))
        return data_files._compute_checksum(path)

    monkeypatch.setattr(data_files, "_compute_checksum", replace_model_before_checksum)
    assert read_revision(directory) == 2


def test_read_groups_sees_only_complete_models_during_concurrent_writes(directory):
    with ThreadPoolExecutor(2) as executor:
        futures = [executor.submit(write_groups, directory, make_groups(i)) for i in range(2, 22)]
        while not all(future.done() for future in futures):
            read_revision(directory)
    assert [future.exception() for future in futures] == [None] * 20
    assert read_revision(directory) > 1
    assert get_only_data_directory(directory).is_dir()


def test_lock_for_update_loses_no_concurrent_update(directory):
    def increment_revision(_):
        with lock_for_update(directory):
            write_groups(directory, make_groups(read_revision(directory) + 1))

    with ThreadPoolExecutor(4) as executor:
        list(executor.map(increment_revision, range(12)))
    assert read_revision(directory) == 13


def test_write_groups_waits_until_the_lock_holder_dies(directory, monkeypatch):
    code = (
        "import sys, pathlib; from factfill.storage.model_directory import lock_for_writing\n"
        "with lock_for_writing(pathlib.Path(sys.argv[1])): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, directory], **pipes) as lock_holder:
        lock_holder.stdout.readline()
        warnings = []

        def kill_lock_holder(message):
            warnings.append((message, read_revision(directory)))
            lock_holder.kill()

        monkeypatch.setattr(model_directory.logger, "warning", kill_lock_holder)
        write_groups(directory, make_groups(2))
    assert warnings == [
        (f"another factfill is writing to {directory}; waiting for it to finish", 1)
    ]
    assert read_revision(directory) == 2


def test_lock_for_update_creates_no_directory(tmp_path):
    with pytest.raises(FactfillError, match="does not exist"), lock_for_update(tmp_path / "typo"):
        pass
    assert not list(tmp_path.iterdir())


def test_write_groups_accepts_a_directory_with_only_label_files(tmp_path):
    label_paths = [tmp_path / f"verdicts.sqlite{suffix}" for suffix in ("", "-wal", "-shm")]
    for path in label_paths:
        path.write_text("labels")
    for revision in (1, 2):
        write_groups(tmp_path, make_groups(revision))
    assert [path.read_text() for path in label_paths] == ["labels"] * 3


def test_write_groups_does_not_mistake_a_dated_directory_for_model_data(directory, tmp_path):
    for parent in (directory, tmp_path / "project"):
        (parent / "data-202501011200").mkdir(parents=True)
    with pytest.raises(FactfillError, match="is not a model"):
        write_groups(tmp_path / "project", make_groups())
    write_groups(directory, make_groups(2))
    assert (directory / "data-202501011200").exists()


def test_write_groups_rejects_a_path_inside_a_data_directory(directory):
    with pytest.raises(FactfillError, match="among a model's own files"):
        write_groups(get_only_data_directory(directory) / "inner", make_groups())
