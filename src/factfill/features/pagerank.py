"""Candidates and reranker features from personalized PageRank over all relations.

It is computed by local pushes (Andersen, Chung and Lang 2006). In a sparse graph it reaches further
than a rule's three steps, and its work per query is bounded whatever the graph.
"""

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.features.columns import Features, build_features
from factfill.features.context import FeatureContext, FitOptions
from factfill.features.extractor import FeatureExtractor
from factfill.features.retrieval import CandidateRetriever, select_unknown_answers
from factfill.graph.adjacency import AdjacencyIndex
from factfill.graph.triples import RELATION, get_opposite_side
from factfill.runtime.jit import kernel

STOP_PROBABILITY = 0.15
PUSH_THRESHOLD = 5e-5
"""An entity pushes its residual once that reaches this much per edge."""
_MAX_PUSHED_EDGES = int(1 / (STOP_PROBABILITY * PUSH_THRESHOLD)) + 1
_MAX_FINAL_STEP_DEGREE = 16
"""An entity with more edges of the query's type takes no final step."""
_CANDIDATES_PER_QUERY = 25


class PageRankFeatures(FeatureExtractor):
    name = "pagerank"

    @classmethod
    def is_applicable(cls, context: FeatureContext, options: FitOptions) -> bool:
        return options.is_stacked

    def create_retriever(self, side: int, queries: IntArray) -> CandidateRetriever:
        return _PageRankRetriever(self.context.adjacency, side, queries)


class TextPageRankFeatures(FeatureExtractor):
    """The random walk may also follow text edges."""

    name = "text_pagerank"
    uses_text = True

    @classmethod
    def is_applicable(cls, context: FeatureContext, options: FitOptions) -> bool:
        return options.use_text_rules and context.text_index is not None

    def create_retriever(self, side: int, queries: IntArray) -> CandidateRetriever:
        return _PageRankRetriever(self.context.text_adjacency, side, queries)


class PersonalizedPageRank:
    """One thread's buffers. Each result is valid until the next call."""

    def __init__(self, adjacency: AdjacencyIndex) -> None:
        self._adjacency = adjacency
        self.probabilities = np.zeros(adjacency.entity_count, np.float32)
        """A lower bound on the probability that the walk ends at each entity."""
        self.final_step_probabilities = np.zeros(adjacency.entity_count, np.float32)
        """The same after one more step, from any entity but the source."""
        self._residuals = np.zeros(adjacency.entity_count, np.float32)
        self._visited, self._queue = np.zeros((2, _MAX_PUSHED_EDGES + 1), np.int32)
        self._visited_count = 0
        self._reached = np.zeros(adjacency.entity_count, np.int32)
        self._reached_count = 0

    def run_walk(self, source: int) -> IntArray:
        """Compute `probabilities` from `source`, and return the visited entities."""
        stale = self._visited[: self._visited_count]
        self.probabilities[stale] = self._residuals[stale] = 0
        self._visited_count = _push_residuals(
            self._adjacency, source, self.probabilities, self._residuals, self._visited, self._queue
        )
        return self._visited[: self._visited_count]

    def take_final_step(self, edge_type: int) -> IntArray:
        """Compute `final_step_probabilities` along `edge_type`, and return the reached entities."""
        self.final_step_probabilities[self._reached[: self._reached_count]] = 0
        self._reached_count = _take_final_step(
            self._adjacency,
            self._visited[1 : self._visited_count],
            self.probabilities,
            edge_type,
            self.final_step_probabilities,
            self._reached,
        )
        return self._reached[: self._reached_count]


class _PageRankRetriever(CandidateRetriever):
    def __init__(self, adjacency: AdjacencyIndex, side: int, queries: IntArray) -> None:
        self._offsets = adjacency.offsets
        self._pagerank = PersonalizedPageRank(adjacency)
        self._anchors = queries[:, get_opposite_side(side)].tolist()
        self._edge_types = adjacency.get_edge_types(queries[:, RELATION], side).tolist()

    def retrieve_candidates(self, query_index: int, scores: FloatArray) -> list[IntArray]:
        pagerank = self._pagerank
        visited = pagerank.run_walk(self._anchors[query_index])
        reached = pagerank.take_final_step(self._edge_types[query_index])
        return [
            select_unknown_answers(scores, entities, values[entities], _CANDIDATES_PER_QUERY)
            for entities, values in (
                (visited, pagerank.probabilities),
                (reached, pagerank.final_step_probabilities),
            )
        ]

    def get_statistics(self, entities: IntArray) -> FloatArray:
        columns = self._pagerank.probabilities, self._pagerank.final_step_probabilities
        return np.column_stack([column[entities] for column in columns])

    def convert_statistics(self, statistics: FloatArray, entities: IntArray) -> Features:
        degrees = self._offsets[entities + 1] - self._offsets[entities]
        return build_features(
            log_probability=np.log(statistics[:, 0] + 1e-7),
            log_probability_per_edge=np.log(statistics[:, 0] / (degrees + 1) + 1e-9),
            log_final_step_probability=np.log(statistics[:, 1] + 1e-6),
        )


@kernel
def _push_residuals(
    adjacency: AdjacencyIndex,
    source: int,
    probabilities: FloatArray,
    residuals: FloatArray,
    visited: IntArray,
    queue: IntArray,
) -> int:
    """Return the number of `visited` entities.

    Each pushed edge absorbs at least STOP_PROBABILITY · PUSH_THRESHOLD of the total mass of 1, so
    `visited` and `queue` cannot overflow.
    """
    offsets = adjacency.offsets
    probabilities[source], residuals[source] = STOP_PROBABILITY, 1 - STOP_PROBABILITY
    visited[0] = queue[0] = source
    visited_count, queue_start, queue_end = 1, 0, 1
    while queue_start < queue_end:
        entity = queue[queue_start]
        queue_start += 1
        degree = offsets[entity + 1] - offsets[entity]
        if degree == 0 or residuals[entity] < PUSH_THRESHOLD * degree:
            continue
        mass_per_edge = residuals[entity] / degree
        residuals[entity] = 0
        for target in adjacency.targets[offsets[entity] : offsets[entity + 1]]:
            if probabilities[target] == 0:
                visited[visited_count] = target
                visited_count += 1
            old_residual = residuals[target]
            probabilities[target] += STOP_PROBABILITY * mass_per_edge
            residuals[target] += (1 - STOP_PROBABILITY) * mass_per_edge
            threshold = PUSH_THRESHOLD * (offsets[target + 1] - offsets[target])
            if old_residual < threshold <= residuals[target]:
                queue[queue_end] = target
                queue_end += 1
    return visited_count


@kernel
def _take_final_step(
    adjacency: AdjacencyIndex,
    visited: IntArray,
    probabilities: FloatArray,
    edge_type: int,
    out: FloatArray,
    reached: IntArray,
) -> int:
    reached_count = 0
    for entity in visited:
        start, stop = adjacency.find_edges(entity, edge_type)
        if stop - start > _MAX_FINAL_STEP_DEGREE:
            continue
        for target in adjacency.targets[start:stop]:
            if out[target] == 0:
                reached[reached_count] = target
                reached_count += 1
            out[target] += probabilities[entity] / (stop - start)
    return reached_count
