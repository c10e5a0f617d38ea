"""Review labels as rows of the review page: the label of given triples, and filtered lists."""

from typing import Any, Literal, NamedTuple

import polars as pl

from factfill.graph.splits import DataSplit
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.inference.label_overlay import LabelOverlay
from factfill.inference.label_tables import format_events
from factfill.inference.search import search_vocabulary
from factfill.inference.short_ids import get_short_ids

Row = dict[str, Any]
LabelState = Literal["waiting", "applied", "overruled"]

_MAX_QUERY_WORDS = 8


class LabelFilter(NamedTuple):
    """Each field that is set must match. `curator` matches any curator of a triple's labels."""

    text: str = ""
    relation: str | None = None
    curator: str | None = None
    judged_true: bool | None = None
    state: LabelState | None = None
    disagreements: bool = False


def attach_labels(rows: list[Row], overlay: LabelOverlay) -> list[Row]:
    """Add to each row its triple's effective label, `version` and `state`, from one snapshot."""
    triples = pl.DataFrame(
        {column: [row[column] for row in rows] for column in TRIPLE_COLUMNS},
        schema=dict.fromkeys(TRIPLE_COLUMNS, pl.String),
    )
    history = overlay.history
    is_candidate = pl.col("head").is_in(triples["head"].implode())  # keeps the joins small
    for table in (
        history.effective.filter(is_candidate).select(
            *TRIPLE_COLUMNS, "judged_true", "curator", "comment"
        ),
        history.events.filter(is_candidate).group_by(TRIPLE_COLUMNS).agg(version=pl.max("id")),
        overlay.statuses.filter(is_candidate),
    ):
        triples = triples.join(table, on=TRIPLE_COLUMNS, how="left", maintain_order="left")
    labels = triples.with_columns(pl.col("version").fill_null(0)).to_dicts()
    return [row | label for row, label in zip(rows, labels, strict=True)]


def list_labels(
    split: DataSplit, overlay: LabelOverlay, filters: LabelFilter, offset: int, count: int
) -> list[Row]:
    """Return effective labels, newest first, each with the other curators' `other_verdicts`."""
    history = overlay.history
    labels = history.effective
    if filters.curator is not None:
        own_labels = history.standing.filter(curator=filters.curator)
        labels = _select_triples(labels, own_labels)
    page = _filter_events(split, overlay, labels, filters).reverse().slice(offset, count)
    others = (
        _select_triples(history.latest_by_curator, page)
        .join(page, on="id", how="anti", maintain_order="left")
        .group_by(TRIPLE_COLUMNS)
        .agg(other_verdicts=pl.struct("curator", "judged_true", "comment"))
    )
    table = format_events(page, split.graph.entities, split.graph.relations)
    table = table.join(others, on=TRIPLE_COLUMNS, how="left", maintain_order="left")
    rows = [row | {"other_verdicts": row["other_verdicts"] or []} for row in table.to_dicts()]
    return attach_labels(rows, overlay)


def list_events(
    split: DataSplit, overlay: LabelOverlay, filters: LabelFilter, offset: int, count: int
) -> list[Row]:
    """Return labels and withdrawals, newest first."""
    events = overlay.history.events
    if filters.curator is not None:
        events = events.filter(curator=filters.curator)
    page = _filter_events(split, overlay, events, filters).reverse().slice(offset, count)
    return format_events(page, split.graph.entities, split.graph.relations).to_dicts()


def count_states(overlay: LabelOverlay) -> dict[str, int]:
    """Count the triples that are "waiting" or "overruled", and the waiting "withdrawals"."""
    states = overlay.statuses["state"]
    return {
        "waiting": int((states == "waiting").sum()),
        "overruled": int((states == "overruled").sum()),
        "withdrawals": overlay.labels["judged_true"].null_count(),
    }


def _filter_events(
    split: DataSplit, overlay: LabelOverlay, events: pl.DataFrame, filters: LabelFilter
) -> pl.DataFrame:
    """Apply every field of `filters` except `curator`."""
    if filters.relation is not None:
        events = events.filter(relation=filters.relation)
    if filters.judged_true is not None:
        events = events.filter(judged_true=filters.judged_true)
    if filters.state is not None:
        events = _select_triples(events, overlay.statuses.filter(state=filters.state))
    if filters.disagreements:
        events = _select_triples(events, overlay.history.disagreements)
    for word in filters.text.lower().split()[:_MAX_QUERY_WORDS]:
        events = _search_events(split, events, word)
    return events


def _search_events(split: DataSplit, events: pl.DataFrame, word: str) -> pl.DataFrame:
    """Keep the `events` with `word` in a name or id of their triple, or in the comment."""
    entities = split.graph.entities
    matching_ids = search_vocabulary(split, word, "entity", len(entities))["id"].implode()
    # The search index omits the entities that the model lacks, so ids are also matched as text.
    short_ids = [pl.lit(get_short_ids(entities, events[side])) for side in ("head", "tail")]
    relation_name = pl.lit(split.graph.relations.get_names(events["relation"]))
    text = pl.concat_str(
        *short_ids, "relation", relation_name, "comment", separator=" ", ignore_nulls=True
    )
    return events.filter(
        pl.any_horizontal(pl.col("head", "tail").is_in(matching_ids))
        | text.str.to_lowercase().str.contains(word, literal=True)
    )


def _select_triples(rows: pl.DataFrame, triples: pl.DataFrame) -> pl.DataFrame:
    return rows.join(triples, on=TRIPLE_COLUMNS, how="semi", maintain_order="left")
