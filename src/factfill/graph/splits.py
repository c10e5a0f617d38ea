"""A training graph with its hold-out, and the random split that makes one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from factfill.array_types import BoolArray, FloatArray, IntArray
from factfill.graph.indexes import AnswerIndex, LazyAnswerIndexes, TripleSet
from factfill.graph.inverse_relations import (
    compute_inverse_statistics,
    find_exact_inverses,
    invert_triples,
    pair_inverse_triples,
)
from factfill.graph.knowledge_graph import KnowledgeGraph
from factfill.graph.triples import (
    HEAD,
    RELATION,
    TAIL,
    TRIPLE_COLUMNS,
    TripleTable,
    prefilter_join,
    to_triple_frame,
)

_MAX_FOCUS_HOLDOUT_RATE = 0.2
_FOCUS_HOLDOUT_SIZE = 1000
_PARTITION_INVARIANTS = ("known_triples", "inverse_statistics", "known_answers", "positive_set")
"""Cached properties that do not depend on which triples are held out."""


@dataclass(frozen=True)
class DataSplit:
    """The `graph` to train on, and the triples that are held out of it. All sets are disjoint."""

    graph: KnowledgeGraph
    held_out: TripleTable
    held_out_negatives: TripleTable

    def repartition(self, positives: TripleTable, held_out: TripleTable) -> DataSplit:
        """Return a split that trains on `positives` and holds out `held_out`."""
        return replace(self, graph=self.graph.with_positives(positives), held_out=held_out)

    def draw_holdout(
        self, rate: float, rng: np.random.Generator, allow_text_only: bool
    ) -> DataSplit:
        """Split the training triples at random, dropping the present hold-out.

        If `allow_text_only` is true, every triple of an entity that has text may be held out.
        """
        graph = self.graph
        is_held_out = sample_holdout_mask(
            graph.triples,
            find_exact_inverses(graph.inverse_statistics, graph.shape.relation_count),
            rate,
            rng,
            graph.focus_relations,
            graph.has_text if allow_text_only else None,
        )
        split = self.repartition(graph.positives[~is_held_out], graph.positives[is_held_out])
        vars(split)["inverse_statistics"] = graph.inverse_statistics  # fills the property's cache
        return split

    def merge_validation(self) -> DataSplit:
        """Return the split with its `validation` triples moved to the training graph."""
        positives = TripleTable(pl.concat([self.graph.positives.frame, self.validation.frame]))
        positives.triples = self.known_triples
        is_covered = self.graph.shape.mask_covered(self.held_out.triples)
        split = self.repartition(positives, self.held_out[~is_covered])
        cached = vars(self)
        vars(split).update({name: cached[name] for name in _PARTITION_INVARIANTS if name in cached})
        return split

    def get_confidences(self, triples: IntArray) -> FloatArray:
        """Return the stored confidence of each of the positive `triples`, or 1 if it has none."""
        if self._confidence_rows.is_empty():
            return np.ones(len(triples))
        keys = to_triple_frame(triples)
        rows = prefilter_join(self._confidence_rows, keys)
        joined = keys.join(rows, on=TRIPLE_COLUMNS, how="left", maintain_order="left")
        return joined["confidence"].fill_null(1.0).to_numpy()

    def mask_training_triples(self, triples: IntArray) -> BoolArray:
        """Mark the `triples` that are positive and not held out."""
        held_out_set = TripleSet.from_triples(self.held_out.triples)
        return self.positive_set.contains(triples) & ~held_out_set.contains(triples)

    def mask_labeled(self, triples: IntArray) -> BoolArray:
        """Mark the `triples` that are known to be positive or negative."""
        return self.positive_set.contains(triples) | self.negative_set.contains(triples)

    @property
    def has_dates(self) -> bool:
        return self.graph.positives.has_dates or self.held_out.has_dates

    @cached_property
    def validation(self) -> TripleTable:
        """The held-out triples that a model can score."""
        return self.held_out[self.graph.shape.mask_covered(self.held_out.triples)]

    @cached_property
    def leakage_free_validation(self) -> TripleTable:
        """The `validation` triples whose exact inverse triple is not a training triple."""
        if not len(self.validation):
            return self.validation
        triples = self.graph.triples
        has_inverse = (self.exact_inverses >= 0)[triples[:, RELATION]]
        invertible_set = TripleSet.from_triples(np.compress(has_inverse, triples, axis=0))
        inverted = invert_triples(self.validation.triples, self.exact_inverses)
        return self.validation[~invertible_set.contains(inverted)]

    @cached_property
    def uncalibrated_relations(self) -> IntArray:
        """The relations with under a tenth of the held-out triples that their size implies.

        Such a hold-out cannot show how often their proposals are true.
        """
        relation_count = self.graph.shape.relation_count
        training_counts, held_out_counts = (
            np.bincount(triples[:, RELATION], minlength=relation_count)
            for triples in (self.graph.triples, self.leakage_free_validation.triples)
        )
        is_regular = ~np.isin(np.arange(relation_count), self.graph.focus_relations)
        expected_counts = (
            training_counts
            * held_out_counts[is_regular].sum()
            / np.maximum(training_counts[is_regular].sum(), 1)
        )
        return np.flatnonzero((expected_counts >= 10) & (held_out_counts < expected_counts / 10))

    @cached_property
    def known_triples(self) -> IntArray:
        """The training triples, and then the `validation` triples."""
        positives = self.graph.positives
        if not len(self.validation):
            return positives.triples
        known = np.concatenate([positives.triples, self.validation.triples])
        positives.triples = known[: len(positives)]  # a view, to keep one copy in memory
        return known

    @cached_property
    def known_answers(self) -> dict[int, AnswerIndex]:
        """The `known_triples`, indexed for each slot."""
        return LazyAnswerIndexes(self.known_triples)

    @cached_property
    def inverse_statistics(self) -> pl.DataFrame:
        """Of the `known_triples`."""
        return compute_inverse_statistics(self.known_triples)

    @cached_property
    def exact_inverses(self) -> IntArray:
        """The inverse map of the relations that the `known_triples` store in both directions."""
        return find_exact_inverses(self.inverse_statistics, self.graph.shape.relation_count)

    @cached_property
    def positive_set(self) -> TripleSet:
        return TripleSet.from_triples(self.graph.triples, self.held_out.triples)

    @cached_property
    def negative_set(self) -> TripleSet:
        return TripleSet.from_triples(self.graph.negatives.triples, self.held_out_negatives.triples)

    @cached_property
    def _confidence_rows(self) -> pl.DataFrame:
        tables = self.graph.positives, self.held_out
        return pl.concat(table.frame.drop_nulls("confidence") for table in tables)


def get_default_holdout_rate(triple_count: int) -> float:
    """Return 10% for a small graph, falling towards 3% as `triple_count` grows."""
    return min(0.1, 0.03 + 2000 / triple_count)


def sample_holdout_mask(
    triples: IntArray,
    exact_inverses: IntArray,
    rate: float,
    rng: np.random.Generator,
    focus_relations: tuple[int, ...] = (),
    has_text: BoolArray | None = None,
) -> BoolArray:
    """Mark about `rate` of `triples`, or more of a small relation in `focus_relations`.

    Triples are drawn independently, with two exceptions. A triple stays with its inverse under
    `exact_inverses`, which would leak it. And no relation loses its last triple, nor does an
    entity unless it `has_text`.
    """
    relations = triples[:, RELATION]
    triple_counts = np.bincount(relations, minlength=len(exact_inverses))
    rates = np.full(len(exact_inverses), rate)
    for relation in focus_relations:
        focus_rate = _FOCUS_HOLDOUT_SIZE / max(triple_counts[relation], 1)
        rates[relation] = max(rate, min(_MAX_FOCUS_HOLDOUT_RATE, focus_rate))
    first, second = pair_inverse_triples(triples, exact_inverses)
    draws = rng.random(len(triples))
    mask = draws < rates[relations]
    mask[first] = mask[second] = mask[first] | (draws[first] < rates[relations[second]])

    drawn = np.flatnonzero(mask)
    has_training_triple = np.zeros(int(triples.max(initial=0)) + 1, np.bool_)
    for side in (HEAD, TAIL):
        has_training_triple[triples[:, side][~mask]] = True
    drawn_counts = np.bincount(relations[drawn], minlength=len(triple_counts))
    is_required = (drawn_counts == triple_counts)[relations[drawn]]
    for entities in (triples[drawn, HEAD], triples[drawn, TAIL]):
        is_required |= ~has_training_triple[entities] & (has_text is None or ~has_text[entities])
    mask[drawn[is_required]] = False
    mask[first] = mask[second] = mask[first] & mask[second]
    return mask
