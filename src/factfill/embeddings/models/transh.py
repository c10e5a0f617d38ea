"""TransH: a translation on a hyperplane."""

import numpy as np

from factfill.array_types import FloatArray
from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.models.base import Gradients, ModelInitContext, Parameters
from factfill.embeddings.models.defaults import get_translational_defaults
from factfill.embeddings.models.translational import TranslationalModel
from factfill.graph.triples import GraphShape
from factfill.runtime.jit import kernel, method
from factfill.runtime.vector_ops import (
    ONE,
    add_scaled,
    dot,
    normalize_vector,
    subtract_vectors,
    unsigned_range,
)


class TransH(TranslationalModel):
    """score = −‖(h − w·h w) + r − (t − w·t w)‖², with ‖w‖ = 1. A relation row is r [dim], w [dim].

    Wang et al., Knowledge Graph Embedding by Translating on Hyperplanes, 2014.
    """

    name = "transh"
    requires_single_relation = True

    @classmethod
    def get_defaults(cls, shape: GraphShape) -> Hyperparameters:
        return get_translational_defaults(shape, margins=(0.5, 0.25), norm="squared")

    @classmethod
    def initialize_parameters(cls, init_context: ModelInitContext) -> Parameters:
        parameters = super().initialize_parameters(init_context)
        normals = init_context.sample_uniform(init_context.shape.relation_count)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        return parameters | {"relations": np.hstack([parameters["relations"], normals])}

    @method
    def compute_residual(self, h: int, r: int, t: int, scratch: FloatArray) -> None:
        residual, difference = scratch[0], scratch[1]
        relation = self.relations[r]
        normal = relation[len(residual) :]
        subtract_vectors(difference, self.entities[h], self.entities[t])
        normal_component = dot(normal, difference)
        for j in unsigned_range(len(residual)):
            residual[j] = difference[j] - normal_component * normal[j] + relation[j]

    @method
    def accumulate_residual_gradient(
        self, h: int, r: int, t: int, scratch: FloatArray, gradients: Gradients
    ) -> None:
        d_residual, difference = scratch[0], scratch[1]
        dim = len(d_residual)
        normal, d_normal = self.relations[r][dim:], gradients.relation[dim:]
        gradient_component = dot(normal, d_residual)
        normal_component = dot(normal, difference)
        add_scaled(gradients.relation, ONE, d_residual)
        for j in unsigned_range(dim):
            d_normal[j] -= gradient_component * difference[j] + normal_component * d_residual[j]
        add_scaled(d_residual, -gradient_component, normal)
        add_scaled(gradients.head, ONE, d_residual)
        add_scaled(gradients.tail, -ONE, d_residual)

    @method
    def apply_relation_constraint(self, r: int) -> None:
        normalize_vector(self.relations[r][self.entities.shape[1] :])

    def project_entities(self, side: int, vectors: FloatArray, r: int) -> FloatArray:
        projected = np.empty(vectors.shape, np.float32)
        normal = self.relations[r, self.dim :]
        _project_onto_hyperplane(np.ascontiguousarray(vectors), normal, projected)
        return projected


@kernel
def _project_onto_hyperplane(vectors: FloatArray, normal: FloatArray, out: FloatArray) -> None:
    for i in range(len(vectors)):
        vector, row = vectors[i], out[i]
        normal_component = dot(vectors[i], normal)
        for j in unsigned_range(len(row)):
            row[j] = vector[j] - normal_component * normal[j]
