"""Confidence prediction for a single embedding: isotonic regression on its score."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from factfill.array_types import FloatArray, IntArray, State
from factfill.features.base_models import BaseModels
from factfill.graph.splits import DataSplit
from factfill.graph.triples import RELATION
from factfill.scoring.scorer import TripleScorer
from factfill.scoring.tiling import check_finite_scores

_SHRINKAGE_COUNT = 10
"""A relation's offset is shrunk as if it had this many more rows with no error."""
_BACKFITTING_ITERATIONS = 5


@dataclass(frozen=True)
class ConfidenceScale:
    """confidence ≈ a monotone curve through (`scores`, `confidences`) + the relation's offset."""

    scores: FloatArray
    confidences: FloatArray
    offsets: FloatArray

    @classmethod
    def fit(
        cls, scores: FloatArray, relations: IntArray, confidence: FloatArray, relation_count: int
    ) -> Self:
        from scipy.optimize import isotonic_regression

        scores, levels, level_counts = np.unique(scores, return_inverse=True, return_counts=True)
        row_counts = np.bincount(relations, minlength=relation_count)
        offsets = np.zeros(relation_count)
        for _ in range(_BACKFITTING_ITERATIONS):
            means = np.bincount(levels, confidence - offsets[relations]) / level_counts
            curve = isotonic_regression(means, weights=level_counts)
            error_sums = np.bincount(relations, confidence - curve.x[levels], relation_count)
            offsets = error_sums / (row_counts + _SHRINKAGE_COUNT)
        midpoints = (curve.blocks[:-1] + curve.blocks[1:]) // 2
        return cls(scores[midpoints], curve.x[midpoints], offsets)

    def predict_confidences(self, base_models: BaseModels, triples: IntArray) -> FloatArray:
        scores = base_models.embedding.score_triples(triples)
        check_finite_scores(scores)
        interpolated = np.interp(scores, self.scores, self.confidences)
        return np.clip(interpolated + self.offsets[triples[:, RELATION]], 0, 1)

    def resize(self, relation_count: int) -> Self:
        """Give each new relation an offset of 0."""
        return replace(self, offsets=np.pad(self.offsets, (0, relation_count - len(self.offsets))))

    def get_state(self) -> State:
        return {"scores": self.scores, "confidences": self.confidences, "offsets": self.offsets}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["scores"], state["confidences"], state["offsets"])


def fit_confidence_scale(scorer: TripleScorer, split: DataSplit) -> ConfidenceScale | None:
    """Fit on the held-out triples of `split` that have a confidence, if there are any."""
    labeled = split.validation[~np.isnan(split.validation.confidence)]
    if not len(labeled):
        return None
    return ConfidenceScale.fit(
        scorer.score_triples(labeled.triples),
        labeled.triples[:, RELATION],
        labeled.confidence,
        split.graph.shape.relation_count,
    )
