"""Extraction of entity attributes, as `ENTITY_COLUMNS`, from the columns that have roles."""

import polars as pl

from factfill.graph.entity_attributes import ENTITY_COLUMNS
from factfill.io.tabular.column_assignment import ColumnAssignment


def extract_column_attributes(
    rows: pl.DataFrame, columns: ColumnAssignment, side: str | None = None
) -> pl.LazyFrame:
    """Select the attributes of entity rows or, if `side` is "head" or "tail", of triple rows."""
    roles = [side, *(f"{side}_{name}" for name in ENTITY_COLUMNS[1:])] if side else ENTITY_COLUMNS
    entities = rows.lazy().select(
        columns.select_role(role).alias(name)
        for role, name in zip(roles, ENTITY_COLUMNS, strict=True)
    )
    if side:
        entities = entities.unique(maintain_order=True)
    return entities.with_columns(pl.col("aliases").str.split("|"))
