"""Unstructured: TransE with no relation parameters."""

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.models.base import Gradients, ModelInitContext, Parameters
from factfill.embeddings.models.defaults import get_translational_defaults
from factfill.embeddings.models.translational import TranslationalModel
from factfill.errors import FactfillError
from factfill.graph.triples import GraphShape
from factfill.runtime.jit import method
from factfill.runtime.vector_ops import ONE, add_scaled, subtract_vectors


class Unstructured(TranslationalModel):
    """score = −‖h − t‖. A relation row has width 0.

    Bordes et al., A Semantic Matching Energy Function for Learning with Multi-relational Data,
    2014.
    """

    name = "unstructured"

    @classmethod
    def get_defaults(cls, shape: GraphShape) -> Hyperparameters:
        return get_translational_defaults(shape, margins=(0.5, 0.25), norm="l2")

    @classmethod
    def initialize_parameters(cls, init_context: ModelInitContext) -> Parameters:
        parameters = super().initialize_parameters(init_context)
        relations = init_context.sample_uniform(init_context.shape.relation_count, width=0)
        return parameters | {"relations": relations}

    @method
    def compute_residual(self, h: int, r: int, t: int, scratch: FloatArray) -> None:
        subtract_vectors(scratch[0], self.entities[h], self.entities[t])

    @method
    def accumulate_residual_gradient(
        self, h: int, r: int, t: int, scratch: FloatArray, gradients: Gradients
    ) -> None:
        add_scaled(gradients.head, ONE, scratch[0])
        add_scaled(gradients.tail, -ONE, scratch[0])

    def get_translations(self, relations: IntArray) -> FloatArray:
        return np.zeros(self.dim, np.float32)

    def get_relation_vectors(self) -> FloatArray:
        raise FactfillError(
            f"the {self.name} model has no relation vectors; train with another `model`"
        )
