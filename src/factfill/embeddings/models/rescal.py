"""RESCAL: a full matrix for each relation."""

import math

from factfill.array_types import FloatArray, IntArray
from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.models.base import EmbeddingModel, Gradients, ModelInitContext, Parameters
from factfill.embeddings.models.defaults import get_matrix_defaults
from factfill.graph.triples import RELATION, TAIL, GraphShape, get_opposite_side
from factfill.runtime.jit import method
from factfill.runtime.vector_ops import (
    ONE,
    add_matrix_product,
    add_matrix_product_gradient,
    add_scaled,
    clip_norm,
    dot,
    fill_zeros,
    float32,
)
from factfill.scoring.scorer import ALL_ENTITIES, Candidates


class Rescal(EmbeddingModel):
    """score = hᵀ W t. A relation row is W [dim, dim], initially I, with ‖W‖ ≤ ‖I‖ (Frobenius).

    Nickel et al., A Three-Way Model for Collective Learning on Multi-Relational Data, 2011.
    """

    name = "rescal"
    requires_single_relation = True

    @classmethod
    def get_defaults(cls, shape: GraphShape) -> Hyperparameters:
        return get_matrix_defaults(shape, margin=1.0, negatives=8)

    @classmethod
    def initialize_parameters(cls, init_context: ModelInitContext) -> Parameters:
        parameters = super().initialize_parameters(init_context)
        return parameters | {"relations": init_context.create_identity_matrices()}

    @method
    def score(self, h: int, r: int, t: int, scratch: FloatArray) -> float32:
        fill_zeros(scratch[0])
        add_matrix_product(scratch[0], ONE, self.relations[r], self.entities[t])
        return dot(self.entities[h], scratch[0])

    @method
    def accumulate_gradient(
        self, h: int, r: int, t: int, scratch: FloatArray, d_score: float32, gradients: Gradients
    ) -> None:
        head, matrix, tail = self.entities[h], self.relations[r], self.entities[t]
        add_scaled(gradients.head, d_score, scratch[0])
        add_matrix_product_gradient(head, d_score, matrix, tail, gradients.relation, gradients.tail)

    @method
    def apply_relation_constraint(self, r: int) -> None:
        clip_norm(self.relations[r], float32(math.sqrt(self.entities.shape[1])))

    def score_entities(
        self, side: int, queries: IntArray, candidates: Candidates = ALL_ENTITIES
    ) -> FloatArray:
        matrix: FloatArray = self.relations[queries[0, RELATION]].reshape(self.dim, self.dim)
        anchors = self.entities[queries[:, get_opposite_side(side)]]
        return anchors @ (matrix if side == TAIL else matrix.T) @ self.entities[candidates].T
