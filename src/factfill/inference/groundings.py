"""Rule groundings that are computed once, for both the features and the explanations of triples."""

import numpy as np

from factfill.array_types import IntArray
from factfill.features.columns import Features
from factfill.features.feature_set import FeatureSet
from factfill.features.path_rules import PathRuleFeatures, convert_rule_statistics


class GroundedTriples:
    """The `groundings` of the `rows` of `triples` that the model covers.

    As a `FeatureSource`, it replaces `extractor` for any subset of those triples.
    """

    def __init__(self, extractor: PathRuleFeatures, triples: IntArray, threads: int) -> None:
        self.extractor, self.triples = extractor, triples
        self.name, self.uses_text = extractor.name, extractor.uses_text
        covered = np.flatnonzero(extractor.context.graph.shape.mask_covered(triples))
        self.rows = covered[np.argsort(self._compute_keys(triples[covered]))]
        self._sorted_keys = self._compute_keys(triples[self.rows])
        self.groundings = extractor.rule_set.ground_triples(triples[self.rows], threads)

    def compute_features(self, triples: IntArray) -> Features:
        indices = np.searchsorted(self._sorted_keys, self._compute_keys(triples))
        return convert_rule_statistics(self.groundings.statistics[indices])

    def _compute_keys(self, triples: IntArray) -> IntArray:
        """Keys sort by relation and then head, since such triples share their groundings."""
        entity_count = self.extractor.context.graph.shape.entity_count
        heads, relations, tails = triples.T.astype(np.int64)
        return np.asarray((relations * entity_count + heads) * entity_count + tails)


def ground_triples(
    features: FeatureSet, triples: IntArray, threads: int = 1
) -> list[GroundedTriples]:
    """Ground `triples` with the graph rules and the text rules, where `features` has them."""
    extractors = features.get_extractors(PathRuleFeatures)
    return [GroundedTriples(extractor, triples, threads) for extractor in extractors]
