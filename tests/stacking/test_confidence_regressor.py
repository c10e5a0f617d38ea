import numpy as np
import pytest
from confidence_samples import RELATION_COUNT, make_confidence_data, make_inverse_confidence_data
from feature_samples import make_context, make_triple_table

from factfill.features.base_models import BaseModels
from factfill.features.confidences import ConfidenceFeatures
from factfill.features.feature_set import FeatureSet
from factfill.stacking import confidence_regressor
from factfill.stacking.confidence_regressor import (
    ConfidenceRegressor,
    compute_out_of_fold_features,
    fit_confidence_regressor,
)
from factfill.stacking.mlp import MLPEnsemble
from factfill.storage.model_directory import read_groups, write_groups


def make_base_models(training):
    context = make_context(training, 1000, RELATION_COUNT)
    return BaseModels(None, 1.0, FeatureSet(context, {ConfidenceFeatures.name: {}}))


def fit_and_predict(training, triples):
    regressor = fit_confidence_regressor(training, RELATION_COUNT, seed=0)
    return regressor.predict_confidences(make_base_models(training), triples)


def compute_error_ratio(training, triples, targets):
    """Return the regressor's mean squared error, divided by that of the relation's mean."""
    baseline = [np.nanmean(training.confidence[training.triples[:, 1] == r]) for r in triples[:, 1]]
    errors = fit_and_predict(training, triples) - targets
    return np.mean(errors**2) / np.mean((baseline - targets) ** 2)


def test_predicted_confidence_does_not_depend_on_batch(monkeypatch):
    monkeypatch.setattr(confidence_regressor, "_BATCH_SIZE", 16)
    training, triples, _ = make_confidence_data("interaction", 3000, test_count=50)
    triples = np.vstack([triples, training.triples[:30, ::-1], [[999, 5, 999]]])
    base_models = make_base_models(training)
    regressor = fit_confidence_regressor(training, RELATION_COUNT, seed=0)
    assert regressor.network
    batched = regressor.predict_confidences(base_models, triples)
    assert np.isfinite(batched).all()
    unbatched = [regressor.predict_confidences(base_models, row[None]) for row in triples]
    assert np.array_equal(batched, np.concatenate(unbatched))
    assert len(regressor.predict_confidences(base_models, triples[:0])) == 0


@pytest.mark.parametrize("max_rows", [30, 1000])
def test_out_of_fold_features_exclude_confidence_of_their_triple(monkeypatch, max_rows):
    monkeypatch.setattr(confidence_regressor, "_MAX_ROWS", max_rows)
    training, _, _ = make_inverse_confidence_data(120)
    rows, before = compute_out_of_fold_features(training, RELATION_COUNT, np.random.default_rng(0))
    assert len(set(rows)) == min(max_rows, len(training))
    for index in range(0, len(rows), 11):
        confidence = training.confidence.copy()
        confidence[rows[index]] = 0.01
        changed = make_triple_table(training.triples, confidence)
        _, after = compute_out_of_fold_features(changed, RELATION_COUNT, np.random.default_rng(0))
        assert all(after[spec][index] == before[spec][index] for spec in before)
        assert any((after[spec] != before[spec]).any() for spec in before)


@pytest.mark.parametrize(
    ("pattern", "training_count", "max_ratio"),
    [("head", 200, 0.3), ("relation", 200, 1.02), ("interaction", 4000, 0.2)],
)
def test_regressor_learns_confidence_pattern(pattern, training_count, max_ratio):
    assert compute_error_ratio(*make_confidence_data(pattern, training_count)) < max_ratio


def test_regressor_distinguishes_inverse_relation_from_cooccurrence():
    assert compute_error_ratio(*make_inverse_confidence_data(200)) < 0.1


@pytest.mark.parametrize("training_count", [200, 2000])
def test_regressor_is_no_worse_than_relation_mean_on_noise(training_count):
    datasets = (make_confidence_data("noise", training_count, seed, 500) for seed in range(20))
    assert np.mean([compute_error_ratio(*dataset) for dataset in datasets]) < 1.002


def test_regressor_ignores_triples_without_confidence():
    training, triples, targets = make_confidence_data("head", 600)
    has_confidence = np.arange(600) % 3 == 0
    confidence = np.where(has_confidence, training.confidence, np.nan)
    training = make_triple_table(training.triples, confidence)
    expected = fit_and_predict(training[has_confidence], triples)
    assert np.array_equal(fit_and_predict(training, triples), expected)
    assert compute_error_ratio(training, triples, targets) < 0.7


@pytest.mark.parametrize("training_count", [1, 2, 15, 500])
def test_regressor_reproduces_constant_confidence(training_count):
    training, triples, _ = make_confidence_data("noise", training_count)
    assert fit_and_predict(make_triple_table(training.triples, 0.7), triples) == pytest.approx(0.7)


def test_fit_confidence_regressor_returns_none_without_confidences():
    training, _, _ = make_confidence_data("noise", 50)
    assert fit_confidence_regressor(make_triple_table(training.triples), RELATION_COUNT, 0) is None


def test_reloaded_regressor_equals_refit_with_same_seed(tmp_path):
    training, triples, _ = make_confidence_data("interaction", 3000)
    fitted = fit_confidence_regressor(training, RELATION_COUNT, seed=0)
    assert fitted.network
    write_groups(tmp_path, {"regressor": fitted.network.get_state() | {"weights": fitted.weights}})
    state = read_groups(tmp_path).groups["regressor"]
    loaded = ConfidenceRegressor(state["weights"], MLPEnsemble.from_state(state))
    actual = loaded.predict_confidences(make_base_models(training), triples)
    assert np.array_equal(actual, fit_and_predict(training, triples))
