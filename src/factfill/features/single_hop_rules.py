"""Features and candidates from the triples that already link the same two entities."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from factfill.array_types import FloatArray, IntArray, State
from factfill.features.columns import Features, build_features
from factfill.features.context import FeatureContext
from factfill.features.extractor import FeatureExtractor
from factfill.features.retrieval import compute_budget_scale
from factfill.graph.adjacency import add_inverse_edges
from factfill.graph.indexes import AnswerIndex
from factfill.graph.triples import HEAD, RELATION, TAIL, ScoredTriples
from factfill.rules.confidence import SMOOTHING_COUNT
from factfill.runtime.sorted_arrays import argsort_descending, lookup_values

_MIN_PROPOSAL_CONFIDENCE = 0.05
_MAX_RULES_PER_EDGE_TYPE = 3
_CANDIDATES_PER_TRIPLE = 2
_BASE_CANDIDATE_COUNT = 20_000
_TRIPLE_BATCH_SIZE = 1 << 16
_MAX_COUNTED_TRIPLES = 1_000_000
"""A larger relation is represented by a random sample."""


class SingleHopRuleFeatures(FeatureExtractor):
    """Rules of length 1: the fraction of the pairs with an edge type that a relation links too."""

    name = "single_hop_rules"
    is_fast = True

    def __init__(self, context: FeatureContext, state: State) -> None:
        super().__init__(context, state)
        self._triples = context.graph.triples
        self._relation_count = context.graph.shape.relation_count
        self._triple_counts = context.degrees.triple_counts
        self._relations_by_pair = AnswerIndex(self._triples, RELATION)

    def compute_features(self, triples: IntArray) -> Features:
        max_confidence = np.zeros((2, len(triples)))
        is_linked = np.zeros(len(triples), np.bool_)
        for is_inverse, pairs in enumerate((triples, triples[:, ::-1])):
            indices, relations = self._find_parallel_edges(pairs)
            edge_types = relations + is_inverse * self._relation_count
            keys = edge_types * self._relation_count + triples[indices, RELATION]
            np.maximum.at(max_confidence[is_inverse], indices, lookup_values(*self._rules, keys, 0))
            is_linked[indices] = True
        return build_features(
            is_linked=is_linked,
            forward_confidence=max_confidence[0],
            backward_confidence=max_confidence[1],
        )

    def propose_triples(self) -> ScoredTriples:
        """Apply each edge type's best rules, dropping the weakest ones beyond the budget."""
        keys, confidence = self._rules
        edge_types = keys // self._relation_count
        ranks = np.empty(len(keys), np.int64)
        ranks[np.lexsort((-confidence, edge_types))] = np.arange(len(keys)) - np.searchsorted(
            edge_types, edge_types
        )
        selected = np.flatnonzero(
            (ranks < _MAX_RULES_PER_EDGE_TYPE) & (confidence >= _MIN_PROPOSAL_CONFIDENCE)
        )
        selected = selected[argsort_descending(confidence[selected])]
        body_counts = self._triple_counts[edge_types[selected] % self._relation_count]
        new_counts = body_counts * (1 - confidence[selected])
        triple_count = len(self._triples)
        budget = (
            _CANDIDATES_PER_TRIPLE * triple_count * compute_budget_scale(triple_count)
            + _BASE_CANDIDATE_COUNT
        )
        selected = selected[np.cumsum(new_counts) - new_counts < budget]
        rules_by_type = np.full((_MAX_RULES_PER_EDGE_TYPE, 2 * self._relation_count), -1, np.int32)
        rules_by_type[ranks[selected], edge_types[selected]] = selected

        def apply_rules(edges: IntArray) -> ScoredTriples:
            rules = rules_by_type[:, edges[:, RELATION]]
            triples = edges[np.nonzero(rules >= 0)[1]]
            rules = rules[rules >= 0]
            triples[:, RELATION] = keys[rules] % self._relation_count
            indices, relations = self._find_parallel_edges(triples)
            known = indices[relations == triples[indices, RELATION]]
            return ScoredTriples(np.delete(triples, known, 0), confidence[np.delete(rules, known)])

        return ScoredTriples.concatenate(map(apply_rules, self._iterate_edges(self._triples)))

    @cached_property
    def _rules(self) -> tuple[IntArray, FloatArray]:
        """Sorted keys, edge type · relation count + relation, and their confidences."""
        relation_count = self._relation_count
        rates = (_MAX_COUNTED_TRIPLES / self._triple_counts.clip(1)).astype(np.float32)
        draws = np.random.default_rng(0).random(len(self._triples), np.float32)
        sample = self._triples[draws < rates[self._triples[:, RELATION]]]
        pair_counts = np.zeros(2 * relation_count)
        batch_supports = []
        for edges in self._iterate_edges(sample):
            indices, relations = self._find_parallel_edges(edges)
            keys = edges[indices, RELATION].astype(np.int64) * relation_count + relations
            batch_supports.append(np.unique(keys, return_counts=True))
            pair_counts += np.bincount(edges[:, RELATION], minlength=len(pair_counts))
        batch_keys, counts = map(np.concatenate, zip(*batch_supports, strict=True))
        keys, groups = np.unique(batch_keys, return_inverse=True)
        edge_types, relations = np.divmod(keys, relation_count)
        support = np.bincount(groups, counts) * (edge_types != relations)
        return keys, support / (pair_counts[edge_types] + SMOOTHING_COUNT)

    def _find_parallel_edges(self, triples: IntArray) -> tuple[IntArray, IntArray]:
        """Return an index into `triples` and a relation for each training triple on that pair."""
        indices, relations = self._relations_by_pair.find_answers(triples)
        is_not_loop = (triples[:, HEAD] != triples[:, TAIL])[indices]
        return indices[is_not_loop], relations[is_not_loop].astype(np.int64)

    def _iterate_edges(self, triples: IntArray) -> Iterator[IntArray]:
        for batch in np.array_split(triples, 1 + len(triples) // _TRIPLE_BATCH_SIZE):
            yield add_inverse_edges(batch[batch[:, HEAD] != batch[:, TAIL]], self._relation_count)
