"""From input rows to an encoded and split graph."""

import logging
from collections.abc import Sequence
from typing import Literal

import numpy as np
import polars as pl

from factfill.errors import FactfillError
from factfill.graph.encoding import EncodedTriples
from factfill.graph.entity_attributes import HAS_TEXT, select_attributes
from factfill.graph.knowledge_graph import KnowledgeGraph
from factfill.graph.metadata import GraphMetadata
from factfill.graph.splits import DataSplit, get_default_holdout_rate
from factfill.graph.triples import IS_NEGATIVE, TRIPLE_COLUMNS, GraphShape, TripleTable
from factfill.graph.vocabulary import encode_rows

logger = logging.getLogger("factfill")

TextOnlyRole = Literal["ignored", "query", "candidate"]
"""An entity with text but no triple has no embedding, can be queried, or can also be an answer."""


def build_split(
    rows: pl.DataFrame | EncodedTriples,
    *,
    validation_rows: pl.DataFrame | None = None,
    negative_rows: pl.DataFrame | None = None,
    entity_rows: pl.DataFrame | None = None,
    metadata: GraphMetadata | None = None,
    text_only_role: TextOnlyRole = "ignored",
    focus: Sequence[str] = (),
    seed: int = 0,
) -> DataSplit:
    """Encode and split the frames of `read_triples` and `read_entities`.

    Args:
        rows: the training rows. Those of confidence 0 join `negative_rows`.
        validation_rows: the hold-out. If None, one is drawn from `rows` with `seed`.
        entity_rows: names, aliases, descriptions and types.
        text_only_role: how to treat an entity of `entity_rows` that is in no triple.
        focus: the ids or names of the focus relations.
    """
    encoded = rows if isinstance(rows, EncodedTriples) else EncodedTriples.from_rows(rows)
    training_negatives = encoded.negative_rows
    if negative_rows is not None:
        negative_rows = negative_rows.with_columns(confidence=0.0)
        training_negatives = pl.concat([training_negatives, negative_rows])
    validation = training_negatives.clear() if validation_rows is None else validation_rows
    validation_negatives = validation.filter(IS_NEGATIVE)
    all_negatives = pl.concat([training_negatives, validation_negatives])
    training = encoded.select_subset(
        _select_positives(
            encoded.rows, encode_rows(all_negatives, encoded.entities, encoded.relations)
        )
    )
    validation = _select_positives(validation, all_negatives)
    if training.rows.is_empty():
        raise FactfillError(
            f"every fact is marked false (all {len(encoded.rows):,} rows); "
            "training needs true facts too"
        )

    entities, relations = training.entities, training.relations
    if entity_rows is not None and text_only_role != "ignored":
        entities = entities.extend([entity_rows.filter(HAS_TEXT)["id"]])
    positives = TripleTable.from_rows(training.rows)
    shape = GraphShape(len(entities), len(relations), len(positives))
    other_rows = pl.concat([validation, all_negatives])
    entities = entities.extend([other_rows["head"], other_rows["tail"]])
    relations = relations.extend([other_rows["relation"]])

    held_out, negatives, held_out_negatives = (
        TripleTable.from_rows(encode_rows(part, entities, relations))
        for part in (validation, training_negatives, validation_negatives)
    )
    disjoint_held_out = held_out.exclude(positives)
    if overlap_count := len(held_out) - len(disjoint_held_out):
        logger.warning(
            f"{overlap_count:,} validation facts are training facts too, and count as such"
        )
    metadata = metadata or GraphMetadata()
    relation_rows = metadata.relation_rows
    trained_relations = training.relations.with_names(relation_rows["id"], relation_rows["name"])
    focus_relations = {trained_relations.resolve_index(name, "relation") for name in focus}
    if entity_rows is not None:
        entities = entities.with_names(entity_rows["id"], entity_rows["name"])
    allow_text_only = text_only_role == "candidate"
    graph = KnowledgeGraph(
        entities,
        relations,
        shape,
        positives,
        negatives,
        entity_attributes=select_attributes(entities.ids[: shape.entity_count], entity_rows),
        candidate_count=shape.entity_count if allow_text_only else len(training.entities),
        focus_relations=tuple(sorted(focus_relations)),
    ).with_metadata(metadata)
    split = DataSplit(graph, disjoint_held_out, held_out_negatives)
    if validation_rows is None:
        rate = get_default_holdout_rate(len(positives))
        return split.draw_holdout(rate, np.random.default_rng(seed), allow_text_only)
    return split


def _select_positives(rows: pl.DataFrame, negative_rows: pl.DataFrame) -> pl.DataFrame:
    """Return the positive `rows` that are not among `negative_rows`."""
    positives = rows.filter(~IS_NEGATIVE)
    if negative_rows.is_empty():
        return positives
    kept = positives.join(negative_rows, on=TRIPLE_COLUMNS, how="anti")
    if conflict_count := len(positives) - len(kept):
        logger.warning(
            f"{conflict_count:,} facts are given as both true and false, and count as false"
        )
    return kept
