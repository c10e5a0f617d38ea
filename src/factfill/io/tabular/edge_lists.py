"""The relation of a table that has no relation column."""

import logging
from dataclasses import replace

import polars as pl

from factfill.errors import FactfillError
from factfill.io.tabular import column_types
from factfill.io.tabular.column_assignment import ColumnAssignment
from factfill.io.tabular.column_mapping import ColumnMapping
from factfill.io.tabular.column_names import match_roles, normalize_column_name
from factfill.io.tabular.dialects import DEFAULT_RELATION
from factfill.io.tabular.raw_table import quote_cells

logger = logging.getLogger("factfill")

MENTION_NAMES = {"mention": ["description", "sentence"]}  # without a relation, these state the fact
TYPED_EDGE_DIALECTS = ("Neo4j", "Neptune")  # each file without a type has a relation of its own
_CONSTANT_HINT = "give every row one relation with `columns='constant_relation=NAME'`"


def assign_relation(columns: ColumnAssignment, mapping: ColumnMapping) -> ColumnAssignment:
    """Give an edge list a constant relation: the user's, the dialect's or `DEFAULT_RELATION`."""
    table = columns.table
    relation = mapping.settings.get("constant_relation")
    if "relation" in columns.roles:
        if relation:
            description = columns.describe_column("relation")
            logger.info(f"{table.source_name} keeps the relations in {description}")
        return columns
    if "mention" not in {*columns.roles, *mapping.roles} and not mapping.positions:
        mention_role = match_roles(table.header or [], MENTION_NAMES)
        if not set(mention_role.values()) & set(columns.roles.values()):
            columns = replace(columns, roles=columns.roles | mention_role)
    relation = relation or columns.dialect.default_relation
    if relation is None:
        if not mapping.positions and "relation" not in mapping.roles:
            _check_no_relation_column(columns)
        relation = DEFAULT_RELATION
        logger.warning(
            f"{table.source_name} has no relation column, so each row has the relation "
            f"{relation}; to name it, pass `columns='constant_relation=NAME'`"
        )
    computed_roles = {**columns.dialect.computed_roles, "relation": lambda _: pl.lit(relation)}
    return replace(columns, dialect=replace(columns.dialect, computed_roles=computed_roles))


def _check_no_relation_column(columns: ColumnAssignment) -> None:
    """Raise if a column without a role holds text, which could be the relation."""
    table = columns.table
    if columns.dialect.name in TYPED_EDGE_DIALECTS:
        raise FactfillError(
            f"{table.source_name} has no column for the relation among "
            f"{quote_cells(table.header or [])}; {_CONSTANT_HINT}, or "
            "`columns='FILE:constant_relation=NAME'` for one file among several"
        )
    for index, name in enumerate(table.header or []):
        if index in columns.roles.values() or normalize_column_name(name) in ("", "id", "edgeid"):
            continue
        sample = table.sample_column(index)
        if not (column_types.is_confidence_column(sample) or column_types.is_date_column(sample)):
            raise FactfillError(
                f"{table.source_name} has no recognized relation column; if it is {name!r}, pass "
                f"`columns='relation={name}'`, or else {_CONSTANT_HINT}"
            )
