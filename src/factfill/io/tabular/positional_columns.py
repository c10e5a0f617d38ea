"""Column inference for triple tables without a recognized header."""

import logging
from dataclasses import replace

import polars as pl

from factfill.errors import FactfillError
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.io.tabular import column_types
from factfill.io.tabular.cell_parsing import DENIALS
from factfill.io.tabular.column_assignment import ColumnAssignment
from factfill.io.tabular.column_mapping import ColumnMapping
from factfill.io.tabular.column_names import RoleIndices
from factfill.io.tabular.column_order import check_column_order, check_two_columns
from factfill.io.tabular.header_detection import (
    SPREADSHEET_FORMATS,
    is_first_row_isolated,
    is_partial_header,
    is_unrecognized_header,
    make_ambiguous_header_error,
    warn_of_possible_header,
)
from factfill.io.tabular.raw_table import RawTable, quote_cells

logger = logging.getLogger("factfill")

WIDE_TABLE_HINT = "if each row is one entity, pass `columns='id=NAME,relations=NAME|NAME'`"
MIN_WIDE_TABLE_ROWS = 4  # including the header; among fewer, distinct heads are no evidence


def infer_by_position(table: RawTable, mapping: ColumnMapping) -> ColumnAssignment:
    """Assign head, relation and tail, or the head and tail of an edge list, then the other columns.

    Those may be one each of confidences, truth values, dates and mentions.
    """
    non_empty_columns = table.non_empty_columns
    start = non_empty_columns[0] if non_empty_columns else 0
    has_constant_relation = "constant_relation" in mapping.settings
    is_edge_list = len(non_empty_columns) == 2 or (
        has_constant_relation and mapping.is_file_specific
    )
    id_roles = ("head", "tail") if is_edge_list else TRIPLE_COLUMNS
    end = start + len(id_roles)
    table = replace(table, width=max(table.width, end))
    if len(non_empty_columns) < 2 or (is_edge_list and non_empty_columns[1] != start + 1):
        raise make_too_few_columns_error(table)
    roles = dict(zip(id_roles, range(start, end), strict=True))
    if is_partial_header(table, roles):
        raise make_ambiguous_header_error(table, 0)
    for column_index in (i for i in non_empty_columns if end <= i < table.width):
        if (role := _infer_optional_role(table, column_index)) is None or role in mapping.roles:
            continue
        is_shifted = role == "mention" and column_types.is_index_column(table.get_column(start))
        if role in roles or is_shifted:
            raise FactfillError(
                f"cannot infer the roles of the {len(non_empty_columns)} columns of "
                f"{table.source_name}; add a header, or list the roles in order, as in "
                f"`columns='-,head,relation,tail,confidence'`, or {WIDE_TABLE_HINT}"
            )
        if role == "mention":
            _check_mentions_are_not_ids(table, roles, column_index)
        roles[role] = column_index
    if is_first_row_isolated(table, roles):
        table = _promote_unrecognized_header(table, roles)
    tails = table.sample_column(roles["tail"])
    if "tails" not in mapping.settings and column_types.is_fraction_column(tails):
        raise FactfillError(
            f"{table.format_location(0)}: the tails look like confidences, as in "
            f"{quote_cells(table.get_row(0))}; pass `columns='head,tail,confidence'` for an edge "
            "list, `columns='tails=literals'` if they are numbers that describe the heads, or "
            "`columns='head,relation,tail'` if they are ids"
        )
    if not is_edge_list:
        check_column_order(table, roles)
    elif not has_constant_relation:
        check_two_columns(table, roles)
    return ColumnAssignment(table, roles)


def make_too_few_columns_error(table: RawTable) -> FactfillError:
    """Return the error for a table that lacks a column."""
    location = table.source_name if table.header else table.format_location(0)
    return FactfillError(
        f"{location}: too few columns in {quote_cells(table.header or table.get_row(0))}; a fact "
        "needs a head, a relation and a tail, separated by tabs, commas, semicolons, pipes or "
        "spaces, and any other column that `columns` lists"
    )


def _check_mentions_are_not_ids(table: RawTable, roles: RoleIndices, column_index: int) -> None:
    """Cytoscape's SIF, for one, may list several tails in a row."""
    sample = table.sample_column(column_index)
    ids = pl.concat([table.get_column(roles[role]) for role in ("head", "tail")])
    if 2 * sample.is_in(ids.filter(ids.is_in(sample.implode())).implode()).sum() > len(sample):
        raise FactfillError(
            f"column {column_index + 1} of {table.source_name} has entities, such as "
            f"{sample[0]!r}; give each tail a row of its own, or list the roles in order, as in "
            "`columns='head,relation,tail,-'`"
        )


def _infer_optional_role(table: RawTable, column_index: int) -> str | None:
    sample = table.sample_column(column_index)
    if len(sample) > 1 and not column_types.is_confidence_column(sample.head(1)):
        sample = sample.slice(1)  # which may be a header
    if (sample == ".").all():  # the end of a statement, as in N-Triples
        return None
    if column_types.is_date_column(sample, allow_numbers=True):
        return "date"
    if sample.str.contains(r"^NOT(?:\||$)").all():
        return "negated"
    # Among verdicts, a value such as `pending` is an invalid row, and makes no mention column.
    min_fraction = 0.5 if sample.str.to_lowercase().is_in(DENIALS).any() else 1.0
    if column_types.is_truth_column(sample, min_fraction):
        return "confidence" if column_types.is_probability_column(sample) else "truth"
    return "confidence" if column_types.is_confidence_column(sample) else "mention"


def _promote_unrecognized_header(table: RawTable, roles: RoleIndices) -> RawTable:
    """Use an isolated first row as the header, if it differs in form from the other rows."""
    is_spreadsheet = table.format in SPREADSHEET_FORMATS
    is_header = is_spreadsheet and is_unrecognized_header(table, roles)
    is_capitalized = is_spreadsheet and all(map(str.istitle, table.get_row(0)[: table.width]))
    has_wide_shape = len(roles) > 3 and table.rows.height >= MIN_WIDE_TABLE_ROWS
    may_be_wide = (is_header or is_capitalized) and has_wide_shape
    if may_be_wide and table.get_column(roles["head"]).is_unique().all():
        raise FactfillError(
            f"{table.format_location(0)}: cannot infer the roles of the columns "
            f"{quote_cells(table.get_row(0))}; pass "
            f"`columns='head=NAME,relation=NAME,tail=NAME'`, or {WIDE_TABLE_HINT}"
        )
    if is_header:
        logger.warning(
            "%s: %s is read as a header, with the roles %s; if it is a fact or the order differs, "
            "list the roles in order with `columns`",
            table.format_location(0),
            quote_cells(table.get_row(0)),
            ", ".join(roles),
        )
        return replace(table.skip_rows(1), header=table.get_row(0)[: table.width])
    warn_of_possible_header(table, roles)
    return table
