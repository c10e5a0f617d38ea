"""Features from the triples that the user marks false."""

import numpy as np

from factfill.array_types import IntArray, State
from factfill.features.columns import Features, build_features
from factfill.features.context import FeatureContext, FitOptions
from factfill.features.extractor import FeatureExtractor
from factfill.graph.degrees import DegreeIndex
from factfill.graph.indexes import AnswerIndex
from factfill.graph.triples import HEAD, RELATION, TAIL


class NegativeTripleFeatures(FeatureExtractor):
    """Each entity's relation degree among the negatives, and whether a negative links the pair."""

    name = "negative_triples"

    def __init__(self, context: FeatureContext, state: State) -> None:
        super().__init__(context, state)
        shape = context.graph.shape
        negatives = shape.filter_covered(context.graph.negatives.triples)
        self._degrees = DegreeIndex(negatives, shape)
        self._relations_by_pair = AnswerIndex(negatives, RELATION)

    @classmethod
    def is_applicable(cls, context: FeatureContext, options: FitOptions) -> bool:
        return len(context.graph.negatives) > 0

    def compute_features(self, triples: IntArray) -> Features:
        features: Features = {}
        for side in (HEAD, TAIL):
            degrees = self._degrees.get_relation_degrees(triples, side)
            features |= build_features(side, log_relation_degree=np.log1p(degrees))
        return features | build_features(
            has_forward_edge=np.less(*self._relations_by_pair.find_spans(triples)),
            has_backward_edge=np.less(*self._relations_by_pair.find_spans(triples[:, ::-1])),
        )
