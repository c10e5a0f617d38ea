"""The domain and range of each relation, inferred from the types that the user gives entities."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from scipy import sparse

from factfill.array_types import BoolArray, FloatArray, IntArray
from factfill.graph.degrees import compute_side_keys, get_relation_sides
from factfill.graph.triples import HEAD, RELATION, TAIL
from factfill.graph.vocabulary import Vocabulary

MIN_TYPED_ENTITIES = 5
"""A relation side with fewer typed entities excludes no type."""
MAX_SINGLETON_FRACTION = 0.01
"""Nor does one where more of them are the only entity of their type (Good-Turing)."""


class TypeIndex:
    """The types on each relation side of `triples`.

    `types` has one item per entity: null, a type, or several types separated by "|".
    """

    def __init__(self, types: pl.Series, triples: IntArray, relation_count: int) -> None:
        pairs = types.str.split("|").to_frame("type").with_row_index().explode("type")
        pairs = pairs.with_columns(pl.col("type").str.strip_chars().str.to_lowercase())
        pairs = pairs.filter(pl.col("type") != "").unique().sort("index", "type")
        type_indices = Vocabulary.from_columns([pairs["type"]]).encode(pairs["type"])
        self._entity_types = _build_incidence_matrix(
            pairs["index"].to_numpy(), type_indices, (len(types), type_indices.max(initial=0) + 1)
        )
        self.has_type = np.diff(self._entity_types.indptr) > 0

        keys = np.unique([compute_side_keys(triples, side) for side in (HEAD, TAIL)])
        sides, entities = keys >> 32, keys & 0xFFFFFFFF
        side_count = 2 * relation_count
        membership = _build_incidence_matrix(sides, entities, (side_count, len(types)))
        self._side_type_counts = membership @ self._entity_types
        self.typed_counts = np.bincount(sides, self.has_type[entities], side_count)
        """For each relation side, the number of typed entities on it."""
        singleton_counts = np.bincount(
            sides, self.count_same_type(sides, entities) == 1, side_count
        )
        self._is_closed = (self.typed_counts >= MIN_TYPED_ENTITIES) & (
            singleton_counts <= MAX_SINGLETON_FRACTION * self.typed_counts
        )
        # A relation such as "part of" may accept several types, but link each only to itself.
        mixed_counts = np.bincount(
            triples[:, RELATION], self.mask_disjoint(triples), relation_count
        )
        self._is_homogeneous = self._is_closed.reshape(-1, 2).all(axis=1) & (mixed_counts == 0)

    def find_violations(self, triples: IntArray, sides: Iterable[int]) -> BoolArray:
        """Mark the `triples` whose types at `sides`, or together, do not fit their relation."""
        violations = self._is_homogeneous[triples[:, RELATION]] & self.mask_disjoint(triples)
        for side in sides:
            relation_sides, entities = get_relation_sides(triples, side), triples[:, side]
            is_checked = self._is_closed[relation_sides] & self.has_type[entities]
            violations |= is_checked & (self.count_same_type(relation_sides, entities) == 0)
        return np.asarray(violations)

    def count_same_type(self, relation_sides: IntArray, entities: IntArray) -> FloatArray:
        """Count the entities on each side with the entity's type, or its most frequent type."""
        types = self._entity_types[entities].tocoo()
        counts = np.zeros(len(relation_sides))
        if types.nnz:
            type_counts = self._side_type_counts[relation_sides[types.row], types.col]
            np.maximum.at(counts, types.row, type_counts)
        return counts

    def mask_disjoint(self, triples: IntArray) -> BoolArray:
        """Mark the `triples` whose head and tail both have types, but none in common."""
        heads, tails = triples[:, HEAD], triples[:, TAIL]
        shared_counts = self._entity_types[heads].multiply(self._entity_types[tails]).sum(axis=1)
        return np.asarray(self.has_type[heads] & self.has_type[tails] & (shared_counts == 0))


def _build_incidence_matrix(
    rows: IntArray, columns: IntArray, shape: tuple[int, int]
) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape)
