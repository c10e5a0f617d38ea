"""The probability that a triple which the graph lacks is true."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.calibration.correction import (
    MAX_PROBABILITY,
    correct_log_odds,
    validate_missing_share,
)
from factfill.calibration.pu_classifier import PUClassifier
from factfill.features.base_models import BaseModels
from factfill.features.extractor import FeatureSource
from factfill.graph.inverse_relations import invert_triples
from factfill.graph.splits import DataSplit
from factfill.graph.triples import RELATION


@dataclass(frozen=True, eq=False)
class PUCalibrator:
    """The corrected PU classifier, overridden by the inverse rule where that applies.

    `missing_share`, wherever it appears, replaces the classifier's class prior.
    """

    classifier: PUClassifier
    exact_inverses: IntArray
    """`DataSplit.exact_inverses`, which takes too long to compute for each query."""

    @property
    def is_calibrated(self) -> bool:
        return self.classifier.network is not None

    def predict_probabilities(
        self,
        base_models: BaseModels,
        split: DataSplit,
        triples: IntArray,
        threads: int,
        missing_share: float | None = None,
        extractors: Sequence[FeatureSource] | None = None,
    ) -> FloatArray:
        """Return the probability of each of `triples`, or NaN where it is not calibrated."""
        log_odds: FloatArray = np.zeros(len(triples), np.float32)
        if (network := self.classifier.network) and len(triples):
            log_odds = network.predict_triples(base_models, triples, threads, extractors)
        inverse_confidence = self.get_inverse_confidences(split, triples)
        return self.convert_log_odds(
            log_odds, inverse_confidence, triples[:, RELATION], missing_share
        )

    def get_inverse_confidences(self, split: DataSplit, triples: IntArray) -> FloatArray:
        """Return the confidence of the exact inverse of each of `triples`, or NaN if not stored."""
        inverted = invert_triples(triples, self.exact_inverses)
        is_stored = split.positive_set.contains(inverted)
        confidence = np.full(len(triples), np.nan)
        confidence[is_stored] = split.get_confidences(inverted[is_stored])
        return confidence

    def convert_log_odds(
        self,
        log_odds: FloatArray,
        inverse_confidence: FloatArray,
        relations: IntArray,
        missing_share: float | None,
    ) -> FloatArray:
        """Return probabilities: `inverse_confidence` where it is not NaN, else from `log_odds`."""
        share = self._resolve_missing_share(missing_share)
        if not self.is_calibrated:
            return np.full(len(log_odds), np.nan)
        probabilities = np.where(
            np.isin(relations, self.classifier.uncalibrated_relations),
            np.nan,
            self.classifier.max_confidence * correct_log_odds(log_odds, share),
        )
        by_inverse_rule = np.minimum(inverse_confidence, MAX_PROBABILITY)
        return np.where(np.isnan(inverse_confidence), probabilities, by_inverse_rule)

    def to_report(self, missing_share: float | None = None) -> dict[str, Any]:
        """Return the summary keys of the `calibration` report."""
        classifier, share = self.classifier, self._resolve_missing_share(missing_share)
        origin = "estimate" if classifier.is_share_estimated else "default"
        origin = origin if missing_share is None else "given"
        return {
            "calibrated": self.is_calibrated,
            "held_out": classifier.held_out_count,
            "pool_size": classifier.pool_size,
            "pool_recall": classifier.pool_recall,
            "missing_share": share if self.is_calibrated else None,
            "missing_share_from": origin if self.is_calibrated else None,
        }

    def _resolve_missing_share(self, missing_share: float | None) -> float:
        if missing_share is None:
            return self.classifier.missing_share
        return validate_missing_share(missing_share)
