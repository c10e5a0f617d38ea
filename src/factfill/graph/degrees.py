"""Entity degrees, in total and for each relation side.

A relation side is a relation's domain or range: 2r indexes the heads of relation r, and 2r + 1 its
tails. An entity's relation degree is the number of triples that have it on one relation side.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from factfill.array_types import FloatArray, IntArray
from factfill.graph.indexes import pack_keys
from factfill.graph.triples import HEAD, RELATION, TAIL, GraphShape
from factfill.runtime.sorted_arrays import (
    compute_offsets,
    lookup_values,
    mark_run_starts,
    sort_rows,
)

_SIDE_BATCH_SIZE = 256
_MAX_RELATED_SIDES = 24
"""The other relation sides that contribute to an entity's affinity for a side."""
_MIN_RELATED_SAMPLE_SIZE = 10_000
"""A related side with far more entities than are requested is sampled down to about this many."""


def get_relation_sides(triples: IntArray, side: int) -> IntArray:
    """Return the index of the relation side of each of `triples` at `side`."""
    return 2 * triples[:, RELATION].astype(np.int64) + (side == TAIL)


def compute_side_keys(triples: IntArray, side: int) -> IntArray:
    """Return one key for the relation side and the entity at `side`, which sorts in that order."""
    return pack_keys(get_relation_sides(triples, side), triples[:, side])


class DegreeIndex:
    """The degrees in `triples`, for a graph of the given `shape`."""

    def __init__(self, triples: IntArray, shape: GraphShape) -> None:
        keys = np.concatenate([compute_side_keys(triples, side) for side in (HEAD, TAIL)])
        keys.sort()
        starts = np.flatnonzero(mark_run_starts(keys))
        self.shape = shape
        self._keys = keys[starts]
        self._relation_degrees = np.diff(starts, append=len(keys)).astype(np.int32)
        side_keys = np.arange(2 * shape.relation_count + 1) << 32
        self._side_offsets = np.searchsorted(self._keys, side_keys)
        out_degrees, in_degrees = (
            np.bincount(triples[:, side], minlength=shape.entity_count) for side in (HEAD, TAIL)
        )
        self.entity_degrees = out_degrees + in_degrees
        self.triple_counts = np.bincount(triples[:, RELATION], minlength=shape.relation_count)
        """For each relation."""
        self.side_sizes = np.diff(self._side_offsets)
        """For each relation side, the number of distinct entities on it."""

    def sample_entities(
        self, relation_sides: IntArray, rng: np.random.Generator, by_frequency: bool = False
    ) -> IntArray:
        """Draw an entity from each of `relation_sides`, uniformly or `by_frequency`."""
        start, stop = self._side_offsets[relation_sides], self._side_offsets[relation_sides + 1]
        if by_frequency:
            cumulative = compute_offsets(self._relation_degrees)
            draws = rng.integers(cumulative[start], cumulative[stop])
            rows = np.searchsorted(cumulative, draws, "right") - 1
        else:
            rows = rng.integers(start, stop)
        return self._keys[rows] & 0xFFFFFFFF

    def get_relation_degrees(self, triples: IntArray, side: int) -> IntArray:
        """Return the relation degree of the entity at `side` in each of `triples`."""
        keys = compute_side_keys(triples, side)
        return lookup_values(self._keys, self._relation_degrees, keys, 0)

    def get_side_degrees(self, relation_side: int) -> FloatArray:
        """Return every entity's relation degree on one `relation_side`."""
        degrees = np.zeros(self.shape.entity_count, np.float32)
        rows = slice(*self._side_offsets[relation_side : relation_side + 2])
        degrees[self._keys[rows] & 0xFFFFFFFF] = self._relation_degrees[rows]
        return degrees

    def rank_side_entities(self, limits: IntArray) -> Iterator[tuple[IntArray, FloatArray]]:
        """For each relation side s, yield its `limits[s]` most likely entities and affinities.

        Entities are ordered by relation degree, and then by affinity. That is a soft type: the
        mean, over an entity's other sides, of the fraction of their entities that are on s too.
        """
        entities = self._keys.astype(np.int32)
        side_count, entity_count = len(self.side_sizes), self.shape.entity_count
        membership = sparse.csr_array(
            (np.ones(len(entities), np.int32), entities, self._side_offsets.astype(np.int32)),
            (side_count, entity_count),
        )
        sides_by_entity = membership.T.tocsr()
        entity_side_counts = np.bincount(entities, minlength=entity_count)
        by_degree = np.argsort(-self.entity_degrees, kind="stable")
        for side, limit in enumerate(limits):
            if (batch_row := side % _SIDE_BATCH_SIZE) == 0:
                overlaps = membership[side : side + _SIDE_BATCH_SIZE] @ sides_by_entity
            entries = slice(*overlaps.indptr[batch_row : batch_row + 2])
            other_sides = overlaps.indices[entries]
            fractions = (
                overlaps.data[entries] / (self.side_sizes[other_sides] + 1) * (other_sides != side)
            )
            related = np.lexsort((other_sides, -fractions))[:_MAX_RELATED_SIDES]
            side_weights = np.zeros(side_count)
            side_weights[other_sides[related]] = fractions[related]

            members = slice(*membership.indptr[side : side + 2])
            sample_size = max(4 * limit, _MIN_RELATED_SAMPLE_SIZE)
            parts: list[IntArray] = [entities[members], by_degree[:limit]]
            for other_side in other_sides[related]:
                start, stop = self._side_offsets[other_side : other_side + 2]
                parts.append(entities[start : stop : 1 + (stop - start) // sample_size])
            (candidates,) = sort_rows(np.concatenate(parts), unique=True)

            degrees = lookup_values(
                entities[members], self._relation_degrees[members], candidates, 0
            )
            other_side_counts = entity_side_counts[candidates] - (degrees > 0)
            affinities = (
                sides_by_entity[candidates]
                @ side_weights
                / np.clip(other_side_counts, 1, _MAX_RELATED_SIDES)
            )
            order = np.lexsort((-self.entity_degrees[candidates], -(degrees + affinities)))[:limit]
            yield candidates[order].astype(np.int32), affinities[order]
