"""A table of string cells: the intermediate form of every input, before columns get roles."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import polars as pl

from factfill.errors import FactfillError

ROW_NUMBER = "row_number"
MAX_COLUMN_COUNT = 1000
MAX_PADDED_CELL_COUNT = 50_000_000  # every row is padded to the width of the widest
MAX_QUOTED_LENGTH = 120  # characters of a row in a message
SAMPLE_SIZE = 1000
# Unicode whitespace, the zero-width space, and the byte-order marks inside concatenated files.
WHITESPACE = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u200b\ufeff"


@dataclass(frozen=True)
class RawTable:
    """The non-empty rows of a source. Cells are trimmed, and null if blank.

    `rows` has the column `ROW_NUMBER`, then the cells in columns "0", "1", ...
    """

    source_name: str
    format: str
    row_unit: str  # what `ROW_NUMBER` counts, such as "line" or "row"
    rows: pl.DataFrame
    width: int  # the expected cell count of a row, including blank cells
    header: Sequence[str] | None = None
    parse_errors: Sequence[str] = ()  # a message for each row that the reader could not parse
    list_columns: Collection[str] = ()  # names of the columns whose lists were joined with "|"
    node_table: RawTable | None = None  # the entities, if the format lists them separately
    relation_ids: Collection[str] = ()  # the ids that an ontology declares as relations

    @classmethod
    def from_cells(
        cls,
        source_name: str,
        format: str,
        row_unit: str,
        cells: pl.DataFrame,
        row_numbers: pl.Series | None = None,
        width: int | None = None,
        header: Sequence[str] | None = None,
        is_trimmed: bool = False,
    ) -> RawTable:
        """Trim the string columns `cells` unless `is_trimmed`, and drop empty rows.

        `row_numbers` defaults to 1..n.
        """
        if row_numbers is None:
            row_numbers = pl.int_range(1, cells.height + 1, dtype=pl.UInt32, eager=True)
        if not cells.width:
            return cls(source_name, format, row_unit, row_numbers.clear().to_frame(ROW_NUMBER), 0)
        columns = (pl.nth(i) if is_trimmed else _trim_column(cells, i) for i in range(cells.width))
        rows = cells.select(column.alias(str(i)) for i, column in enumerate(columns))
        rows = rows.insert_column(0, row_numbers.alias(ROW_NUMBER))
        rows = rows.filter(pl.any_horizontal(pl.exclude(ROW_NUMBER).is_not_null()))
        width = cells.width if width is None else width
        return cls(source_name, format, row_unit, rows, width, header)

    @property
    def column_count(self) -> int:
        """The number of cell columns, which exceeds `width` if a row may have surplus cells."""
        return self.rows.width - 1

    @property
    def non_empty_columns(self) -> list[int]:
        """The indices of the columns that have at least one value."""
        indices = range(self.column_count)
        return [i for i in indices if self.get_column(i).null_count() < self.rows.height]

    def get_column(self, column_index: int) -> pl.Series:
        """Return the cells of a column, with null for a blank cell."""
        return self.rows[str(column_index)]

    def sample_column(self, column_index: int) -> pl.Series:
        """Return about `SAMPLE_SIZE` evenly spaced values; a prefix of sorted data is biased."""
        values = self.get_column(column_index).drop_nulls()
        step = len(values) // SAMPLE_SIZE
        return values.gather_every(step) if step > 1 else values

    def get_row(self, row_index: int) -> list[str]:
        """Return the cells of a row, with "" for a blank cell."""
        return [cell or "" for cell in self.rows.row(row_index)[1:]]

    def skip_rows(self, row_count: int) -> RawTable:
        """Return the table without its first `row_count` rows."""
        return replace(self, rows=self.rows.slice(row_count))

    def take_rows(self, row_count: int) -> RawTable:
        """Return the table with only its first `row_count` rows."""
        return replace(self, rows=self.rows.head(row_count))

    def describe_column(self, column_index: int) -> str:
        """Return a column for a message, such as "the column 'weight'" or "column 4"."""
        name = self.header[column_index] if self.header else None
        return f"the column {name!r}" if name else f"column {column_index + 1}"

    def format_location(self, row_index: int) -> str:
        """Return the location of a row for a message, such as "facts.csv, line 7"."""
        return f"{self.source_name}, {self.row_unit} {self.rows[ROW_NUMBER][row_index]}"


def check_table_size(source_name: str, row_count: int, column_count: int, source_size: int) -> None:
    """Reject a table that would need far more memory than the `source_size` bytes of its input."""
    if column_count > MAX_COLUMN_COUNT:
        raise FactfillError(
            f"{source_name} has more than the limit of {MAX_COLUMN_COUNT:,} columns; "
            "use one row per fact"
        )
    if row_count * column_count > max(MAX_PADDED_CELL_COUNT, 4 * source_size):
        raise FactfillError(
            f"{source_name} has rows of {column_count} cells among very many shorter or empty "
            "rows; remove either the long rows or the short rows"
        )


def quote_cells(cells: Sequence[str]) -> str:
    """Format `cells` for a message: joined, truncated, and with control characters escaped."""
    text = ",".join(cells).rstrip(",")
    return repr(text if len(text) <= MAX_QUOTED_LENGTH else text[:MAX_QUOTED_LENGTH] + "…")


def _trim_column(cells: pl.DataFrame, column_index: int) -> pl.Expr:
    """Trim a column, without copying it if no cell changes."""
    column = pl.nth(column_index)
    untrimmed_pattern = f"^$|^[{WHITESPACE}]|[{WHITESPACE}]$"
    if not cells.to_series(column_index).str.contains(untrimmed_pattern).any():
        return column
    return column.str.strip_chars(WHITESPACE).replace("", None)
