"""Column inference for triple tables: by header name, by the user's mapping, or by position."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from factfill.errors import FactfillError
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.io.tabular.column_assignment import ColumnAssignment, match_header_roles
from factfill.io.tabular.column_mapping import ColumnMapping
from factfill.io.tabular.column_names import (
    ENTITY_ROLE_NAMES,
    TRIPLE_ROLE_NAMES,
    RoleIndices,
    RoleNames,
    find_suffixed_names,
    match_roles,
    normalize_column_name,
)
from factfill.io.tabular.dialects import (
    STATEMENT_FORMATS,
    TRIPLE_DIALECTS,
    detect_dialect,
    find_implied_header,
)
from factfill.io.tabular.edge_directions import find_direction_names
from factfill.io.tabular.edge_lists import assign_relation
from factfill.io.tabular.header_detection import (
    find_header_row,
    is_ambiguous_header,
    is_first_row_isolated,
    make_ambiguous_header_error,
    promote_header_row,
    skip_preamble,
    warn_of_possible_header,
)
from factfill.io.tabular.positional_columns import (
    WIDE_TABLE_HINT,
    infer_by_position,
    make_too_few_columns_error,
)
from factfill.io.tabular.raw_table import RawTable, quote_cells
from factfill.io.tabular.rival_columns import resolve_rivals
from factfill.io.tabular.term_detection import assign_term_syntax

logger = logging.getLogger("factfill")

MIN_EDGE_LIST_NAME_LENGTH = 2  # `s,x,o` is more likely a fact than a header


def find_triple_header(table: RawTable, mapping: ColumnMapping) -> Sequence[str]:
    """Return `table.header`, or the row that names a head and a tail, or an empty list."""
    header_index = _find_header_index(table, mapping)
    return (table.header or []) if header_index is None else table.get_row(header_index)


def match_triple_header(table: RawTable, mapping: ColumnMapping) -> RoleIndices | None:
    """Return the roles in the header, or None unless it is that of triples or of an edge list."""
    header = find_triple_header(table, mapping)
    roles = _match_triple_roles(table, header, mapping)
    return roles if _has_triple_roles(roles) or _is_edge_list_header(header, roles) else None


def infer_triple_columns(table: RawTable, mapping: ColumnMapping) -> ColumnAssignment:
    """Locate the header and the data rows of `table`, and assign a role to each column."""
    mapping = _restrict_mapping(table, mapping)
    table, preamble = _split_header(table, mapping)
    if mapping.positions:
        columns = ColumnAssignment(_apply_positions(table, mapping), mapping.positions, preamble)
    elif table.header is None and not mapping.header_names:
        columns = infer_by_position(table, mapping)
    else:
        columns = replace(_infer_by_name(table, mapping), preamble=preamble)
    return assign_relation(assign_term_syntax(columns, mapping), mapping)


def _split_header(table: RawTable, mapping: ColumnMapping) -> tuple[RawTable, RawTable | None]:
    """Return the data rows with any header, and the rows before a header row."""
    if table.header is not None:
        return table, None
    header_index = _find_header_index(table, mapping)
    if header_index is not None and not _is_data_row(table, header_index, mapping):
        return promote_header_row(table, header_index), table.take_rows(header_index)
    table = skip_preamble(table, min_cell_count=min(3, max(2, table.width)))
    first_row = table.get_row(0)
    if all(cell.startswith("?") for cell in first_row[: table.width]):  # SPARQL variables
        return promote_header_row(table, 0), None
    if not mapping.positions and (header := find_implied_header(first_row)):
        header = header[: table.column_count]
        return replace(table, header=header, width=len(header)), None
    return table, None


def _merge_role_names(table: RawTable, header: Sequence[str], mapping: ColumnMapping) -> RoleNames:
    """The names in `mapping` override the defaults, and come first so that they match first."""
    dialect = detect_dialect(table.format, header, TRIPLE_DIALECTS)
    default_names = TRIPLE_ROLE_NAMES
    if match_roles(header, default_names).keys().isdisjoint(("head", "tail")):
        default_names = {**default_names, **find_suffixed_names(header)}
    return {**mapping.role_names, **default_names, **dialect.role_names, **mapping.role_names}


def _match_triple_roles(
    table: RawTable, cells: Sequence[str], mapping: ColumnMapping
) -> RoleIndices:
    return match_roles(cells, _merge_role_names(table, cells, mapping))


def _has_triple_roles(roles: RoleIndices) -> bool:
    return roles.keys() >= set(TRIPLE_COLUMNS)


def _is_edge_list_header(header: Sequence[str], roles: RoleIndices) -> bool:
    """Beside an id, `start` and `end` are more likely the bounds of an entity."""
    if not roles.keys() >= {"head", "tail"}:
        return False
    head_name = normalize_column_name(header[roles["head"]])
    is_interval = head_name == "start" and "id" in match_roles(header, ENTITY_ROLE_NAMES)
    return not is_interval and len(head_name) >= MIN_EDGE_LIST_NAME_LENGTH


def _find_header_index(table: RawTable, mapping: ColumnMapping) -> int | None:
    """The header of an edge list is weak evidence, so it must precede every complete row."""
    matched_rows: list[tuple[Sequence[str], RoleIndices]] = []

    def is_header(cells: Sequence[str]) -> bool:
        matched_rows.append((cells, _match_triple_roles(table, cells, mapping)))
        return _has_triple_roles(matched_rows[-1][1])

    header_index = find_header_row(table, is_header)
    for row_index, (cells, roles) in enumerate(matched_rows[:header_index]):
        if _is_edge_list_header(cells, roles):
            return row_index
        if sum(map(bool, cells)) >= table.width and not cells[0].startswith("#"):
            break
    return header_index


def _is_data_row(table: RawTable, row_index: int, mapping: ColumnMapping) -> bool:
    """Whether a row of recognized column names is a triple. Raises if that is ambiguous."""
    if mapping.role_names:
        return False
    roles = _match_triple_roles(table, table.get_row(row_index), mapping)
    if "relation" not in roles:  # in a fact such as `head,part_of,tail`, the second cell repeats
        cells = table.get_column(1)
        return 1 not in roles.values() and cells.eq(cells[row_index] or "").sum() > 1
    if is_ambiguous_header(table, row_index, roles):
        if not mapping.positions:
            raise make_ambiguous_header_error(table, row_index)
        return True
    follows_data_row = row_index > 0 and sum(map(bool, table.get_row(row_index - 1))) >= 3
    return bool(mapping.positions) and follows_data_row


def _restrict_mapping(table: RawTable, mapping: ColumnMapping) -> ColumnMapping:
    """Drop the mapped names if `table` has none of them, since `columns` applies to every file."""
    if table.format in (*STATEMENT_FORMATS, "OpenKE"):
        return ColumnMapping()
    mapped_names = mapping.header_names

    def has_mapped_name(cells: Sequence[str]) -> bool:
        return not mapped_names.isdisjoint(map(normalize_column_name, cells))

    if mapping.is_file_specific or not mapped_names or has_mapped_name(table.header or []):
        return mapping
    if find_header_row(table, has_mapped_name) is not None:
        return mapping
    logger.warning(
        "%s has none of the names in `columns`, and is read without them", table.source_name
    )
    ignored_roles = {role: names for role, names in mapping.role_names.items() if not names}
    return replace(mapping, role_names=ignored_roles)


def _infer_by_name(table: RawTable, mapping: ColumnMapping) -> ColumnAssignment:
    header = table.header or []
    dialect = detect_dialect(table.format, header, TRIPLE_DIALECTS)
    direction_names = find_direction_names(table)
    role_names = {**_merge_role_names(table, header, mapping), **direction_names}
    if "constant_relation" in mapping.settings and mapping.is_file_specific:
        role_names = {**role_names, "relation": []}
    fixed_roles = {*mapping.role_names, *dialect.role_names, *direction_names}
    roles = match_header_roles(table, resolve_rivals(table, role_names, fixed_roles))
    mapped_roles = (role for role, names in mapping.role_names.items() if names)
    required_roles = dict.fromkeys(["head", "tail", *mapped_roles])
    if missing_roles := [role for role in required_roles if role not in roles]:
        is_unrecognized = roles.keys().isdisjoint(TRIPLE_COLUMNS) and not mapping.role_names
        example = ",".join(
            f"{role}=NAME" for role in (TRIPLE_COLUMNS if is_unrecognized else missing_roles)
        )
        wide_hint = f", or {WIDE_TABLE_HINT}"
        raise FactfillError(
            f"{table.source_name} has no column for {' or '.join(missing_roles)} among "
            f"{quote_cells(header or table.get_row(0))}; name it with `columns='{example}'`"
            f"{wide_hint * is_unrecognized}"
        )
    for name in (header[roles[role]] for role in TRIPLE_COLUMNS if role in roles):
        if name in table.list_columns:
            raise FactfillError(
                f"{table.source_name} has lists in the column {name!r}; use one row per fact"
            )
    computed_roles = {
        role: compute
        for role, compute in dialect.computed_roles.items()
        if role not in mapping.role_names
    }
    return ColumnAssignment(table, roles, dialect=replace(dialect, computed_roles=computed_roles))


def _apply_positions(table: RawTable, mapping: ColumnMapping) -> RawTable:
    """Validate `mapping.positions` against `table`, and set the width of a headerless table."""
    if max(mapping.positions.values()) >= (table.width if table.header else table.column_count):
        raise make_too_few_columns_error(table)
    if table.header is None:
        if is_first_row_isolated(table, mapping.positions):
            warn_of_possible_header(table, mapping.positions)
        return replace(table, width=mapping.position_count)
    header_roles = match_triple_header(table, ColumnMapping())
    if (
        header_roles
        and not mapping.is_file_specific
        and any(
            header_roles[role] != mapping.positions.get(role)
            for role in header_roles.keys() & TRIPLE_COLUMNS
        )
    ):
        raise FactfillError(
            f"`columns` disagrees with the header of {table.source_name}, "
            f"{quote_cells(table.header)}; restrict it to one file, as in "
            "`columns='FILE:head,tail,relation'`, or use header names, as in `columns='head=NAME'`"
        )
    return table
