"""Joint Relation and Mention Embedding."""

from dataclasses import replace

from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.models.base import ModelInitContext, Parameters
from factfill.embeddings.models.defaults import get_translational_defaults
from factfill.embeddings.models.mention import MentionModel
from factfill.errors import FactfillError
from factfill.graph.triples import RELATION, GraphShape


class JRME(MentionModel):
    """score = −‖h + r − t‖² + r · Σ words(m), with a margin loss over corrupted relations only.

    Fan et al., Jointly Embedding Relations and Mentions for Knowledge Population, 2015. It is
    designed for relation prediction, and ranks entities poorly.
    """

    name = "jrme"
    corrupted_slots = (RELATION,)
    default_weight_decay = 0.0

    @classmethod
    def get_defaults(cls, shape: GraphShape) -> Hyperparameters:
        defaults = get_translational_defaults(shape, margins=(1.0, 1.0), norm="squared")
        return replace(defaults, negatives=8)

    @classmethod
    def initialize_parameters(cls, init_context: ModelInitContext) -> Parameters:
        if (relation_count := init_context.shape.relation_count) < 2:
            raise FactfillError(
                f"jrme predicts relations, so it needs at least 2, but the graph has "
                f"{relation_count}; choose another `model`"
            )
        return super().initialize_parameters(init_context)
