"""Importance sampling of the rows that the PU classifier is trained on."""

from typing import NamedTuple

import numpy as np
import polars as pl

from factfill.array_types import BoolArray, FloatArray, IntArray
from factfill.graph.degrees import DegreeIndex, get_relation_sides
from factfill.graph.indexes import TripleSet
from factfill.graph.splits import DataSplit
from factfill.graph.triples import (
    HEAD,
    RELATION,
    TAIL,
    TRIPLE_COLUMNS,
    ScoredTriples,
    to_triple_frame,
)
from factfill.runtime.sorted_arrays import argsort_descending

MAX_POSITIVES = 20_000
"""More held-out triples cost time and add little."""

_POOL_ROWS_PER_POSITIVE = 12
_RANDOM_ROWS_PER_POSITIVE = 2
_BASE_ROW_COUNT = 3000
_MIXTURE_WEIGHTS = np.array([0.6, 0.2, 0.2])
"""A random triple's entity is drawn by its relation degree, by its total degree, or uniformly."""


class ImportanceSample(NamedTuple):
    triples: IntArray
    is_held_out: BoolArray
    unlabeled_rates: FloatArray
    """The probability that the triple is sampled if it is not held out."""
    positive_rates: FloatArray
    """The probability that it is sampled if it is."""

    def select_rows(self, mask: BoolArray) -> ImportanceSample:
        return ImportanceSample._make(column[mask] for column in self)


def draw_importance_sample(
    pool: ScoredTriples, split: DataSplit, degrees: DegreeIndex, rng: np.random.Generator
) -> ImportanceSample:
    """Sample held-out triples, the `pool` with a bias to its top, and random triples outside it.

    Every row's sampling probability is known, so the bias can be corrected exactly.
    """
    graph, held_out = split.graph, split.leakage_free_validation.triples
    positive_rates = np.full(graph.shape.relation_count, min(1, MAX_POSITIVES / len(held_out)))
    positive_rates[list(graph.focus_relations)] = 1
    positives = held_out[rng.random(len(held_out)) < positive_rates[held_out[:, RELATION]]]
    pool_rates = _compute_pool_rates(pool, positives, graph.focus_relations)

    random_count = _RANDOM_ROWS_PER_POSITIVE * len(positives) + _BASE_ROW_COUNT
    outside = _draw_random_triples(random_count, graph.triples, degrees, rng)
    is_in_pool = TripleSet.from_triples(pool.triples).contains(outside)
    outside = outside[~is_in_pool & ~split.mask_training_triples(outside)]
    unlabeled = np.concatenate([pool.triples[rng.random(len(pool_rates)) < pool_rates], outside])
    unlabeled = unlabeled[~TripleSet.from_triples(held_out).contains(unlabeled)]
    triples = np.concatenate([positives, unlabeled])

    pool_rows = to_triple_frame(pool.triples).with_columns(rate=pool_rates)
    rows = to_triple_frame(triples).join(
        pool_rows, on=TRIPLE_COLUMNS, how="left", maintain_order="left"
    )
    random_rates = pl.Series(random_count * _compute_draw_probabilities(triples, degrees))
    return ImportanceSample(
        triples,
        is_held_out=np.arange(len(triples)) < len(positives),
        unlabeled_rates=rows["rate"].fill_null(random_rates).to_numpy(),
        positive_rates=positive_rates[triples[:, RELATION]],
    )


def _compute_pool_rates(
    pool: ScoredTriples, positives: IntArray, focus_relations: tuple[int, ...]
) -> FloatArray:
    """Return each candidate's sampling probability, which decays with its rank."""
    row_count = _POOL_ROWS_PER_POSITIVE * len(positives) + _BASE_ROW_COUNT
    weights = np.empty(len(pool.scores))
    weights[argsort_descending(pool.scores)] = 1 / (np.arange(len(weights)) + row_count / 4)
    rates = row_count * weights / weights.sum()
    for relation in focus_relations:
        mask = pool.triples[:, RELATION] == relation
        extra_count = _POOL_ROWS_PER_POSITIVE * np.sum(positives[:, RELATION] == relation)
        rates[mask] += extra_count * weights[mask] / weights[mask].sum()
    return np.asarray(np.minimum(1, rates))


def _draw_random_triples(
    count: int, training_triples: IntArray, degrees: DegreeIndex, rng: np.random.Generator
) -> IntArray:
    """Draw each relation by its frequency, and then each entity by `_MIXTURE_WEIGHTS`."""
    triples = rng.choice(training_triples, count)
    for side in (HEAD, TAIL):
        components = [
            degrees.sample_entities(get_relation_sides(triples, side), rng, by_frequency=True),
            training_triples[
                rng.integers(len(training_triples), size=count), rng.choice([HEAD, TAIL], count)
            ],
            rng.integers(degrees.shape.entity_count, size=count),
        ]
        choices = rng.choice(len(components), count, p=_MIXTURE_WEIGHTS)
        triples[:, side] = np.choose(choices, components)
    return triples


def _compute_draw_probabilities(triples: IntArray, degrees: DegreeIndex) -> FloatArray:
    """Return the probability that one draw of `_draw_random_triples` is each of `triples`."""
    triple_counts, total = degrees.triple_counts[triples[:, RELATION]], degrees.triple_counts.sum()
    probabilities = triple_counts / total
    for side in (HEAD, TAIL):
        probabilities *= (
            _MIXTURE_WEIGHTS[0] * degrees.get_relation_degrees(triples, side) / triple_counts
            + _MIXTURE_WEIGHTS[1] * degrees.entity_degrees[triples[:, side]] / (2 * total)
            + _MIXTURE_WEIGHTS[2] / degrees.shape.entity_count
        )
    return np.asarray(probabilities)
