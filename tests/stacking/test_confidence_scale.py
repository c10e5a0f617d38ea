from types import SimpleNamespace

import numpy as np
import pytest
from toy_dataset import get_toy_dataset

from factfill.stacking.confidence_scale import ConfidenceScale, fit_confidence_scale


def predict_from_scores(scale, scores, relations):
    base_models = SimpleNamespace(embedding=SimpleNamespace(score_triples=lambda triples: scores))
    return scale.predict_confidences(base_models, np.tile(relations[:, None], 3))


def test_confidence_scale_recovers_monotone_curve_and_relation_offsets():
    rng = np.random.default_rng(0)
    scores = rng.uniform(-1, 1, 6000)
    relations = rng.integers(2, size=6000)
    expected = 0.4 + 0.3 * scores**3 + 0.2 * relations
    noisy = expected + rng.normal(0, 0.05, 6000)
    scale = ConfidenceScale.fit(scores[:5000], relations[:5000], noisy[:5000], 3)
    actual = predict_from_scores(scale, scores[5000:], relations[5000:])
    assert np.abs(actual - expected[5000:]).mean() < 0.01
    assert scale.offsets[2] == 0


def test_fit_confidence_scale_uses_validation_triples():
    toy = get_toy_dataset()
    valid = sorted(filter(toy.is_covered, toy.valid))
    expected = ConfidenceScale.fit(
        np.array([toy.score_fact(*fact) for fact in valid], np.float32),
        np.array([toy.relations.index(fact[1]) for fact in valid]),
        np.array([toy.confidence[fact] for fact in valid]),
        len(toy.relations),
    )
    actual = fit_confidence_scale(toy.transe, toy.split)
    assert actual.confidences == pytest.approx(expected.confidences)
    assert actual.offsets == pytest.approx(expected.offsets, abs=1e-6)


def test_confidence_scale_maps_tied_scores_to_their_mean():
    scale = ConfidenceScale.fit(np.zeros(50), np.zeros(50, int), np.linspace(0.2, 0.8, 50), 1)
    actual = predict_from_scores(scale, np.array([-1.0, 0, 1]), np.zeros(3, int))
    assert actual == pytest.approx([0.5] * 3)
