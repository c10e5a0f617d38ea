"""Structured Embeddings: separate head and tail projections for each relation."""

import math

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.models.base import Gradients, ModelInitContext, Parameters
from factfill.embeddings.models.defaults import get_matrix_defaults
from factfill.embeddings.models.translational import TranslationalModel
from factfill.graph.triples import TAIL, GraphShape
from factfill.runtime.jit import method
from factfill.runtime.vector_ops import (
    ONE,
    add_matrix_product,
    add_matrix_product_gradient,
    clip_norm,
    fill_zeros,
    float32,
)


class SE(TranslationalModel):
    """score = −‖W_h h − W_t t‖₁. A relation row is W_h [dim, dim], W_t [dim, dim], initially I.

    Bordes et al., Learning Structured Embeddings of Knowledge Bases, 2011.
    """

    name = "se"
    requires_single_relation = True

    @classmethod
    def get_defaults(cls, shape: GraphShape) -> Hyperparameters:
        return get_matrix_defaults(shape, margin=6.0, negatives=8, norm="l1")

    @classmethod
    def initialize_parameters(cls, init_context: ModelInitContext) -> Parameters:
        parameters = super().initialize_parameters(init_context)
        return parameters | {"relations": np.tile(init_context.create_identity_matrices(), 2)}

    @method
    def compute_residual(self, h: int, r: int, t: int, scratch: FloatArray) -> None:
        residual = scratch[0]
        row = self.relations[r]
        fill_zeros(residual)
        add_matrix_product(residual, ONE, row, self.entities[h])
        add_matrix_product(residual, -ONE, row[len(row) // 2 :], self.entities[t])

    @method
    def accumulate_residual_gradient(
        self, h: int, r: int, t: int, scratch: FloatArray, gradients: Gradients
    ) -> None:
        d_residual = scratch[0]
        row, d_row = self.relations[r], gradients.relation
        half = len(row) // 2
        add_matrix_product_gradient(d_residual, ONE, row, self.entities[h], d_row, gradients.head)
        add_matrix_product_gradient(
            d_residual, -ONE, row[half:], self.entities[t], d_row[half:], gradients.tail
        )

    @method
    def apply_relation_constraint(self, r: int) -> None:
        clip_norm(self.relations[r], float32(math.sqrt(2 * self.entities.shape[1])))

    def project_entities(self, side: int, vectors: FloatArray, r: int) -> FloatArray:
        matrix: FloatArray = self.relations[r].reshape(2, self.dim, self.dim)[int(side == TAIL)]
        return vectors @ matrix.T

    def get_translations(self, relations: IntArray) -> FloatArray:
        return np.zeros(self.dim, np.float32)
