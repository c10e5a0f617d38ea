"""Models whose score is the dot product of a query vector and an entity embedding."""

from dataclasses import dataclass

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.embeddings.models.base import EmbeddingModel, Gradients
from factfill.graph.triples import HEAD, RELATION, TAIL
from factfill.runtime.ann import ApproximateIndex
from factfill.runtime.jit import kernel, method
from factfill.runtime.vector_ops import add_scaled, copy_vector, dot, float32, scale_vector
from factfill.scoring.scorer import ALL_ENTITIES, AnswerSearch, Candidates


class BilinearModel(EmbeddingModel):
    """score = query(h, r) · t, the form that softmax training requires.

    Row r + `relation_count` is the reciprocal of relation r, so a head query is a tail query of
    that row. The undirected score of a triple is the mean of its two directions.
    """

    rows_per_relation = 2

    @classmethod
    def list_unused_hyperparameters(cls, has_negatives: bool) -> list[str]:
        # Only labeled negatives are trained with a margin.
        return ["norm", "sampler"] if has_negatives else ["norm", "margin", "sampler"]

    @method
    def compute_query(self, h: int, r: int, out: FloatArray) -> None:
        """Write to `out` the vector whose dot product with entity t is the score of (h, r, t)."""
        raise NotImplementedError

    @method
    def accumulate_query_gradient(
        self, h: int, r: int, d_query: FloatArray, gradients: Gradients
    ) -> None:
        """Backpropagate `d_query` through `compute_query` to `gradients.head` and `.relation`."""
        raise NotImplementedError

    @method
    def compute_relation_query(self, h: int, t: int, out: FloatArray) -> None:
        """Write to `out` the vector whose dot product with relation r is the score of (h, r, t)."""
        raise NotImplementedError

    @method
    def accumulate_relation_query_gradient(
        self, h: int, t: int, d_query: FloatArray, gradients: Gradients
    ) -> None:
        """Backpropagate `d_query` through `compute_relation_query` to the head and the tail."""
        raise NotImplementedError

    @method
    def accumulate_penalty(self, row: FloatArray, weight: float32, d_row: FloatArray) -> float32:
        """Return `weight` times the regularizer of `row`, and add its gradient to `d_row`."""
        raise NotImplementedError

    @method
    def score(self, h: int, r: int, t: int, scratch: FloatArray) -> float32:
        self.compute_query(h, r, scratch[0])
        return dot(scratch[0], self.entities[t])

    @method
    def accumulate_gradient(
        self, h: int, r: int, t: int, scratch: FloatArray, d_score: float32, gradients: Gradients
    ) -> None:
        add_scaled(gradients.tail, d_score, scratch[0])
        copy_vector(scratch[1], self.entities[t])
        scale_vector(scratch[1], d_score)
        self.accumulate_query_gradient(h, r, scratch[1], gradients)

    @method
    def apply_entity_constraint(self, entity: int, gradient: FloatArray) -> None:
        """Entities are unconstrained: the penalty bounds them instead."""

    def to_reciprocal_triples(self, triples: IntArray) -> IntArray:
        """Map each (h, r, t) to (t, r + `relation_count`, h)."""
        return triples[..., ::-1] + np.array([0, self.relation_count, 0], np.int32)

    def score_triples(self, triples: IntArray, side: int | None = None) -> FloatArray:
        if side is None:
            return (self.score_triples(triples, TAIL) + self.score_triples(triples, HEAD)) / 2
        return super().score_triples(self._to_tail_queries(side, triples))

    def score_entities(
        self, side: int, queries: IntArray, candidates: Candidates = ALL_ENTITIES
    ) -> FloatArray:
        return self.compute_query_vectors(side, queries) @ self.entities[candidates].T

    def compute_query_vectors(self, side: int, queries: IntArray) -> FloatArray:
        """[n, dim]: a row's dot product with an entity embedding is its score at `side`."""
        tail_queries = np.ascontiguousarray(self._to_tail_queries(side, queries), np.int32)
        vectors = np.empty((len(queries), self.dim), np.float32)
        write_query_vectors(self, tail_queries, vectors)
        return vectors

    def _to_tail_queries(self, side: int, queries: IntArray) -> IntArray:
        return queries if side == TAIL else self.to_reciprocal_triples(queries)

    def build_answer_search(self) -> AnswerSearch:
        return _InnerProductSearch(self, ApproximateIndex(self.entities))

    def get_relation_vectors(self) -> FloatArray:
        return np.hstack(np.split(self.relations, 2))


@dataclass(frozen=True)
class _InnerProductSearch:
    """An `AnswerSearch` that looks up the query vectors of `model` in an index of its entities."""

    model: BilinearModel
    index: ApproximateIndex

    def search_answers(
        self, side: int, queries: IntArray, count: int
    ) -> tuple[IntArray, FloatArray]:
        return self.index.search(self.model.compute_query_vectors(side, queries), count)


@kernel
def write_query_vectors(model: BilinearModel, triples: IntArray, out: FloatArray) -> None:
    """Write the tail query vector of each of `triples` to the same row of `out`."""
    for i in range(len(triples)):
        model.compute_query(triples[i, HEAD], triples[i, RELATION], out[i])
