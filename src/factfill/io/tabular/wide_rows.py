"""Checks that each row of a wide table is one entity."""

import logging
from dataclasses import replace

import polars as pl

from factfill.errors import FactfillError
from factfill.io.tabular.cell_parsing import parse_any_quantity
from factfill.io.tabular.column_assignment import ColumnAssignment
from factfill.io.tabular.column_names import find_variable_names
from factfill.io.tabular.header_detection import SPREADSHEET_FORMATS
from factfill.io.tabular.raw_table import quote_cells

logger = logging.getLogger("factfill")

TOTAL_LABELS = ("total", "totals", "grand total", "sum", "summe", "gesamt")
MAX_REPEATED_ID_FRACTION = 0.25


def drop_total_row(rows: pl.DataFrame, columns: ColumnAssignment) -> pl.DataFrame:
    """Drop the last row if it has only a label such as "Total", and numbers."""
    if rows.is_empty() or columns.table.format not in SPREADSHEET_FORMATS:
        return rows
    last = replace(columns.table, rows=rows.tail(1))
    label, *values = filter(None, last.get_row(0))
    if label.lower().removesuffix(":") not in TOTAL_LABELS or not values:
        return rows
    if pl.DataFrame(values).select(parse_any_quantity(pl.first())).to_series().has_nulls():
        return rows
    logger.warning(
        f"{last.format_location(0)}: {quote_cells(last.get_row(0))} is skipped as a row of totals; "
        "if it is an entity, move it above the last row"
    )
    return rows.head(-1)


def check_unique_ids(rows: pl.DataFrame, columns: ColumnAssignment) -> None:
    """Raise if ids repeat as the heads of facts do. A SPARQL result has a row for each value."""
    table = columns.table
    ids = rows.select(columns.select_role("id")).to_series()
    repeated_ids = ids.filter(~ids.is_first_distinct())
    if len(repeated_ids) <= MAX_REPEATED_ID_FRACTION * len(ids):
        return
    if not find_variable_names(table.header or []):
        raise FactfillError(
            f"{table.source_name} repeats {quote_cells([repeated_ids[0]])} in "
            f"{columns.describe_column('id')}, so its rows could be facts or entities; for facts, "
            "pass `columns='head=NAME,relation=NAME,tail=NAME'`, with constant_relation=NAME if "
            "no column has the relation; for entities, pass `columns='relations=NAME|NAME'`"
        )
