"""Serialization of a result table in each output format, to a file or to bytes."""

import io
from collections.abc import Callable
from typing import IO, NamedTuple

import polars as pl

from factfill.errors import FactfillError
from factfill.io.files import FilePath
from factfill.results.atomic_file import check_output_path, open_atomic
from factfill.results.delimited import write_csv, write_tsv
from factfill.results.ntriples import write_ntriples
from factfill.results.xlsx import write_xlsx
from factfill.runtime.fork_guard import check_not_forked


class TableFormat(NamedTuple):
    """An output format. Only a format with `is_text` can be printed."""

    write: Callable[[pl.DataFrame, IO[bytes]], None]
    media_type: str
    is_text: bool = True


TABLE_FORMATS = {  # by file extension
    "tsv": TableFormat(write_tsv, "text/tab-separated-values"),
    "csv": TableFormat(write_csv, "text/csv"),
    "xlsx": TableFormat(
        write_xlsx,
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        is_text=False,
    ),
    "parquet": TableFormat(
        pl.DataFrame.write_parquet, "application/vnd.apache.parquet", is_text=False
    ),
    "jsonl": TableFormat(pl.DataFrame.write_ndjson, "application/jsonl"),
    "nt": TableFormat(write_ntriples, "application/n-triples"),
}


def write(frame: pl.DataFrame, path: FilePath) -> None:
    """Write a table to a file, atomically.

    Args:
        frame: A Polars data frame, such as the result of `TrainedModel.populate`. For .nt, it
            needs `head`, `relation` and `tail` columns of IRIs; heads and tails may also be
            blank nodes.
        path: The output file, in an existing directory. Its extension selects the format: .tsv,
            .csv, .xlsx, .parquet, .jsonl or .nt. An existing file is replaced only if the write
            succeeds.

    Raises:
        FactfillError: If `path` has another extension, is not writable or belongs to a saved
            model, or if the format cannot store `frame`.
    """
    check_not_forked()
    _check_frame(frame)
    format = check_output_path(path, TABLE_FORMATS)
    with open_atomic(path) as file:
        TABLE_FORMATS[format].write(frame, file)


def to_bytes(frame: pl.DataFrame, format: str) -> bytes:
    """Return the bytes that `write` would store for `frame` under the extension `format`."""
    _check_frame(frame)
    if format not in TABLE_FORMATS:
        raise FactfillError(f"there is no format {format!r}; use one of {', '.join(TABLE_FORMATS)}")
    buffer = io.BytesIO()
    TABLE_FORMATS[format].write(frame, buffer)
    return buffer.getvalue()


def _check_frame(frame: object) -> None:
    if not isinstance(frame, pl.DataFrame):
        raise FactfillError(
            f"`frame` must be a Polars DataFrame, not {type(frame).__name__}; pass the table "
            "first, after polars.from_pandas() for a pandas frame or collect() for a LazyFrame"
        )
