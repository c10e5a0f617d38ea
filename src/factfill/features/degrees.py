"""Features from entity degrees and relation frequencies."""

import numpy as np

from factfill.array_types import IntArray
from factfill.features.columns import Features, build_features
from factfill.features.extractor import FeatureExtractor
from factfill.graph.degrees import get_relation_sides
from factfill.graph.triples import HEAD, RELATION, TAIL


class DegreeFeatures(FeatureExtractor):
    name = "degrees"
    is_fast = True

    def compute_features(self, triples: IntArray) -> Features:
        degrees = self.context.degrees
        triple_counts = degrees.triple_counts[triples[:, RELATION]]
        features = build_features(
            log_relation_size=np.log1p(triple_counts),
            is_self_loop=triples[:, HEAD] == triples[:, TAIL],
        )
        for side in (HEAD, TAIL):
            relation_degrees = degrees.get_relation_degrees(triples, side)
            side_sizes = degrees.side_sizes[get_relation_sides(triples, side)]
            mean_degrees = (triple_counts + 1) / (side_sizes + 1)
            features |= build_features(
                side,
                log_degree=np.log1p(degrees.entity_degrees[triples[:, side]]),
                log_relation_degree=np.log1p(relation_degrees),
                log_mean_relation_degree=np.log(mean_degrees),
                functional_conflict=(relation_degrees > 0) / mean_degrees**2,
                is_new_to_relation=relation_degrees == 0,
            )
        return features
