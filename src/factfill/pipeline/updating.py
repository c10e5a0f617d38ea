"""One update of a model: its review labels and new rows become a delta, and a report."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, get_args

import polars as pl

from factfill.graph.delta import GraphDelta, Outcome, apply_delta
from factfill.graph.entity_attributes import merge_entity_rows
from factfill.graph.metadata import GraphMetadata
from factfill.graph.triple_states import STATE_SCHEMA, convert_to_rows, get_graph_states
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.io.files import FilePath
from factfill.pipeline.artifacts import ModelArtifacts
from factfill.pipeline.change_log import ChangeLog, build_label_records
from factfill.pipeline.incremental_training import UpdatePipeline, reread_text
from factfill.pipeline.input_warnings import log_update_inputs
from factfill.runtime.fingerprint import compute_fingerprint
from factfill.runtime.progress import StageTimer
from factfill.storage.label_history import LabelHistory
from factfill.storage.review_labels import create_timestamp
from factfill.text.corpus_pipeline import CorpusData

logger = logging.getLogger("factfill")

MAX_CHANGED_FRACTION = 0.25
"""Once updates have changed this fraction of the triples or entities, retraining is advised."""

_LABEL_PRIORITY, _FILE_PRIORITY = range(2)
"""A file is given at the time of the update, so it is later than every label."""


class UpdateInputs(NamedTuple):
    history: LabelHistory
    rows: pl.DataFrame
    """Positive and negative, from the update's files."""
    entity_rows: pl.DataFrame | None
    metadata: GraphMetadata
    corpus: list[FilePath]


def apply_update(
    artifacts: ModelArtifacts, inputs: UpdateInputs, threads: int, timer: StageTimer
) -> tuple[ModelArtifacts | None, dict[str, Any]]:
    """Return the artifacts to save, or None if `inputs` have nothing new, and the report."""
    timestamp, old_log = create_timestamp(inputs.history), artifacts.change_log
    labels = old_log.resolve_states(old_log.merge_history(inputs.history))
    pending = labels.filter("is_pending")
    label_rows = convert_to_rows(pending).with_columns(priority=_LABEL_PRIORITY)
    cleared = pending.filter(pl.col("is_true").is_null())
    delta = apply_delta(
        artifacts.split,
        pl.concat([label_rows, inputs.rows.with_columns(priority=_FILE_PRIORITY)]),
        inputs.entity_rows,
        allow_text_only=artifacts.base_models.context.text_index is not None,
        cleared_rows=cleared.join(inputs.rows, on=TRIPLE_COLUMNS, how="anti"),
    )
    file_outcomes = delta.outcomes[len(label_rows) :]
    change_log = _extend_change_log(old_log, labels, inputs, file_outcomes, delta, timestamp)
    timer.record_stage("read")
    corpus = reread_text(artifacts, delta, inputs.corpus, threads)
    totals = _extend_totals(artifacts.report, delta, corpus)
    has_new_corpus = totals["text"] != artifacts.report.get("updates", {}).get("text")
    is_changed = delta.changes_triples or delta.changes_text or has_new_corpus
    log_update_inputs(artifacts, delta, file_outcomes)
    _warn_of_overruled_labels(labels, change_log)

    before, after = delta.before.graph.shape, delta.after.graph.shape
    sizes = {
        "facts": after.triple_count + len(delta.after.held_out),
        "entities": after.entity_count,
        "relations": after.relation_count,
    }
    changed_fraction = max(totals[key] / totals[f"trained_{key}"] for key in ("facts", "entities"))
    if is_changed:
        artifacts = UpdatePipeline(artifacts, delta, corpus, threads, timer).run()
        coverage = corpus.coverage.to_report() if corpus else artifacts.report["text"]
        training_report = artifacts.report | sizes | {"text": coverage, "updates": totals}
        artifacts = replace(artifacts, report=training_report)
        if changed_fraction >= MAX_CHANGED_FRACTION:
            logger.warning(
                f"updates have changed the graph by {changed_fraction:.0%} since it was trained, "
                "and its rules and probabilities date from then; train it again"
            )
    metadata_changes = artifacts.graph.metadata.select_changes(
        inputs.metadata.filter_entities(artifacts.graph.entities)
    )
    if metadata_changes:
        artifacts, is_changed = _override_metadata(artifacts, metadata_changes), True
        change_log = replace(
            change_log, metadata=old_log.metadata.apply_overrides(metadata_changes)
        )
    label_outcomes = (
        label_rows.with_columns(outcome=delta.outcomes[: len(label_rows)])
        .unique(TRIPLE_COLUMNS, keep="first")
        .join(pending.drop_nulls("judged_true"), on=TRIPLE_COLUMNS, how="semi")["outcome"]
    )
    is_calibrated = artifacts.calibrator and artifacts.calibrator.is_calibrated
    report = {
        "changed": is_changed,
        "verdicts": _count_outcomes(label_outcomes),
        "undone": pending["judged_true"].null_count(),
        "rows": _count_outcomes(file_outcomes),
        "described": delta.entity_outcomes,
        "described_relations": len(metadata_changes.relation_rows),
        "literals": len(metadata_changes.literals),
        **sizes,
        "new_entities": after.entity_count - before.entity_count,
        "new_relations": after.relation_count - before.relation_count,
        "calibration": "kept" if is_calibrated else None,
        "changed_share": changed_fraction,
    }
    if not is_changed and pending.is_empty() and change_log.updates.equals(old_log.updates):
        return None, report
    return replace(artifacts, change_log=change_log), report


def _override_metadata(artifacts: ModelArtifacts, overrides: GraphMetadata) -> ModelArtifacts:
    """No component is fitted on metadata, so only the split to be saved changes."""
    graph = artifacts.graph.with_metadata(artifacts.graph.metadata.apply_overrides(overrides))
    return replace(artifacts, split=replace(artifacts.split, graph=graph))


def _extend_change_log(
    log: ChangeLog,
    labels: pl.DataFrame,
    inputs: UpdateInputs,
    file_outcomes: pl.Series,
    delta: GraphDelta,
    timestamp: int,
) -> ChangeLog:
    """Record the file rows that change the graph, or that a label would otherwise override."""
    triples = inputs.rows.select(TRIPLE_COLUMNS)
    update_times = log.updates.select(*TRIPLE_COLUMNS, updated_at="timestamp")
    has_no_later_update = (pl.col("timestamp") > pl.col("updated_at")).fill_null(True)
    labeled = labels.join(update_times, on=TRIPLE_COLUMNS, how="left").filter(has_no_later_update)
    recorded = pl.concat(
        [
            triples.filter(~file_outcomes.is_in(["unchanged", "overruled"])),
            triples.join(labeled, on=TRIPLE_COLUMNS, how="semi", maintain_order="left"),
        ]
    ).unique(maintain_order=True)
    states = get_graph_states(delta.after, recorded)
    updates = pl.concat([log.updates, states.with_columns(timestamp=pl.lit(timestamp, pl.Int64))])

    newly_labeled = labels.join(log.labels, on=TRIPLE_COLUMNS, how="anti")
    base_states = pl.concat(
        [log.labels.select(STATE_SCHEMA.names()), get_graph_states(delta.before, newly_labeled)]
    )
    entity_rows = log.entity_rows
    if inputs.entity_rows is not None and delta.changes_text:
        changed_rows = inputs.entity_rows.filter(pl.col("id").is_in(delta.changed_ids.implode()))
        parts = [rows.lazy() for rows in (changed_rows, entity_rows) if rows is not None]
        entity_rows = merge_entity_rows(parts)
    return replace(
        log,
        updates=updates.unique(TRIPLE_COLUMNS, keep="last", maintain_order=True),
        labels=build_label_records(labels, base_states),
        entity_rows=entity_rows,
        corpus_names=[Path(path).name for path in inputs.corpus] or log.corpus_names,
    )


def _warn_of_overruled_labels(labels: pl.DataFrame, change_log: ChangeLog) -> None:
    obeyed = labels.filter(pl.col("judged_true") == pl.col("is_true"))
    states = change_log.resolve_states(obeyed.select(*TRIPLE_COLUMNS, "judged_true", "timestamp"))
    if count := (states["judged_true"] != states["is_true"]).sum():
        logger.warning(f"the files contradict {count:,} verdicts, and take precedence")


def _count_outcomes(outcomes: pl.Series) -> dict[str, int]:
    return {name: int((outcomes == name).sum()) for name in get_args(Outcome)}


def _extend_totals(
    report: dict[str, Any], delta: GraphDelta, corpus: CorpusData | None
) -> dict[str, Any]:
    """Count the `facts` and `entities` that all updates changed, and hash the latest `text`."""
    before, after = delta.before.graph.shape, delta.after.graph.shape
    totals: dict[str, Any] = report.get("updates") or {
        "trained_facts": len(delta.before.known_triples),
        "trained_entities": before.entity_count,
        "facts": 0,
        "entities": 0,
        "text": None,
    }
    changed_count = delta.outcomes.is_in(["added", "restored", "removed"]).sum()
    return totals | {
        "facts": totals["facts"] + changed_count + len(delta.cleared),
        "entities": totals["entities"] + after.entity_count - before.entity_count,
        "text": compute_fingerprint(corpus) if corpus else totals["text"],
    }
