"""Gephi's `Type` column, which says whether each edge is directed."""

import polars as pl

from factfill.io.tabular.column_assignment import ColumnAssignment
from factfill.io.tabular.column_names import RoleNames, normalize_column_name
from factfill.io.tabular.raw_table import RawTable

DIRECTION_NAMES = ("type", "edgetype", "direction")
_DIRECTION_PATTERN = "(?i)^(?:directed|undirected|mutual)$"


def find_direction_names(table: RawTable) -> RoleNames:
    """Return the role `direction` with the name of its column, or nothing if there is none."""
    for index, name in enumerate(map(normalize_column_name, table.header or [])):
        if name in DIRECTION_NAMES:
            is_direction = table.sample_column(index).str.contains(_DIRECTION_PATTERN)
            if set(is_direction) == {True}:
                return {"direction": [name]}
    return {}


def add_reversed_edges(triples: pl.DataFrame, columns: ColumnAssignment) -> pl.DataFrame:
    """Append the reverse of each undirected edge. `triples` must still have the raw cells."""
    if "direction" not in columns.roles:
        return triples
    is_undirected = columns.select_role("direction").str.contains("(?i)^(?:undirected|mutual)$")
    edges = triples.filter(is_undirected, pl.col("head") != pl.col("tail"))
    return pl.concat([triples, edges.with_columns(head="tail", tail="head")])
