import numpy as np
import pytest
from feature_samples import encode_facts, fit_base_models
from toy_dataset import get_toy_dataset

from factfill.stacking.split_context import SplitContext
from factfill.stacking.thresholds import RelationThresholds
from factfill.stacking.triple_classifier import TripleClassifier


def test_classifier_fits_thresholds_on_validation_triples_and_given_negatives():
    toy = get_toy_dataset()
    positives = list(filter(toy.is_covered, toy.valid))
    negatives = [(t, r, h) for h, r, t in positives]
    context = SplitContext(toy.split, fit_base_models(toy.transe, toy.graph, is_stacked=False))
    given = encode_facts(toy.graph, [*negatives, ("unknown_entity", "one_to_one", "e1")])
    classifier = TripleClassifier.fit(context, None, given, seed=0, threads=1)
    for relation, threshold in zip(toy.relations, classifier.thresholds.thresholds, strict=True):
        facts = [fact for fact in positives + negatives if fact[1] == relation]
        scores = np.array([toy.score_fact(*fact) for fact in facts])
        labels = np.arange(len(facts)) < len(facts) / 2
        cutoffs = [threshold, -np.inf, *scores]
        accuracies = [np.mean((scores > cutoff) == labels) for cutoff in cutoffs]
        assert accuracies[0] == max(accuracies)


def test_classifier_thresholds_log_belief_of_pbe():
    toy = get_toy_dataset()

    def compute_probability(fact, slot):
        names = {known[slot] for known in toy.train} | {fact[slot]}
        competitors = ((*fact[:slot], name, *fact[slot + 1 :]) for name in names)
        partition = sum(np.exp(toy.score_fact(*competitor)) for competitor in competitors)
        return np.exp(toy.score_fact(*fact)) / partition

    test = list(filter(toy.is_covered, toy.test))
    expected = [
        np.log([compute_probability(fact, slot) for slot in range(3)]).mean() for fact in test
    ]
    classifier = TripleClassifier(RelationThresholds(np.zeros(len(toy.relations)), slope=1.0))
    base_models = fit_base_models(toy.pbe, toy.graph, is_stacked=False)
    actual = classifier.predict_logits(base_models, encode_facts(toy.graph, test), threads=1)
    assert actual == pytest.approx(expected, abs=1e-4)
