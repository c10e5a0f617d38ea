"""TransM: TransE with lower weights for high-cardinality relations."""

import numpy as np

from factfill.array_types import FloatArray, IntArray, State
from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.models.base import Gradients, ModelInitContext, Parameters
from factfill.embeddings.models.defaults import get_translational_defaults
from factfill.embeddings.models.norms import compute_norm, replace_with_norm_gradient
from factfill.embeddings.models.transe import TransE
from factfill.graph.statistics import compute_mean_answer_counts
from factfill.graph.triples import RELATION, GraphShape
from factfill.runtime.jit import method
from factfill.runtime.vector_ops import float32
from factfill.scoring.scorer import ALL_ENTITIES, Candidates


class TransM(TransE):
    """score = −w_r ‖h + r − t‖, with the fixed w_r = 1 / log(heads per tail + tails per head).

    Fan et al., Transition-based Knowledge Graph Embedding with Relational Mapping Properties,
    2014.
    """

    weights: FloatArray
    """[relations]: w_r."""

    name = "transm"

    @classmethod
    def get_defaults(cls, shape: GraphShape) -> Hyperparameters:
        return get_translational_defaults(shape, margins=(2.0, 0.6), norm="l1")

    @classmethod
    def initialize_parameters(cls, init_context: ModelInitContext) -> Parameters:
        counts = compute_mean_answer_counts(init_context.triples, init_context.shape.relation_count)
        weights = 1 / np.log(counts.sum(axis=0))
        return super().initialize_parameters(init_context) | {"weights": weights.astype(np.float32)}

    def get_state(self) -> State:
        return super().get_state() | {"weights": self.weights}

    @method
    def score(self, h: int, r: int, t: int, scratch: FloatArray) -> float32:
        self.compute_residual(h, r, t, scratch)
        return float32(-self.weights[r] * compute_norm(scratch[0], self.norm))

    @method
    def accumulate_gradient(
        self, h: int, r: int, t: int, scratch: FloatArray, d_score: float32, gradients: Gradients
    ) -> None:
        replace_with_norm_gradient(scratch[0], self.norm, -self.weights[r] * d_score)
        self.accumulate_residual_gradient(h, r, t, scratch, gradients)

    def score_entities(
        self, side: int, queries: IntArray, candidates: Candidates = ALL_ENTITIES
    ) -> FloatArray:
        scores = super().score_entities(side, queries, candidates)
        scores *= self.weights[queries[:, RELATION], None]
        return scores

    def get_relation_vectors(self) -> FloatArray:
        return np.column_stack([self.relations, self.weights])
