"""The constraints that a proposed triple must satisfy."""

from functools import cached_property

import numpy as np

from factfill.array_types import BoolArray, IntArray
from factfill.graph.knowledge_graph import KnowledgeGraph
from factfill.graph.triples import HEAD, TAIL
from factfill.schema.inferred_types import TypeIndex


class Constraints:
    """Irreflexivity, domains and ranges, inferred from `graph`."""

    def __init__(self, graph: KnowledgeGraph) -> None:
        self._graph = graph

    @cached_property
    def types(self) -> TypeIndex | None:
        """None if no entity has a type."""
        graph = self._graph
        types = graph.entity_attributes["type"]
        return (
            TypeIndex(types, graph.triples, graph.shape.relation_count) if types.count() else None
        )

    def find_violations(self, triples: IntArray, predicted_slot: int | None = None) -> BoolArray:
        """Mark self-loops of irreflexive relations, wrong types, and non-candidate entities.

        With a `predicted_slot`, the user gave the other two, and they are not checked alone.
        """
        heads, relations, tails = triples.T
        sides = [side for side in (HEAD, TAIL) if predicted_slot in (None, side)]
        is_irreflexive = ~np.isin(relations, self._graph.reflexive_relations)
        violations = (heads == tails) & is_irreflexive & bool(sides)
        violations |= (triples[:, sides] >= self._graph.candidate_count).any(axis=1)
        if self.types:
            violations |= self.types.find_violations(triples, sides or (HEAD, TAIL))
        return np.asarray(violations)
