"""`score`: the probability, status and raw score of given triples."""

import logging

import numpy as np
import polars as pl
from numpy.typing import NDArray

from factfill.array_types import FloatArray, IntArray
from factfill.embeddings.beliefs import compute_log_beliefs
from factfill.graph.splits import DataSplit
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.inference.calibration_summary import format_calibration_summary
from factfill.inference.groundings import GroundedTriples, ground_triples
from factfill.inference.label_overlay import LabelOverlay
from factfill.inference.result_tables import TripleResults
from factfill.pipeline.artifacts import ModelArtifacts
from factfill.scoring.tiling import check_finite_scores

logger = logging.getLogger("factfill")


def score_triples(
    artifacts: ModelArtifacts,
    overlay: LabelOverlay,
    triples: IntArray,
    mentions: pl.Series,
    missing_share: float | None,
    threads: int,
) -> TripleResults:
    """Return `probability`, `status` and `score`, and `belief` or confidence if the model has it.

    `triples` may contain `UNKNOWN_INDEX`. `mentions` has a string or null for each.
    """
    base_models, embedding = artifacts.base_models, artifacts.embedding
    is_covered = artifacts.graph.shape.mask_covered(triples)
    covered, statuses = triples[is_covered], _get_statuses(artifacts.split, triples)
    changes = overlay.find_changes(triples)
    changed_rows, new_statuses = changes["index"].to_numpy(), changes["status"].to_numpy()
    # The features of a triple that the model was trained on would overstate its probability.
    is_leaked = (statuses[changed_rows] == "stored") & (new_statuses == "new")
    statuses[changed_rows] = new_statuses
    groundings = ground_triples(base_models.features, triples, threads)
    probabilities = _compute_probabilities(
        artifacts, triples, statuses, groundings, missing_share, threads
    )

    if artifacts.calibrator and artifacts.calibrator.is_calibrated:
        is_stored = new_statuses == "stored"
        probabilities[changed_rows[is_stored]] = changes["confidence"].to_numpy()[is_stored]
        probabilities[changed_rows[is_leaked]] = np.nan

    values = {"score": embedding.score_triples(covered)}
    check_finite_scores(values["score"])
    if embedding.local_model.defines_beliefs:
        predictor = artifacts.relation_predictor
        vectors = predictor.embed_mentions(embedding, covered, mentions.filter(is_covered))
        logs = compute_log_beliefs(embedding, covered, artifacts.graph.triples, threads, vectors)
        values["belief"] = np.exp(logs.astype(np.float64))
    if model := artifacts.confidence_model:
        values["predicted_confidence"] = model.predict_confidences(base_models, covered)

    columns = {
        "probability": pl.Series(probabilities, nan_to_null=True),
        "status": pl.Series(statuses.tolist(), dtype=pl.String),
    }
    for name, covered_values in values.items():
        column = np.full(len(triples), np.nan)
        column[is_covered] = covered_values
        columns[name] = pl.Series(column, nan_to_null=True)
    return TripleResults(triples, pl.DataFrame(columns), groundings)


def _compute_probabilities(
    artifacts: ModelArtifacts,
    triples: IntArray,
    statuses: NDArray[np.object_],
    groundings: list[GroundedTriples],
    missing_share: float | None,
    threads: int,
) -> FloatArray:
    calibrator, base_models, split = artifacts.calibrator, artifacts.base_models, artifacts.split
    probabilities = np.full(len(triples), np.nan)
    if calibrator:
        cached = {each.name: each for each in groundings}
        extractors = [cached.get(each.name) or each for each in base_models.features.extractors]
        is_new = (statuses == "new") & split.graph.shape.mask_covered(triples)
        probabilities[is_new] = calibrator.predict_probabilities(
            base_models, split, triples[is_new], threads, missing_share, extractors
        )
    if calibrator and calibrator.is_calibrated:
        is_stored = statuses == "stored"
        probabilities[is_stored] = split.get_confidences(triples[is_stored])
        probabilities[statuses == "false"] = 0
    else:
        logger.info(format_calibration_summary(calibrator))
    return probabilities


def _get_statuses(split: DataSplit, triples: IntArray) -> NDArray[np.object_]:
    entity_count, relation_count, _ = split.graph.shape
    is_unknown = (triples < 0) | (triples >= (entity_count, relation_count, entity_count))
    conditions = {
        "stored": split.positive_set.contains(triples),
        "false": split.negative_set.contains(triples),
        **{f"unknown {name}": is_unknown[:, slot] for slot, name in enumerate(TRIPLE_COLUMNS)},
        "new": np.ones(len(triples), np.bool_),
    }
    first_met = np.argmax(list(conditions.values()), axis=0)
    return np.asarray(np.array(list(conditions), object)[first_met])
