"""Conversion of a training or evaluation report to the JSON that the Quality view renders."""

from collections.abc import Callable, Mapping
from typing import Any, TypedDict

from factfill.inference.holdout_summary import describe_holdout_counts, format_fact_count
from factfill.inference.short_ids import shorten_iris
from factfill.pipeline.artifacts import STACKED_MODEL_NAME
from factfill.stacking.relation_quality import (
    MIN_TRUSTED_GAIN,
    MIN_TRUSTED_MRR,
    MIN_TRUSTED_TRIPLES,
    SIGNIFICANCE_LEVEL,
)

Report = Mapping[str, Any]

_NO_CURVE_NOTE = "Training recorded no curve: that needs enough held-out facts, and no `epochs`."
_TRUST_NOTE = (
    f"A relation is trusted if its MRR reaches {MIN_TRUSTED_MRR} and clearly beats the most "
    f"frequent answers: a gain of {MIN_TRUSTED_GAIN} or more on the same facts, with "
    f"p < {SIGNIFICANCE_LEVEL} in a paired test. That needs {MIN_TRUSTED_TRIPLES} distinct ranked "
    "facts. The table's MRRs cover heads and tails; the tested side is the one with fewer "
    "distinct entities."
)
_UNTESTED_TRUST_NOTE = (
    "An older version trained this model, with no significance test. A relation is shown as "
    f"trusted if its MRR reaches {MIN_TRUSTED_MRR} on one side and beats the most frequent answers "
    f"by {MIN_TRUSTED_GAIN} overall. Train again to test it."
)
_KEY_LABELS = {
    "mrr": "MRR",
    "auc": "AUC",
    "mse": "MSE",
    "mae": "MAE",
    "brier": "Brier score",
    "ece": "Calibration error",
    "fused": "MRR",
    "frequency": "MRR by frequency",
    "gain": "Gain on tested side",
}
_CLASSIFICATION_METRICS = {
    "accuracy": "Rows on the correct side of their threshold",
    "auc": "The probability that a true row outscores a false one",
    "brier": "The mean squared error of the probabilities",
    "ece": "The mean gap between stated and observed rates",
}
_REGRESSION_METRICS = {"mse": "Mean squared error", "mae": "Mean absolute error"}
_RANKING_METRICS = {
    "mrr": "The mean of 1 / rank, filtered",
    "hits_at_1": "The answer comes first",
    "hits_at_3": "The answer is among the first 3",
    "hits_at_10": "The answer is among the first 10",
}


class Metric(TypedDict):
    label: str
    value: float
    meaning: str


class ReliabilityBin(TypedDict):
    """`rows` rows have the mean probability `stated`; the fraction `observed` of them are true."""

    stated: float
    observed: float
    rows: int


class PrecisionRecallCurve(TypedDict):
    precision: list[float]
    recall: list[float]


class ValidationRun(TypedDict):
    epoch: int
    mrr: float


class MetricTable(TypedDict):
    title: str
    columns: list[str]
    rows: list[list[str | bool | int | float | None]]


class QualityReport(TypedDict):
    """`checks` is the validation curve. `notes` state assumptions, and explain absent parts."""

    summary: str
    figures: list[Metric]
    checks: list[ValidationRun]
    best_epoch: int | None
    reliability: list[ReliabilityBin]
    curve: PrecisionRecallCurve | None
    tables: list[MetricTable]
    notes: list[str]


def build_training_quality(
    report: Report, calibration_summary: str, format_message: Callable[[str], str]
) -> QualityReport:
    """Describe the hold-out metrics of a training `report`.

    Args:
        calibration_summary: the assumptions behind the model's probabilities.
        format_message: applied to each note.
    """
    ranking = report["ranking"] or {}
    calibration = report["calibration"] or {}
    embedding_mrr = ranking.get("embedding") if report["model"] == STACKED_MODEL_NAME else None
    metrics = [
        ("MRR", ranking.get("fused", report["held_out_mrr"]), "How high held-out answers rank"),
        ("Without text", ranking.get("graph"), "MRR from the facts alone"),
        ("Embedding alone", embedding_mrr, "MRR with no rules or ranker"),
        ("Frequency alone", ranking.get("frequency"), "MRR of the most frequent answers"),
        ("Pool recall", calibration.get("pool_recall"), "The hold-out among the candidates"),
    ]
    by_relation = ranking.get("by_relation")
    optional_sections = {
        "reliability diagram": calibration.get("reliability"),
        "precision-recall curve": calibration.get("curve"),
        "table by relation": by_relation,
    }
    notes = [calibration_summary[0].upper() + calibration_summary[1:]]
    notes += describe_holdout_counts(report)
    notes += [
        f"Training recorded no {name} for this model."
        for name, section in optional_sections.items()
        if not section
    ]
    if updates := report.get("updates"):
        notes.append(
            f"These figures date from training. Updates have since changed {updates['facts']:,} "
            f"facts and added {updates['entities']:,} entities."
        )
    if by_relation and all("gain" in row for row in by_relation.values()):
        notes.append(_TRUST_NOTE)
    elif by_relation:
        notes.append(_UNTESTED_TRUST_NOTE)
        by_relation = {name: _revise_untested_trust(row) for name, row in by_relation.items()}
    tested_facts = f"its hold-out of {format_fact_count(report['held_out'])}"
    if ranked_count := ranking.get("facts"):
        tested_facts = f"a ranked sample of {format_fact_count(ranked_count)} held out in training"
    return _assemble_report(
        training_report=report,
        summary=f"The {report['model']} model, on {tested_facts}.",
        metrics=metrics,
        calibration=calibration,
        tables=[_build_relation_table(by_relation, report)],
        notes=notes,
        format_message=format_message,
    )


def _revise_untested_trust(row: Report) -> Report:
    """Older versions set `trusted` from the MRR alone, and stored no ranks to test."""
    has_gain = row["fused"] - row["frequency"] >= MIN_TRUSTED_GAIN
    return {**row, "trusted": row["trusted"] and has_gain}


def build_evaluation_quality(
    report: Report, training_report: Report, test_name: str, format_message: Callable[[str], str]
) -> QualityReport:
    """Describe the `report` of `evaluate`, with the validation curve of `training_report`.

    Args:
        test_name: the names of the test files.
        format_message: applied to each note.
    """
    tables = [_build_relation_table(report.get("by_relation"), training_report)]
    if report["task"] == "classify":
        descriptions = _CLASSIFICATION_METRICS
    elif report["task"] == "confidence":
        descriptions = _REGRESSION_METRICS
        predictors = {
            report["model"]: report,
            "a constant": report["constant"],
            "relation means": report["relation_mean"],
        }
        errors = {
            name: {key: results[key] for key in descriptions}
            for name, results in predictors.items()
        }
        tables.insert(0, _build_table("Against baselines", "predictor", errors))
    else:
        descriptions = _RANKING_METRICS
        ranks = {"raw": report["raw"], "filtered": report["filtered"]}
        ranks |= {f"{side}s": metrics for side, metrics in report.get("by_side", {}).items()}
        tables.insert(0, _build_table("Ranks", "ranks", ranks))
    values, notes = report.get("filtered", report), _list_evaluation_notes(report)
    if training_report["checks"]:
        notes.append(
            "The training curve alone is not measured on the test facts, but on a sample of the "
            f"hold-out: {format_fact_count(training_report['held_out'])} set aside in training."
        )
    return _assemble_report(
        training_report=training_report,
        summary=f"The {report['model']} model, on {report['facts']:,} facts of {test_name}, "
        f"in the {report['task']} task.",
        metrics=[(_get_label(key), values[key], text) for key, text in descriptions.items()],
        calibration=report,
        tables=tables,
        notes=notes,
        format_message=format_message,
    )


def _list_evaluation_notes(report: Report) -> list[str]:
    notes = []
    if report["task"] == "classify":
        notes.append(
            f"{report['false_facts']:,} false facts are classified with the true ones. These "
            "probabilities suit a test that is half false, and are not those of populate."
        )
    if population_count := report.get("sampled_from"):
        notes.append(f"These facts are a random sample of the {population_count:,} test facts.")
    if report.get("mrr_error"):
        notes.append(f"The filtered MRR has a standard error of {report['mrr_error']:.3f}.")
    if report["task"] != "classify":
        notes.append("With `task='classify'`, the report has reliability and precision-recall too.")
    if report["stored"]:
        notes.append(f"{report['stored']:,} of the test facts were training or held-out facts.")
    if report["unseen"]:
        notes.append(f"Rows with an id that training never saw count too: {report['unseen']:,}.")
    return notes


def _assemble_report(
    *,
    training_report: Report,
    summary: str,
    metrics: list[tuple[str, Any, str]],
    calibration: Report,
    tables: list[MetricTable],
    notes: list[str],
    format_message: Callable[[str], str],
) -> QualityReport:
    """Omit metrics whose value is None, and tables without rows."""
    validation_runs = [
        ValidationRun(epoch=run["epoch"], mrr=run["mrr"]) for run in training_report["checks"]
    ]
    if not validation_runs:
        notes = [*notes, _NO_CURVE_NOTE]
    curve = calibration.get("curve")
    return {
        "summary": summary,
        "figures": [
            Metric(label=label, value=value, meaning=description)
            for label, value, description in metrics
            if value is not None
        ],
        "checks": validation_runs,
        "best_epoch": training_report["best_epoch"],
        "reliability": [
            ReliabilityBin(stated=row["stated"], observed=row["observed"], rows=row["rows"])
            for row in calibration.get("reliability") or []
        ],
        "curve": {"precision": curve["precision"], "recall": curve["recall"]} if curve else None,
        "tables": [table for table in tables if table["rows"]],
        "notes": [format_message(note) for note in notes],
    }


def _build_relation_table(
    metrics_by_id: Mapping[str, Report] | None, training_report: Report
) -> MetricTable:
    table = _build_table("By relation", "relation", metrics_by_id)
    names = shorten_iris(metrics_by_id or ()) | training_report.get("relation_names", {})
    table["rows"] = [[names[str(id)], *metrics] for id, *metrics in table["rows"]]
    return table


def _build_table(
    title: str, name_column: str, metrics_by_name: Mapping[str, Report] | None
) -> MetricTable:
    metrics_by_name = metrics_by_name or {}
    keys = list(next(iter(metrics_by_name.values()), {}))
    rows = [[name, *(metrics[key] for key in keys)] for name, metrics in metrics_by_name.items()]
    columns = [_get_label(key) for key in (name_column, *keys)]
    return {"title": title, "columns": columns, "rows": rows}


def _get_label(key: str) -> str:
    return _KEY_LABELS.get(key, key.replace("_", " ").capitalize())
