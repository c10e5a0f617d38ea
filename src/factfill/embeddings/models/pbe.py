"""Probabilistic Belief Embedding."""

from factfill.array_types import FloatArray
from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.models.base import ModelInitContext, Parameters
from factfill.embeddings.models.defaults import interpolate_by_density, scale_epoch_count
from factfill.embeddings.models.mention import MentionModel
from factfill.graph.triples import HEAD, RELATION, TAIL, GraphShape
from factfill.runtime.jit import method


class PBE(MentionModel):
    """D(h, r, t) = α − ‖h + r − t‖ and F(r, m) = r · Σ words(m) + β, with no constraints.

    Fan et al., Probabilistic Belief Embedding for Knowledge Base Completion, 2015. The biases α
    and β cancel in every softmax, so they are part of the belief loss and not of the model.
    Equation 1 is `embeddings.beliefs.compute_log_beliefs`.
    """

    name = "pbe"
    corrupted_slots = (HEAD, RELATION, TAIL)
    defines_beliefs = True
    default_weight_decay = 0.02

    @classmethod
    def get_defaults(cls, shape: GraphShape) -> Hyperparameters:
        return Hyperparameters(
            dim=64 * round(interpolate_by_density(shape, 2, 4)),
            norm="l1",
            objective="belief",
            margin=interpolate_by_density(shape, 4.0, 21.0),
            negatives=round(interpolate_by_density(shape, 12, 5)),
            learning_rate=interpolate_by_density(shape, 0.1, 0.07),
            max_epochs=scale_epoch_count(shape, 100),
        )

    @classmethod
    def initialize_parameters(cls, init_context: ModelInitContext) -> Parameters:
        return super().initialize_parameters(init_context) | {
            "entities": init_context.sample_uniform(init_context.shape.entity_count, bound=6),
            "relations": init_context.sample_uniform(init_context.shape.relation_count, bound=6),
            "words": init_context.sample_uniform(init_context.word_count, bound=6),
        }

    @method
    def apply_entity_constraint(self, entity: int, gradient: FloatArray) -> None:
        """Entities are unconstrained."""
