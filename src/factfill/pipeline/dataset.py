"""Step 1 of training: from input rows to the training graph and its hold-out."""

import logging
from dataclasses import dataclass

import numpy as np
import polars as pl

from factfill.array_types import IntArray
from factfill.graph.building import TextOnlyRole, build_split
from factfill.graph.encoding import EncodedTriples
from factfill.graph.entity_attributes import HAS_TEXT
from factfill.graph.metadata import GraphMetadata
from factfill.graph.splits import DataSplit
from factfill.graph.triples import TRIPLE_COLUMNS, to_triple_array
from factfill.pipeline.config import TrainingConfig
from factfill.pipeline.text_preparation import check_encoder_installed, check_text_options

logger = logging.getLogger("factfill")

MAX_TEXT_ONLY_ENTITIES = 50_000
"""The stacked model takes this many entities without triples, or as many as have triples."""


@dataclass(kw_only=True)
class TrainingInputs:
    """The frames of the readers. `build_dataset` empties `rows`, to free their strings."""

    rows: pl.DataFrame
    entity_rows: pl.DataFrame | None
    metadata: GraphMetadata
    validation_rows: pl.DataFrame | None
    negative_rows: pl.DataFrame | None
    """With a confidence of 0."""
    validation_negative_rows: pl.DataFrame | None

    def concatenate_rows(self) -> pl.DataFrame:
        """Return all rows that make a triple positive or negative."""
        parts = self.rows, self.validation_rows, self.negative_rows
        return pl.concat(rows for rows in parts if rows is not None)

    def replace_triples(self, triples: pl.DataFrame, new_rows: pl.DataFrame) -> None:
        """Remove `triples` from every frame, and add `new_rows` to the training rows."""

        def remove_triples(rows: pl.DataFrame) -> pl.DataFrame:
            return rows.join(triples, on=TRIPLE_COLUMNS, how="anti", maintain_order="left")

        self.rows = pl.concat([remove_triples(self.rows), new_rows])
        self.validation_rows, self.negative_rows, self.validation_negative_rows = (
            None if rows is None else remove_triples(rows)
            for rows in (self.validation_rows, self.negative_rows, self.validation_negative_rows)
        )


@dataclass(frozen=True, kw_only=True)
class Dataset:
    split: DataSplit
    is_holdout_given: bool
    """If so, the hold-out is the user's, and is never trained on."""
    threshold_negatives: IntArray
    """The negative triples that only the classification thresholds are fitted on."""
    entity_ids: pl.Series | None
    """Of the entity rows in the input, if there were any."""
    row_counts: dict[str, int]


def build_dataset(inputs: TrainingInputs, config: TrainingConfig) -> Dataset:
    """Encode and split `inputs` for the model of `config`."""
    rows, entity_rows = EncodedTriples.from_rows(inputs.rows), inputs.entity_rows
    inputs.rows = inputs.rows.clear()  # as strings, they take several times the graph's memory
    check_text_options(config, has_entity_rows=entity_rows is not None)
    entity_ids = None if entity_rows is None else entity_rows["id"]
    role: TextOnlyRole = "query" if config.model_class.text_input == "contexts" else "ignored"
    if config.is_stacked:
        role = "candidate"
        if entity_rows is not None:
            entity_rows = _select_relevant_entities(entity_rows, rows.entities.ids)
        if config.corpus or (entity_rows is not None and len(entity_rows.filter(HAS_TEXT))):
            check_encoder_installed(config.encoder)  # before the first kernel is compiled
    split = build_split(
        rows,
        validation_rows=inputs.validation_rows,
        negative_rows=inputs.negative_rows,
        entity_rows=entity_rows,
        metadata=inputs.metadata,
        text_only_role=role,
        focus=config.focus,
        seed=config.seed,
    )
    negatives = split.held_out_negatives.triples
    if inputs.validation_negative_rows is not None:
        given = to_triple_array(split.graph.encode_rows(inputs.validation_negative_rows))
        negatives = np.concatenate([negatives, given])
    return Dataset(
        split=split,
        is_holdout_given=inputs.validation_rows is not None,
        threshold_negatives=negatives,
        entity_ids=entity_ids,
        row_counts=rows.count_rows(),
    )


def _select_relevant_entities(entity_rows: pl.DataFrame, graph_ids: pl.Series) -> pl.DataFrame:
    """Drop the entities that are not in `graph_ids`, if no id matches or they are too many.

    Each costs the stacked model an encoding, an embedding, and a score in every query.
    """
    is_in_graph = entity_rows["id"].is_in(graph_ids.implode())
    text_only_count = len(entity_rows.filter(~is_in_graph, HAS_TEXT))
    limit = max(MAX_TEXT_ONLY_ENTITIES, len(graph_ids))
    if not text_only_count:
        return entity_rows
    if not is_in_graph.any():
        logger.warning(
            f"the entities file is ignored: its ids are such as {entity_rows['id'][0]!r}, "
            f"and those of the facts such as {graph_ids[0]!r}"
        )
    elif text_only_count > limit:
        logger.warning(
            f"{text_only_count:,} described entities are in no fact, and are ignored; "
            f"to have such entities as answers, list {limit:,} of them at most"
        )
    else:
        logger.info(
            f"{text_only_count:,} entities are in no fact, and can be answers by their text"
        )
        return entity_rows
    return entity_rows.filter(is_in_graph)
