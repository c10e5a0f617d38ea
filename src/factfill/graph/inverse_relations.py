"""Detection of symmetric and inverse relations.

An inverse map gives each relation's inverse relation, or -1. A symmetric relation maps to itself.
"""

import numpy as np
import polars as pl

from factfill.array_types import IntArray
from factfill.graph.indexes import AnswerIndex
from factfill.graph.triples import HEAD, RELATION, TAIL, TRIPLE_COLUMNS, to_triple_frame

IS_LIKELY_INVERSE = pl.col("fraction") >= 0.5
"""The rows of `compute_inverse_statistics` that are reported as symmetric or inverse."""
_IS_EXACT_INVERSE = (pl.col("fraction") >= 0.98) & (pl.col("triple_count") >= 10)


def compute_inverse_statistics(triples: IntArray) -> pl.DataFrame:
    """For each `relation`, find the `inverse` relation that most often links its pairs in reverse.

    `fraction` is the part of the relation's `triple_count` triples (h, r, t), with h ≠ t, for which
    (t, inverse, h) is among `triples` too. Relations with no reversed pair are omitted.
    """
    ascending, descending = (
        np.compress(compare(triples[:, HEAD], triples[:, TAIL]), triples, axis=0)
        for compare in (np.less, np.greater)
    )
    indices, inverses = AnswerIndex(descending[:, ::-1], RELATION).find_answers(ascending)
    pairs = pl.DataFrame({"relation": ascending[indices, RELATION], "inverse": inverses})
    triple_counts = np.bincount(np.concatenate([ascending[:, RELATION], descending[:, RELATION]]))
    return (
        pl.concat([pairs, pairs.select(relation="inverse", inverse="relation")])
        .group_by("relation", "inverse")
        .len("match_count")
        .sort("relation", "match_count", "inverse", descending=[False, True, False])
        .unique("relation", keep="first", maintain_order=True)
        .with_columns(triple_count=pl.lit(pl.Series(triple_counts)).gather("relation"))
        .with_columns(fraction=pl.col("match_count") / pl.col("triple_count"))
        .drop("match_count")
    )


def find_likely_inverses(statistics: pl.DataFrame, relation_count: int) -> IntArray:
    """Return the inverse map of the relations whose triples mostly have an inverse triple."""
    return _build_inverse_map(statistics.filter(IS_LIKELY_INVERSE), relation_count)


def find_exact_inverses(statistics: pl.DataFrame, relation_count: int) -> IntArray:
    """Return the inverse map of the relations that are stored in both directions.

    Nearly every triple of such a relation has its inverse triple, and vice versa.
    """
    inverses = _build_inverse_map(statistics.filter(_IS_EXACT_INVERSE), relation_count)
    is_mutual = (inverses >= 0) & (inverses[inverses] == np.arange(relation_count))
    return np.where(is_mutual, inverses, -1)


def invert_triples(triples: IntArray, inverse_map: IntArray) -> IntArray:
    """Return (t, inverse_map[r], h) for each of `triples`."""
    inverted = triples[:, ::-1].copy()
    inverted[:, RELATION] = inverse_map[triples[:, RELATION]]
    return inverted


def pair_inverse_triples(triples: IntArray, inverse_map: IntArray) -> tuple[IntArray, IntArray]:
    """Return the indices of the `triples` whose inverse triple comes later, and of those."""
    rows = np.flatnonzero((inverse_map >= 0)[triples[:, RELATION]])
    originals = to_triple_frame(triples[rows]).with_columns(first=rows)
    inverted = to_triple_frame(invert_triples(triples[rows], inverse_map)).with_columns(second=rows)
    pairs = originals.join(inverted, on=TRIPLE_COLUMNS).filter(pl.col("first") < pl.col("second"))
    return pairs["first"].to_numpy(), pairs["second"].to_numpy()


def _build_inverse_map(statistics: pl.DataFrame, relation_count: int) -> IntArray:
    inverse_map = np.full(relation_count, -1, np.int32)
    inverse_map[statistics["relation"].to_numpy()] = statistics["inverse"].to_numpy()
    return inverse_map
