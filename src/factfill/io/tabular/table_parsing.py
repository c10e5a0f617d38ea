"""Separation of the valid rows of a table into triples, entity attributes and typed literals."""

import logging
from dataclasses import replace

import polars as pl

from factfill.graph.triples import IS_NEGATIVE, TRIPLE_COLUMNS
from factfill.io.tabular.cell_parsing import has_value
from factfill.io.tabular.column_assignment import ColumnAssignment
from factfill.io.tabular.column_mapping import ColumnMapping
from factfill.io.tabular.column_names import (
    ENTITY_ROLE_NAMES,
    WEAK_NAMES,
    RoleNames,
    normalize_column_name,
)
from factfill.io.tabular.date_parsing import UNKNOWN_DATE_PATTERN, parse_dates
from factfill.io.tabular.dialects import DEFAULT_DIALECT
from factfill.io.tabular.edge_directions import add_reversed_edges
from factfill.io.tabular.entity_attributes import extract_column_attributes
from factfill.io.tabular.entity_columns import infer_entity_columns
from factfill.io.tabular.literal_statements import parse_literal_statements
from factfill.io.tabular.parsed_table import TRIPLE_SCHEMA, ParsedTable, ReadStatistics
from factfill.io.tabular.placeholders import warn_of_placeholders
from factfill.io.tabular.raw_table import ROW_NUMBER, RawTable, quote_cells
from factfill.io.tabular.row_validation import (
    RowCheck,
    build_misplaced_header_check,
    build_shape_checks,
    partition_rows,
    select_data_rows,
    validate_rows,
)
from factfill.io.tabular.terms import LITERAL_PATTERN
from factfill.io.tabular.triple_columns import infer_triple_columns
from factfill.io.tabular.truth_values import (
    check_unread_columns,
    drop_unjudged_rows,
    parse_confidence,
    select_probable_rows,
)
from factfill.io.tabular.wide_rows import check_unique_ids, drop_total_row
from factfill.io.tabular.wide_tables import RelationPolicy, read_other_columns

logger = logging.getLogger("factfill")

_NO_RELATIONS = RelationPolicy()


def parse_triple_table(
    table: RawTable, mapping: ColumnMapping, skip_bad_rows: bool, check_truth: bool
) -> ParsedTable:
    """Extract the triples of `table`, and the attributes in its nodes, literals and columns."""
    if table.rows.is_empty():
        return _parse_empty_table(table, mapping, skip_bad_rows)
    columns = infer_triple_columns(table, mapping)
    rows, checks = select_data_rows(columns, TRIPLE_COLUMNS)
    rows = _drop_skipped_rows(rows, columns)
    if check_truth:
        check_unread_columns(columns, mapping)
        rows = select_probable_rows(drop_unjudged_rows(rows, columns), columns, mapping)
    elif "truth" in columns.roles:  # a row without a truth value is still a candidate
        columns = replace(columns, roles={r: i for r, i in columns.roles.items() if r != "truth"})
    entity_frames, literal_frames = _parse_node_table(table, mapping)
    entity_row_count = 0
    if "id" in columns.roles:  # APOC has nodes and edges in one table
        is_node = pl.all_horizontal(
            columns.select_role("id").is_not_null(),
            columns.select_role("head").is_null(),
            columns.select_role("tail").is_null(),
        )
        node_rows, rows = partition_rows(rows, is_node)
        entity_frames.append(extract_column_attributes(node_rows, columns))
        entity_row_count += node_rows.height

    confidence, confidence_checks = parse_confidence(columns)
    rows, date_checks = _add_dates(rows, columns, mapping)
    checks += build_shape_checks(columns, TRIPLE_COLUMNS) + confidence_checks + date_checks
    if columns.table.header is None and not mapping.positions:
        checks.append(build_misplaced_header_check(columns))
    rows, invalid_row_count = validate_rows(table, rows, checks, skip_bad_rows)
    triples = rows.with_columns(
        *(columns.select_role(role).alias(role) for role in (*TRIPLE_COLUMNS, "mention")),
        confidence=confidence,
    )

    if columns.dialect.has_literals:
        statements, triples = partition_rows(triples, pl.col("tail").str.contains(LITERAL_PATTERN))
        if statements.height:
            entities, literals = parse_literal_statements(statements.filter(~IS_NEGATIVE))
            entity_frames.append(entities)
            literal_frames.append(literals)
            entity_row_count += statements.height
    for side in ("head", "tail"):
        if any(role.startswith(f"{side}_") for role in columns.roles):
            entity_frames.append(extract_column_attributes(triples, columns, side))
    warn_of_placeholders(triples, table.source_name)
    statistics = ReadStatistics.from_counts(
        table, columns, triples.height, entity_row_count, invalid_row_count
    )
    triples = add_reversed_edges(triples, columns).select(TRIPLE_SCHEMA.names())
    statistics = statistics.with_triple_count(triples.height)
    return ParsedTable(triples, statistics, entity_frames, literal_frames, table.relation_ids)


def parse_entity_table(
    table: RawTable,
    mapping: ColumnMapping,
    skip_bad_rows: bool,
    policy: RelationPolicy = _NO_RELATIONS,
    default_names: RoleNames = ENTITY_ROLE_NAMES,
) -> ParsedTable:
    """Extract the attributes from a table in which each row is an entity, and any relations."""
    if table.rows.is_empty():
        return _parse_empty_table(table, mapping, skip_bad_rows)
    columns = infer_entity_columns(table, mapping, default_names)
    rows, checks = select_data_rows(columns, list(columns.roles))
    rows = drop_total_row(rows, columns)
    checks += build_shape_checks(columns, ["id"])
    rows, invalid_row_count = validate_rows(table, rows, checks, skip_bad_rows)
    is_node_file = columns.dialect.name != DEFAULT_DIALECT.name  # its edges are in another file
    content = read_other_columns(rows, columns, mapping, _NO_RELATIONS if is_node_file else policy)
    triples = pl.concat([TRIPLE_SCHEMA.to_frame(), *content.triple_frames], how="diagonal")
    columns = replace(columns, other_roles=content.roles)
    statistics = ReadStatistics.from_counts(table, columns, 0, rows.height, invalid_row_count)
    if triples.height and "relations" not in mapping.settings:
        if policy.includes_all and not mapping.has_entity_roles:
            check_unique_ids(rows, columns)
        logger.warning(
            f"{table.source_name} is read as one row per entity, with the relations "
            f"{', '.join(triples['relation'].unique(maintain_order=True))}; to choose them, pass "
            "`columns='FILE:relations=NAME|NAME'`"
        )
    statistics = statistics.with_triple_count(triples.height)
    entity_frames = [extract_column_attributes(rows, columns), *content.entity_frames]
    return ParsedTable(triples, statistics, entity_frames, content.literal_frames)


def _parse_empty_table(table: RawTable, mapping: ColumnMapping, skip_bad_rows: bool) -> ParsedTable:
    """A table without rows may still have parse errors or a node table."""
    checks = [RowCheck(pl.col(ROW_NUMBER).is_null(), "")]  # `validate_rows` needs one check
    _, invalid_row_count = validate_rows(table, table.rows, checks, skip_bad_rows)
    columns = ColumnAssignment(table, {})
    statistics = ReadStatistics.from_counts(table, columns, 0, 0, invalid_row_count)
    return ParsedTable(TRIPLE_SCHEMA.to_frame(), statistics, *_parse_node_table(table, mapping))


def _parse_node_table(
    table: RawTable, mapping: ColumnMapping
) -> tuple[list[pl.LazyFrame], list[pl.LazyFrame]]:
    """Return the entity frames and the literal frames of `table.node_table`."""
    if table.node_table is None:
        return [], []
    nodes = parse_entity_table(table.node_table, mapping.drop_roles(), skip_bad_rows=False)
    return list(nodes.entity_frames), list(nodes.literal_frames)


def _drop_skipped_rows(rows: pl.DataFrame, columns: ColumnAssignment) -> pl.DataFrame:
    if columns.dialect.skipped_rows is None:
        return rows
    is_skipped, reason = columns.dialect.skipped_rows
    skipped_rows, rows = partition_rows(rows, is_skipped(columns.select_raw))
    if skipped_rows.height:
        source_name = columns.table.source_name
        logger.info(f"{source_name}: skipped {skipped_rows.height:,} rows that {reason}")
    return rows


def _add_dates(
    rows: pl.DataFrame, columns: ColumnAssignment, mapping: ColumnMapping
) -> tuple[pl.DataFrame, list[RowCheck]]:
    """Return `rows` with the column `date`, and the check on its cells."""
    if "date" not in columns.roles:
        return rows.with_columns(date=pl.lit(None, pl.Date)), []
    cell = columns.select_role("date")
    description = f"{columns.table.source_name}: {columns.describe_column('date')}"
    cells = rows.select(cell).to_series()
    dates = parse_dates(cells, mapping.settings.get("date_order"), description)
    rows = rows.with_columns(date=dates)
    is_missing = ~has_value(cell) | cell.str.contains(UNKNOWN_DATE_PATTERN)
    is_invalid = pl.col("date").is_null() & ~is_missing
    name = normalize_column_name(columns.get_column_name("date"))
    if name in WEAK_NAMES["date"] and "date" not in mapping.roles:  # such as `year`, with `1990s`
        if len(invalid_cells := rows.select(cell.filter(is_invalid)).to_series()):
            logger.warning(
                f"{description} has {len(invalid_cells):,} values that are not dates, such as "
                f"{quote_cells([invalid_cells[0]])}; those facts have no date"
            )
        return rows, []
    problem = "an invalid date, or one with another order of day and month than the rest,"
    return rows, [RowCheck.for_role(columns, "date", is_invalid, problem)]
