"""Review labels as queries see them: in effect at once, before an update applies them."""

from functools import cached_property
from typing import Any

import polars as pl

from factfill.array_types import IntArray
from factfill.graph.splits import DataSplit
from factfill.graph.triple_states import STATE_COLUMNS
from factfill.graph.triples import TRIPLE_COLUMNS, TripleTable, to_triple_array, to_triple_frame
from factfill.pipeline.artifacts import ModelArtifacts
from factfill.pipeline.change_log import ChangeLog
from factfill.storage.label_history import EMPTY_HISTORY, LabelHistory
from factfill.storage.review_labels import ReviewLabelStore

_NO_CHANGES = pl.DataFrame(
    schema={"index": pl.UInt32, "confidence": pl.Float64, "status": pl.String}
)


class LabelOverlay:
    """The labels of one `history`, relative to the `split` and `change_log` of one model."""

    def __init__(self, history: LabelHistory, split: DataSplit, change_log: ChangeLog) -> None:
        self.history, self.graph = history, split.graph
        self.labels = change_log.resolve_states(change_log.merge_history(history))
        """By id, with the columns of `ChangeLog.resolve_states`."""
        encoded = self.graph.encode_rows(self.labels).filter(pl.min_horizontal(TRIPLE_COLUMNS) >= 0)
        self._labeled = encoded.drop_nulls("judged_true").select(TRIPLE_COLUMNS)
        pending = encoded.filter("is_pending").select(*TRIPLE_COLUMNS, *STATE_COLUMNS)
        self.changes = _drop_confirmations(pending, split)
        """The encoded triples whose state the next update will set."""
        is_true = pl.col("is_true")
        self.positives, self.negatives, self.cleared = (
            TripleTable(self.changes.filter(condition))
            for condition in (is_true, ~is_true, is_true.is_null())
        )

    @cached_property
    def statuses(self) -> pl.DataFrame:
        """The triples of `labels`, each with the `state` "waiting", "applied" or "overruled"."""
        state = (
            pl.when("is_pending")
            .then(pl.lit("waiting"))
            .when(pl.col("is_true") != pl.col("judged_true"))
            .then(pl.lit("overruled"))
            .otherwise(pl.lit("applied"))
        )
        return self.labels.select(*TRIPLE_COLUMNS, state=state)

    def exclude_labeled(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Drop the encoded `rows` whose triple has a label."""
        if self._labeled.is_empty():
            return rows
        return rows.join(self._labeled, on=TRIPLE_COLUMNS, how="anti", maintain_order="left")

    def find_changes(self, triples: IntArray) -> pl.DataFrame:
        """Return the `index`, new `status` and `confidence` of the `triples` that will change."""
        if self.changes.is_empty():  # the join would add 2 ms to every query
            return _NO_CHANGES
        rows = to_triple_frame(triples).with_row_index().join(self.changes, on=TRIPLE_COLUMNS)
        statuses = {True: "stored", False: "false"}
        return rows.select(
            "index",
            pl.col("confidence").fill_null(1.0),
            status=pl.col("is_true").replace_strict(statuses, default="new"),
        )


class LabelTracker:
    """Keeps one model's overlay current with `store`. Without a store, there are no new labels."""

    def __init__(self, store: ReviewLabelStore | None) -> None:
        self.store = store
        self._overlay: LabelOverlay | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return LabelTracker, (self.store,)

    def get_overlay(self, artifacts: ModelArtifacts) -> LabelOverlay:
        history = self.store.read_history() if self.store else EMPTY_HISTORY
        if (overlay := self._overlay) is None or overlay.history is not history:
            overlay = self._overlay = LabelOverlay(history, artifacts.split, artifacts.change_log)
        return overlay


def _drop_confirmations(states: pl.DataFrame, split: DataSplit) -> pl.DataFrame:
    """Drop the true `states` of triples that `split` stores, which keep their confidences."""
    if not states["is_true"].any():
        return states
    is_stored = pl.Series(split.positive_set.contains(to_triple_array(states)))
    return states.filter(~(is_stored & states["is_true"].fill_null(False)))
