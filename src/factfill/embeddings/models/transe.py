"""TransE: a relation is a translation."""

from factfill.array_types import FloatArray
from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.models.base import Gradients
from factfill.embeddings.models.defaults import get_translational_defaults
from factfill.embeddings.models.translational import TranslationalModel
from factfill.graph.triples import GraphShape
from factfill.runtime.jit import method
from factfill.runtime.vector_ops import ONE, add_scaled, unsigned_range


class TransE(TranslationalModel):
    """score = −‖h + r − t‖, with entities in the unit ball. A relation row is r [dim].

    Bordes et al., Translating Embeddings for Modeling Multi-relational Data, 2013.
    """

    name = "transe"

    @classmethod
    def get_defaults(cls, shape: GraphShape) -> Hyperparameters:
        return get_translational_defaults(shape, margins=(2.5, 2.0), norm="l1")

    @method
    def compute_residual(self, h: int, r: int, t: int, scratch: FloatArray) -> None:
        head, relation, tail = self.entities[h], self.relations[r], self.entities[t]
        residual = scratch[0]
        for j in unsigned_range(len(residual)):
            residual[j] = head[j] + relation[j] - tail[j]

    @method
    def accumulate_residual_gradient(
        self, h: int, r: int, t: int, scratch: FloatArray, gradients: Gradients
    ) -> None:
        add_scaled(gradients.head, ONE, scratch[0])
        add_scaled(gradients.relation, ONE, scratch[0])
        add_scaled(gradients.tail, -ONE, scratch[0])
