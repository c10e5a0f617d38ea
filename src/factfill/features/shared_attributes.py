"""Features from shared attributes: do entities with an attribute of the head have this tail too?

An attribute is one of an entity's edges, such as "born in Lyon", or a term of its text. These are
rules with constants, such as "born in Lyon → speaks French", and they are counted on demand.
"""

from typing import Self

import numpy as np
from scipy import sparse

from factfill.array_types import BoolArray, FloatArray, IntArray, State
from factfill.features.columns import Features, build_features
from factfill.features.context import FeatureContext, FitOptions
from factfill.features.extractor import FeatureExtractor
from factfill.graph.adjacency import AdjacencyIndex
from factfill.graph.triples import HEAD, RELATION, TAIL, get_opposite_side
from factfill.rules.confidence import SMOOTHING_COUNT
from factfill.runtime.jit import Struct, kernel
from factfill.runtime.sorted_arrays import argsort_rows, mark_run_starts

MAX_ATTRIBUTES_PER_ENTITY = 200
MAX_COUNTED_ANSWERS = 1000
"""Beyond either limit, an evenly spaced sample represents the rest."""

_STATISTIC_NAMES = (
    "log_max_confidence",
    "log_second_confidence",
    "log_mean_confidence",
    "log_weighted_confidence",
    "log_lift",
)


class AttributeIndex(Struct):
    """The attributes of entity e are `attributes[offsets[e] : offsets[e + 1]]`."""

    offsets: IntArray
    attributes: IntArray
    entity_counts: FloatArray
    """For each attribute, the number of entities that have it."""

    @classmethod
    def from_adjacency(cls, adjacency: AdjacencyIndex) -> Self:
        """Each edge is an attribute of its source, identified by the run of its inverse edges."""
        is_run_start = mark_run_starts(adjacency.edge_types)
        is_run_start[adjacency.offsets[adjacency.offsets < len(is_run_start)]] = True
        attributes = np.empty(len(is_run_start), np.int32)
        _identify_attributes(adjacency, np.cumsum(is_run_start, dtype=np.int32), attributes)
        is_run_end = np.roll(is_run_start, -1)
        return cls._from_lists(adjacency.offsets, attributes, ~is_run_end[is_run_start])

    @classmethod
    def from_terms(cls, terms: sparse.csr_array) -> Self:
        """Each column of `terms` [entities, terms] is an attribute."""
        offsets, attributes = terms.indptr.astype(np.int64), terms.indices.astype(np.int32)
        return cls._from_lists(offsets, attributes, np.bincount(terms.indices) > 1)

    @classmethod
    def _from_lists(cls, offsets: IntArray, attributes: IntArray, is_shared: BoolArray) -> Self:
        """Keep the attributes that several entities have. This overwrites `attributes`."""
        index = cls(
            offsets=np.zeros(len(offsets), np.int64),
            attributes=attributes,
            entity_counts=np.zeros(len(is_shared), np.float32),
        )
        _compact_attributes(offsets, is_shared, index)
        return index._replace(attributes=attributes[: index.offsets[-1]])


class SharedAttributeFeatures(FeatureExtractor):
    """The attributes are edges."""

    name = "shared_attributes"

    def __init__(self, context: FeatureContext, state: State) -> None:
        super().__init__(context, state)
        self._index = self._build_index()

    @classmethod
    def is_applicable(cls, context: FeatureContext, options: FitOptions) -> bool:
        return options.is_stacked

    def compute_features(self, triples: IntArray) -> Features:
        features: Features = {}
        for side in (HEAD, TAIL):
            known, opposite_side = self.context.answers[side], get_opposite_side(side)
            statistics = np.empty((len(triples), len(_STATISTIC_NAMES)), np.float32)
            _compare_attributes(
                self._index,
                np.ascontiguousarray(triples[:, side]),
                argsort_rows(triples[:, RELATION], triples[:, opposite_side]),
                known.find_spans(triples),
                known.answers,
                np.zeros(len(self._index.entity_counts), np.float32),
                statistics,
            )
            statistics[:, :-1] = np.log(statistics[:, :-1] + np.float32(1e-3))
            features |= build_features(
                side, **dict(zip(_STATISTIC_NAMES, statistics.T, strict=True))
            )
        return features

    def _build_index(self) -> AttributeIndex:
        return AttributeIndex.from_adjacency(self.context.adjacency)


class SharedTermFeatures(SharedAttributeFeatures):
    """The attributes are the terms of names and descriptions."""

    name = "shared_terms"
    uses_text = True

    @classmethod
    def is_applicable(cls, context: FeatureContext, options: FitOptions) -> bool:
        return context.text_index is not None

    def _build_index(self) -> AttributeIndex:
        assert self.context.text_index
        return AttributeIndex.from_terms(self.context.text_index.term_matrix)


@kernel
def _identify_attributes(adjacency: AdjacencyIndex, run_numbers: IntArray, out: IntArray) -> None:
    relation_count = adjacency.relation_count
    for edge in range(len(out)):
        inverse_type = (adjacency.edge_types[edge] + relation_count) % (2 * relation_count)
        out[edge] = adjacency.find_edges(adjacency.targets[edge], inverse_type)[0]
    for edge in range(len(out)):  # a separate loop lets the cache misses of many edges overlap
        out[edge] = run_numbers[out[edge]] - 1


@kernel
def _compact_attributes(offsets: IntArray, is_shared: BoolArray, index: AttributeIndex) -> None:
    attributes = index.attributes
    kept_count = 0
    for entity in range(len(offsets) - 1):
        shared_count = 0
        for i in range(offsets[entity], offsets[entity + 1]):
            attributes[kept_count + shared_count] = attributes[i]
            shared_count += is_shared[attributes[i]]
        stride = 1 + max(shared_count - 1, 0) // MAX_ATTRIBUTES_PER_ENTITY
        for i in range(kept_count, kept_count + shared_count, stride):
            attributes[kept_count] = attributes[i]
            kept_count += 1
            index.entity_counts[attributes[i]] += 1
        index.offsets[entity + 1] = kept_count


@kernel
def _compare_attributes(
    index: AttributeIndex,
    entities: IntArray,
    order: IntArray,
    spans: tuple[IntArray, IntArray],
    answers: IntArray,
    counts: FloatArray,
    out: FloatArray,
) -> None:
    """Compare the attributes of each of `entities` with those of its query's known `answers`.

    `order` groups the rows of one query, so that its answers' attributes are counted once.
    """
    offsets, attributes = index.offsets, index.attributes
    entity_count = len(offsets) - 1
    start = stop = 0
    for i in order:
        if spans[0][i] != start or spans[1][i] != stop:
            for answer in answers[start : stop : 1 + (stop - start) // MAX_COUNTED_ANSWERS]:
                for attribute in attributes[offsets[answer] : offsets[answer + 1]]:
                    counts[attribute] = 0
            start, stop = spans[0][i], spans[1][i]
            stride = 1 + (stop - start) // MAX_COUNTED_ANSWERS
            for answer in answers[start:stop:stride]:
                for attribute in attributes[offsets[answer] : offsets[answer + 1]]:
                    counts[attribute] += stride
        entity_attributes = attributes[offsets[entities[i]] : offsets[entities[i] + 1]]
        base_rate = np.float32(stop - start + 1) / np.float32(entity_count)
        highest = second = total = weighted_total = weight_total = log_lift = np.float32(0)
        for attribute in entity_attributes:
            other_count = index.entity_counts[attribute] - np.float32(1)
            support = min(counts[attribute], other_count)
            confidence = support / (other_count + np.float32(SMOOTHING_COUNT))
            second = max(second, min(highest, confidence))
            highest = max(highest, confidence)
            total += confidence
            weight = np.float32(1) / np.sqrt(other_count + np.float32(SMOOTHING_COUNT))
            weighted_total += weight * confidence
            weight_total += weight
            expected_support = base_rate * other_count
            log_lift += np.log((support + np.float32(0.5)) / (expected_support + np.float32(0.5)))
        out[i, 0] = highest
        out[i, 1] = second
        out[i, 2] = total / max(len(entity_attributes), 1)
        out[i, 3] = weighted_total / (weight_total + 1e-9)
        out[i, 4] = log_lift / np.sqrt(len(entity_attributes) + 1)
