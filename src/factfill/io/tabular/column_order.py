"""Checks that columns which are read by position are head, relation and tail, in that order."""

import logging

from factfill.errors import FactfillError
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.io.tabular import column_types
from factfill.io.tabular.column_assignment import format_columns_option
from factfill.io.tabular.column_names import RoleIndices, normalize_column_name
from factfill.io.tabular.raw_table import RawTable, quote_cells

logger = logging.getLogger("factfill")

WEIGHT_NAMES = ("weight", "score", "rating", "count", "distance", "strength")
MIN_ORDER_TEST_ROWS = 3
MAX_PLAUSIBLE_RELATION_COUNT = 50  # where there are far fewer tails than relations


def check_column_order(table: RawTable, roles: RoleIndices) -> None:
    """Raise if `table` resembles a weighted edge list, and warn if the relation seems last."""
    tails = table.sample_column(roles["tail"])
    tail_name = normalize_column_name(table.header[roles["tail"]]) if table.header else ""
    if tail_name not in WEIGHT_NAMES and not _is_tail_second(table, roles):
        return
    # NetworkX writes the attributes of an edge as a dictionary.
    if column_types.is_number_column(tails) or tails.str.starts_with("{").all():
        edge_roles = {"head": roles["head"], "tail": roles["relation"]}
        raise FactfillError(
            f"{table.format_location(0)}: {quote_cells(table.get_row(0))} looks like two ids and "
            f"a weight; pass {format_columns_option(table, edge_roles)} for an edge list, or "
            f"{format_columns_option(table, roles)} if the second column is the relation"
        )
    logger.warning(
        "%s has values that look like entities in its second column; if the relation is its "
        "third column, pass `columns='head,tail,relation'`",
        table.source_name,
    )


def check_two_columns(table: RawTable, roles: RoleIndices) -> None:
    """Raise if two columns may be ids and names, in which no value repeats, instead of edges."""
    heads, tails = table.get_column(roles["head"]), table.get_column(roles["tail"])
    if heads.is_unique().all() and not heads.is_in(tails.implode()).any():
        raise FactfillError(
            f"{table.format_location(0)}: too few columns in {quote_cells(table.get_row(0))} for "
            "a head, a relation and a tail; pass `columns='head,tail'` if it is an edge list, or "
            "pass it as `entities` if it has ids and names"
        )


def _is_tail_second(table: RawTable, roles: RoleIndices) -> bool:
    """Whether the relation column has more in common with the heads than the tail column has."""
    head_count, relation_count, tail_count = (
        table.sample_column(roles[role]).n_unique() for role in TRIPLE_COLUMNS
    )
    if relation_count > max(MAX_PLAUSIBLE_RELATION_COUNT, 3 * tail_count):
        return True
    if table.rows.height < MIN_ORDER_TEST_ROWS or 2 * relation_count < head_count:
        return False
    heads, relations, tails = (table.get_column(roles[role]).unique() for role in TRIPLE_COLUMNS)
    are_relations_heads, are_tails_heads = (
        2 * ids.is_in(heads.implode()).sum() >= len(ids) for ids in (relations, tails)
    )
    is_varied = len(relations) > 1 and 2 * len(relations) >= len(heads)
    are_tails_atypical = len(tails) < len(relations) or not are_tails_heads
    return is_varied and are_relations_heads and are_tails_atypical
