"""Detection of entity tables, and column inference for them."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from factfill.errors import FactfillError
from factfill.io.tabular.column_assignment import ColumnAssignment, match_header_roles
from factfill.io.tabular.column_mapping import ColumnMapping
from factfill.io.tabular.column_names import (
    ENTITY_ROLE_NAMES,
    ID_NAME_PATTERN,
    TRIPLE_ROLE_NAMES,
    WEAK_NAMES,
    RoleIndices,
    RoleNames,
    find_variable_names,
    match_roles,
    normalize_column_name,
)
from factfill.io.tabular.dialects import (
    DEFAULT_DIALECT,
    ENTITY_DIALECTS,
    TRIPLE_DIALECTS,
    detect_dialect,
)
from factfill.io.tabular.header_detection import (
    SPREADSHEET_FORMATS,
    find_header_row,
    promote_header_row,
    skip_preamble,
)
from factfill.io.tabular.raw_table import RawTable, quote_cells
from factfill.io.tabular.terms import extract_text
from factfill.io.tabular.triple_columns import find_triple_header, match_triple_header

logger = logging.getLogger("factfill")

_KEY_NAMES = ("id", "identifier", "entityid", "nodeid", "name", "title", "uri", "iri")
_RELATION_NAMES = set(TRIPLE_ROLE_NAMES["relation"]) - set(WEAK_NAMES["relation"])


def is_triple_table(table: RawTable) -> bool:
    """Whether a table that was passed as entities is a triple table.

    A triple header is not sufficient: entity tables may have columns named start, type and end.
    """
    header = find_triple_header(table, ColumnMapping())
    has_dialect = detect_dialect(table.format, header, TRIPLE_DIALECTS) is not DEFAULT_DIALECT
    has_triple_header = bool(match_triple_header(table, ColumnMapping()))
    return has_triple_header and (has_dialect or not has_entity_header(table))


def has_entity_header(table: RawTable) -> bool:
    """Whether a header names an id and an attribute, with names that no data row repeats."""
    if table.header is not None:
        roles = _match_entity_roles(table, table.header)
        is_narrow = "id" in roles and (len(roles) > 1 or table.width == 1)
        return is_narrow or _is_wide_header(table.header)
    header_index = _find_header_index(table)
    if header_index is None:
        return False
    header = table.get_row(header_index)
    roles = _match_entity_roles(table, header)
    previous_row = table.get_row(header_index - 1) if header_index else [""]
    follows_data_row = sum(map(bool, previous_row)) >= 3 and not previous_row[0].startswith("#")
    is_wide = _is_wide_header(header)
    indices = roles.values() if "id" in roles and len(roles) > 1 else range(table.width)
    is_repeated = (table.get_column(i).eq(header[i]).sum() > 1 for i in indices)
    return ("id" in roles or is_wide) and not follows_data_row and not any(is_repeated)


def infer_entity_columns(
    table: RawTable, mapping: ColumnMapping, default_names: RoleNames = ENTITY_ROLE_NAMES
) -> ColumnAssignment:
    """Assign a role to each column. A headerless table has id, name and description."""
    if mapped_names := mapping.header_names:
        header_index = find_header_row(
            table, lambda cells: mapped_names <= set(map(normalize_column_name, cells))
        )
    elif (header_index := _find_header_index(table)) is None and table.header is None:
        table = skip_preamble(table, min_cell_count=2)
        has_header = mapping.listed_columns or match_roles(table.get_row(0), default_names)
        header_index = 0 if has_header or _match_entity_roles(table, table.get_row(0)) else None
    preamble = None
    if header_index is not None:
        preamble = table.take_rows(header_index)
        table = promote_header_row(table, header_index)
    if table.header and all(name.startswith("?") for name in table.header):  # SPARQL results
        cells = (extract_text(pl.col(str(i))).alias(str(i)) for i in range(table.width))
        table = replace(table, rows=table.rows.with_columns(cells))

    if mapping.positions:
        if max(mapping.positions.values()) >= (table.width if table.header else table.column_count):
            raise _make_unknown_columns_error(table)
        table = replace(table, width=max(table.width, mapping.position_count))
        return ColumnAssignment(table, mapping.positions, preamble)
    if table.header is None and not mapping.role_names:
        return _infer_by_position(table)
    dialect = detect_dialect(table.format, table.header or [], ENTITY_DIALECTS)
    default_names = {**default_names, **find_variable_names(table.header or [])}
    roles = match_header_roles(
        table,
        {**mapping.role_names, **default_names, **dialect.role_names, **mapping.role_names},
    )
    if any(names and role not in roles for role, names in mapping.role_names.items()):
        raise FactfillError(
            f"{table.source_name} lacks a name that `columns` lists, among "
            f"{quote_cells(table.header or table.get_row(0))}; check its spelling"
        )
    if "id" not in roles:
        roles["id"] = _infer_id_column(table, roles)
    return ColumnAssignment(table, roles, preamble, dialect)


def _infer_id_column(table: RawTable, roles: RoleIndices) -> int:
    """Use the first or the only column with a name such as gene_id, or else the name column."""
    names = map(normalize_column_name, table.header or [])
    id_columns = [i for i, name in enumerate(names) if name.endswith("id")]
    # A column that repeats values refers to other entities, as manager_id does.
    id_columns = [i for i in id_columns if i == 0 or table.sample_column(i).is_unique().all()]
    if 0 in id_columns and table.sample_column(0).is_unique().all():
        return 0
    if len(id_columns) > 1 or not (id_columns or "name" in roles):
        raise _make_unknown_columns_error(table)
    return id_columns[0] if id_columns else roles["name"]


def _infer_by_position(table: RawTable) -> ColumnAssignment:
    non_empty_columns = table.non_empty_columns
    if not 2 <= len(non_empty_columns) <= 3:
        raise _make_unknown_columns_error(table)
    roles = dict(zip(("id", "name", "description"), non_empty_columns, strict=False))
    names = table.get_column(roles["name"]).drop_nulls()
    if 2 * names.n_unique() < len(names):
        raise FactfillError(
            f"the second column of {table.source_name} has too many duplicates to be names, and "
            "may be relations or types; if the file lists entities, add a header or list the "
            "roles in order, as in `columns='FILE:id,type'`"
        )
    if table.format != "rows":
        logger.info(
            "%s has no recognized header, and is read as %s", table.source_name, ", ".join(roles)
        )
    return ColumnAssignment(table, roles)


def _match_entity_roles(table: RawTable, cells: Sequence[str]) -> RoleIndices:
    dialect = detect_dialect(table.format, cells, ENTITY_DIALECTS)
    return match_roles(cells, {**ENTITY_ROLE_NAMES, **dialect.role_names})


def _find_header_index(table: RawTable) -> int | None:
    """The header of a wide table is weak evidence, so only titles and comments may precede it."""
    first_index = find_header_row(
        table, lambda cells: sum(map(bool, cells)) > 1 and not cells[0].startswith("# ")
    )
    is_spreadsheet = table.format in SPREADSHEET_FORMATS  # a tuple may start with the id "name"
    if is_spreadsheet and first_index is not None and _is_wide_header(table.get_row(first_index)):
        return first_index
    return find_header_row(table, lambda cells: len(_match_entity_roles(table, cells)) > 1)


def _is_wide_header(cells: Sequence[str]) -> bool:
    """Whether the first of several names is a key, and no name suggests a table of triples."""
    names = [cell for cell in cells if cell]
    if len(names) < 2 or any(normalize_column_name(n) in _RELATION_NAMES for n in names):
        return False
    is_id = [bool(re.fullmatch(ID_NAME_PATTERN, name)) for name in names]
    has_prefixed_id = len(names) > 3 and is_id[0] and not is_id[2]  # not drug_id,effect,gene_id
    has_key = has_prefixed_id or normalize_column_name(names[0]) in _KEY_NAMES
    return has_key or bool(find_variable_names(names))


def _make_unknown_columns_error(table: RawTable) -> FactfillError:
    return FactfillError(
        f"cannot infer the column roles of {table.source_name}; add a header with id and any of "
        "name, aliases, description and type, or name the columns, as in "
        "`columns='FILE:id=Code,name=Title'`"
    )
