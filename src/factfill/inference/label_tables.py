"""Review labels as the tables that users see and download."""

import polars as pl

from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.graph.vocabulary import Vocabulary
from factfill.storage.label_history import JUDGED_AT


def format_labels(
    labels: pl.DataFrame, entities: Vocabulary | None, relations: Vocabulary | None = None
) -> pl.DataFrame:
    """Format standing `labels`. `train` reads this table, with rejected facts as false.

    It has no `probability`, which the reader would take as a confidence.
    """
    return labels.select(
        *TRIPLE_COLUMNS,
        "judged_true",
        "origin",
        JUDGED_AT,
        (~pl.col("judged_true")).alias("negated"),
        *_build_name_columns(labels, entities, relations),
        "curator",
        "comment",
    )


def format_events(
    events: pl.DataFrame, entities: Vocabulary | None, relations: Vocabulary | None = None
) -> pl.DataFrame:
    """Format `events` of the history. A withdrawal has a `withdrawn_id` and no `judged_true`."""
    return events.select(
        "id",
        *TRIPLE_COLUMNS,
        "judged_true",
        "withdrawn_id",
        "origin",
        JUDGED_AT,
        *_build_name_columns(events, entities, relations),
        "curator",
        "comment",
        "probability",
        "evidence",
    )


def _build_name_columns(
    rows: pl.DataFrame, entities: Vocabulary | None, relations: Vocabulary | None
) -> list[pl.Series]:
    return [
        vocabulary.get_names(rows[column]).alias(f"{column}_name")
        for column, vocabulary in zip(TRIPLE_COLUMNS, (entities, relations, entities), strict=True)
        if vocabulary and vocabulary.has_names
    ]
