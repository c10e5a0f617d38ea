"""Negative examples, made by replacing an entity with another from the same relation side."""

from itertools import product

import numpy as np

from factfill.array_types import BoolArray, IntArray
from factfill.graph.degrees import DegreeIndex, get_relation_sides
from factfill.graph.indexes import TripleSet
from factfill.graph.splits import DataSplit
from factfill.graph.triples import HEAD, RELATION, TAIL

_MAX_UNIFORM_ATTEMPTS = 32
_MAX_PLAUSIBLE_ATTEMPTS = 6


def corrupt_uniformly(triples: IntArray, split: DataSplit, rng: np.random.Generator) -> IntArray:
    """Corrupt a random side of each of `triples`, with a uniformly drawn entity.

    No result is positive in `split` or among `triples`. A triple without such a result is omitted,
    as is one whose relation has no training triple to draw from.
    """
    degrees = DegreeIndex(split.graph.triples, split.graph.shape)
    originals = TripleSet.from_triples(triples)
    triples = triples[degrees.triple_counts[triples[:, RELATION]] > 0]
    corrupted, pending = triples.copy(), np.arange(len(triples))
    for _ in range(_MAX_UNIFORM_ATTEMPTS):
        corrupted[pending] = triples[pending]
        is_tail = rng.integers(2, size=len(pending))
        relation_sides = 2 * triples[pending, RELATION] + is_tail
        corrupted[pending, TAIL * is_tail] = degrees.sample_entities(relation_sides, rng)
        drawn = corrupted[pending]
        pending = pending[split.positive_set.contains(drawn) | originals.contains(drawn)]
    return np.delete(corrupted, pending, axis=0)


def corrupt_plausibly(
    triples: IntArray, split: DataSplit, rng: np.random.Generator, frequency_rate: float
) -> IntArray:
    """Corrupt `triples` as real errors do: more often on the side with fewer distinct entities.

    A fraction `frequency_rate` of the entities is drawn by frequency, and the rest uniformly. No
    result is positive in `split`, so some triples may be omitted.
    """
    degrees = DegreeIndex(split.known_triples, split.graph.shape)
    parts = []
    for _ in range(_MAX_PLAUSIBLE_ATTEMPTS):
        head_counts, tail_counts = degrees.side_sizes.reshape(-1, 2)[triples[:, RELATION]].T
        is_tail = rng.random(len(triples)) * (head_counts + tail_counts) < head_counts
        is_by_frequency = rng.random(len(triples)) < frequency_rate
        corrupted = triples.copy()
        for side, by_frequency in product((HEAD, TAIL), (True, False)):
            rows = np.flatnonzero((is_by_frequency == by_frequency) & (is_tail == (side == TAIL)))
            relation_sides = get_relation_sides(triples[rows], side)
            corrupted[rows, side] = degrees.sample_entities(relation_sides, rng, by_frequency)
        is_positive = split.positive_set.contains(corrupted)
        parts.append(corrupted[~is_positive])
        triples = triples[is_positive]
    return np.concatenate(parts)


def label_triples(positives: IntArray, negatives: IntArray) -> tuple[IntArray, BoolArray]:
    """Return `positives` and `negatives` in one array, and their labels."""
    triples = np.concatenate([positives, negatives])
    return triples, np.arange(len(triples)) < len(positives)
