import bz2
import gzip
import lzma
import os
import sys

import pytest

from factfill.errors import FactfillError
from factfill.io import files
from factfill.io.files import open_text, read_file
from factfill.io.loading import read_input, read_triples

COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}


@pytest.fixture
def read_lines(tmp_path):
    def read_data(data, name="text.txt"):
        (tmp_path / name).write_bytes(data)
        with open_text(tmp_path / name) as stream:
            return list(stream)

    return read_data


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("block_size", [1, 3, 1000])
def test_open_text_accepts_any_line_terminator(read_lines, monkeypatch, newline, block_size):
    monkeypatch.setattr(files, "BLOCK_SIZE", block_size)
    assert read_lines(f"one{newline}{newline}two".encode()) == ["one", "", "two"]
    assert read_lines(f"one{newline}{newline}".encode()) == ["one", ""]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *(
            (name, "Zürich\tin\t瑞士")
            for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32")
        ),
        ("cp1252", "café\tis_a\tdrink"),
        ("cp1252", "São Paulo\tin\tBrasil"),
        ("cp1252", "Crohn’s disease\tis_a\tdisease"),
        ("cp1251", "Москва\tстолица\tРоссия"),
        ("shift_jis", "東京\tは首都である\t日本"),
        ("gb18030", "北京\t是首都\t中华人民共和国"),
    ],
)
def test_open_text_detects_encoding(read_lines, encoding, text):
    assert read_lines(f"{text}\n".encode(encoding)) == [text]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_open_text_detects_encoding_after_ascii_blocks(read_lines, encoding):
    text = "oak\tis_a\ttree\n" * 100_000 + "Zürich\tliegt_in\tSchweiz\n"
    assert read_lines(text.encode(encoding))[-1] == "Zürich\tliegt_in\tSchweiz"


def test_open_text_decodes_character_at_block_boundary(read_lines):
    text = "a" * (files.BLOCK_SIZE - 1) + "ü"
    assert read_lines(text.encode()) == [text]


def test_open_text_reports_line_number_of_mixed_encoding(read_lines):
    with pytest.raises(FactfillError, match=r"line 100002: not utf-8"):
        read_lines("Zürich\n".encode() + b"oak\tis_a\ttree\n" * 100_000 + b"caf\xe9\n")


@pytest.mark.parametrize("extension", COMPRESSORS)
def test_open_text_decompresses_and_rejects_truncated_archive(read_lines, extension):
    data = COMPRESSORS[extension](b"one\ntwo\n")
    assert (
        read_lines(data, f"text.{extension}") == read_lines(data, "no_extension") == ["one", "two"]
    )
    with pytest.raises(FactfillError, match="truncated or corrupt"):
        read_lines(data[:-6], f"text.{extension}")


def test_read_file_rejects_binary_missing_and_directory_paths(read_lines, tmp_path):
    with pytest.raises(FactfillError, match="not a text file"):
        read_lines(bytes(range(256)))
    with pytest.raises(FactfillError, match=r"there is no file .*missing"):
        read_file(tmp_path / "missing")
    with pytest.raises(FactfillError, match="is a directory; pass the path of a file"):
        read_file(tmp_path)
    with pytest.raises(FactfillError, match="cannot read"):
        read_file(tmp_path / "text.txt" / "child")


def test_read_file_enforces_size_limits(read_lines, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(files, "MAX_LINE_LENGTH", 10)
        patch.setattr(files, "BLOCK_SIZE", 4)
        with pytest.raises(FactfillError, match="line 2: longer than the limit"):
            read_lines(b"a\n" + b"b" * 20)
    monkeypatch.setattr(files, "MIN_DECOMPRESSION_LIMIT", 1000)
    with pytest.raises(FactfillError, match="expands to more than the limit"):
        read_lines(gzip.compress(b"a\n" * 100_000), "text.gz")
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10)
    assert len(read_lines(b"a\n" * 10)) == 10
    with pytest.raises(FactfillError, match="more than the limit"):
        read_file(tmp_path / "text.txt")


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd")
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_read_triples_accepts_pipe(compress):
    read_descriptor, write_descriptor = os.pipe()
    os.write(write_descriptor, compress(b"a,r,b\n"))
    os.close(write_descriptor)
    assert read_triples(f"/dev/fd/{read_descriptor}")[:, :3].rows() == [("a", "r", "b")]
    os.close(read_descriptor)


def test_read_input_rejects_second_read_of_stdin(write_text, monkeypatch):
    with write_text("a,r,b").open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        with pytest.raises(FactfillError, match="can be read only once"):
            read_input("-", entities="-")


def test_row_length_limit_applies_only_to_tables(read_ids, write_text, monkeypatch):
    monkeypatch.setattr(files, "MAX_ROW_BYTES", 10)
    assert len(read_ids(write_text("a,r,b\n" * 9 + "a,r,bcdefg"))) == 10
    assert len(read_ids(write_text('[["a", "r", "b"], ["a", "r", "c"]]'))) == 2
    with pytest.raises(FactfillError, match="line 3: longer than the limit"):
        read_ids(write_text("a,r,b\n" * 2 + "a,r,bcdefgh"))


def test_nul_byte_is_rejected_in_tables_and_text(read_lines, write_text):
    text = "oak,is_a,tree\n" * 20 + "elm,is_a,tr\0ee\n"
    with pytest.raises(FactfillError, match="line 21: contains a NUL byte"):
        read_lines(text.encode())
    with pytest.raises(FactfillError, match="line 21: contains a NUL byte"):
        read_triples(write_text(text))
