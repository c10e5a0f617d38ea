from functools import partial

import numpy as np
import pytest
from feature_samples import encode_facts, fit_base_models
from toy_dataset import get_toy_dataset

from factfill.evaluation.classification import evaluate_classification
from factfill.stacking.thresholds import RelationThresholds
from factfill.stacking.triple_classifier import TripleClassifier


def test_classification_report_matches_naive_metrics():
    toy = get_toy_dataset()
    thresholds = dict(zip(toy.relations, [-4.5, -3.5, -4.0, -5.5], strict=True))
    negatives = [(t, r, h) for h, r, t in toy.test[:20]]
    classifier = TripleClassifier(RelationThresholds(np.array(list(thresholds.values())), 0.7))
    base_models = fit_base_models(toy.transe, toy.graph, is_stacked=False)
    report = evaluate_classification(
        partial(classifier.predict_logits, base_models, threads=1),
        toy.graph,
        encode_facts(toy.graph, toy.test),
        encode_facts(toy.graph, negatives),
    )

    def compute_logit(fact):
        return 0.7 * (toy.score_fact(*fact) - thresholds[fact[1]]) if toy.is_covered(fact) else 0

    facts = toy.test + negatives
    labels = np.arange(53) < 33
    logits = np.array(list(map(compute_logit, facts)))
    probabilities = 1 / (1 + np.exp(-logits))
    is_correct = (logits > 0) == labels
    bins = [np.floor(probabilities * 10) == index for index in range(10)]
    expected = {
        "facts": 33,
        "false_facts": 20,
        "unseen": sum(not toy.is_covered(fact) for fact in facts),
        "accuracy": is_correct.mean(),
        "auc": np.mean((np.sign(logits[labels, None] - logits[~labels]) + 1) / 2),
        "brier": np.mean((probabilities - labels) ** 2),
        "ece": sum(abs(probabilities[mask].sum() - labels[mask].sum()) for mask in bins) / 53,
    }
    assert {key: report[key] for key in expected} == pytest.approx(expected)
    for relation in toy.relations:
        mask = np.array([fact[1] == relation and toy.is_covered(fact) for fact in facts])
        assert report["by_relation"][relation] == pytest.approx(
            {"rows": mask.sum(), "accuracy": is_correct[mask].mean()}
        )
    accepted = [labels[logits >= cutoff] for cutoff in sorted(set(logits), reverse=True)]
    assert report["curve"]["precision"] == pytest.approx([each.mean() for each in accepted])
    assert report["curve"]["recall"] == pytest.approx([each.sum() / 33 for each in accepted])
