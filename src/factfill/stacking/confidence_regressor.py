"""Confidence prediction for the stacked model: a blend of estimates, corrected by an MLP.

It is fitted on training triples alone, each described by statistics that exclude its fold.
Leave-one-out means would leak: within a group they fall as the triple's own confidence rises.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from factfill.array_types import FloatArray, IntArray
from factfill.features.base_models import BaseModels
from factfill.features.columns import FeatureMatrix, Features
from factfill.features.confidences import (
    ENTITY_ESTIMATE,
    PAIR_ESTIMATE,
    RELATION_ESTIMATE,
    ConfidenceFeatures,
    ConfidenceStatistics,
)
from factfill.graph.triples import RELATION, TripleTable
from factfill.stacking.mlp import MLPEnsemble
from factfill.stacking.mlp_training import TrainingSchedule
from factfill.stacking.training_set import TrainingSet

_FOLD_COUNT = 10
_MAX_ROWS = 200_000
_MIN_VALIDATION_ROWS = 20
_MIN_Z_SCORE = 2
_BATCH_SIZE = 1 << 15
_ESTIMATES = (PAIR_ESTIMATE, ENTITY_ESTIMATE)
_MAX_WEIGHT = 2
"""The estimates are shrunk, so a weight may exceed 1. The limit prevents overfitting few rows."""
_SCHEDULE = TrainingSchedule(batch_size=256, epochs=8, max_steps=4000)
_LOGIT_EPSILON = 0.002


@dataclass(frozen=True, eq=False)
class ConfidenceRegressor:
    """The relation's mean, and two corrections that are kept only if their gain is significant."""

    weights: FloatArray
    """How far to move from the relation's mean towards each of `_ESTIMATES`."""
    network: MLPEnsemble | None

    def predict_confidences(self, base_models: BaseModels, triples: IntArray) -> FloatArray:
        (extractor,) = base_models.features.get_extractors(ConfidenceFeatures)
        batches = np.array_split(triples, 1 + len(triples) // _BATCH_SIZE)
        return np.concatenate(
            [self.predict_batch(extractor.compute_features(batch), batch) for batch in batches]
        )

    def predict_batch(self, features: Features, triples: IntArray) -> FloatArray:
        """Return values from 0 to 1, given the `features` of `triples`."""
        blend = _blend_estimates(self.weights, features)
        if self.network is None:
            return np.clip(blend, 0, 1)
        matrix = FeatureMatrix.from_features(features)
        correction = self.network.predict_logits(matrix, triples[:, RELATION])
        return np.asarray(expit(_to_logit(blend) + correction))


def fit_confidence_regressor(
    positives: TripleTable, relation_count: int, seed: int
) -> ConfidenceRegressor | None:
    """Fit on the `positives` that have a confidence, if there are any."""
    labeled = positives[~np.isnan(positives.confidence)]
    if not len(labeled):
        return None
    rng = np.random.default_rng(seed)
    rows, features = compute_out_of_fold_features(labeled, relation_count, rng)
    weights = _fit_weights(features, labeled.confidence[rows])
    return ConfidenceRegressor(weights, _fit_network(labeled, relation_count, weights, rng))


def compute_out_of_fold_features(
    table: TripleTable, relation_count: int, rng: np.random.Generator
) -> tuple[IntArray, Features]:
    """Return a sample of the rows of `table`, and their features from the other folds."""
    rows = rng.permutation(len(table))[:_MAX_ROWS]
    parts = []
    for fold in np.array_split(rows, -(-_FOLD_COUNT * len(rows) // len(table))):
        confidence = table.confidence.copy()
        confidence[fold] = np.nan
        statistics = ConfidenceStatistics(table.triples, confidence, relation_count)
        parts.append(statistics.compute_features(table.triples[fold]))
    return rows, {spec: np.concatenate([part[spec] for part in parts]) for spec in parts[0]}


def _fit_weights(features: Features, targets: FloatArray) -> FloatArray:
    from scipy.optimize import lsq_linear

    means = features[RELATION_ESTIMATE]
    shifts = np.column_stack([features[spec] - means for spec in _ESTIMATES])
    weights: FloatArray = lsq_linear(shifts, targets - means, (0, _MAX_WEIGHT), "bvls").x
    is_significant = _is_gain_significant(shifts @ weights, targets - means)
    return weights if is_significant else np.zeros_like(weights)


def _fit_network(
    table: TripleTable, relation_count: int, weights: FloatArray, rng: np.random.Generator
) -> MLPEnsemble | None:
    """Fit an MLP to the blend's residuals, and validate it on triples that no feature has seen.

    Out-of-fold rows would overstate its gain: in a small graph, the folds' means are dependent.
    """
    validation_count = min(len(table), _MAX_ROWS) // 5
    if validation_count < _MIN_VALIDATION_ROWS:
        return None
    is_validation = rng.permutation(len(table)) < validation_count
    training, validation = table[~is_validation], table[is_validation]
    rows, features = compute_out_of_fold_features(training, relation_count, rng)
    examples = TrainingSet(
        features=FeatureMatrix.from_features(features),
        targets=training.confidence[rows],
        offsets=_to_logit(_blend_estimates(weights, features)),
        initial_logits=np.zeros(len(rows), np.float32),
        group_sizes=np.ones(len(rows), np.int64),
        categories=training.triples[rows, RELATION].astype(np.int64),
        folds=np.full(len(rows), -1),
    )
    network = MLPEnsemble.fit(examples, 1, _SCHEDULE, int(rng.integers(2**31)), threads=1)

    statistics = ConfidenceStatistics(training.triples, training.confidence, relation_count)
    validation_features = statistics.compute_features(validation.triples)
    before, after = (
        ConfidenceRegressor(weights, option).predict_batch(validation_features, validation.triples)
        for option in (None, network)
    )
    return network if _is_gain_significant(after - before, validation.confidence - before) else None


def _to_logit(confidence: FloatArray) -> FloatArray:
    return np.asarray(logit(confidence.clip(_LOGIT_EPSILON, 1 - _LOGIT_EPSILON)), np.float32)


def _blend_estimates(weights: FloatArray, features: Features) -> FloatArray:
    means = features[RELATION_ESTIMATE]
    terms = zip(weights, _ESTIMATES, strict=True)
    return np.asarray(means + sum(weight * (features[spec] - means) for weight, spec in terms))


def _is_gain_significant(correction: FloatArray, residuals: FloatArray) -> bool:
    """Whether `correction` lowers the squared `residuals` by `_MIN_Z_SCORE` standard errors."""
    gains = residuals**2 - (residuals - correction) ** 2
    margin = _MIN_Z_SCORE * gains.std() / np.sqrt(len(gains))
    return len(gains) >= _MIN_VALIDATION_ROWS and bool(gains.mean() > max(margin, 1e-9))
