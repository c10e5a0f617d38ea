import io
import os

import polars as pl
import pytest

from factfill.errors import FactfillError
from factfill.results.atomic_file import check_output_path
from factfill.results.tables import TABLE_FORMATS, write
from factfill.storage.model_directory import MANIFEST_FILE, read_groups, write_groups

ROWS = pl.DataFrame({"head": ["urn:a"], "relation": "urn:p", "tail": "urn:b"})


def raise_disk_full(*_):
    raise OSError(28, "No space left on device")


@pytest.mark.parametrize("format", TABLE_FORMATS)
def test_failed_write_preserves_existing_file(tmp_path, monkeypatch, format):
    (output_path := tmp_path / f"rows.{format}").write_text("old")
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(FactfillError, match="No space left"):
        write(ROWS, output_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("format", TABLE_FORMATS)
def test_write_translates_disk_full_error_of_each_library(tmp_path, monkeypatch, format):
    class FullDiskFile(io.BytesIO):
        write = raise_disk_full

    original = TABLE_FORMATS[format]
    failing = original._replace(write=lambda frame, _: original.write(frame, FullDiskFile()))
    monkeypatch.setitem(TABLE_FORMATS, format, failing)
    with pytest.raises(FactfillError, match="No space left"):
        write(ROWS, tmp_path / f"rows.{format}")


def test_write_preserves_symlink_and_file_mode(tmp_path):
    (target := tmp_path / "target.tsv").touch(0o600)
    (link := tmp_path / "link.tsv").symlink_to(target)
    write(ROWS, link)
    assert link.is_symlink() and "urn:a" in target.read_text()
    assert target.stat().st_mode & 0o777 == 0o600


def test_write_rejects_model_files_but_allows_model_directory(tmp_path):
    write_groups(tmp_path, {"graph": {"train": ROWS}})
    (data_path,) = tmp_path.glob("*/*.parquet")
    (link := tmp_path / "link.tsv").symlink_to(tmp_path / MANIFEST_FILE)
    for path in (data_path, data_path.with_name("new.parquet"), link):
        with pytest.raises(FactfillError, match="a model's own files"):
            write(ROWS.clear(), path)
    write(ROWS, tmp_path / "proposals.parquet")
    assert read_groups(tmp_path).groups["graph"]["train"].equals(ROWS)


def test_check_output_path_rejects_any_alias_of_input(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (input_path := tmp_path / "facts.tsv").touch()
    (link := tmp_path / "link.tsv").symlink_to(input_path)
    with input_path.open() as stdin, monkeypatch.context() as patch:
        stdin_stat = os.fstat(stdin.fileno())
        patch.setattr(os, "fstat", {0: stdin_stat}.get)
        for alias in (input_path, link, "~/facts.tsv", "-"):
            with pytest.raises(FactfillError, match="would replace the input"):
                check_output_path(input_path, TABLE_FORMATS, [tmp_path / "absent.tsv", alias])
    assert check_output_path(tmp_path / "new.tsv", TABLE_FORMATS, [input_path]) == "tsv"


def test_check_output_path_rejects_workbook_of_input_sheet(tmp_path):
    (path := tmp_path / "book.xlsx").touch()
    with pytest.raises(FactfillError, match="would replace the input"):
        check_output_path(path, ["xlsx"], [f"{path}#Edges"])
