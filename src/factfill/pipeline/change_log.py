"""The changes that updates and review labels have made to a model's training files.

The log is stored with the model, so the two are replaced together. It lets retraining repeat the
changes, and lets a withdrawn label be reverted.
"""

from dataclasses import dataclass, field
from typing import Self

import polars as pl

from factfill.array_types import State
from factfill.graph.metadata import GraphMetadata
from factfill.graph.triple_states import ANNOTATION_COLUMNS, STATE_COLUMNS, STATE_SCHEMA
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.storage.label_history import LabelHistory

UPDATE_SCHEMA = pl.Schema({**STATE_SCHEMA, "timestamp": pl.Int64()})
LABEL_SCHEMA = pl.Schema({**UPDATE_SCHEMA, "judged_true": pl.Boolean()})
_LABEL_KEY = [*TRIPLE_COLUMNS, "judged_true", "timestamp"]


@dataclass(frozen=True, eq=False)
class ChangeLog:
    updates: pl.DataFrame = field(default_factory=UPDATE_SCHEMA.to_frame)
    """The state that the files of an update last gave each triple, and the time of that update."""
    labels: pl.DataFrame = field(default_factory=LABEL_SCHEMA.to_frame)
    """The applied labels, each with the state that its triple had before any label."""
    entity_rows: pl.DataFrame | None = None
    """The names, descriptions and types that updates gave."""
    metadata: GraphMetadata = field(default_factory=GraphMetadata)
    """The literals and the text of relations that updates gave."""
    corpus_names: list[str] = field(default_factory=list)
    """The file names of the last corpus that an update gave. The model keeps no copy of it."""
    unrecorded_count: int | None = None
    """The triples that the files of updates added or removed before format 4, which only counted
    them. None if there was no such update."""

    def get_state(self) -> State:
        return {
            "updates": self.updates,
            "labels": self.labels,
            "entity_rows": self.entity_rows,
            **self.metadata.get_state(),
            "corpus_names": self.corpus_names,
            "unrecorded_count": self.unrecorded_count,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            state["updates"],
            state["labels"],
            state["entity_rows"],
            GraphMetadata.from_state(state),
            state["corpus_names"],
            state["unrecorded_count"],
        )

    def merge_history(self, history: LabelHistory) -> pl.DataFrame:
        """Return each triple that has a label in force or an applied one, oldest label first.

        `judged_true` and `timestamp` are null if its labels are withdrawn. `is_pending` says that
        the model has yet to apply this. An applied label of which `history` has no event stays in
        force, so that a model that is copied without its label file does not change.
        """
        untracked = self.labels.join(history.events, on=TRIPLE_COLUMNS, how="anti")
        if history.is_migrated:  # a missing row was withdrawn
            untracked = untracked.clear()
        in_force = pl.concat(part.select(_LABEL_KEY) for part in (untracked, history.effective))
        withdrawn = self.labels.join(in_force, on=TRIPLE_COLUMNS, how="anti").select(TRIPLE_COLUMNS)
        applied = self.labels.select(_LABEL_KEY).with_columns(is_pending=False)
        return (
            pl.concat([in_force, withdrawn], how="diagonal")
            .join(applied, on=_LABEL_KEY, how="left", maintain_order="left")
            .with_columns(pl.col("is_pending").fill_null(True))
        )

    def resolve_states(self, labels: pl.DataFrame) -> pl.DataFrame:
        """Add to `labels`, from `merge_history`, the state that each triple should have.

        The later of a label and an update's file counts. Without either, the triple has its state
        from before any label. A label of true keeps its confidence, mentions and date.
        """
        earlier = pl.concat(
            [self.labels.select(STATE_SCHEMA.names()), self.updates], how="diagonal"
        )
        earlier = earlier.unique(TRIPLE_COLUMNS, keep="last").rename({"timestamp": "updated_at"})
        is_label_latest = pl.col("timestamp") > pl.col("updated_at").fill_null(-1)
        is_true = pl.when(is_label_latest).then("judged_true").otherwise("is_true")
        return (
            labels.join(earlier, on=TRIPLE_COLUMNS, how="left", maintain_order="left")
            .with_columns(is_true=is_true)
            .with_columns(pl.when("is_true").then(pl.col(ANNOTATION_COLUMNS)))
            .select(*labels.columns, *STATE_COLUMNS)
        )


def build_label_records(labels: pl.DataFrame, base_states: pl.DataFrame) -> pl.DataFrame:
    """Return `ChangeLog.labels` for those of `labels` that are in force."""
    records = labels.drop_nulls("judged_true").select(_LABEL_KEY)
    joined = records.join(base_states, on=TRIPLE_COLUMNS, how="left", maintain_order="left")
    return joined.select(LABEL_SCHEMA.names())
