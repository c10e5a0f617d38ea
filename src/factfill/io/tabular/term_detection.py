"""Detection of RDF terms in the cells of a table, from a sample."""

import logging
from dataclasses import replace

from factfill.io.tabular import terms
from factfill.io.tabular.cell_parsing import NUMBER_PATTERN
from factfill.io.tabular.column_assignment import ColumnAssignment
from factfill.io.tabular.column_mapping import ColumnMapping
from factfill.io.tabular.dialects import (
    DEFAULT_DIALECT,
    LITERAL_DIALECT,
    QUOTED_LITERAL_DIALECT,
    SPARQL_DIALECT,
)
from factfill.io.tabular.raw_table import quote_cells

logger = logging.getLogger("factfill")

_NUMBER = f"^{NUMBER_PATTERN}$"


def assign_term_syntax(columns: ColumnAssignment, mapping: ColumnMapping) -> ColumnAssignment:
    """Give a plain table the dialect that separates its literals from its ids, if it has both."""

    def match_sample(role: str, pattern: str) -> list[bool]:
        if role not in columns.roles:
            return []
        return columns.table.sample_column(columns.roles[role]).str.contains(pattern).to_list()

    def matches_all(role: str, pattern: str) -> bool:
        return set(match_sample(role, pattern)) == {True}

    tail_kind = mapping.settings.get("tails")
    if tail_kind == "literals":
        return replace(columns, dialect=LITERAL_DIALECT)
    if tail_kind == "ids" or columns.dialect.name not in (DEFAULT_DIALECT.name, "KGX"):
        return columns
    if columns.get_column_name("head").startswith("?"):
        return replace(columns, dialect=SPARQL_DIALECT)
    if matches_all("head", terms.ABSOLUTE_IRI_PATTERN):
        has_term_syntax = any(match_sample("tail", '^["<]'))
        if has_term_syntax and matches_all("relation", terms.IRI_PATTERN):
            return replace(columns, dialect=SPARQL_DIALECT)
        if matches_all("relation", terms.ABSOLUTE_IRI_PATTERN):
            _warn_of_unquoted_literals(columns)
            return replace(columns, dialect=SPARQL_DIALECT)
    if any(match_sample("tail", terms.TAGGED_LITERAL_PATTERN)):
        return replace(columns, dialect=QUOTED_LITERAL_DIALECT)
    has_decimals = any(match_sample("tail", r"^-?\d+\.\d+$"))
    if has_decimals and matches_all("tail", _NUMBER) and not matches_all("head", _NUMBER):
        logger.warning(
            f"{columns.table.source_name}: every tail is a number, and is read as an entity; if "
            "they describe the heads, pass `columns='FILE:tails=literals'`"
        )
    return columns


def _warn_of_unquoted_literals(columns: ColumnAssignment) -> None:
    tails = columns.table.sample_column(columns.roles["tail"])
    if len(literals := tails.filter(~tails.str.contains(terms.IRI_PATTERN))):
        logger.warning(
            f"{columns.table.source_name}: tails that are not IRIs, such as "
            f"{quote_cells([literals[0]])}, are read as literals; if they are entities, pass "
            "`columns='tails=ids'`"
        )
