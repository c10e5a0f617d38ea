"""Confidence prediction: regression errors beside constant baselines."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from factfill.array_types import FloatArray, IntArray
from factfill.graph.splits import DataSplit
from factfill.graph.triples import to_triple_array


def evaluate_confidence_prediction(
    predict_confidences: Callable[[IntArray], FloatArray], split: DataSplit, test_rows: pl.DataFrame
) -> dict[str, Any]:
    """Measure errors on `test_rows`. A row with an unseen id gets its relation's mean."""
    graph = split.graph
    rows = graph.encode_rows(test_rows)
    triples, targets = to_triple_array(rows), rows["confidence"].to_numpy()
    labeled = graph.positives.frame.drop_nulls("confidence")
    if labeled.is_empty():
        labeled = split.held_out.frame.drop_nulls("confidence")
    global_mean = float(labeled["confidence"].to_numpy().mean())
    means = labeled.group_by("relation").agg(mean=pl.mean("confidence"))
    joined = rows.join(means, on="relation", how="left", maintain_order="left")
    relation_means = joined["mean"].fill_null(global_mean).to_numpy()

    is_covered = graph.shape.mask_covered(triples)
    predictions = relation_means.copy()
    predictions[is_covered] = predict_confidences(triples[is_covered])

    def summarize_rows(indices: IntArray) -> dict[str, Any]:
        return {
            "facts": len(indices),
            **_compute_errors((predictions - targets)[indices]),
            "constant": _compute_errors((global_mean - targets)[indices]),
            "relation_mean": _compute_errors((relation_means - targets)[indices]),
        }

    report = summarize_rows(np.arange(len(rows))) | {"unseen": int(np.sum(~is_covered))}
    reversed_pairs = graph.positives.frame.select(head="tail", tail="head")
    without_reverse = rows.with_row_index().join(reversed_pairs, on=["head", "tail"], how="anti")
    if len(without_reverse):
        report["without_reverse"] = summarize_rows(without_reverse["index"].to_numpy())
    return report


def _compute_errors(residuals: FloatArray) -> dict[str, float]:
    return {"mse": float(np.mean(residuals**2)), "mae": float(np.mean(np.abs(residuals)))}
