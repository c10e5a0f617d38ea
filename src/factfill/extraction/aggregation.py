"""Aggregation of mention-level extractions by triple and by entity pair.

A pair key is entity · entity_count + other entity. A triple key is the pair key of (head, tail)
· relation_count + relation.
"""

import numpy as np
import polars as pl
from polars.dataframe.group_by import GroupBy

from factfill.array_types import IntArray
from factfill.extraction.lexical_patterns import PAIR_COLUMNS
from factfill.graph.triples import HEAD, RELATION, TAIL, GraphShape
from factfill.text.mentions import SPAN_COLUMNS

TRIPLE_SPAN_COLUMNS = ("head_start", "head_end", "tail_start", "tail_end")


def encode_triple_keys(triples: IntArray, shape: GraphShape) -> IntArray:
    """Return the int64 key of each of `triples`."""
    pair_keys = triples[:, HEAD].astype(np.int64) * shape.entity_count + triples[:, TAIL]
    return pair_keys * shape.relation_count + triples[:, RELATION]


def decode_triple_keys(keys: IntArray, shape: GraphShape) -> IntArray:
    """Return the int32 triples [len(keys), 3] of `keys`."""
    pair_keys, relations = np.divmod(keys, shape.relation_count)
    heads, tails = np.divmod(pair_keys, shape.entity_count)
    return np.stack([heads, relations, tails], axis=1).astype(np.int32)


def aggregate_by_triple(
    mentions: pl.DataFrame, extractions: pl.DataFrame, shape: GraphShape
) -> pl.DataFrame:
    """Return one row per triple of `extractions` (from `extract_relations`), sorted by `key`.

    `max_confidence` and `confidence_sum` are over distinct sentences. `is_stated`, `mention_index`
    and `is_inverse` describe the best mention: a stated one if any, then the most confident.
    """
    first, second, sentence = (
        mentions[column].gather(extractions["mention_index"])
        for column in (*PAIR_COLUMNS, "sentence")
    )
    is_inverse = extractions["edge_type"] >= shape.relation_count
    heads, tails = second.zip_with(is_inverse, first), first.zip_with(is_inverse, second)
    triples = np.stack([heads, extractions["edge_type"] % shape.relation_count, tails], axis=1)
    keys = encode_triple_keys(triples, shape)
    return (
        extractions.with_columns(sentence, key=keys, is_inverse=is_inverse)
        .sort(
            "key", "is_stated", "confidence", "mention_index", descending=[False, True, True, False]
        )
        .filter(pl.struct("key", "sentence").is_first_distinct())
        .group_by("key", maintain_order=True)
        .agg(
            pl.first("is_stated", "mention_index", "is_inverse"),
            max_confidence=pl.col("confidence").max(),
            confidence_sum=pl.col("confidence").cast(pl.Float64).sum().cast(pl.Float32),
        )
    )


def aggregate_by_pair(
    mentions: pl.DataFrame, triple_rows: pl.DataFrame, shape: GraphShape
) -> pl.DataFrame:
    """Return `pair_key` (sorted), `sentence_count` and `max_confidence` of each mentioned pair.

    Each pair appears in both orders. `triple_rows` is the result of `aggregate_by_triple`.
    """
    entity_count = shape.entity_count

    def group_by_pair(frame: pl.DataFrame, pair_key: pl.Expr) -> GroupBy:
        swapped_key = pair_key % entity_count * entity_count + pair_key // entity_count
        both_orders = pl.concat(frame.with_columns(pair_key=key) for key in (pair_key, swapped_key))
        return both_orders.group_by("pair_key")

    sentence_counts = group_by_pair(
        mentions.select(*PAIR_COLUMNS, "sentence"),
        pl.col("first").cast(pl.Int64) * entity_count + pl.col("second"),
    ).agg(sentence_count=pl.col("sentence").n_unique().cast(pl.Int32))
    max_confidence = group_by_pair(
        triple_rows.select("key", "max_confidence"), pl.col("key") // shape.relation_count
    ).agg(pl.max("max_confidence"))
    pair_rows = sentence_counts.join(max_confidence, on="pair_key", how="left")
    return pair_rows.fill_null(0).sort("pair_key")


def select_provenance(mentions: pl.DataFrame, triple_rows: pl.DataFrame) -> pl.DataFrame:
    """Return `sentence` and `TRIPLE_SPAN_COLUMNS` of the best mention of each of `triple_rows`."""
    swapped_columns = (*SPAN_COLUMNS[2:], *SPAN_COLUMNS[:2])
    spans = (
        pl.when(triple_rows["is_inverse"]).then(swapped_column).otherwise(column).alias(name)
        for name, column, swapped_column in zip(
            TRIPLE_SPAN_COLUMNS, SPAN_COLUMNS, swapped_columns, strict=True
        )
    )
    return mentions[triple_rows["mention_index"]].select("sentence", *spans)
