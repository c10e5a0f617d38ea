"""Conversion of a table to scalar cells, for formats without nested or temporal types."""

import polars as pl
import polars.selectors as cs

from factfill.errors import FactfillError


def flatten_cells(frame: pl.DataFrame) -> pl.DataFrame:
    """Convert every column to strings, numbers or Booleans, with null for "" and NaN."""
    cells = pl.DataFrame(map(_flatten_column, frame))
    return cells.with_columns(cs.string().replace("", None), cs.float().fill_nan(None))


def _flatten_column(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if dtype.is_integer() or dtype == pl.Boolean:
        return column
    if dtype.is_numeric():
        return column.cast(pl.Float64)
    try:
        if isinstance(dtype, pl.Struct):
            return column.struct.json_encode()
        if isinstance(dtype, pl.List | pl.Array):
            return column.cast(pl.List(pl.String)).list.join("|")
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        raise FactfillError(
            f"the column {column.name!r} has the type {dtype}, which this format cannot store; "
            "convert it to strings, or write .parquet"
        ) from None
