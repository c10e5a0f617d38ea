"""Parsing of each source as the kind of table that it is: triples, entities or relations."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from factfill.errors import FactfillError
from factfill.io.readers.dispatch import SingleSource, TableSource, list_sources, read_raw_table
from factfill.io.tabular.column_mapping import ColumnMapping, ColumnsOption, parse_column_mapping
from factfill.io.tabular.column_names import ENTITY_ROLE_NAMES, RELATION_ROLE_NAMES, RoleNames
from factfill.io.tabular.entity_columns import has_entity_header, is_triple_table
from factfill.io.tabular.parsed_table import ParsedTable
from factfill.io.tabular.raw_table import RawTable
from factfill.io.tabular.table_parsing import parse_entity_table, parse_triple_table
from factfill.io.tabular.triple_columns import match_triple_header
from factfill.io.tabular.wide_tables import RelationPolicy

logger = logging.getLogger("factfill")

MIN_TRIPLE_COLUMN_COUNT = 3
MIN_ENTITY_COLUMN_COUNT = 2


def parse_triple_sources(
    source: TableSource, skip_bad_rows: bool, columns: ColumnsOption, check_truth: bool
) -> list[ParsedTable]:
    """Parse the sources of facts. A table with a row per entity may be among them.

    Those tables come second, since the ids of the others show which of their columns are relations.
    """
    sources = list_sources(source)
    parsed: dict[int, ParsedTable] = {}
    entity_tables = {}
    for index, item in enumerate(sources):
        mapping = parse_column_mapping(item, columns)
        table, is_entity_table = _read_fact_source(item, mapping, len(sources) == 1)
        if is_entity_table:
            entity_tables[index] = (table, _restrict_to_entities(mapping))
        else:
            parsed[index] = parse_triple_table(table, mapping, skip_bad_rows, check_truth)
        del table
    known_ids = [table.triples[role] for table in parsed.values() for role in ("head", "tail")]
    for index, (table, mapping) in entity_tables.items():
        ids = pl.concat([pl.Series(dtype=pl.String), *known_ids])
        policy = RelationPolicy(includes_all=ids.is_empty(), known_ids=ids)
        parsed[index] = parse_entity_table(table, mapping, skip_bad_rows, policy)
    tables = [parsed[index] for index in range(len(sources))]
    _check_triple_counts(tables)
    return tables


def parse_entity_sources(
    source: TableSource, skip_bad_rows: bool, columns: ColumnsOption
) -> list[ParsedTable]:
    """Parse the sources that were passed as `entities`."""
    return _parse_attribute_sources(source, skip_bad_rows, columns, "entities", ENTITY_ROLE_NAMES)


def parse_relation_sources(
    source: TableSource, skip_bad_rows: bool, columns: ColumnsOption
) -> list[ParsedTable]:
    """Parse the sources that were passed as `relations`."""
    return _parse_attribute_sources(
        source, skip_bad_rows, columns, "relations", RELATION_ROLE_NAMES
    )


def _read_fact_source(
    source: SingleSource, mapping: ColumnMapping, is_only_source: bool
) -> tuple[RawTable, bool]:
    """Return the table, and whether `mapping` or its header says that each row is an entity."""

    def has_triple_header(table: RawTable) -> bool:
        return any(match_triple_header(table, each) for each in (mapping, ColumnMapping()))

    if mapping.has_entity_roles:
        return read_raw_table(source, MIN_ENTITY_COLUMN_COUNT, has_entity_header), True
    table = read_raw_table(source, MIN_TRIPLE_COLUMN_COUNT, has_triple_header)
    is_mapped = bool(mapping.roles) and (mapping.is_file_specific or is_only_source)
    return table, not is_mapped and not has_triple_header(table) and has_entity_header(table)


def _restrict_to_entities(mapping: ColumnMapping) -> ColumnMapping:
    return mapping if mapping.has_entity_roles else mapping.drop_roles()


def _check_triple_counts(tables: Sequence[ParsedTable]) -> None:
    if not any(table.statistics.triple_count for table in tables):
        message = f"no facts in {_join_source_names(tables)}"
        if any(table.statistics.entity_row_count for table in tables):
            message += (
                ", only entities; pass it as `entities`, or name its fact columns with `columns`"
            )
        raise FactfillError(message)
    for statistics in (table.statistics for table in tables):
        if not statistics.triple_count and statistics.entity_row_count:
            logger.info("%s is read as entities", statistics.source_name)
        elif not statistics.triple_count:
            logger.warning("no facts in %s", statistics.source_name)


def _parse_attribute_sources(
    source: TableSource,
    skip_bad_rows: bool,
    columns: ColumnsOption,
    keyword: str,
    default_names: RoleNames,
) -> list[ParsedTable]:
    """Parse the sources that were passed as `keyword`, without any triples that they have."""
    tables = []
    for item in list_sources(source):
        mapping = parse_column_mapping(item, columns)
        mapping = mapping if mapping.is_file_specific else mapping.drop_roles()
        table = read_raw_table(item, MIN_ENTITY_COLUMN_COUNT, has_entity_header)
        has_triple_roles = bool(mapping.roles) or "tails" in mapping.settings
        if not mapping.has_entity_roles and (has_triple_roles or is_triple_table(table)):
            parsed = parse_triple_table(table, mapping, skip_bad_rows, check_truth=False)
        else:
            parsed = parse_entity_table(table, mapping, skip_bad_rows, default_names=default_names)
        tables.append(_drop_triples(parsed, keyword))
    if not any(table.literal_frames or _has_attributes(table) for table in tables):
        raise FactfillError(f"no {keyword} in {_join_source_names(tables)}")
    return tables


def _has_attributes(table: ParsedTable) -> bool:
    return any(frame.head(1).collect().height for frame in table.entity_frames)


def _drop_triples(table: ParsedTable, keyword: str) -> ParsedTable:
    statistics = table.statistics
    if triple_count := statistics.triple_count:
        logger.info(
            f"{statistics.source_name} is passed as `{keyword}`, so its {triple_count:,} facts are "
            "not read"
        )
    skipped_row_count = statistics.skipped_row_count + triple_count
    statistics = replace(statistics, triple_count=0, skipped_row_count=skipped_row_count)
    return replace(table, triples=table.triples.clear(), statistics=statistics)


def _join_source_names(tables: Sequence[ParsedTable]) -> str:
    return ", ".join(table.statistics.source_name for table in tables)
