"""Features and candidates from text embeddings: cosines, and a projection for each edge type."""

from functools import lru_cache

import numpy as np
from scipy import sparse

from factfill.array_types import FloatArray, IntArray, State
from factfill.features.columns import Features, build_features
from factfill.features.context import FeatureContext, FitOptions
from factfill.features.extractor import FeatureExtractor
from factfill.features.retrieval import CandidateRetriever
from factfill.graph.adjacency import AdjacencyIndex, add_inverse_edges
from factfill.graph.degrees import get_relation_sides
from factfill.graph.triples import HEAD, RELATION, TAIL, get_opposite_side
from factfill.runtime.jit import kernel
from factfill.runtime.threads import limit_blas_threads
from factfill.runtime.top_k import select_top_columns
from factfill.runtime.vector_ops import ZERO, dot, float32
from factfill.scoring.softmax import MASKED_SCORE

_RIDGE_PENALTY = 1.0
_INTERCEPT_INPUT = 0.3
"""The constant that is appended to a unit vector, for a projection's intercept."""
_MAX_PROJECTION_TRIPLES = 50_000
"""Beyond this, a projection is fitted on an evenly spaced sample."""
_PROJECTION_CACHE_SIZE = 512
_CANDIDATES_PER_QUERY = 50
_UNFILLED_BONUS = np.float32(0.15)
_POPULARITY_WEIGHT = np.float32(0.05)
_MIN_FUNCTIONAL_RATIO = 0.7
"""With this many distinct entities per triple, a relation side favors entities not yet on it."""


class TextEmbeddingFeatures(FeatureExtractor):
    """A ridge regression for each edge type maps its source's embedding to its target's."""

    name = "text_embeddings"
    uses_text = True

    def __init__(self, context: FeatureContext, state: State) -> None:
        super().__init__(context, state)
        assert context.text_index
        self._embeddings = embeddings = context.text_index.embeddings
        self._relation_count = context.graph.shape.relation_count
        edges = add_inverse_edges(context.graph.triples, self._relation_count)
        self._edges = edges[np.argsort(edges[:, RELATION], kind="stable")]
        self._edge_offsets = np.searchsorted(
            self._edges[:, RELATION], np.arange(2 * self._relation_count + 1)
        )
        self._get_projection = lru_cache(_PROJECTION_CACHE_SIZE)(self._fit_projection)
        self._neighborhoods = _embed_neighborhoods(embeddings, context.adjacency)
        neighbors = context.text_index.nearest_neighbors
        median_neighbors = neighbors[:, neighbors.shape[1] // 2]
        cosines = np.einsum("ij,ij->i", embeddings, embeddings[median_neighbors])
        self._hubness = cosines * (median_neighbors >= 0)

    @classmethod
    def is_applicable(cls, context: FeatureContext, options: FitOptions) -> bool:
        return context.text_index is not None and context.text_index.embeddings_float16.size > 0

    def compute_features(self, triples: IntArray) -> Features:
        pairs = np.ascontiguousarray(triples[:, [HEAD, TAIL]])
        cosines = np.empty((4, len(triples)), np.float32)
        _compute_pair_cosines(self._embeddings, self._neighborhoods, pairs, cosines)
        features = build_features(cosine=cosines[0], neighborhood_cosine=cosines[1])
        for side, cross_cosines in zip((HEAD, TAIL), cosines[2:], strict=True):
            projection_cosines, projection_norms = self._compare_projections(triples, side)
            features |= build_features(
                side,
                cosine_to_other_neighborhood=cross_cosines,
                projection_cosine=projection_cosines,
                projection_norm=projection_norms,
                projection_product=projection_cosines * projection_norms,
                hubness=self._hubness[triples[:, side]],
            )
        return features

    def create_retriever(self, side: int, queries: IntArray) -> CandidateRetriever:
        degrees = self.context.degrees
        scores = self.score_entities(side, queries)
        relation_sides = get_relation_sides(queries, side)
        for relation_side in np.unique(relation_sides):
            side_degrees = degrees.get_side_degrees(relation_side)
            triple_count = degrees.triple_counts[relation_side // 2]
            if degrees.side_sizes[relation_side] > _MIN_FUNCTIONAL_RATIO * triple_count:
                bonus = _UNFILLED_BONUS * (side_degrees == 0)
            else:
                bonus = _POPULARITY_WEIGHT * np.log1p(side_degrees)
            for row in np.flatnonzero(relation_sides == relation_side):
                scores[row] += bonus
        scores[self.context.answers[side].find_answers(queries)] = MASKED_SCORE
        return _PrecomputedRetriever(select_top_columns(scores, _CANDIDATES_PER_QUERY))

    def score_entities(self, side: int, queries: IntArray) -> FloatArray:
        """Return [queries, entities]: the cosine to the anchor, plus that to its projection."""
        edge_types = self.context.adjacency.get_edge_types(queries[:, RELATION], side)
        vectors = self._embeddings[queries[:, get_opposite_side(side)]]
        for edge_type in np.unique(edge_types):
            mask, projection = edge_types == edge_type, self._get_projection(edge_type)
            projected = vectors[mask] @ projection[:, :-1].T + projection[:, -1]
            vectors[mask] += projected / (np.linalg.norm(projected, axis=1, keepdims=True) + 1e-9)
        return vectors @ self._embeddings.T

    def _compare_projections(self, triples: IntArray, side: int) -> FloatArray:
        """Project the entity at `side`. Return the cosine to the other entity, and the norm."""
        pairs = np.ascontiguousarray(triples[:, [side, get_opposite_side(side)]])
        order = np.lexsort((pairs[:, 0], triples[:, RELATION]))
        relations, starts = np.unique(triples[order, RELATION], return_index=True)
        out = np.empty((2, len(pairs)), np.float32)
        buffer = np.empty(self._embeddings.shape[1], np.float32)
        for relation, rows in zip(relations, np.split(order, starts[1:]), strict=False):
            projection = self._get_projection(relation + self._relation_count * (side == TAIL))
            _compute_projection_cosines(self._embeddings, projection, pairs, rows, buffer, out)
        return out

    def _fit_projection(self, edge_type: int) -> FloatArray:
        """Return [dimensions, dimensions + 1]: the weights, and then the intercept."""
        edges = self._edges[self._edge_offsets[edge_type] : self._edge_offsets[edge_type + 1]]
        edges = edges[:: 1 + len(edges) // _MAX_PROJECTION_TRIPLES]
        inputs = np.pad(
            self._embeddings[edges[:, HEAD]], [(0, 0), (0, 1)], constant_values=_INTERCEPT_INPUT
        )
        with limit_blas_threads():
            gram = inputs.T @ inputs + _RIDGE_PENALTY * np.eye(inputs.shape[1], dtype=np.float32)
            projection = np.linalg.solve(gram, inputs.T @ self._embeddings[edges[:, TAIL]])
        projection[-1] *= _INTERCEPT_INPUT
        return np.ascontiguousarray(projection.T, np.float32)


class _PrecomputedRetriever(CandidateRetriever):
    def __init__(self, candidates: IntArray) -> None:
        self._candidates = candidates

    def retrieve_candidates(self, query_index: int, scores: FloatArray) -> list[IntArray]:
        return [self._candidates[query_index]]


def _embed_neighborhoods(embeddings: FloatArray, adjacency: AdjacencyIndex) -> FloatArray:
    """Return for each entity the normalized mean of its graph neighbors, plus half of itself."""
    weights = (1 / np.sqrt(np.diff(adjacency.offsets) + 1)).astype(np.float32)[adjacency.targets]
    shape = len(embeddings), len(embeddings)
    sums = sparse.csr_array((weights, adjacency.targets, adjacency.offsets), shape) @ embeddings
    for self_weight in (0.5, 0):
        sums /= np.linalg.norm(sums, axis=1, keepdims=True) + 1e-9
        sums += self_weight * embeddings
    return np.asarray(sums, np.float32)


@kernel
def _compute_pair_cosines(
    embeddings: FloatArray, neighborhoods: FloatArray, pairs: IntArray, out: FloatArray
) -> None:
    for i in range(len(pairs)):
        h, t = pairs[i, 0], pairs[i, 1]
        out[0, i] = dot(embeddings[h], embeddings[t])
        out[1, i] = dot(neighborhoods[h], neighborhoods[t])
        out[2, i] = dot(embeddings[h], neighborhoods[t])
        out[3, i] = dot(embeddings[t], neighborhoods[h])


@kernel
def _compute_projection_cosines(
    embeddings: FloatArray,
    projection: FloatArray,
    pairs: IntArray,
    rows: IntArray,
    projected: FloatArray,
    out: FloatArray,
) -> None:
    """`rows` groups the pairs with the same first entity, so that it is projected once."""
    source, norm = -1, ZERO
    for i in rows:
        if pairs[i, 0] != source:
            source = pairs[i, 0]
            for j in range(len(projected)):
                projected[j] = (
                    dot(embeddings[source], projection[j]) + projection[j, len(projected)]
                )
            norm = np.sqrt(dot(projected, projected)) + float32(1e-9)
        out[0, i] = dot(projected, embeddings[pairs[i, 1]]) / norm
        out[1, i] = norm
