"""TransR: a translation in a relation-specific space."""

import math
from dataclasses import replace
from typing import ClassVar

import numpy as np

from factfill.array_types import FloatArray
from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.models.base import EmbeddingModel, Gradients, ModelInitContext, Parameters
from factfill.embeddings.models.defaults import get_translational_defaults, interpolate_by_density
from factfill.embeddings.models.transe import TransE
from factfill.embeddings.models.translational import TranslationalModel
from factfill.graph.triples import GraphShape
from factfill.runtime.jit import method
from factfill.runtime.vector_ops import (
    ONE,
    add_matrix_product,
    add_matrix_product_gradient,
    add_scaled,
    clip_norm,
    copy_vector,
    fill_zeros,
    float32,
    subtract_vectors,
)


class TransR(TranslationalModel):
    """score = −‖M h + r − M t‖². A relation row is r [dim], M [dim, dim], initially I.

    Lin et al., Learning Entity and Relation Embeddings for Knowledge Graph Completion, 2015.
    The paper bounds every ‖M h‖; this bounds the Frobenius norm of M by that of the identity.
    """

    name = "transr"
    requires_single_relation = True
    warm_start_model: ClassVar[type[EmbeddingModel]] = TransE
    supports_sharding = False  # the warm start copies a complete entity table

    @classmethod
    def get_defaults(cls, shape: GraphShape) -> Hyperparameters:
        defaults = get_translational_defaults(shape, margins=(0.5, 0.25), norm="squared")
        return replace(defaults, dim=32 * round(interpolate_by_density(shape, 2, 3)))

    @classmethod
    def initialize_parameters(cls, init_context: ModelInitContext) -> Parameters:
        parameters = super().initialize_parameters(init_context)
        matrices = init_context.create_identity_matrices()
        return parameters | {"relations": np.hstack([parameters["relations"], matrices])}

    @method
    def compute_residual(self, h: int, r: int, t: int, scratch: FloatArray) -> None:
        residual, difference = scratch[0], scratch[1]
        relation = self.relations[r]
        subtract_vectors(difference, self.entities[h], self.entities[t])
        copy_vector(residual, relation)
        add_matrix_product(residual, ONE, relation[len(residual) :], difference)

    @method
    def accumulate_residual_gradient(
        self, h: int, r: int, t: int, scratch: FloatArray, gradients: Gradients
    ) -> None:
        d_residual, difference, d_difference = scratch[0], scratch[1], scratch[2]
        dim = len(d_residual)
        matrix, d_matrix = self.relations[r][dim:], gradients.relation[dim:]
        fill_zeros(d_difference)
        add_matrix_product_gradient(d_residual, ONE, matrix, difference, d_matrix, d_difference)
        add_scaled(gradients.relation, ONE, d_residual)
        add_scaled(gradients.head, ONE, d_difference)
        add_scaled(gradients.tail, -ONE, d_difference)

    @method
    def apply_relation_constraint(self, r: int) -> None:
        dim = self.entities.shape[1]
        clip_norm(self.relations[r][dim:], float32(math.sqrt(dim)))

    def project_entities(self, side: int, vectors: FloatArray, r: int) -> FloatArray:
        return vectors @ self.relations[r, self.dim :].reshape(self.dim, self.dim).T
