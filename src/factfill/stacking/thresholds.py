"""Decision thresholds for triple classification."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from factfill.array_types import BoolArray, FloatArray, IntArray, State
from factfill.features.base_models import BaseModels
from factfill.graph.triples import HEAD, RELATION, TAIL
from factfill.scoring.metrics import count_above_thresholds

_SLOPES = 2 ** np.arange(-8, 8, 0.125)
_SHARED_PRIOR_STD = 3.0
_RELATION_PRIOR_STD = 0.7


@dataclass(frozen=True)
class RelationThresholds:
    """One threshold per relation. They are fitted on, and suit, balanced classes."""

    thresholds: FloatArray
    slope: float
    """Of the logistic function that maps the distance from a threshold to a probability."""

    @classmethod
    def fit(
        cls, scores: FloatArray, relations: IntArray, labels: BoolArray, relation_count: int
    ) -> Self:
        """A relation that lacks a positive or a negative row gets the best global threshold."""
        thresholds = np.full(relation_count, _find_best_threshold(scores, labels))
        for relation in np.intersect1d(relations[labels], relations[~labels]):
            mask = relations == relation
            thresholds[relation] = _find_best_threshold(scores[mask], labels[mask])
        margins = np.where(labels, 1, -1) * (scores - thresholds[relations])
        losses = [np.logaddexp(0, -slope * margins).sum() for slope in _SLOPES]
        return cls(thresholds, float(_SLOPES[np.argmin(losses)]))

    def predict_logits(self, scores: FloatArray, relations: IntArray) -> FloatArray:
        return self.slope * (scores - self.thresholds[relations])

    def resize(self, relation_count: int) -> Self:
        """Give each new relation the median threshold."""
        padding = 0, relation_count - len(self.thresholds)
        return replace(self, thresholds=np.pad(self.thresholds, padding, "median"))

    def get_state(self) -> State:
        return {"thresholds": self.thresholds, "slope": self.slope}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["thresholds"], state["slope"])


@dataclass(frozen=True)
class HierarchicalThresholdModel:
    """A logistic regression with shared and per-relation weights, fitted on the user's negatives.

    Some of those are random corruptions, and some are near misses that a person checked. So the
    threshold also depends on the degrees of both entities, and on the embedding's score.
    """

    means: FloatArray
    deviations: FloatArray
    weights: FloatArray
    """[1 + relations, inputs + 1]. A relation beyond these uses the first row."""

    @classmethod
    def fit(
        cls, base_models: BaseModels, triples: IntArray, scores: FloatArray, labels: BoolArray
    ) -> Self:
        from scipy.optimize import minimize

        inputs = _compute_inputs(base_models, triples, scores)
        means, deviations = inputs.mean(axis=0), inputs.std(axis=0) + 1e-3
        design = np.column_stack([(inputs - means) / deviations, np.ones(len(inputs))])
        rows = triples[:, RELATION] + 1
        shape = base_models.context.graph.shape.relation_count + 1, design.shape[1]
        precisions = np.full(shape, _RELATION_PRIOR_STD**-2)
        precisions[0] = _SHARED_PRIOR_STD**-2

        def compute_loss_and_gradient(flat_weights: FloatArray) -> tuple[float, FloatArray]:
            weights = flat_weights.reshape(shape)
            logits = np.sum(design * (weights[0] + weights[rows]), axis=1)
            row_gradients = design * (expit(logits) - labels)[:, None]
            gradient = precisions * weights
            np.add.at(gradient, rows, row_gradients)
            gradient[0] += row_gradients.sum(axis=0)
            log_loss = np.logaddexp(0, np.where(labels, -logits, logits)).sum()
            return float(log_loss + np.sum(precisions * weights**2) / 2), gradient.ravel()

        initial = np.zeros(precisions.size)
        result = minimize(compute_loss_and_gradient, initial, jac=True, method="L-BFGS-B")
        weights = result.x.reshape(shape)
        weights[1:] += weights[0]
        return cls(means, deviations, weights)

    def predict_logits(
        self, base_models: BaseModels, triples: IntArray, scores: FloatArray
    ) -> FloatArray:
        rows = triples[:, RELATION] + 1
        weights = self.weights[np.where(rows < len(self.weights), rows, 0)]
        inputs = (_compute_inputs(base_models, triples, scores) - self.means) / self.deviations
        return np.asarray(np.sum(inputs * weights[:, :-1], axis=1) + weights[:, -1])

    def get_state(self) -> State:
        return {"means": self.means, "deviations": self.deviations, "weights": self.weights}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["means"], state["deviations"], state["weights"])


def _find_best_threshold(scores: FloatArray, labels: BoolArray) -> float:
    """Return the midpoint between two scores with the best accuracy; of several, the median."""
    values, true_positives, false_positives = count_above_thresholds(
        scores.astype(np.float64), labels
    )
    midpoints = np.concatenate([values[:1] + 1, (values[:-1] + values[1:]) / 2, values[-1:] - 1])
    gains = np.append(0, true_positives - false_positives)
    best = np.flatnonzero(gains == gains.max())
    return float(midpoints[best[len(best) // 2]])


def _compute_inputs(base_models: BaseModels, triples: IntArray, scores: FloatArray) -> FloatArray:
    degrees = base_models.context.degrees
    columns = [scores, base_models.embedding.score_triples(triples)]
    for side in (HEAD, TAIL):
        columns.append(np.log1p(degrees.get_relation_degrees(triples, side)))
        columns.append(np.log1p(degrees.entity_degrees[triples[:, side]]))
    return np.column_stack(columns)
