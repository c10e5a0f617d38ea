"""Heuristics that locate a header row and distinguish it from a data row."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from factfill.errors import FactfillError
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.io.tabular.cell_parsing import NUMBER_PATTERN, has_value, resembles_confidence
from factfill.io.tabular.column_names import (
    TRIPLE_ROLE_NAMES,
    RoleIndices,
    match_roles,
    normalize_column_name,
)
from factfill.io.tabular.raw_table import RawTable, quote_cells

logger = logging.getLogger("factfill")

SPREADSHEET_FORMATS = ("TSV", "CSV", "space-separated", "xlsx")  # these do not mark the header
MAX_HEADER_SEARCH_ROWS = 100
MIN_OUTLIER_TEST_ROWS = 50  # from this many rows, a single unique relation indicates a header


def find_header_row(table: RawTable, is_header: Callable[[Sequence[str]], bool]) -> int | None:
    """Return the index of the first row that satisfies `is_header`, if `table.header` is unset."""
    if table.header is not None:
        return None
    row_indices = range(min(MAX_HEADER_SEARCH_ROWS, table.rows.height))
    return next((i for i in row_indices if is_header(table.get_row(i))), None)


def promote_header_row(table: RawTable, row_index: int) -> RawTable:
    """Return the rows after `row_index`, with that row as their header."""
    header = table.get_row(row_index)
    while not header[-1]:
        header.pop()
    return replace(table.skip_rows(row_index + 1), header=header, width=len(header))


def skip_preamble(table: RawTable, min_cell_count: int = 3) -> RawTable:
    """Skip a default header, or the titles and comments before the first data row.

    A title is a row with one value. The data row must have at least `min_cell_count` values.
    """
    if table.header is not None:
        return table
    if _has_default_header(table):
        logger.info(
            "%s: this row only numbers the columns, and is skipped", table.format_location(0)
        )
        cleared_index_column = [] if table.get_row(0)[0] else [pl.lit(None, pl.String).alias("0")]
        return replace(table, rows=table.rows.slice(1).with_columns(cleared_index_column))
    for row_index in range(min(MAX_HEADER_SEARCH_ROWS, table.rows.height)):
        values = [cell for cell in table.get_row(row_index) if cell]
        if len(values) > 1 and not values[0].startswith("# "):
            if row_index and len(values) >= min_cell_count:
                location = table.format_location(row_index)
                logger.info("%s: the data starts here, after a title", location)
                return table.skip_rows(row_index)
            break
    return table


def _has_default_header(table: RawTable) -> bool:
    """Whether the first row is the header that pandas, Polars or R writes for unnamed columns.

    An unnamed first column is then an index. If the relations are numeric, `0,1,2` is a triple.
    """
    cells = table.get_row(0)[: table.width]
    names = cells if cells[0] else cells[1:]
    if len(names) < 2 or table.rows.height < 2 or table.format not in SPREADSHEET_FORMATS:
        return False
    for prefix, start in (("", 0), ("column_", 0), ("column_", 1), ("V", 1)):
        if names == [f"{prefix}{start + i}" for i in range(len(names))]:
            second_column = table.skip_rows(1).sample_column(cells.index(names[1]))
            return not second_column.str.contains(rf"^{prefix}\d+$").any()
    return False


def is_partial_header(table: RawTable, roles: RoleIndices) -> bool:
    """Whether the first row has some recognized column names, and no other row its relation."""
    cells = table.get_row(0)
    if _is_first_relation_repeated(table, roles):
        return False
    matched_roles = match_roles([cell for cell in cells if len(cell) > 2], TRIPLE_ROLE_NAMES)
    names = set(map(normalize_column_name, cells))
    has_relation_name = "relation" in matched_roles and table.rows.height > 1
    is_relation_last = (
        has_relation_name
        and normalize_column_name(cells[roles["tail"]]) in (TRIPLE_ROLE_NAMES["relation"])
    )
    return len(matched_roles) > 1 or is_relation_last or bool(names & {"relation", "predicate"})


def is_ambiguous_header(table: RawTable, row_index: int, roles: RoleIndices) -> bool:
    """Whether other rows use the names in row `row_index` as their relation and as an entity."""
    heads, relations, tails = (table.get_column(roles[role]) for role in TRIPLE_COLUMNS)
    has_same_relation = relations == relations[row_index]
    is_different = ~(has_same_relation & (heads == heads[row_index]) & (tails == tails[row_index]))
    if not (has_same_relation & is_different).any():
        return False
    entities = [heads[row_index], tails[row_index]]
    return (
        len(relations[row_index]) == 1
        or ((heads.is_in(entities) | tails.is_in(entities)) & is_different).any()
    )


def is_first_row_isolated(table: RawTable, roles: RoleIndices) -> bool:
    """Whether no other row has the first row's head, relation or tail, as with a header."""
    if table.rows.height < 2 or "" in _get_first_triple(table, roles).values():
        return False
    if _is_first_relation_repeated(table, roles):
        return False
    heads, tails = table.get_column(roles["head"]), table.get_column(roles["tail"])
    entities = [heads[0], tails[0]]
    return (heads.is_in(entities) | tails.is_in(entities)).sum() == 1


def is_unrecognized_header(table: RawTable, roles: RoleIndices) -> bool:
    """Whether an isolated first row consists of words and differs in form from the other rows.

    The other rows have numbers, or codes such as `Q42` and `GO:1`, or lowercase relations after a
    capitalized one, or ids unlike a pair such as `gene1,gene2`; or there are
    `MIN_OUTLIER_TEST_ROWS` of them and none has a unique relation.
    """
    first_row = table.get_row(0)
    data = table.skip_rows(1)
    if not _has_only_words(table, roles):
        return False

    def matches_only_data(role: str, pattern: str) -> bool:
        first_matches = table.get_column(roles[role]).head(1).str.contains(pattern).item()
        data_matches = data.sample_column(roles[role]).str.contains(pattern)
        return len(data_matches) > 1 and data_matches.all() and not first_matches

    endpoint_names = f"{first_row[roles['head']]}\t{first_row[roles['tail']]}"
    if pair := re.fullmatch(r"(\D{4,}?)[1aA]\t\1[2bB]", endpoint_names):  # gene_a and gene_b
        return not data.sample_column(roles["head"]).str.starts_with(pair[1]).any()
    if "relation" in roles:
        relations = data.get_column(roles["relation"])
        normalized_relations = map(normalize_column_name, relations.drop_nulls().unique())
        if normalize_column_name(first_row[roles["relation"]]) in normalized_relations:
            return False
        if matches_only_data("relation", r"^\P{Lu}") or matches_only_data("relation", "://"):
            return True
        if len(relations) >= MIN_OUTLIER_TEST_ROWS and not relations.is_unique().any():
            return True
    for role in roles.keys() & {"confidence", "truth", "date"}:
        cell = pl.lit(first_row[roles[role]] or None, pl.String)
        is_word = has_value(cell) & ~resembles_confidence(cell) & ~cell.str.contains(r"\d")
        if pl.select(is_word).item():
            return True
    if matches_only_data("tail", f"^{NUMBER_PATTERN}$"):
        return True
    return matches_only_data("head", r"[\d:/]") and matches_only_data("tail", r"[\d:/]")


def warn_of_possible_header(table: RawTable, roles: RoleIndices) -> None:
    """Warn that an isolated first row of words is read as a fact."""
    if table.format in SPREADSHEET_FORMATS and _has_only_words(table, roles):
        first_triple = _get_first_triple(table, roles)
        logger.warning(
            "%s: %s is read as a fact, but shares no id with the other rows; if it is a header, "
            "pass `columns=%s`",
            table.format_location(0),
            quote_cells(table.get_row(0)),
            quote_cells([f"{role}={name}" for role, name in first_triple.items()]),
        )


def _get_first_triple(table: RawTable, roles: RoleIndices) -> dict[str, str]:
    return {role: table.get_row(0)[roles[role]] for role in TRIPLE_COLUMNS if role in roles}


def _has_only_words(table: RawTable, roles: RoleIndices) -> bool:
    cells = _get_first_triple(table, roles).values()
    return all(re.fullmatch(r"[^\d:/]+[12]?", cell) for cell in cells)


def _is_first_relation_repeated(table: RawTable, roles: RoleIndices) -> bool:
    if "relation" not in roles:
        return False
    return (table.get_column(roles["relation"]) == table.get_row(0)[roles["relation"]]).sum() > 1


def make_ambiguous_header_error(table: RawTable, row_index: int) -> FactfillError:
    """Return the error for a row that could be either a header or a triple."""
    return FactfillError(
        f"{table.format_location(row_index)}: {quote_cells(table.get_row(row_index))} could be a "
        "header or a fact; for a header, pass `columns='head=NAME,relation=NAME,tail=NAME'` with "
        "its names, and for a fact, pass `columns='head,relation,tail'`"
    )
