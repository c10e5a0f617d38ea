"""Readers of data frames, Parquet and Python rows, which convert every value to a string."""

import io
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import polars as pl

from factfill.errors import FactfillError
from factfill.io.tabular.raw_table import MAX_COLUMN_COUNT, RawTable, check_table_size

PANDAS_INDEX_PATTERN = r"^__index_level_\d+__$"  # the Parquet column of an unnamed pandas index
MAX_PARQUET_CELL_COUNT = 1_000_000_000  # a string cell takes at least 16 bytes


def read_data_frame(
    frame: Any, source_name: str = "the data frame", format: str = "frame"
) -> RawTable:
    """Read a Polars or pandas data frame. Their default numbered names are not a header."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        columns = [_stringify_series(column) for column in frame]
        list_columns = {column.name for column in frame if column.dtype.is_nested()}
    else:
        frame = _reset_named_index(frame)
        columns = [
            _stringify_values(column.astype(object).where(column.notna(), None).tolist())
            for _, column in frame.items()
        ]
        list_columns = {
            str(name) for name, column in frame.items() if list in map(type, column.head(1000))
        }
    names = [str(name) for name in frame.columns]
    has_default_names = all(name.removeprefix("column_").isdecimal() for name in names)
    header = None if has_default_names else names
    table = RawTable.from_cells(source_name, format, "row", _stack_columns(columns), header=header)
    return replace(table, list_columns=list_columns)


def read_parquet(source_name: str, data: bytes) -> RawTable:
    """Read the Parquet file `data`, without the column of an unnamed pandas index."""
    try:
        frame = pl.scan_parquet(io.BytesIO(data))
        row_count = frame.select(pl.len()).collect().item()
        if row_count * len(frame.collect_schema()) > MAX_PARQUET_CELL_COUNT:
            raise FactfillError(
                f"{source_name} has more than the limit of {MAX_PARQUET_CELL_COUNT:,} cells; "
                "remove the columns or rows that you do not need"
            )
        frame = frame.select(pl.exclude(PANDAS_INDEX_PATTERN))
        return read_data_frame(frame, source_name, "Parquet")
    except pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError:
        raise FactfillError(
            f"{source_name} is a truncated or corrupt Parquet file; copy or download it again"
        ) from None


def read_rows(
    rows: Sequence[Any], source_name: str = "the rows given", format: str = "rows"
) -> RawTable:
    """Read tuples or lists by position, or dictionaries by key."""
    if rows and all(isinstance(row, Mapping) for row in rows):
        cells = stringify_records(source_name, rows)
        table = RawTable.from_cells(source_name, format, "row", cells, header=cells.columns)
        return replace(table, list_columns=find_list_columns(rows))
    for row_number, row in enumerate(rows, 1):
        if not isinstance(row, tuple | list) and getattr(row, "ndim", 0) != 1:
            raise FactfillError(
                f"{source_name}, row {row_number}: expected a tuple, not {type(row).__name__}; "
                "pass a list such as [('oak', 'is_a', 'tree')]"
            )
        if len(row) > MAX_COLUMN_COUNT:
            raise FactfillError(
                f"{source_name}, row {row_number}: more than the limit of {MAX_COLUMN_COUNT:,} "
                "cells; pass one tuple per fact, not one per column"
            )
    columns = [_stringify_values(column) for column in zip_longest(*rows)]
    return RawTable.from_cells(source_name, format, "row", _stack_columns(columns))


def stringify_records(source_name: str, records: Sequence[Mapping[Any, Any]]) -> pl.DataFrame:
    """Return a string column for each key that occurs in `records`."""
    keys = dict.fromkeys(key for record in records for key in record)
    check_table_size(source_name, len(records), len(keys), sum(map(len, records)))
    return pl.DataFrame(
        {str(key): _stringify_values(record.get(key) for record in records) for key in keys}
    )


def find_list_columns(records: Sequence[Mapping[Any, Any]]) -> set[str]:
    """Return the keys whose value is a list in any of `records`."""
    return {str(key) for record in records for key, value in record.items() if type(value) is list}


def _reset_named_index(frame: Any) -> Any:
    """Restore the columns that pandas stores only as an index, as after `set_index("id")`."""
    return frame.reset_index(
        [name for name in frame.index.names if isinstance(name, str) and name not in frame.columns]
    )


def _stack_columns(columns: Sequence[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame([column.alias(str(i)) for i, column in enumerate(columns)])


def _stringify_series(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.BaseExtension):  # such as arrow.uuid
        column = column.ext.storage()
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Duration, pl.Binary):
        return _stringify_values(column.to_list())
    return column.cast(pl.String)


def _stringify_values(values: Iterable[Any]) -> pl.Series:
    cells = [value if type(value) is str else _stringify_value(value) for value in values]
    try:
        return pl.Series(cells, dtype=pl.String)
    except UnicodeEncodeError:  # a lone surrogate, as in truncated text
        return _stringify_values(cell and cell.encode(errors="backslashreplace") for cell in cells)


def _stringify_value(value: Any) -> str | None:
    """A missing value converts an integer column to floats, so 7.0 becomes the id "7"."""
    if value is None:
        return None
    if isinstance(value, float):
        return None if value != value else str(value).removesuffix(".0")
    if isinstance(value, bytes):
        is_uuid = len(value) == 16 and not value.decode(errors="surrogateescape").isprintable()
        return str(uuid.UUID(bytes=value)) if is_uuid else value.decode(errors="backslashreplace")
    if isinstance(value, list | tuple) or getattr(value, "ndim", None):
        return "|".join(filter(None, map(_stringify_value, value)))
    return str(value)
