"""Descriptive statistics: relation cardinality, split overlap, dates, literals and similar ids."""

from typing import Any

import numpy as np
import polars as pl

from factfill.array_types import FloatArray, IntArray
from factfill.graph.indexes import TripleSet
from factfill.graph.inverse_relations import invert_triples
from factfill.graph.triples import HEAD, IS_NEGATIVE, RELATION, TAIL, TRIPLE_COLUMNS
from factfill.runtime.sorted_arrays import sort_rows

CARDINALITIES = ("1-1", "1-N", "N-1", "N-N")
_MIN_ANSWERS_FOR_MANY = 1.5
"""A side is "N" from this mean number of answers per query (Bordes et al. 2013)."""


def compute_relation_statistics(triples: IntArray) -> pl.DataFrame:
    """Return each `relation` with its `facts`, `heads_per_tail`, `tails_per_head` and `kind`.

    `triples` must be distinct. `kind` is one of `CARDINALITIES`.
    """
    triple_counts = np.bincount(triples[:, RELATION])
    relations = np.flatnonzero(triple_counts).astype(np.int32)
    triple_counts = triple_counts[relations]
    head_counts, tail_counts = (
        np.bincount(sort_rows(triples[:, RELATION], triples[:, side], unique=True)[0])[relations]
        for side in (HEAD, TAIL)
    )
    table = pl.DataFrame({"relation": relations, "facts": triple_counts}).with_columns(
        heads_per_tail=triple_counts / tail_counts, tails_per_head=triple_counts / head_counts
    )
    cardinalities = (
        pl.when(pl.col(ratio) >= _MIN_ANSWERS_FOR_MANY).then(pl.lit("N")).otherwise(pl.lit("1"))
        for ratio in ("heads_per_tail", "tails_per_head")
    )
    return table.with_columns(kind=pl.concat_str(cardinalities, separator="-"))


def compute_mean_answer_counts(triples: IntArray, relation_count: int) -> FloatArray:
    """Return [2, relation_count]: heads per tail and tails per head, or 1 without `triples`."""
    statistics = compute_relation_statistics(triples)
    counts = np.ones((relation_count, 2))
    counts[statistics["relation"]] = statistics["heads_per_tail", "tails_per_head"].to_numpy()
    return counts.T


def count_split_overlap(
    triples: IntArray, training_triples: IntArray, inverse_map: IntArray
) -> dict[str, int]:
    """Count the `triples` that `training_triples` leak, and those with an unseen id.

    A triple counts under the first that applies of `shared` (it is a training triple), `mirrored`
    (its reverse is one) and `inverse` (its reverse under `inverse_map` is one).
    """
    training_set = TripleSet.from_triples(training_triples)
    variants = {
        "shared": triples,
        "mirrored": triples[:, ::-1],
        "inverse": invert_triples(triples, inverse_map),
    }
    counts = {"facts": len(triples)}
    is_uncounted = np.ones(len(triples), np.bool_)
    for name, variant in variants.items():
        is_leaked = is_uncounted & training_set.contains(variant)
        counts[name] = int(is_leaked.sum())
        is_uncounted &= ~is_leaked

    entities, relations = triples[:, [HEAD, TAIL]], triples[:, RELATION]
    is_unseen_entity = ~np.isin(entities, training_triples[:, ::2], kind="table")
    is_unseen_relation = ~np.isin(relations, training_triples[:, RELATION], kind="table")
    return counts | {
        "unseen": int((is_unseen_entity.any(axis=1) | is_unseen_relation).sum()),
        "unseen_entities": len(np.unique(entities[is_unseen_entity])),
        "unseen_relations": len(np.unique(relations[is_unseen_relation])),
    }


def summarize_dates(rows: pl.DataFrame) -> dict[str, Any] | None:
    """Return the number of positive triples that `rows` date, and their range, if there are any."""
    dated = rows.drop_nulls("date").join(rows.filter(IS_NEGATIVE), on=TRIPLE_COLUMNS, how="anti")
    if dated.is_empty():
        return None
    date = pl.col("date")
    dates = dated.group_by(TRIPLE_COLUMNS).agg(date.min())
    return dates.select(
        facts=pl.len(), first=date.min().cast(pl.String), last=date.max().cast(pl.String)
    ).row(0, named=True)


def summarize_literals(literals: pl.DataFrame) -> dict[str, dict[str, int]]:
    """Count each attribute's entities and its values of each type, most frequent first."""
    table = literals.group_by("attribute").agg(
        entities=pl.n_unique("id"),
        numbers=pl.count("number"),
        dates=pl.count("date"),
        categories=pl.count("category"),
    )
    table = table.sort("entities", "attribute", descending=[True, False])
    return {row.pop("attribute"): row for row in table.iter_rows(named=True)}


def find_near_duplicate_ids(ids: pl.Series) -> list[list[str]]:
    """Return the groups of `ids` that differ only in case, spacing or Unicode form."""
    key = pl.col("id").str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ")
    keyed = ids.unique().to_frame("id").with_columns(key=key)
    duplicates = keyed.filter(pl.col("key").is_duplicated()).sort("id")
    return duplicates.group_by("key", maintain_order=True).agg("id")["id"].to_list()
