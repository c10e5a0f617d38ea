"""Loading of triples and of entity and relation attributes from files, frames, graphs or rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from factfill.graph.entity_attributes import HAS_TEXT, merge_entity_rows
from factfill.graph.literals import LITERAL_SCHEMA
from factfill.graph.relation_attributes import RELATION_COLUMNS
from factfill.io.obo_ids import warn_of_mixed_obo_ids
from factfill.io.readers.dispatch import TableSource
from factfill.io.source_parsing import (
    parse_entity_sources,
    parse_relation_sources,
    parse_triple_sources,
)
from factfill.io.tabular.column_mapping import ColumnsOption
from factfill.io.tabular.parsed_table import (
    ENTITY_SCHEMA,
    TRIPLE_SCHEMA,
    ParsedTable,
    ReadStatistics,
)

__all__ = [
    "TRIPLE_SCHEMA",
    "LoadedInput",
    "ReadStatistics",
    "TableSource",
    "read_entities",
    "read_entity_input",
    "read_input",
    "read_relations",
    "read_triples",
]


@dataclass(frozen=True)
class LoadedInput:
    """The result of `read_input`. An optional frame is None if no source has rows for it."""

    triples: pl.DataFrame  # as from `read_triples`
    entities: pl.DataFrame | None  # as from `read_entities`
    statistics: list[ReadStatistics]  # one for each source
    literals: pl.DataFrame | None = None  # `LITERAL_SCHEMA`
    relations: pl.DataFrame | None = None  # as from `read_relations`


def read_input(
    source: TableSource,
    *,
    entities: TableSource | None = None,
    relations: TableSource | None = None,
    skip_bad_rows: bool = False,
    columns: ColumnsOption = None,
    check_truth: bool = True,
) -> LoadedInput:
    """Read the triples of `source`, as `read_triples` does, and its attributes and literals.

    Attributes from `entities` and `relations` take precedence, column by column. Aliases from
    every source are kept.
    """
    return _combine_tables(
        parse_triple_sources(source, skip_bad_rows, columns, check_truth),
        [] if entities is None else parse_entity_sources(entities, skip_bad_rows, columns),
        [] if relations is None else parse_relation_sources(relations, skip_bad_rows, columns),
    )


def read_triples(
    source: TableSource,
    *,
    skip_bad_rows: bool = False,
    columns: ColumnsOption = None,
    check_truth: bool = True,
) -> pl.DataFrame:
    """Return one row for each triple of `source`, in order, including duplicates.

    The columns are `head`, `relation` and `tail` (non-empty strings), `confidence` (0 for a
    negative triple), `mention` and `date` (each null if missing).

    Args:
        source: A path, "-" for standard input, a Polars or pandas data frame, a NetworkX graph,
            a list of those, or a list of tuples or dictionaries.
        skip_bad_rows: Skip invalid rows with a warning instead of raising `FactfillError`.
        columns: The role of each column by position, with "-" for one to ignore, as in
            `"head,tail,relation,-,confidence"`; or by header name, as in
            `"head=Drug,tail=Disease"` or `{"head": "Drug"}`. After `FILE:` it applies only to
            that file, which may be an entity file.
        check_truth: Whether the rows are asserted, so that doubtful ones, such as improbable
            predictions, are skipped or raise. It is false for rows that are only to be scored.
    """
    tables = parse_triple_sources(source, skip_bad_rows, columns, check_truth)
    return pl.concat(table.triples for table in tables)


def read_entities(
    source: TableSource, *, skip_bad_rows: bool = False, columns: ColumnsOption = None
) -> pl.DataFrame:
    """Return one row for each distinct `id`, with `name`, `aliases`, `description` and `type`.

    Missing values are null. An id with several rows takes the first value of each column and
    every alias. A triple source yields its entity attributes. The parameters are those of
    `read_triples`.
    """
    return _merge_attributes(parse_entity_sources(source, skip_bad_rows, columns))


def read_entity_input(
    source: TableSource, *, skip_bad_rows: bool = False, columns: ColumnsOption = None
) -> LoadedInput:
    """Read `source` as `read_input` reads its `entities`. The result has no triples."""
    return _combine_tables([], parse_entity_sources(source, skip_bad_rows, columns), [])


def read_relations(
    source: TableSource, *, skip_bad_rows: bool = False, columns: ColumnsOption = None
) -> pl.DataFrame:
    """Return one row for each distinct relation `id`, with `name` and `description`."""
    tables = parse_relation_sources(source, skip_bad_rows, columns)
    return _merge_attributes(tables).select(RELATION_COLUMNS)


def _combine_tables(
    triple_tables: list[ParsedTable],
    entity_tables: list[ParsedTable],
    relation_tables: list[ParsedTable],
) -> LoadedInput:
    triples = pl.concat([TRIPLE_SCHEMA.to_frame(), *(table.triples for table in triple_tables)])
    graph_tables = entity_tables + triple_tables
    warn_of_mixed_obo_ids(graph_tables)
    entities, relations = _separate_relations(graph_tables, triples)
    relation_frames = [frame for table in relation_tables for frame in table.entity_frames]
    relations = merge_entity_rows([*relation_frames, relations.lazy()]).filter(HAS_TEXT)
    literal_frames = [frame for table in graph_tables for frame in table.literal_frames]
    literals = pl.concat([LITERAL_SCHEMA.to_frame().lazy(), *literal_frames])
    return LoadedInput(
        triples,
        _none_if_empty(entities),
        [table.statistics for table in triple_tables + entity_tables + relation_tables],
        _none_if_empty(literals.unique(maintain_order=True).collect()),
        _none_if_empty(relations.select(RELATION_COLUMNS)),
    )


def _separate_relations(
    tables: Sequence[ParsedTable], triples: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the attributes of entities, and of relations, which RDF labels in the same way."""
    attributes = _merge_attributes(tables)
    if attributes.is_empty():
        return attributes, attributes
    is_used_as_relation, is_head, is_tail = (
        pl.col("id").is_in(triples[role].implode()) for role in ("relation", "head", "tail")
    )
    declared_ids = [id for table in tables for id in table.relation_ids]
    is_relation = is_used_as_relation | pl.col("id").is_in(declared_ids)
    relations = attributes.filter(is_relation)
    if relations.height:
        attributes = attributes.filter(~is_relation | is_head | is_tail)
    return attributes, relations


def _merge_attributes(tables: Sequence[ParsedTable]) -> pl.DataFrame:
    frames = [frame for table in tables for frame in table.entity_frames]
    return merge_entity_rows(frames or [ENTITY_SCHEMA.to_frame().lazy()])


def _none_if_empty(frame: pl.DataFrame) -> pl.DataFrame | None:
    return None if frame.is_empty() else frame
