"""The second-stage learner: a k-fold ensemble of small MLPs that selects its features by name."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from factfill.array_types import BoolArray, FloatArray, IntArray, State
from factfill.features.base_models import BaseModels
from factfill.features.columns import FeatureMatrix
from factfill.features.extractor import FeatureSource
from factfill.graph.triples import RELATION
from factfill.runtime.threads import ThreadPool
from factfill.stacking.mlp_layers import HIDDEN_SIZE, MAX_Z_SCORE, MLPParameters, write_logits
from factfill.stacking.mlp_training import TrainingSchedule, train_mlp
from factfill.stacking.training_set import TrainingSet, assign_pair_folds

_MAX_STANDARDIZATION_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class MLPEnsemble:
    """One MLP per fold, trained on the other folds. All share the scaling and the linear term."""

    feature_keys: list[str]
    scaling: FloatArray
    """[2, features]: the mean to subtract from each feature, and the factor to multiply it by."""
    linear_weights: FloatArray
    """One per standardized feature, and then an intercept."""
    hidden_weights: FloatArray
    biases: FloatArray
    output_weights: FloatArray
    """The `MLPParameters` of all folds, stacked."""

    @classmethod
    def fit(
        cls,
        examples: TrainingSet,
        fold_count: int,
        schedule: TrainingSchedule,
        seed: int,
        threads: int,
        feature_mask: BoolArray | None = None,
    ) -> Self:
        """Fit on the features in `feature_mask`, or on all. `threads` does not alter the result."""
        sample = slice(None, None, 1 + len(examples.targets) // _MAX_STANDARDIZATION_ROWS)
        features = examples.features.values[sample]
        deviations = features.std(axis=0, dtype=float)
        is_used = (deviations > 1e-4) & (True if feature_mask is None else feature_mask)
        factors = is_used / (deviations + 1e-2)
        scaling = np.array([features.mean(axis=0, dtype=float), factors], np.float32)

        def train_fold(fold: int) -> MLPParameters:
            groups = np.flatnonzero(examples.folds != fold)
            rng = np.random.default_rng([seed, fold])
            return train_mlp(examples, groups, scaling, linear_weights, schedule, rng)

        with ThreadPool(threads) as pool:
            linear_weights = _fit_ridge(features, examples.initial_logits[sample], scaling)
            members = pool.map(train_fold, range(fold_count))
        stacked = map(np.stack, zip(*members, strict=True))
        return cls(examples.features.keys, scaling, linear_weights, *stacked)

    def predict_logits(
        self, features: FeatureMatrix, categories: IntArray, folds: IntArray | None = None
    ) -> FloatArray:
        """Use the MLP of each row's fold, or average all MLPs if `folds` is None.

        A row's logit does not depend on the rest of the batch.
        """
        values = np.ascontiguousarray(features.select_columns(self.feature_keys), np.float32)
        category_rows = np.minimum(categories + 1, self.biases.shape[1] - 1).astype(np.int64)
        scratch = np.empty(values.shape[1], np.float32), np.empty(HIDDEN_SIZE, np.float32)
        fold_count = len(self.hidden_weights)
        logits = np.empty((fold_count if folds is None else 1, len(values)), np.float32)
        for fold in range(fold_count):
            parameters = MLPParameters(
                hidden_weights=self.hidden_weights[fold],
                biases=self.biases[fold],
                output_weights=self.output_weights[fold],
            )
            mask = np.ones(len(values), np.bool_) if folds is None else folds == fold
            write_logits(
                parameters,
                self.scaling,
                self.linear_weights,
                values,
                category_rows,
                mask,
                *scratch,
                logits[fold if folds is None else 0],
            )
        return np.asarray(logits.mean(axis=0))

    def predict_triples(
        self,
        base_models: BaseModels,
        triples: IntArray,
        threads: int,
        extractors: Sequence[FeatureSource] | None = None,
    ) -> FloatArray:
        """Return the logit of each of `triples`, from the MLP that never saw its entity pair.

        `extractors` replaces those of `base_models`, if given.
        """

        def predict_batch(batch: IntArray, features: FeatureMatrix) -> FloatArray:
            return self.predict_logits(features, batch[:, RELATION], assign_pair_folds(batch))

        return base_models.map_batches(predict_batch, triples, threads, extractors)

    def get_state(self) -> State:
        return {
            "feature_keys": self.feature_keys,
            "scaling": self.scaling,
            "linear_weights": self.linear_weights,
            "hidden_weights": self.hidden_weights,
            "biases": self.biases,
            "output_weights": self.output_weights,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        if len(state["feature_keys"]) != state["hidden_weights"].shape[1]:
            raise ValueError("feature_keys does not match hidden_weights")
        return cls(
            state["feature_keys"],
            state["scaling"],
            state["linear_weights"],
            state["hidden_weights"],
            state["biases"],
            state["output_weights"],
        )


def _fit_ridge(features: FloatArray, targets: FloatArray, scaling: FloatArray) -> FloatArray:
    standardized = ((features - scaling[0]) * scaling[1]).clip(-MAX_Z_SCORE, MAX_Z_SCORE)
    design = np.column_stack([standardized, np.ones(len(standardized))])
    penalty = np.diag(np.append(np.full(standardized.shape[1], 1 + len(design) / 1000), 1e-6))
    return np.asarray(np.linalg.solve(design.T @ design + penalty, design.T @ targets), np.float32)
