"""The change log of a format 2 or 3 model, which recorded only its applied labels."""

import polars as pl

from factfill.array_types import State

_TRIPLE = ["head", "relation", "tail"]
_OLD_LABEL_SCHEMA = pl.Schema(
    dict.fromkeys([*_TRIPLE, "origin", "judged_at"], pl.String()) | {"judged_true": pl.Boolean()}
)


def build_change_log(root: State, graph: State) -> State:
    """Build the group from the old `root` group and the migrated `graph` group."""
    labels = _OLD_LABEL_SCHEMA.to_frame() if root["verdicts"] is None else root["verdicts"]
    judged_true = pl.col("judged_true")
    was_stored = pl.col("origin") == "audit"  # the other views offer only new triples for labeling
    label_change_count = len(labels.filter(judged_true != was_stored))
    labels = labels.select(
        *_TRIPLE,
        is_true=pl.when(was_stored).then(True),
        confidence=pl.lit(None, pl.Float64),
        mentions=pl.lit(None, pl.List(pl.String)),
        date=pl.lit(None, pl.Date),
        timestamp=pl.col("judged_at").str.to_datetime("%Y-%m-%dT%H:%M:%SZ").dt.epoch("us"),
        judged_true=judged_true,
    )
    # A label that the graph contradicts was reversed by the file of a later update.
    updates = (
        labels.with_columns(pl.col("timestamp") + 1, is_true=_mask_positives(labels, graph))
        .filter(pl.col("is_true") != judged_true)
        .drop("judged_true")
    )
    history = root["report"].get("updates")
    return {
        "updates": updates,
        "labels": labels,
        "entity_rows": None,
        "corpus_names": [],
        "unrecorded_count": max(0, history["facts"] - label_change_count) if history else None,
    }


def _mask_positives(labels: pl.DataFrame, graph: State) -> pl.Series:
    if labels.is_empty():
        return pl.Series(dtype=pl.Boolean)
    vocabularies = graph["entities"]["id"], graph["relations"]["id"], graph["entities"]["id"]
    keys = labels.select(
        pl.col(name).replace_strict(
            ids, pl.int_range(len(ids), dtype=pl.Int32, eager=True), default=-1
        )
        for name, ids in zip(_TRIPLE, vocabularies, strict=True)
    )
    positives = pl.concat([graph["positives"], graph["held_out"]]).join(
        keys, on=_TRIPLE, how="semi"
    )
    joined = keys.join(
        positives.with_columns(is_positive=True), on=_TRIPLE, how="left", maintain_order="left"
    )
    return joined["is_positive"].fill_null(False)
