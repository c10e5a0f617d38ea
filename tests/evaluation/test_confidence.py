from functools import partial

import numpy as np
import pytest
from feature_samples import fit_base_models
from toy_dataset import get_toy_dataset

from factfill import FactfillError
from factfill.evaluation.confidence import evaluate_confidence_prediction
from factfill.stacking.confidence_scale import ConfidenceScale, fit_confidence_scale


def evaluate_scale(toy, scale, embedding):
    base_models = fit_base_models(embedding, toy.graph, is_stacked=False)
    predict_confidences = partial(scale.predict_confidences, base_models)
    return evaluate_confidence_prediction(predict_confidences, toy.split, toy.make_rows(toy.test))


def test_confidence_report_and_baselines_match_naive_errors():
    toy = get_toy_dataset()
    scale = ConfidenceScale(np.array([-8.0, 0]), np.array([0.0, 1]), np.array([0, 0.1, -0.1, 0.6]))
    report = evaluate_scale(toy, scale, toy.transe)
    global_mean = np.mean([toy.confidence[fact] for fact in toy.train])

    def compute_relation_mean(fact):
        confidences = [toy.confidence[known] for known in toy.train if known[1] == fact[1]]
        return np.mean(confidences or global_mean)

    def predict_confidence(fact):
        if not toy.is_covered(fact):
            return compute_relation_mean(fact)
        offset = scale.offsets[toy.relations.index(fact[1])]
        return min(1, max(0, max(0, 1 + toy.score_fact(*fact) / 8) + offset))

    def compute_errors(predict, facts):
        residuals = np.array([predict(fact) - toy.confidence.get(fact, 0.5) for fact in facts])
        return pytest.approx({"mse": np.mean(residuals**2), "mae": np.mean(abs(residuals))})

    reversed_pairs = {(t, h) for h, _, t in toy.train}
    without_reverse = [fact for fact in toy.test if fact[::2] not in reversed_pairs]
    assert 0 < len(without_reverse) < len(toy.test)
    for section, facts in ((report, toy.test), (report["without_reverse"], without_reverse)):
        assert section["facts"] == len(facts)
        errors = {"mse": section["mse"], "mae": section["mae"]}
        assert errors == compute_errors(predict_confidence, facts)
        assert section["constant"] == compute_errors(lambda fact: global_mean, facts)
        assert section["relation_mean"] == compute_errors(compute_relation_mean, facts)


def test_confidence_evaluation_rejects_non_finite_scores():
    toy = get_toy_dataset()
    diverged = toy.transe._replace(entities=toy.transe.entities * np.nan)
    scale = fit_confidence_scale(toy.transe, toy.split)
    with pytest.raises(FactfillError, match="not finite"):
        evaluate_scale(toy, scale, diverged)
