"""Writers of TSV, which preserves strings exactly, and CSV, which escapes spreadsheet formulas."""

import codecs
from typing import IO, Literal

import polars as pl
import polars.selectors as cs

from factfill.io.formula_escaping import escape_formulas
from factfill.io.readers.delimited import is_quoted_tsv
from factfill.results.cells import flatten_cells

SIGNIFICANT_DIGITS = 6

type QuoteStyle = Literal["necessary", "never"]


def write_tsv(frame: pl.DataFrame, file: IO[bytes]) -> None:
    """Write `frame` as TSV, with floats rounded to `SIGNIFICANT_DIGITS`."""
    cells = flatten_cells(frame).with_columns(_format_floats(cs.float()))
    cells.write_csv(file, separator="\t", quote_style=select_tsv_quote_style(cells))


def write_csv(frame: pl.DataFrame, file: IO[bytes]) -> None:
    """Write `frame` as CSV, with floats rounded and an apostrophe before each formula."""
    file.write(codecs.BOM_UTF8)  # Excel needs it to decode the file as UTF-8
    cells = flatten_cells(frame).with_columns(
        escape_formulas(cs.string()), _format_floats(cs.float())
    )
    cells.columns = _get_header(cells).select(escape_formulas(pl.first())).to_series().to_list()
    cells.write_csv(file)


def select_tsv_quote_style(cells: pl.DataFrame) -> QuoteStyle:
    """Return "never", unless the reader would misparse `cells` without quotes."""

    def contains_pattern(pattern: str) -> bool:
        has_match = pl.any_horizontal(False, cs.string().str.contains(pattern)).any()
        return any(frame.select(has_match).item() for frame in (_get_header(cells), cells))

    if contains_pattern("[\t\n\r]"):
        return "necessary"
    if contains_pattern('"') and is_quoted_tsv(
        cells.write_csv(separator="\t", quote_style="never")
    ):
        return "necessary"
    return "never"


def _get_header(cells: pl.DataFrame) -> pl.DataFrame:
    return pl.Series(cells.columns, dtype=pl.String).to_frame()


def _format_floats(floats: pl.Expr) -> pl.Expr:
    """Format as float32 where the value is in its range, which hides the float64 rounding error."""
    rounded = floats.round_sig_figs(SIGNIFICANT_DIGITS)
    return (
        pl.when(rounded.abs().is_between(1e-37, 1e37))
        .then(rounded.cast(pl.Float32).cast(pl.String))
        .otherwise(rounded.cast(pl.String))
    )
