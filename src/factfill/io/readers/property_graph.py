"""The `RawTable` of a property graph, whose nodes and edges have attributes."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from factfill.io.readers.dataframes import read_rows
from factfill.io.tabular.column_names import TRIPLE_ROLE_NAMES, match_roles
from factfill.io.tabular.dialects import DEFAULT_RELATION
from factfill.io.tabular.raw_table import RawTable

logger = logging.getLogger("factfill")

type Attributes = Mapping[Any, Any]


class Edge(NamedTuple):
    """An edge. `default_relation` applies if no attribute of the graph's edges is the relation."""

    head: Any
    tail: Any
    attributes: Attributes
    is_directed: bool = True
    default_relation: str | None = None


def build_property_graph_table(
    source_name: str, format: str, nodes: Iterable[tuple[Any, Attributes]], edges: Iterable[Edge]
) -> RawTable:
    """Put edges and nodes under Neo4j's reserved names, which do not collide with attributes.

    An undirected edge gives a row per direction. `:TYPE` is the relation if no attribute is.
    """
    rows = []
    for head, tail, attributes, is_directed, default_relation in edges:
        relation = default_relation or DEFAULT_RELATION
        rows.append({":START_ID": head, ":END_ID": tail, **attributes, ":TYPE": relation})
        if not is_directed and head != tail:
            rows.append(rows[-1] | {":START_ID": tail, ":END_ID": head})
    table = read_rows(rows, source_name, format)
    if rows and rows[0][":TYPE"] == DEFAULT_RELATION:
        names = [name for name in table.header or () if name != ":TYPE"]
        if "relation" not in match_roles(names, TRIPLE_ROLE_NAMES):
            _log_default_relation(source_name, rows[0])
    return replace(table, node_table=build_node_table(source_name, format, nodes))


def _log_default_relation(source_name: str, edge: Attributes) -> None:
    """Warn if an attribute of `edge` has a word, which could be the relation."""
    names = [
        str(name)
        for name, value in edge.items()
        if isinstance(value, str) and value[:1].isalpha() and name != "id" and str(name)[:1] != ":"
    ]
    logger.log(
        logging.WARNING if names else logging.INFO,
        f"{source_name}: each edge has the relation {DEFAULT_RELATION}, unless "
        f"`columns='relation=NAME'` names an attribute{' among ' * bool(names)}{', '.join(names)}",
    )


def build_node_table(
    source_name: str, format: str, nodes: Iterable[tuple[Any, Attributes]]
) -> RawTable:
    """Return a row for each pair of id and attributes in `nodes`."""
    rows = [{":ID": node, **attributes} for node, attributes in nodes]
    return read_rows(rows, f"the nodes of {source_name}", format)
