"""Triple states: what a graph says of some triples, by id, in a form that can be written back.

A state has `is_true` (null if the triple is neither positive nor negative), and the `confidence`,
`mentions` and `date` of a positive triple.
"""

import polars as pl

from factfill.graph.splits import DataSplit
from factfill.graph.triples import IS_NEGATIVE, TRIPLE_COLUMNS

ANNOTATION_COLUMNS = ("confidence", "mentions", "date")
STATE_COLUMNS = ("is_true", *ANNOTATION_COLUMNS)
STATE_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(TRIPLE_COLUMNS, pl.String()),
        "is_true": pl.Boolean(),
        "confidence": pl.Float64(),
        "mentions": pl.List(pl.String),
        "date": pl.Date(),
    }
)


def get_graph_states(split: DataSplit, triples: pl.DataFrame) -> pl.DataFrame:
    """Return the state in `split` of each of `triples`, which has ids."""
    graph, ids = split.graph, triples.select(TRIPLE_COLUMNS)
    keys = graph.encode_rows(ids)
    tables = {
        True: (graph.positives, split.held_out),
        False: (graph.negatives, split.held_out_negatives),
    }
    stored = pl.concat(
        table.frame.join(keys, on=TRIPLE_COLUMNS, how="semi").with_columns(is_true=is_true)
        for is_true, pair in tables.items()
        for table in pair
    )
    return ids.hstack(_lookup_states(keys, stored))


def get_row_states(rows: pl.DataFrame, triples: pl.DataFrame) -> pl.DataFrame:
    """Return the state that input `rows` give each of `triples`, as `build_split` merges them."""
    ids = triples.select(TRIPLE_COLUMNS)
    mentions = pl.col("mention").drop_nulls().unique().sort()
    stored = (
        rows.join(ids, on=TRIPLE_COLUMNS, how="semi")
        .group_by(TRIPLE_COLUMNS)
        .agg(pl.mean("confidence"), pl.min("date"), is_true=~IS_NEGATIVE.any(), mentions=mentions)
        .with_columns(mentions=pl.when(pl.col("mentions").list.len() > 0).then("mentions"))
    )
    return ids.hstack(_lookup_states(ids, stored))


def inherit_dates(states: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Give each positive one of `states` the date of the input `rows`, if that is earlier."""
    row_dates = get_row_states(rows, states)["date"]
    return states.with_columns(date=pl.when("is_true").then(pl.min_horizontal("date", row_dates)))


def convert_to_rows(states: pl.DataFrame) -> pl.DataFrame:
    """Return input rows that state the positive and negative `states`: one for each mention."""
    return (
        states.drop_nulls("is_true")
        .select(
            *TRIPLE_COLUMNS,
            confidence=pl.when("is_true").then("confidence").otherwise(0.0),
            mention=pl.when("is_true").then("mentions"),
            date=pl.when("is_true").then("date"),
        )
        .explode("mention")
    )


def _lookup_states(keys: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
    joined = keys.join(stored, on=TRIPLE_COLUMNS, how="left", maintain_order="left")
    return joined.select("is_true", pl.when("is_true").then(pl.col(ANNOTATION_COLUMNS)))
