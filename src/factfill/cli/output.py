"""Output of results: a table on a terminal, delimited text in a pipe, or a file.

Polars and Rich are imported on first use, so that `--help` stays fast.
"""

import os
import re
import sys
from collections.abc import Iterable
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from factfill.errors import FactfillError

if TYPE_CHECKING:
    import polars as pl

_PIPED_TABLE_WIDTH = 10_000
_LINE_BATCH_SIZE = 1000
# Control characters, line and paragraph separators, and bidirectional overrides.
_CONTROL_PATTERN = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]"


def resolve_output_format(
    format: str | None = None,
    out: Path | None = None,
    *,
    input_paths: Iterable[Path] = (),
    has_triples: bool = True,
) -> str:
    """Validate --format and --out, and return the format. Commands call this before any work.

    Args:
        input_paths: the files that the command reads, which `out` must not replace.
        has_triples: whether the rows will have head, relation and tail columns.
    """
    from factfill.results.atomic_file import check_output_path
    from factfill.results.ntriples import NO_TRIPLE_COLUMNS_MESSAGE
    from factfill.results.tables import TABLE_FORMATS

    if format not in (None, "table", *TABLE_FORMATS):
        raise FactfillError(f"there is no format {format!r}; use table, {', '.join(TABLE_FORMATS)}")
    if out is not None:
        resolved_format = check_output_path(out, TABLE_FORMATS, input_paths)
        if format not in (None, resolved_format):
            raise FactfillError(f"--format {format} does not match {out}; omit --format")
    else:
        is_terminal = _get_stdout().isatty()
        resolved_format = format or ("table" if is_terminal else "tsv")
        if resolved_format != "table" and not TABLE_FORMATS[resolved_format].is_text:
            raise FactfillError(
                f"{resolved_format} cannot be printed; pass --out FILE.{resolved_format}"
            )
    if resolved_format == "nt" and not has_triples:
        raise FactfillError(NO_TRIPLE_COLUMNS_MESSAGE)
    return resolved_format


def write_rows(frame: pl.DataFrame, *, format: str | None = None, out: Path | None = None) -> None:
    """Write `frame` to `out` in the format of its extension, or else print it in `format`."""
    from factfill.results.tables import to_bytes, write

    format = resolve_output_format(format, out)
    if out is not None:
        write(frame, out)
    elif format == "table":
        _print_table(frame)
    else:
        text = to_bytes(frame, format).decode("utf-8-sig")  # only a file needs a byte-order mark
        write_stdout(sanitize_text(text) if sys.stdout.isatty() else text)


def sanitize_text(text: str) -> str:
    """Replace the control characters that a terminal would interpret with U+FFFD."""
    return re.sub(_CONTROL_PATTERN, "\ufffd", text)


def write_stdout(text: str) -> None:
    """Write and flush `text`. A pipe gets UTF-8 in any locale, and a broken pipe is ignored."""
    stdout = _get_stdout()
    try:
        if hasattr(stdout, "buffer"):
            stdout.flush()
            stdout.buffer.write(
                text.encode(stdout.encoding if stdout.isatty() else "utf-8", "replace")
            )
        else:
            stdout.write(text)
        stdout.flush()
    except OSError as error:
        with Path(os.devnull).open("wb") as null_device:  # or Python's flush at exit would fail
            os.dup2(null_device.fileno(), stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise FactfillError(f"cannot print the results: {error.strerror}") from None


def _get_stdout() -> TextIO:
    if sys.stdout is None:  # the process started with file descriptor 1 closed
        raise FactfillError("cannot print the results: standard output is closed")
    return sys.stdout


def _print_table(frame: pl.DataFrame) -> None:
    from rich.console import Console

    from factfill.cli.terminal_table import format_table

    console = Console(width=None if sys.stdout.isatty() else _PIPED_TABLE_WIDTH)
    lines = format_table(frame, console, _CONTROL_PATTERN)
    for batch in batched(lines, _LINE_BATCH_SIZE, strict=False):
        write_stdout("\n".join(batch) + "\n")
