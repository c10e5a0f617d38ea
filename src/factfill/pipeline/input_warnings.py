"""What training and updating log about their inputs."""

import logging

import numpy as np
import polars as pl

from factfill.array_types import IntArray
from factfill.graph.delta import GraphDelta
from factfill.graph.knowledge_graph import KnowledgeGraph
from factfill.graph.splits import DataSplit
from factfill.graph.statistics import find_near_duplicate_ids
from factfill.graph.triples import HEAD, TAIL, GraphShape
from factfill.pipeline.artifacts import ModelArtifacts
from factfill.pipeline.config import TrainingConfig
from factfill.pipeline.dataset import Dataset

logger = logging.getLogger("factfill")


def log_training_inputs(dataset: Dataset, config: TrainingConfig) -> None:
    """Log the size of `dataset`, and warn of data and options that will have no effect."""
    split, graph = dataset.split, dataset.split.graph
    shape, held_out_count = graph.shape, len(split.validation)
    logger.info(
        f"training on {shape.triple_count:,} facts about {shape.entity_count:,} entities and "
        f"{shape.relation_count:,} relations, with {held_out_count:,} more held out"
    )
    if dataset.entity_ids is not None and not _is_any_in_triples(split, dataset.entity_ids):
        logger.warning("no entity that has a name, a description or a type occurs in the facts")
    if query_only_count := shape.entity_count - graph.candidate_count:
        logger.info(
            f"{query_only_count:,} entities are in no fact: they can be queried, but never proposed"
        )
    if leaked_count := held_out_count - len(split.leakage_free_validation):
        logger.warning(
            f"{leaked_count:,} validation facts only mirror a training fact, in a relation that is "
            "stored in both directions, and are not used; keep mirrors together, or omit `valid`"
        )
    if config.fit_probabilities and len(split.uncalibrated_relations):
        ids = graph.relations.ids.gather(split.uncalibrated_relations)
        listed = ", ".join(ids[:3]) + (" and others" if len(ids) > 3 else "")
        logger.warning(
            f"too few held-out facts have the relation {listed}, so its facts get no "
            "probability; include some of them in `valid`"
        )
    if not held_out_count:
        logger.warning("nothing can be held out, so this model has no metric and no probability")

    model_class, overrides = config.model_class, config.overrides
    for keyword in model_class.list_unused_hyperparameters(len(graph.negatives) > 0):
        if overrides.get(keyword) is not None:
            logger.warning(f"{model_class.name} does not use `{keyword}`, so it has no effect")
    if overrides.get("epochs") and overrides.get("max_epochs"):
        logger.warning("`epochs` runs exactly that many, so `max_epochs` has no effect")
    _warn_of_unseen_ids(shape, graph.negatives.triples, "false facts")
    _warn_of_unseen_ids(shape, split.held_out.triples, "validation facts")
    _warn_of_unseen_ids(shape, dataset.threshold_negatives, "false validation facts")


def log_update_inputs(
    artifacts: ModelArtifacts, delta: GraphDelta, file_outcomes: pl.Series
) -> None:
    """Warn of the parts of `delta` that have no effect. `file_outcomes` are those of its files."""
    if count := (file_outcomes == "overruled").sum():
        logger.warning(f"{count:,} facts are given as both true and false, and count as false")
    _warn_of_unseen_ids(delta.after.graph.shape, delta.negatives.triples, "false facts")

    has_text_index = artifacts.base_models.context.text_index is not None
    if count := delta.entity_outcomes["skipped"]:
        reason = (
            "have no name or description"
            if has_text_index
            else "only the default model, trained with text, can use their text alone"
        )
        logger.warning(
            f"{count:,} entities are ignored, since they are in no fact and {reason}; "
            "give some of their facts, or train again with `entities`"
        )
    uses_contexts = artifacts.embedding.local_model.text_input == "contexts"
    if delta.changes_text and (uses_contexts or artifacts.relation_predictor.mention_encoder):
        logger.warning(
            f"{artifacts.name} keeps the new text, but learns from text only in training"
        )
    elif delta.changes_text and artifacts.is_stacked and not has_text_index:
        logger.warning("this model was trained with no text, so it only shows the new names")
    _warn_of_near_duplicate_ids(delta)


def warn_of_unmatched_relations(relation_rows: pl.DataFrame, graph: KnowledgeGraph) -> None:
    """Warn if the `relation_rows` that the user gave describe no relation of `graph`."""
    if len(relation_rows) and not relation_rows["id"].is_in(graph.relations.ids.implode()).any():
        logger.warning(
            f"`relations` describes no relation of the facts: its ids are such as "
            f"{relation_rows['id'][0]!r}, and those of the facts such as {graph.relations.ids[0]!r}"
        )


def _is_any_in_triples(split: DataSplit, ids: pl.Series) -> bool:
    indices, triples = split.graph.entities.encode(ids), split.known_triples
    return any(np.isin(triples[:, side], indices, kind="table").any() for side in (HEAD, TAIL))


def _warn_of_unseen_ids(shape: GraphShape, triples: IntArray, description: str) -> None:
    if unseen_count := int(np.sum(~shape.mask_covered(triples))):
        logger.warning(
            f"{unseen_count:,} of the {len(triples):,} {description} have an entity or relation "
            "that no training fact has, so they are not trained on"
        )


def _warn_of_near_duplicate_ids(delta: GraphDelta) -> None:
    """A typo such as "peru" would otherwise silently become a second "Peru"."""
    before, after = delta.before.graph, delta.after.graph
    for old, new in ((before.relations, after.relations), (before.entities, after.entities)):
        if not (added := set(new.ids.filter(~new.ids.is_in(old.ids.implode())))):
            continue
        if groups := [ids for ids in find_near_duplicate_ids(new.ids) if added.intersection(ids)]:
            logger.warning(
                f"{len(groups):,} new ids differ from others only in case, spacing or Unicode "
                f"form, as in {', '.join(map(repr, groups[0][:3]))}, and are kept distinct"
            )
