"""Triple classification: a score for each triple, and the thresholds that make it a logit."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.embeddings.beliefs import compute_log_beliefs
from factfill.features.base_models import BaseModels
from factfill.graph.triples import RELATION
from factfill.scoring.tiling import check_finite_scores
from factfill.stacking.corruption import corrupt_uniformly, label_triples
from factfill.stacking.mlp import MLPEnsemble
from factfill.stacking.split_context import SplitContext
from factfill.stacking.thresholds import HierarchicalThresholdModel, RelationThresholds

MIN_HIERARCHICAL_NEGATIVES = 200
_MAX_POSITIVES = 100_000


@dataclass(frozen=True, eq=False)
class TripleClassifier:
    thresholds: RelationThresholds
    network: MLPEnsemble | None = None
    """The corruption classifier. Without it, the embedding's score or belief is thresholded."""
    threshold_model: HierarchicalThresholdModel | None = None

    @classmethod
    def fit(
        cls,
        context: SplitContext,
        network: MLPEnsemble | None,
        negatives: IntArray,
        seed: int,
        threads: int,
    ) -> Self | None:
        """Fit thresholds on the hold-out and `negatives`, adding corruptions if those are few.

        Returns None if either class is empty.
        """
        split, base_models = context.split, context.base_models
        relation_count = split.graph.shape.relation_count
        positives = split.validation.triples
        negatives = split.graph.shape.filter_covered(negatives)
        min_negatives = max(MIN_HIERARCHICAL_NEGATIVES, len(positives) / 2)
        if network and min_negatives <= len(negatives) <= 2 * len(positives):
            triples, labels = label_triples(positives, negatives)
            scores = _score_triples(network, base_models, triples, threads)
            model = HierarchicalThresholdModel.fit(base_models, triples, scores, labels)
            return cls(RelationThresholds(np.zeros(relation_count), slope=1.0), network, model)

        rng = np.random.default_rng(seed)
        positives = rng.permutation(positives)[:_MAX_POSITIVES]
        if len(negatives) < len(positives) / 2:
            corrupted = corrupt_uniformly(positives[len(negatives) :], split, rng)
            negatives = np.concatenate([negatives, corrupted])
        if not (len(positives) and len(negatives)):
            return None
        triples, labels = label_triples(positives, negatives)
        scores = _score_triples(network, base_models, triples, threads)
        thresholds = RelationThresholds.fit(scores, triples[:, RELATION], labels, relation_count)
        return cls(thresholds, network)

    def predict_logits(
        self, base_models: BaseModels, triples: IntArray, threads: int
    ) -> FloatArray:
        """Return the log-odds that each of `triples` is true, for balanced classes."""
        scores = _score_triples(self.network, base_models, triples, threads)
        if self.threshold_model:
            scores = self.threshold_model.predict_logits(base_models, triples, scores)
        return self.thresholds.predict_logits(scores, triples[:, RELATION])


def _score_triples(
    network: MLPEnsemble | None, base_models: BaseModels, triples: IntArray, threads: int
) -> FloatArray:
    embedding = base_models.embedding
    if network:
        return network.predict_triples(base_models, triples, threads)
    if embedding.local_model.defines_beliefs:
        return compute_log_beliefs(embedding, triples, base_models.context.graph.triples, threads)
    scores = embedding.score_triples(triples)
    check_finite_scores(scores)
    return scores
