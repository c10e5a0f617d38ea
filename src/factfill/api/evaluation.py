"""`evaluate`: the test rows and the protocol of each task."""

import logging
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from factfill.errors import FactfillError
from factfill.evaluation.classification import evaluate_classification
from factfill.evaluation.confidence import evaluate_confidence_prediction
from factfill.evaluation.link_prediction import (
    evaluate_entity_prediction,
    evaluate_relation_prediction,
)
from factfill.graph.triples import IS_NEGATIVE, TRIPLE_COLUMNS, to_triple_array
from factfill.pipeline.artifacts import ModelArtifacts
from factfill.stacking.corruption import corrupt_uniformly

logger = logging.getLogger("factfill")

TASKS = ("entity", "relation", "classify", "confidence")
_MIN_SLOW_SCORE_COUNT = 10**10


def run_evaluation(
    artifacts: ModelArtifacts, rows: pl.DataFrame, task: str, threads: int, sample_size: int | None
) -> dict[str, Any]:
    """Evaluate on the test `rows`. `task` is one of `TASKS`."""
    graph = artifacts.graph
    positives = to_triple_array(graph.encode_rows(_select_distinct_positives(rows)))
    if not graph.shape.mask_covered(positives).any():
        raise FactfillError(
            "no true test fact is made of entities and a relation that the model knows; "
            "check that the file has the training file's ids and order of columns"
        )
    if stored_count := int(artifacts.split.positive_set.contains(positives).sum()):
        logger.warning(
            f"{stored_count:,} of the {len(positives):,} test facts were training or held-out facts"
        )
    match task:
        case "entity":
            report = _evaluate_entities(artifacts, rows, threads, sample_size)
        case "relation":
            report = _evaluate_relations(artifacts, rows, threads)
        case "classify":
            report = _evaluate_classifier(artifacts, rows, threads)
        case _:
            report = _evaluate_confidences(artifacts, rows)
    return {"task": task, "model": artifacts.name, "stored": stored_count, **report}


def _select_distinct_positives(rows: pl.DataFrame, *extra_keys: str) -> pl.DataFrame:
    return rows.filter(~IS_NEGATIVE).unique([*TRIPLE_COLUMNS, *extra_keys], maintain_order=True)


def _evaluate_entities(
    artifacts: ModelArtifacts, rows: pl.DataFrame, threads: int, sample_size: int | None
) -> dict[str, Any]:
    rows = _select_distinct_positives(rows)
    if not sample_size and len(rows) * artifacts.graph.candidate_count > _MIN_SLOW_SCORE_COUNT:
        logger.info(f"ranking {len(rows):,} facts is slow on this graph; `sample` ranks fewer")
    return evaluate_entity_prediction(
        artifacts.embedding, artifacts.split, rows, threads, artifacts.rescorer, sample_size
    )


def _evaluate_relations(
    artifacts: ModelArtifacts, rows: pl.DataFrame, threads: int
) -> dict[str, Any]:
    """A triple is queried once for each of its mentions."""
    rows = _select_distinct_positives(rows, "mention")
    triples, embedding = to_triple_array(artifacts.graph.encode_rows(rows)), artifacts.embedding
    logits = artifacts.relation_predictor.create_mention_logits(embedding, triples, rows["mention"])
    return evaluate_relation_prediction(embedding, artifacts.split, rows, logits, threads)


def _evaluate_classifier(
    artifacts: ModelArtifacts, rows: pl.DataFrame, threads: int
) -> dict[str, Any]:
    graph, classifier = artifacts.graph, artifacts.triple_classifier
    if classifier is None:
        raise FactfillError("training had no held-out facts to set thresholds on; give it `valid`")
    positives, negatives = (
        to_triple_array(graph.encode_rows(rows.filter(condition)))
        for condition in (~IS_NEGATIVE, IS_NEGATIVE)
    )
    if not len(negatives):
        covered = graph.shape.filter_covered(positives)
        negatives = corrupt_uniformly(covered, artifacts.split, np.random.default_rng(0))
    if not len(negatives):
        raise FactfillError("every corruption of these facts is a known fact; give `false`")
    if not 0.5 <= len(negatives) / len(positives) <= 2:
        logger.warning(
            f"{len(positives):,} test facts are true and {len(negatives):,} false, but the "
            "thresholds are fitted for equal numbers"
        )
    predict_logits = partial(classifier.predict_logits, artifacts.base_models, threads=threads)
    return evaluate_classification(predict_logits, graph, positives, negatives)


def _evaluate_confidences(artifacts: ModelArtifacts, rows: pl.DataFrame) -> dict[str, Any]:
    if artifacts.confidence_model is None:
        raise FactfillError(
            "training had no held-out confidences to fit a scale on; give it a confidence column"
        )
    rows = rows.drop_nulls("confidence")
    if rows.is_empty():
        raise FactfillError("the test facts have no confidences; give them a confidence column")
    predict = partial(artifacts.confidence_model.predict_confidences, artifacts.base_models)
    return evaluate_confidence_prediction(predict, artifacts.split, rows)
