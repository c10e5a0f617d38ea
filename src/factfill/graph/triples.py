"""Triples of entity and relation indices, with their confidences, mentions and dates."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from factfill.array_types import BoolArray, FloatArray, IntArray
from factfill.runtime.sorted_arrays import sort_rows

TRIPLE_COLUMNS = ("head", "relation", "tail")
HEAD, RELATION, TAIL = range(3)
"""The slots of a triple, which are also its columns in an array of shape [n, 3]."""
SIDES = {"head": HEAD, "tail": TAIL}
"""The two entity slots."""
IS_NEGATIVE = pl.col("confidence").eq_missing(0)


def get_opposite_side(side: int) -> int:
    """Return `HEAD` for `TAIL`, and `TAIL` for `HEAD`."""
    return HEAD + TAIL - side


class GraphShape(NamedTuple):
    """The numbers of entities and relations that have embeddings, and of training triples."""

    entity_count: int
    relation_count: int
    triple_count: int

    def mask_covered(self, triples: IntArray) -> BoolArray:
        """Mark the `triples` whose head, relation and tail all have an embedding."""
        limits = self.entity_count, self.relation_count, self.entity_count
        in_range = (triples >= 0) & (triples < limits)
        return np.asarray(in_range[:, HEAD] & in_range[:, RELATION] & in_range[:, TAIL])

    def filter_covered(self, triples: IntArray) -> IntArray:
        """Return the `triples` whose head, relation and tail all have an embedding."""
        return triples[self.mask_covered(triples)]


class ScoredTriples(NamedTuple):
    """Candidate triples, which may repeat, each with a score."""

    triples: IntArray
    scores: FloatArray

    @classmethod
    def concatenate(cls, parts: Iterable[ScoredTriples]) -> ScoredTriples:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def to_triple_array(frame: pl.DataFrame) -> IntArray:
    """Return the head, relation and tail columns of an encoded `frame` as int32 [n, 3]."""
    return frame.select(TRIPLE_COLUMNS).to_numpy(order="c", writable=True).reshape(-1, 3)


def to_triple_frame(triples: IntArray) -> pl.DataFrame:
    """Return `triples` [n, 3] as a frame of head, relation and tail."""
    return pl.DataFrame(triples, schema=dict.fromkeys(TRIPLE_COLUMNS, pl.Int32), orient="row")


def deduplicate_triples(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the distinct head, relation and tail of encoded `rows`, sorted."""
    columns = sort_rows(*(rows[column].to_numpy() for column in TRIPLE_COLUMNS), unique=True)
    return pl.DataFrame(dict(zip(TRIPLE_COLUMNS, columns, strict=True)))


def prefilter_join(frame: pl.DataFrame, keys: pl.DataFrame) -> pl.DataFrame:
    """Reduce `frame` before it is joined onto fewer `keys`, so that only those are hashed."""
    return frame.join(keys, on=TRIPLE_COLUMNS, how="semi") if len(keys) < len(frame) else frame


class TripleTable:
    """Distinct triples. `frame` has head, relation, tail, confidence, a list of mentions, and date.

    Only a positive triple has a date.
    """

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame

    @classmethod
    def from_rows(cls, rows: pl.DataFrame) -> TripleTable:
        """Merge duplicate encoded `rows`: their mean confidence, every mention, earliest date."""
        triples = deduplicate_triples(rows)
        confidence = _aggregate_column(triples, rows, "confidence", pl.col("confidence").mean())
        mentions = _aggregate_column(triples, rows, "mention", pl.col("mention").unique().sort())
        dated_rows = rows.drop_nulls("date").filter(~IS_NEGATIVE)
        date = _aggregate_column(triples, dated_rows, "date", pl.col("date").min())
        return cls(triples.with_columns(confidence=confidence, mentions=mentions, date=date))

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, mask: BoolArray) -> TripleTable:
        return TripleTable(self.frame.filter(mask))

    def exclude(self, other: TripleTable) -> TripleTable:
        """Return the triples that are not in `other`."""
        shared = prefilter_join(other.frame, self.frame).select(TRIPLE_COLUMNS)
        return TripleTable(
            self.frame.join(shared, on=TRIPLE_COLUMNS, how="anti", maintain_order="left")
        )

    @cached_property
    def triples(self) -> IntArray:
        return to_triple_array(self.frame)

    @cached_property
    def confidence(self) -> FloatArray:
        """float32 [n], NaN where none was given."""
        return self.frame["confidence"].cast(pl.Float32).to_numpy(writable=True)

    @property
    def has_dates(self) -> bool:
        return bool(self.frame.select("date").null_count().item() < len(self))

    @property
    def mentions(self) -> pl.DataFrame:
        """One row per mention: the `position` of its triple, and the `mention`."""
        lists = self.frame.select(position=pl.row_index().cast(pl.Int32), mention="mentions")
        return lists.drop_nulls().explode("mention")


def _aggregate_column(
    triples: pl.DataFrame, rows: pl.DataFrame, column: str, aggregation: pl.Expr
) -> pl.Expr:
    """For each of the sorted `triples`, aggregate `column` over its `rows`, or give null."""
    non_null = rows.select(*TRIPLE_COLUMNS, column).drop_nulls(column)
    tail_radix, relation_radix = (
        1 + (triples.select(pl.max(name)).item() or 0) for name in ("tail", "relation")
    )
    key = (pl.col("head").cast(pl.Int64) * relation_radix + pl.col("relation")) * tail_radix
    key = (key + pl.col("tail")).alias("key")
    groups = non_null.select(key, column).group_by("key").agg(aggregation).sort("key")
    if groups.is_empty():  # a literal takes no memory
        return pl.lit(None, groups[column].dtype)
    indices = np.searchsorted(triples.select(key).to_series().to_numpy(), groups["key"].to_numpy())
    group_indices = pl.repeat(None, len(triples), dtype=pl.UInt32, eager=True)
    return pl.lit(groups[column].gather(group_indices.scatter(indices, np.arange(len(groups)))))
