"""Incremental changes to a graph: positive triples, negative triples and entity attributes."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from factfill.array_types import IntArray
from factfill.errors import FactfillError
from factfill.graph.entity_attributes import HAS_TEXT, merge_entity_rows, select_attributes
from factfill.graph.knowledge_graph import KnowledgeGraph
from factfill.graph.splits import DataSplit
from factfill.graph.triples import (
    IS_NEGATIVE,
    TRIPLE_COLUMNS,
    GraphShape,
    TripleTable,
    to_triple_array,
)
from factfill.graph.vocabulary import Vocabulary, encode_rows

Outcome = Literal["added", "restored", "revised", "denied", "removed", "unchanged", "overruled"]
"""The effect of a row. A `restored` triple was negative before, and a `removed` one positive."""

_POSITIVE_CHANGES: tuple[Outcome, ...] = ("added", "restored", "revised")
_NEGATIVE_CHANGES: tuple[Outcome, ...] = ("denied", "removed")


@dataclass(frozen=True)
class GraphDelta:
    before: DataSplit
    after: DataSplit
    outcomes: pl.Series
    """An `Outcome` for each row. Of several rows for one triple, only one reports the change."""
    positives: TripleTable
    negatives: TripleTable
    """The triples that are new or revised, indexed as in `after`."""
    cleared: IntArray
    """The triples that are no longer positive or negative."""
    entity_outcomes: dict[str, int]
    """How many entity rows were `added`, `revised`, `unchanged` and `skipped`."""
    changed_ids: pl.Series
    """The entities whose rows were added or revised."""

    @property
    def changes_triples(self) -> bool:
        return bool(len(self.positives) or len(self.negatives) or len(self.cleared))

    @property
    def changes_text(self) -> bool:
        return len(self.changed_ids) > 0

    @property
    def entity_map(self) -> IntArray:
        """The new index of each entity that had an embedding."""
        return self.after.graph.entities.encode(self.before.graph.entity_table["id"])


def apply_delta(
    split: DataSplit,
    rows: pl.DataFrame,
    entity_rows: pl.DataFrame | None,
    allow_text_only: bool,
    cleared_rows: pl.DataFrame | None = None,
) -> GraphDelta:
    """Apply `rows` and `entity_rows` to `split`.

    Entities and relations that have an embedding keep their index, except that the entities that
    cannot be answers stay after all that can.

    Args:
        rows: as from `read_triples`, with a `priority`. For each triple, the highest one counts.
        allow_text_only: whether an entity with text needs no triple to get an embedding.
        cleared_rows: triples, none of them in `rows`, to remove whether positive or negative.
    """
    graph = split.graph
    rows = _classify_rows(split, rows)
    positive_rows, negative_rows = (
        rows.filter(pl.col("change").is_in(changes)).drop("priority", "change", "outcome")
        for changes in (_POSITIVE_CHANGES, _NEGATIVE_CHANGES)
    )
    embedded_ids = graph.entity_table["id"]
    entities = Vocabulary(embedded_ids[: graph.candidate_count])
    entities = entities.extend([positive_rows["head"], positive_rows["tail"]])
    if entity_rows is not None and allow_text_only:
        entities = entities.extend([entity_rows.filter(HAS_TEXT)["id"]])
    candidate_count = len(entities)
    entities = entities.extend([embedded_ids])
    relations = Vocabulary(graph.relations.ids[: graph.shape.relation_count])
    relations = relations.extend([positive_rows["relation"]])
    entity_count, relation_count = len(entities), len(relations)
    entities = entities.extend([graph.entities.ids, negative_rows["head"], negative_rows["tail"]])
    relations = relations.extend([graph.relations.ids, negative_rows["relation"]])

    entity_table, entity_outcomes, changed_ids = _update_entity_table(
        graph, entities.ids[:entity_count], entity_rows
    )
    names = pl.coalesce(
        Vocabulary.from_frame(entity_table).get_names(entities.ids),
        graph.entities.get_names(entities.ids),
    )
    entities = Vocabulary(entities.ids, pl.select(names).to_series())

    entity_map = entities.encode(graph.entities.ids)
    relation_map = relations.encode(graph.relations.ids)
    old_tables = [
        _reindex_triples(table, entity_map, relation_map)
        for table in (graph.positives, split.held_out, graph.negatives, split.held_out_negatives)
    ]
    new_positives, new_negatives = (
        TripleTable.from_rows(encode_rows(part, entities, relations))
        for part in (positive_rows, negative_rows)
    )
    new_positives = _inherit_annotations(new_positives, _merge_tables(*old_tables[:2]))
    cleared_rows = rows.clear() if cleared_rows is None else cleared_rows
    cleared = TripleTable(encode_rows(cleared_rows.select(TRIPLE_COLUMNS), entities, relations))
    positives, held_out, negatives, held_out_negatives = (
        table.exclude(new_positives).exclude(new_negatives).exclude(cleared) for table in old_tables
    )
    positives = _merge_tables(positives, new_positives)
    if not len(positives):
        raise FactfillError("that would leave no true fact to train on; keep one of them")
    new_graph = KnowledgeGraph(
        entities,
        relations,
        GraphShape(entity_count, relation_count, len(positives)),
        positives,
        _merge_tables(negatives, new_negatives),
        entity_attributes=select_attributes(entity_table["id"], entity_table),
        candidate_count=candidate_count,
        focus_relations=graph.focus_relations,
    ).with_metadata(graph.metadata)
    after = DataSplit(new_graph, held_out, held_out_negatives)
    return GraphDelta(
        split,
        after,
        rows["outcome"],
        new_positives,
        new_negatives,
        cleared.triples,
        entity_outcomes,
        changed_ids,
    )


def _classify_rows(split: DataSplit, rows: pl.DataFrame) -> pl.DataFrame:
    """Add to each of `rows` the `change` that it contributes to, and its reported `outcome`."""
    # At equal priority a negative row wins, as in training.
    precedence = 2 * pl.col("priority") + IS_NEGATIVE.cast(pl.Int32)
    known = pl.concat([split.graph.positives.frame, split.validation.frame])
    known = known.select(
        *TRIPLE_COLUMNS, "mentions", old_confidence="confidence", old_date="date", is_known=True
    )
    table = split.graph.encode_rows(rows).join(
        known, on=TRIPLE_COLUMNS, how="left", maintain_order="left"
    )
    triples = to_triple_array(table)
    table = table.with_columns(
        *rows.select(TRIPLE_COLUMNS),  # ids again, since all unknown ones have the same index
        rows.select(max_precedence=precedence.max().over(TRIPLE_COLUMNS)).to_series(),
        was_positive=split.positive_set.contains(triples),
        was_negative=split.negative_set.contains(triples),
    )
    is_effective = precedence == pl.col("max_precedence")
    becomes_negative = pl.col("max_precedence") % 2 == 1
    confidence = pl.when(is_effective).then("confidence").mean().over(TRIPLE_COLUMNS)
    has_new_confidence = (confidence - pl.col("old_confidence").fill_null(1)).abs() > 1e-6
    mention = pl.col("mention")
    has_new_mention = (
        is_effective & mention.is_not_null() & ~mention.is_in(pl.col("mentions").fill_null([]))
    )
    has_new_date = is_effective & pl.min_horizontal("date", "old_date").ne_missing(
        pl.col("old_date")
    )
    has_new_annotation = (has_new_mention | has_new_date).any().over(TRIPLE_COLUMNS)
    is_revised = has_new_confidence.fill_null(False) | has_new_annotation
    cases: list[tuple[pl.Expr, Outcome]] = [
        (~is_effective & (becomes_negative != IS_NEGATIVE), "overruled"),
        (~is_effective | (IS_NEGATIVE & pl.col("was_negative")), "unchanged"),
        (IS_NEGATIVE & pl.col("was_positive"), "removed"),
        (IS_NEGATIVE, "denied"),
        (pl.col("was_negative"), "restored"),
        (pl.col("is_known").is_null(), "added"),
        (is_revised, "revised"),
    ]
    change = pl.coalesce(*(pl.when(condition).then(pl.lit(name)) for condition, name in cases))
    table = table.with_columns(change=change.fill_null("unchanged"))
    is_first = pl.struct(*TRIPLE_COLUMNS, "change").is_first_distinct()
    is_reported = is_first | (pl.col("change") == "overruled")
    outcome = pl.when(is_reported).then("change").otherwise(pl.lit("unchanged"))
    return table.select(*rows.columns, "change", outcome=outcome)


def _update_entity_table(
    graph: KnowledgeGraph, ids: pl.Series, entity_rows: pl.DataFrame | None
) -> tuple[pl.DataFrame, dict[str, int], pl.Series]:
    """Return the entity table of `ids`, the outcome counts of `entity_rows`, and the changed ids.

    A new value replaces the old one, and aliases accumulate.
    """
    old = graph.entity_table
    given = old.clear() if entity_rows is None else entity_rows.select(old.columns)
    applied = given.filter(pl.col("id").is_in(ids.implode()))
    untouched = old.filter(~pl.col("id").is_in(applied["id"].implode()))
    previous = old.join(applied, on="id", how="semi")
    merged = merge_entity_rows([applied.lazy(), previous.lazy()])
    values = pl.struct(pl.exclude("aliases"), aliases=pl.col("aliases").list.sort())
    identical = merged.filter(values.is_in(previous.select(values).to_series().implode()))
    changed = merged.join(identical, on="id", how="anti")
    table = pl.concat([untouched, previous.join(identical, on="id", how="semi"), changed])
    outcomes = {
        "added": len(applied) - len(previous),
        "revised": len(previous) - len(identical),
        "unchanged": len(identical),
        "skipped": len(given) - len(applied),
    }
    return (
        ids.to_frame().join(table, on="id", how="left", maintain_order="left"),
        outcomes,
        changed["id"],
    )


def _reindex_triples(
    table: TripleTable, entity_map: IntArray, relation_map: IntArray
) -> TripleTable:
    head, relation, tail = table.triples.T
    return TripleTable(
        table.frame.with_columns(
            head=entity_map[head], relation=relation_map[relation], tail=entity_map[tail]
        )
    )


def _merge_tables(first: TripleTable, second: TripleTable) -> TripleTable:
    return TripleTable(pl.concat([first.frame, second.frame]).sort(TRIPLE_COLUMNS))


def _inherit_annotations(new: TripleTable, old: TripleTable) -> TripleTable:
    """Give the `new` triples the `old` mentions too, and any earlier date or missing confidence."""
    joined = new.frame.join(
        old.frame, on=TRIPLE_COLUMNS, how="left", maintain_order="left", suffix="_old"
    )
    mentions = pl.concat_list(pl.col("mentions", "mentions_old").fill_null([])).list.unique()
    return TripleTable(
        joined.select(
            *TRIPLE_COLUMNS,
            confidence=pl.coalesce("confidence", "confidence_old"),
            mentions=pl.when(mentions.list.len() > 0).then(mentions.list.sort()),
            date=pl.min_horizontal("date", "date_old"),
        )
    )
