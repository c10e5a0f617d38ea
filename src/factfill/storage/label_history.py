"""The append-only history of review labels, and the labels that follow from it.

An event is a label or the withdrawal of one. A label is *standing* until it is withdrawn. The
latest standing label of a triple is *effective*, so withdrawing it uncovers the one before.
"""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from factfill.graph.triples import TRIPLE_COLUMNS

TripleIds = tuple[str, str, str]

EVENT_SCHEMA = pl.Schema(
    {
        "id": pl.Int64(),
        **dict.fromkeys(TRIPLE_COLUMNS, pl.String()),
        "judged_true": pl.Boolean(),  # null for a withdrawal
        "withdrawn_id": pl.Int64(),  # null for a label
        "timestamp": pl.Int64(),  # microseconds since 1970, UTC
        "origin": pl.String(),
        "curator": pl.String(),
        "comment": pl.String(),
        "probability": pl.Float64(),  # these two as the curator saw them
        "evidence": pl.String(),
    }
)
JUDGED_AT = pl.from_epoch("timestamp", "us").dt.strftime("%Y-%m-%dT%H:%M:%SZ").alias("judged_at")


@dataclass(frozen=True, eq=False)
class LabelHistory:
    """A snapshot. Each frame has the columns of `EVENT_SCHEMA`, ordered by `id`."""

    events: pl.DataFrame
    is_migrated: bool = False
    """Whether it began as a version-0 file, where withdrawing a label deleted its row."""

    @property
    def last_event_id(self) -> int:
        return int(self.events["id"][-1]) if len(self.events) else 0

    @cached_property
    def standing(self) -> pl.DataFrame:
        is_withdrawn = pl.col("id").is_in(pl.col("withdrawn_id").drop_nulls().implode())
        return self.events.filter(pl.col("judged_true").is_not_null(), ~is_withdrawn)

    @cached_property
    def effective(self) -> pl.DataFrame:
        return self.standing.filter(pl.struct(TRIPLE_COLUMNS).is_last_distinct())

    @cached_property
    def latest_by_curator(self) -> pl.DataFrame:
        return self.standing.filter(pl.struct(*TRIPLE_COLUMNS, "curator").is_last_distinct())

    @cached_property
    def disagreements(self) -> pl.DataFrame:
        """Each curator's latest label of the triples on which those differ."""
        is_disputed = pl.col("judged_true").n_unique().over(TRIPLE_COLUMNS) > 1
        return self.latest_by_curator.filter(is_disputed)

    def select_triple(self, triple: TripleIds) -> LabelHistory:
        """Return the history of one `triple`. Its `last_event_id` is the triple's version."""
        head, relation, tail = triple
        return LabelHistory(self.events.filter(head=head, relation=relation, tail=tail))

    def count_labels(self) -> dict[str, int]:
        """Return the numbers of "accepted" and "rejected" triples."""
        accepted_count = int(self.effective["judged_true"].sum())
        return {"accepted": accepted_count, "rejected": len(self.effective) - accepted_count}


EMPTY_HISTORY = LabelHistory(pl.DataFrame(schema=EVENT_SCHEMA))
