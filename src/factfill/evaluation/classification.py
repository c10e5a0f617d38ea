"""Triple classification: accuracy, AUC and calibration on positive and negative triples."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from factfill.array_types import FloatArray, IntArray
from factfill.graph.knowledge_graph import KnowledgeGraph
from factfill.scoring.metrics import (
    compute_auc,
    compute_brier_score,
    compute_calibration_error,
    compute_precision_recall,
    compute_reliability,
)
from factfill.stacking.corruption import label_triples

_CURVE_POINT_COUNT = 200


def evaluate_classification(
    predict_logits: Callable[[IntArray], FloatArray],
    graph: KnowledgeGraph,
    positives: IntArray,
    negatives: IntArray,
) -> dict[str, Any]:
    """Measure `predict_logits`. A triple with an unseen id gets 0.5, and is predicted false."""
    triples, labels = label_triples(positives, negatives)
    is_covered = graph.shape.mask_covered(triples)
    logits = np.zeros(len(triples))
    logits[is_covered] = predict_logits(triples[is_covered])
    probabilities = (1 + np.tanh(logits / 2)) / 2
    is_correct = (logits > 0) == labels

    precision, recall = compute_precision_recall(logits, labels)
    points = np.unique(np.linspace(0, len(recall) - 1, _CURVE_POINT_COUNT).astype(np.int64))
    by_relation = (
        graph.decode_triples(triples[is_covered])
        .with_columns(is_correct=is_correct[is_covered])
        .group_by("relation")
        .agg(rows=pl.len(), accuracy=pl.mean("is_correct"))
        .sort("relation")
    )
    return {
        "facts": len(positives),
        "false_facts": len(negatives),
        "unseen": int(np.sum(~is_covered)),
        "accuracy": float(is_correct.mean()),
        "auc": compute_auc(logits, labels),
        "brier": compute_brier_score(probabilities, labels),
        "ece": compute_calibration_error(probabilities, labels),
        "reliability": compute_reliability(probabilities, labels),
        "by_relation": {row.pop("relation"): row for row in by_relation.iter_rows(named=True)},
        "curve": {"precision": precision[points].tolist(), "recall": recall[points].tolist()},
    }
