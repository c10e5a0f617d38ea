"""Rule grounding: the entities that rules derive for a query, with statistics and example paths."""

from typing import NamedTuple, Self

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.graph.adjacency import MAX_PATH_STEPS, PADDING, AdjacencyIndex, allocate_path_buffer
from factfill.graph.triples import HEAD, RELATION, TAIL
from factfill.runtime.jit import Struct, kernel, method
from factfill.runtime.sorted_arrays import argsort_rows

MAX_GROUNDING_STEPS = 12_000
"""A query applies rules by descending confidence until it has traversed this many edges."""
MAX_EXAMPLE_PATHS = 2
"""One path is kept for each of this many highest-confidence rules that derive a triple."""

STATISTIC_NAMES = (
    "max_confidence",
    "second_confidence",
    "confidence_sum",
    "rule_count",
    "path_confidence_sum",
    "normalized_confidence_sum",
)
_STATISTIC_COUNT = len(STATISTIC_NAMES)
(
    _MAX_CONFIDENCE,
    _SECOND_CONFIDENCE,
    _CONFIDENCE_SUM,
    _RULE_COUNT,
    _PATH_CONFIDENCE_SUM,
    _NORMALIZED_CONFIDENCE_SUM,
) = range(_STATISTIC_COUNT)


class Groundings(NamedTuple):
    """The statistics and example paths of the rules that derive each of n triples."""

    statistics: FloatArray
    """[n, STATISTIC_NAMES]. The first four count each rule once. `path_confidence_sum` counts a
    rule once per path; `normalized_confidence_sum` also divides its confidence by the number of
    its paths from the query's entity."""
    paths: IntArray
    """[n, MAX_EXAMPLE_PATHS, 3]: a rule index and two intermediate entities, or `PADDING`."""

    @classmethod
    def allocate_rows(cls, row_count: int) -> Self:
        """Return the groundings of `row_count` triples that no rule derives."""
        return cls(
            statistics=np.zeros((row_count, _STATISTIC_COUNT), np.float32),
            paths=np.full((row_count, MAX_EXAMPLE_PATHS, 3), PADDING, np.int32),
        )


class RuleGrounder(Struct):
    """Grounds rules for one query (source entity, edge type) at a time. Not thread-safe."""

    adjacency: AdjacencyIndex
    rule_offsets: IntArray
    """The rules that predict edge type i are rows `rule_offsets[i]` to `rule_offsets[i + 1]` of
    `bodies` and `confidence`, by descending confidence."""
    bodies: IntArray
    confidence: FloatArray
    path_buffer: IntArray
    entity_slots: IntArray
    """Per entity, its row in the fields below if it is an answer of the last query, else 0."""
    answers: IntArray
    """The entity of each slot. Slot 0 represents all non-answers, and holds the answer count."""
    last_rules: IntArray
    """Per slot, the last rule that derived it."""
    groundings: Groundings

    @classmethod
    def from_rules(
        cls,
        adjacency: AdjacencyIndex,
        rule_offsets: IntArray,
        bodies: IntArray,
        confidence: FloatArray,
    ) -> Self:
        """Allocate the buffers of one thread. The parameters are the fields of the same names."""
        slot_count = min(adjacency.entity_count, MAX_GROUNDING_STEPS + MAX_PATH_STEPS) + 1
        return cls(
            adjacency=adjacency,
            rule_offsets=rule_offsets,
            bodies=bodies,
            confidence=confidence,
            path_buffer=allocate_path_buffer(),
            entity_slots=np.zeros(adjacency.entity_count, np.int32),
            answers=np.zeros(slot_count, np.int32),
            last_rules=np.zeros(slot_count, np.int32),
            groundings=Groundings.allocate_rows(slot_count),
        )

    def find_answers(self, source: int, edge_type: int) -> tuple[IntArray, FloatArray]:
        """Return the entities that rules derive for the query, and a retrieval score for each.

        The entities are a view of a buffer that the next query overwrites.
        """
        _ground_query(self, source, edge_type)
        slots = slice(1, self.answers[0] + 1)
        statistics = self.groundings.statistics[slots]
        scores = (
            statistics[:, _MAX_CONFIDENCE]
            + statistics[:, _NORMALIZED_CONFIDENCE_SUM]
            + statistics[:, _CONFIDENCE_SUM] / 4
        )
        return self.answers[slots], scores

    def get_statistics(self, entities: IntArray) -> FloatArray:
        """Return `Groundings.statistics` for `entities` as answers of the last query."""
        return self.groundings.statistics[self.entity_slots[entities]]

    def ground_edges(self, edges: IntArray) -> Groundings:
        """Ground int32 (source, edge type, target) rows, running each distinct query once.

        In a path whose rule index is `PADDING`, the intermediate entities are undefined.
        """
        groundings = Groundings.allocate_rows(len(edges))
        _ground_edges(self, edges, argsort_rows(edges[:, RELATION], edges[:, HEAD]), groundings)
        return groundings

    @method
    def ground_query(self, source: int, edge_type: int) -> None:
        """Replace the answers of the last query with those of (`source`, `edge_type`)."""
        for entity in self.answers[1 : self.answers[0] + 1]:
            self.entity_slots[entity] = 0
        self.answers[0] = total_step_count = 0
        for rule in range(self.rule_offsets[edge_type], self.rule_offsets[edge_type + 1]):
            path_count, step_count = self.adjacency.enumerate_paths(
                source, self.bodies[rule], self.path_buffer
            )
            for i in range(path_count):
                self.record_grounding(rule, self.path_buffer[i], path_count)
            total_step_count += step_count
            if total_step_count >= MAX_GROUNDING_STEPS:
                break

    @method
    def record_grounding(self, rule: int, path: IntArray, path_count: int) -> None:
        """Add `path`, one of the `path_count` paths of `rule`, to the slot of its last entity."""
        slot = self.entity_slots[path[0]]
        confidence = self.confidence[rule]
        if slot == 0:
            self.answers[0] += 1
            slot = self.entity_slots[path[0]] = self.answers[0]
            self.answers[slot] = path[0]
            self.last_rules[slot] = PADDING
            for statistic in range(_STATISTIC_COUNT):
                self.groundings.statistics[slot, statistic] = 0
            for example in range(MAX_EXAMPLE_PATHS):
                self.groundings.paths[slot, example, 0] = PADDING
        statistics = self.groundings.statistics[slot]
        statistics[_PATH_CONFIDENCE_SUM] += confidence
        statistics[_NORMALIZED_CONFIDENCE_SUM] += confidence / path_count
        if self.last_rules[slot] != rule:
            # Reordering the statements below changes register allocation: measured 8% slower.
            rule_rank = int(statistics[_RULE_COUNT])
            self.last_rules[slot] = rule
            if rule_rank < MAX_EXAMPLE_PATHS:
                example_path = self.groundings.paths[slot, rule_rank]
                statistics[_MAX_CONFIDENCE + rule_rank] = confidence
                example_path[0], example_path[1], example_path[2] = rule, path[1], path[2]
            statistics[_CONFIDENCE_SUM] += confidence
            statistics[_RULE_COUNT] += 1


@kernel
def _ground_query(grounder: RuleGrounder, source: int, edge_type: int) -> None:
    grounder.ground_query(source, edge_type)


@kernel
def _ground_edges(
    grounder: RuleGrounder, edges: IntArray, order: IntArray, output: Groundings
) -> None:
    """Fill `output`. In `order`, the `edges` with the same source and type are consecutive."""
    source = edge_type = PADDING
    for i in order:
        if edges[i, HEAD] != source or edges[i, RELATION] != edge_type:
            source, edge_type = edges[i, HEAD], edges[i, RELATION]
            grounder.ground_query(source, edge_type)
        slot = grounder.entity_slots[edges[i, TAIL]]
        for statistic in range(_STATISTIC_COUNT):
            output.statistics[i, statistic] = grounder.groundings.statistics[slot, statistic]
        for example in range(MAX_EXAMPLE_PATHS):
            for column in range(3):
                output.paths[i, example, column] = grounder.groundings.paths[slot, example, column]
