"""Features from the types that the user gives entities."""

import numpy as np

from factfill.array_types import IntArray
from factfill.features.columns import Features, build_features
from factfill.features.context import FeatureContext, FitOptions
from factfill.features.extractor import FeatureExtractor
from factfill.graph.degrees import get_relation_sides
from factfill.graph.triples import HEAD, TAIL


class EntityTypeFeatures(FeatureExtractor):
    """How frequent each entity's type is on its side of the relation."""

    name = "entity_types"

    @classmethod
    def is_applicable(cls, context: FeatureContext, options: FitOptions) -> bool:
        return context.graph.entity_attributes["type"].count() > 0

    def compute_features(self, triples: IntArray) -> Features:
        types = self.context.constraints.types
        assert types
        features = build_features(are_disjoint=types.mask_disjoint(triples))
        for side in (HEAD, TAIL):
            relation_sides, entities = get_relation_sides(triples, side), triples[:, side]
            same_type_counts = types.count_same_type(relation_sides, entities)
            frequencies = same_type_counts / (types.typed_counts[relation_sides] + 1)
            has_type = types.has_type[entities]
            features |= build_features(
                side, has_type=has_type, log_type_frequency=has_type * np.log(frequencies + 1e-3)
            )
        return features
