"""Decompression and character decoding of files and standard input."""

import codecs
import io
import logging
import os
import re
import stat
import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from itertools import chain
from pathlib import Path

from factfill.errors import FactfillError

logger = logging.getLogger("factfill")

FilePath = str | os.PathLike[str]

MAX_ROW_BYTES = 16 << 20  # of a line of a table
MAX_LINE_LENGTH = 1 << 30  # characters of a line of streamed text
MAX_FILE_BYTES = 16 << 30  # after decompression, for a file that is loaded into memory
MAX_COMPRESSION_RATIO = 200  # real text stays far below this
MIN_DECOMPRESSION_LIMIT = 256 << 20  # bytes that any file may decompress to, at any ratio
BLOCK_SIZE = 1 << 20  # bytes

STANDARD_INPUT = "-"
PARQUET_MAGIC = b"PAR1\x15"
ZIP_MAGIC = b"PK\x03\x04"
OLE_MAGIC = b"\xd0\xcf\x11\xe0"  # .xls, and password-protected .xlsx


def get_source_name(path: FilePath) -> str:
    """Return the name of `path` for messages and reports."""
    return "standard input" if os.fspath(path) == STANDARD_INPUT else os.fspath(path)


def strip_compression_suffix(file_name: str) -> str:
    """Return `file_name` without a final .gz, .bz2, .xz or .zst."""
    return re.sub(r"(?i)\.(gz|bz2|xz|zst)$", "", file_name)


def get_format_suffix(path: FilePath) -> str:
    """Return the lowercased extension of `path` that precedes any compression suffix."""
    return Path(strip_compression_suffix(os.fspath(path))).suffix.lower()


def split_sheet_name(path: FilePath) -> tuple[FilePath, str | None]:
    """Split `book.xlsx#Edges` into a path and a sheet name, unless a file has that exact name."""
    match = re.fullmatch(r"(?i)(.+\.xls[xm])#(.+)", os.fspath(path))
    return (match[1], match[2]) if match and not os.access(path, os.F_OK) else (path, None)


@contextmanager
def open_text(path: FilePath) -> Iterator[Iterator[str]]:
    """Stream the decoded lines of `path`, without line terminators, in bounded memory."""
    with closing(_read_blocks(path)) as byte_blocks:
        source_name = get_source_name(path)
        yield _split_lines(_read_text_blocks(byte_blocks, source_name), source_name)


def read_file(path: FilePath) -> bytes:
    """Return the decompressed content of `path`.

    Parquet and workbooks are unchanged. Text becomes UTF-8 in which every line ends with "\\n".
    """
    source_name = get_source_name(path)
    buffer = io.BytesIO()
    with closing(_read_blocks(path)) as byte_blocks:
        first_block = next(byte_blocks, b"")
        blocks: Iterable[bytes] = chain([first_block], byte_blocks)
        if not first_block.startswith((PARQUET_MAGIC, ZIP_MAGIC, OLE_MAGIC)):
            blocks = map(str.encode, _read_text_blocks(blocks, source_name))
        for block in blocks:
            buffer.write(block)
            if buffer.tell() > MAX_FILE_BYTES:
                raise FactfillError(
                    f"{source_name} has more than the limit of {MAX_FILE_BYTES >> 30} GB; "
                    "remove the columns or rows that you do not need"
                )
    return buffer.getvalue()


def check_no_nul(source_name: str, data: bytes, first_line_number: int = 1) -> None:
    """Raise if the text `data` contains a NUL byte."""
    if (offset := data.find(b"\0")) >= 0:
        line_number = first_line_number + data.count(b"\n", 0, offset)
        raise FactfillError(
            f"{source_name}, line {line_number}: contains a NUL byte, so it is corrupt or not a "
            "text file; save it again as text"
        )


def check_line_lengths(source_name: str, data: bytes) -> None:
    """Raise if a line of `data` is longer than `MAX_ROW_BYTES`."""
    start = 0
    while len(data) - start > MAX_ROW_BYTES:
        if (end := data.rfind(b"\n", start, start + MAX_ROW_BYTES + 1)) < 0:
            line_number = 1 + data.count(b"\n", 0, start)
            raise _make_line_length_error(source_name, line_number, f"{MAX_ROW_BYTES:,} bytes")
        start = end + 1


def _make_line_length_error(source_name: str, line_number: int, limit: str) -> FactfillError:
    return FactfillError(
        f"{source_name}, line {line_number}: longer than the limit of {limit}; check that the "
        "file has line breaks"
    )


def _split_lines(text_blocks: Iterable[str], source_name: str) -> Iterator[str]:
    line_number = 1
    partial_line: list[str] = []
    for block in text_blocks:
        if "\0" in block:
            check_no_nul(source_name, block.encode(), line_number)
        *lines, remainder = block.split("\n")
        if lines:
            lines[0] = "".join([*partial_line, lines[0]])
            partial_line.clear()
        yield from lines
        line_number += len(lines)
        partial_line.append(remainder)
        if sum(map(len, partial_line)) > MAX_LINE_LENGTH:
            limit = f"{MAX_LINE_LENGTH:,} characters"
            raise _make_line_length_error(source_name, line_number, limit)


def _read_text_blocks(byte_blocks: Iterable[bytes], source_name: str) -> Iterator[str]:
    """Yield blocks of text in which every line, including the last, ends with a line feed."""
    newline_decoder = io.IncrementalNewlineDecoder(None, translate=True)
    line_number = 1
    is_terminated = True
    try:
        for block in _decode_blocks(byte_blocks, source_name):
            if text := newline_decoder.decode(block):
                yield text
                line_number += text.count("\n")
                is_terminated = text.endswith("\n")
    except UnicodeDecodeError as error:
        line_number += error.object[: error.start].decode(error.encoding, "replace").count("\n")
        raise FactfillError(
            f"{source_name}, line {line_number}: not {error.encoding}, unlike the preceding text; "
            "the file is truncated or mixes encodings, so save it again as UTF-8"
        ) from None
    if newline_decoder.decode("", final=True) or not is_terminated:
        yield "\n"


def _decode_blocks(byte_blocks: Iterable[bytes], source_name: str) -> Iterator[str]:
    """Yield blocks of text. The first non-ASCII block determines the encoding."""
    decoder = None
    for block in byte_blocks:
        if decoder is None and (not block.isascii() or _has_wide_characters(block)):
            decoder = codecs.getincrementaldecoder(_detect_encoding(block, source_name))()
        yield decoder.decode(block) if decoder else block.decode("ascii")
    if decoder:
        yield decoder.decode(b"", final=True)


def _has_wide_characters(block: bytes) -> bool:
    """Whether the NUL bytes of `block` pad characters, as in UTF-16, instead of being text."""
    return b"\0" in block and (b"\0" in block[:2] or b"\n\0" in block or b"\0\n" in block)


def _detect_encoding(sample: bytes, source_name: str) -> str:
    import chardet

    encoding = chardet.detect(
        sample,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(sample),
        prefer_superset=True,
        compat_names=False,
    )["encoding"]
    if encoding is None:
        raise FactfillError(
            f"{source_name} is not a text file, or contains NUL bytes or control characters; "
            "save it as text, uncompressed or as .gz, .bz2, .xz or .zst"
        )
    if not encoding.startswith("utf"):
        logger.info(
            "%s is read as %s; if names look wrong, save it as UTF-8", source_name, encoding
        )
    return encoding


def _read_blocks(path: FilePath) -> Generator[bytes]:
    """Yield decompressed blocks, each extended to a line end so that no character is split."""
    from xopen import xopen

    source_name = get_source_name(path)
    is_stdin = os.fspath(path) == STANDARD_INPUT
    if is_stdin and sys.stdin.closed:
        raise FactfillError("standard input can be read only once; pass the other input as a file")
    try:
        with (
            (
                nullcontext(sys.stdin.buffer) if is_stdin else Path(path).expanduser().open("rb")
            ) as file,
            xopen(file, "rb", threads=0) as stream,
        ):
            file_stat = os.fstat(file.fileno())
            byte_budget = max(MIN_DECOMPRESSION_LIMIT, MAX_COMPRESSION_RATIO * file_stat.st_size)
            while block := stream.read(BLOCK_SIZE) + stream.readline(BLOCK_SIZE):
                byte_budget -= len(block)
                if byte_budget < 0 and stat.S_ISREG(file_stat.st_mode):
                    raise FactfillError(
                        f"{source_name} expands to more than the limit of {MAX_COMPRESSION_RATIO} "
                        "times its size; if that is expected, decompress it first"
                    )
                yield block
    except FactfillError:
        raise
    except FileNotFoundError:
        raise FactfillError(f"there is no file {source_name}; check the path") from None
    except IsADirectoryError:
        raise FactfillError(f"{source_name} is a directory; pass the path of a file") from None
    except Exception as error:  # each decompressor has its own exception types
        if isinstance(error, OSError) and error.strerror:
            raise FactfillError(f"cannot read {source_name}: {error.strerror.lower()}") from None
        raise FactfillError(
            f"{source_name} is truncated or corrupt ({error}); copy or download it again"
        ) from None
