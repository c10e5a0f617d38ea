"""Checks on the rows of a table, and the messages for the rows that fail them."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from factfill.errors import FactfillError
from factfill.io.tabular.column_assignment import ColumnAssignment
from factfill.io.tabular.raw_table import ROW_NUMBER, RawTable, quote_cells

logger = logging.getLogger("factfill")


class RowCheck(NamedTuple):
    """A validation rule. `message` follows the quoted row, as in "has no tail"."""

    is_invalid: pl.Expr
    message: str
    hint: str = ""  # an alternative to fixing the row

    @classmethod
    def for_role(
        cls, columns: ColumnAssignment, role: str, is_invalid: pl.Expr, problem: str
    ) -> RowCheck:
        """Return the check on an optional column, whose hint is to leave that column out."""
        return cls(
            is_invalid,
            f"has {problem} in {columns.describe_column(role)}",
            f"leave that column out with {columns.format_ignoring_option(role)}",
        )


def build_shape_checks(columns: ColumnAssignment, required_roles: Sequence[str]) -> list[RowCheck]:
    """Check that a row has each of `required_roles`, and no surplus cell."""
    table = columns.table
    checks = [
        RowCheck(
            columns.select_role(role).is_null(), f"has no {role} in {columns.describe_column(role)}"
        )
        for role in required_roles
        if role in columns.roles
    ]
    if surplus_columns := [str(i) for i in range(table.width, table.column_count)]:
        is_too_long = pl.any_horizontal(pl.col(surplus_columns).is_not_null())
        checks.append(RowCheck(is_too_long, f"has more than the {table.width} columns expected"))
    return checks


def build_misplaced_header_check(columns: ColumnAssignment) -> RowCheck:
    """Sorting all the lines of a file moves its header into the data."""
    patterns = {"head": "head|subject", "relation": "relation|predicate", "tail": "tail|object"}
    is_header = pl.all_horizontal(
        columns.select_role(role).str.contains(f"(?i)^({pattern})$")
        for role, pattern in patterns.items()
    )
    return RowCheck(is_header.fill_null(False), "is a header among the facts")


def select_data_rows(
    columns: ColumnAssignment, roles: Sequence[str]
) -> tuple[pl.DataFrame, list[RowCheck]]:
    """Drop repeated headers, which concatenated files have, and a Markdown delimiter row.

    Preamble rows with a value for all `roles` are included, with a check that rejects them.
    """
    table = columns.table
    if columns.preamble is None:
        return table.rows, []
    roles = [role for role in roles if role in columns.roles]
    is_repeated_header = pl.all_horizontal(
        columns.select_raw(role).eq_missing(columns.get_column_name(role)) for role in roles
    )
    _, rows = partition_rows(table.rows, is_repeated_header)
    is_markdown_delimiter = pl.all_horizontal(
        columns.select_raw(role).str.contains("^:?-{3,}:?$") for role in roles
    )
    if rows.head(1).select(is_markdown_delimiter.any()).item():
        rows = rows.slice(1)
    if rows.is_empty():
        return rows, []
    is_complete = pl.all_horizontal(columns.select_raw(role).is_not_null() for role in roles)
    is_comment = pl.coalesce(pl.exclude(ROW_NUMBER)).str.starts_with("#")
    rows = pl.concat([columns.preamble.rows.filter(is_complete & ~is_comment), rows])
    return rows, [RowCheck(pl.col(ROW_NUMBER) < table.rows[ROW_NUMBER][0], "is above the header")]


def validate_rows(
    table: RawTable,
    rows: pl.DataFrame,
    checks: Sequence[RowCheck],
    skip_bad_rows: bool | None,
) -> tuple[pl.DataFrame, int]:
    """Return the valid rows and the invalid row count, which includes `table.parse_errors`.

    Unless `skip_bad_rows` is true, an invalid row raises. It is None if the caller has neither
    that option nor `columns`. Skipping is not advised if most rows are invalid.
    """
    is_invalid = pl.any_horizontal(check.is_invalid for check in checks)
    invalid_rows, valid_rows = partition_rows(rows, is_invalid)
    invalid_row_count = invalid_rows.height + len(table.parse_errors)
    if not invalid_row_count:
        return valid_rows, 0
    hints = ["fix it"]
    if table.parse_errors:
        message = table.parse_errors[0]
    else:
        first = replace(table, rows=invalid_rows.head(1))
        failed = next(check for check in checks if first.rows.select(check.is_invalid).item())
        cells = first.get_row(0)[: table.column_count]
        message = f"{first.format_location(0)}: {quote_cells(cells)} {failed.message}"
        if skip_bad_rows is not None:
            hints.append(failed.hint or "assign the column roles with `columns`")
    row_count = invalid_row_count + valid_rows.height
    if not skip_bad_rows:
        if skip_bad_rows is not None and invalid_row_count <= valid_rows.height:
            hints.append("pass `skip_bad_rows=True`")
        total = f" ({invalid_row_count:,} of {row_count:,} rows are invalid)"
        raise FactfillError(f"{message}{total * (invalid_row_count > 1)}; {', or '.join(hints)}")
    logger.warning(
        f"skipped {invalid_row_count:,} invalid of {row_count:,} rows; the first is {message}"
    )
    return valid_rows, invalid_row_count


def partition_rows(rows: pl.DataFrame, predicate: pl.Expr) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the rows that satisfy `predicate`, and the others."""
    mask = rows.select(predicate).to_series().fill_null(False)
    return (rows.filter(mask), rows.filter(~mask)) if mask.any() else (rows.clear(), rows)
