"""Replacing a model without losing the review labels and updates of its directory."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from factfill.errors import FactfillError
from factfill.graph.entity_attributes import merge_entity_rows
from factfill.graph.metadata import GraphMetadata
from factfill.graph.splits import DataSplit
from factfill.graph.triple_states import (
    STATE_COLUMNS,
    STATE_SCHEMA,
    convert_to_rows,
    get_row_states,
    inherit_dates,
)
from factfill.graph.triples import TRIPLE_COLUMNS, deduplicate_triples, to_triple_array
from factfill.io.files import FilePath
from factfill.pipeline.artifacts import ModelArtifacts
from factfill.pipeline.change_log import ChangeLog, build_label_records
from factfill.pipeline.dataset import TrainingInputs
from factfill.pipeline.serialization import load_graph_and_changes
from factfill.pipeline.update_recovery import recover_updates, salvage_change_log
from factfill.storage.label_history import LabelHistory
from factfill.storage.model_directory import MANIFEST_FILE, ModelCorruptionError
from factfill.storage.review_labels import ReviewLabelStore

logger = logging.getLogger("factfill")

MIN_SHARED_FRACTION = 0.2
"""Two graphs are versions of one if they share this fraction of the smaller one's triples."""

_DISCARD_HINT = "choose another directory, or pass `discard_updates=True` to start clean"


@dataclass(frozen=True)
class CurationState:
    """What curators have added to a model directory. Hold its write lock while this is in use."""

    store: ReviewLabelStore
    history: LabelHistory
    change_log: ChangeLog
    split: DataSplit | None
    """None if the directory has no model that can be read."""

    @classmethod
    def from_directory(cls, directory: Path) -> CurationState:
        store, split, change_log = ReviewLabelStore(directory), None, None
        if (directory / MANIFEST_FILE).exists():
            try:
                split, change_log = load_graph_and_changes(directory)
            except ModelCorruptionError:
                logger.warning(f"replacing the damaged model in {directory}")
        return cls(store, store.read_history(), change_log or salvage_change_log(directory), split)

    def discard_labels(self) -> None:
        """Withdraw the labels that were read. Those added since then are kept."""
        if count := len(self.history.effective):
            self.store.discard_labels(self.history.last_event_id)
            logger.info(f"withdrew {count:,} verdicts; the history of verdicts still lists them")

    def merge_into_inputs(self, inputs: TrainingInputs) -> tuple[ChangeLog, dict[str, Any] | None]:
        """Edit `inputs` in place, so that labels and updates override the training files.

        Returns the new model's change log, and the `carried_over` report.
        """
        if self._is_empty:
            return ChangeLog(), None
        file_rows = inputs.concatenate_rows()
        self._check_same_graph(file_rows)
        log = self.change_log
        if self.split and log.unrecorded_count is not None:
            log = recover_updates(log, self.split, file_rows, inputs.entity_rows)
        labels = log.merge_history(self.history).drop_nulls("judged_true")
        log = replace(
            log,
            updates=inherit_dates(log.updates, file_rows),
            labels=build_label_records(labels, get_row_states(file_rows, labels)),
        )
        states = pl.concat(
            part.select(STATE_SCHEMA.names()) for part in (log.updates, log.resolve_states(labels))
        ).unique(TRIPLE_COLUMNS, keep="last", maintain_order=True)

        file_states = get_row_states(file_rows, states)
        changed = states.filter(
            states[STATE_COLUMNS].to_struct() != file_states[STATE_COLUMNS].to_struct()
        )
        inputs.replace_triples(changed, convert_to_rows(changed))
        entity_conflicts = _find_entity_conflicts(log.entity_rows, inputs.entity_rows)
        if log.entity_rows is not None:
            parts = [rows for rows in (log.entity_rows, inputs.entity_rows) if rows is not None]
            inputs.entity_rows = merge_entity_rows([rows.lazy() for rows in parts])
        inputs.metadata, metadata_conflict_count = _merge_metadata(inputs.metadata, log.metadata)

        has_other_confidence = (states["confidence"] - file_states["confidence"]).abs() > 1e-6
        conflicts = states.filter(
            (states["is_true"] != file_states["is_true"]) | has_other_confidence
        )
        report = {
            "verdicts": len(labels),
            "facts": len(log.updates),
            "entities": 0 if log.entity_rows is None else len(log.entity_rows),
            "relations": len(log.metadata.relation_rows),
            "literals": len(log.metadata.literals),
            "conflicts": len(conflicts) + len(entity_conflicts) + metadata_conflict_count,
        }
        updated = [f"{report[key]:,} {key}" for key in ("relations", "literals") if report[key]]
        updated.insert(0, f"{report['facts']:,} facts")
        logger.info(
            f"keeping {report['verdicts']:,} verdicts, and updates to {', '.join(updated)} "
            f"and {report['entities']:,} entities; `discard_updates=True` starts clean"
        )
        if len(conflicts):
            logger.warning(
                f"the files contradict verdicts or updates on {len(conflicts):,} facts, such as "
                f"{conflicts.select(TRIPLE_COLUMNS).row(0)!r}; the verdicts and updates win"
            )
        if entity_conflicts:
            logger.warning(
                f"the files describe {len(entity_conflicts):,} entities differently than updates "
                f"did, such as {entity_conflicts[0]!r}; the updates win"
            )
        return log, report

    def check_corpus(self, corpus: list[FilePath]) -> None:
        """Warn if `corpus` lacks a file that an update gave, which cannot be carried over."""
        names = {Path(path).name for path in corpus}
        for name in self.change_log.corpus_names:
            if name not in names:
                logger.warning(
                    f"an update gave the corpus {name}, of which the model keeps no copy; "
                    "add it to `corpus` to train on it"
                )

    def check_replaceable_by(self, artifacts: ModelArtifacts) -> None:
        """Raise if saving `artifacts` here would lose updates, or inherit foreign labels."""
        if self._is_empty:
            return
        old, new = self.change_log, artifacts.change_log
        lost_updates = old.updates.join(new.updates, on=[*TRIPLE_COLUMNS, "timestamp"], how="anti")
        loses_entities = old.entity_rows is not None and not (
            new.entity_rows is not None and old.entity_rows.equals(new.entity_rows)
        )
        loses_unrecorded = old.unrecorded_count not in (None, new.unrecorded_count)
        lost_metadata = new.metadata.select_changes(old.metadata)
        if len(lost_updates) or loses_entities or lost_metadata or loses_unrecorded:
            raise FactfillError(
                f"the model in {self.store.model_directory} has updates that this one lacks; "
                f"train with `out` to keep them, {_DISCARD_HINT}"
            )
        self._check_same_graph(artifacts.graph.decode_triples(artifacts.split.known_triples))

    @property
    def _is_empty(self) -> bool:
        log = self.change_log
        has_attributes = log.entity_rows is not None or log.metadata
        if len(log.updates) or has_attributes or log.unrecorded_count is not None:
            return False
        return log.merge_history(self.history)["judged_true"].count() == 0

    def _check_same_graph(self, rows: pl.DataFrame) -> None:
        if split := self.split:
            encoded = split.graph.encode_rows(rows.select(TRIPLE_COLUMNS))
            known = deduplicate_triples(encoded.filter(pl.min_horizontal(TRIPLE_COLUMNS) >= 0))
            shared_count = split.positive_set.contains(to_triple_array(known)).sum()
            fraction = shared_count / min(len(rows), len(split.known_triples))
            detail = "of their facts are shared"
        else:
            ids = pl.concat([rows["head"], rows["tail"]]).implode()
            has_known_ids = pl.any_horizontal(pl.col("head", "tail").is_in(ids))
            parts = self.history.effective, self.change_log.labels, self.change_log.updates
            triples = pl.concat(part.select(TRIPLE_COLUMNS) for part in parts)
            fraction = triples.select(has_known_ids.mean().fill_null(1)).item()
            detail = "of them are about its entities"
        if fraction < MIN_SHARED_FRACTION:
            raise FactfillError(
                f"{self.store.model_directory} holds verdicts or updates of a different graph "
                f"than this one ({fraction:.0%} {detail}); {_DISCARD_HINT}"
            )


def _merge_metadata(given: GraphMetadata, updated: GraphMetadata) -> tuple[GraphMetadata, int]:
    """Return `given` with the `updated` values, and the number of its rows that those replace."""
    merged = given.apply_overrides(updated)
    conflicts = merged.select_changes(given)
    if conflicts:
        ids = pl.concat([conflicts.relation_rows["id"], conflicts.literals["id"]])
        logger.warning(
            f"the files give {len(conflicts):,} literals or relation texts differently than "
            f"updates did, such as those of {ids[0]!r}; the updates win"
        )
    return merged, len(conflicts)


def _find_entity_conflicts(updated: pl.DataFrame | None, given: pl.DataFrame | None) -> list[str]:
    """Return the ids to which both tables give a name, description or type, and they differ."""
    if updated is None or given is None:
        return []
    differs = (pl.col(name) != pl.col(f"{name}_right") for name in ("name", "description", "type"))
    joined = updated.join(given, on="id", maintain_order="left")
    return joined.filter(pl.any_horizontal(differs))["id"].to_list()
