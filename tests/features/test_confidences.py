import numpy as np
import pytest
from confidence_samples import RELATION_COUNT, make_confidence_data
from feature_samples import index_by_key, make_triple_table

from factfill.features import confidences
from factfill.features.columns import FeatureMatrix
from factfill.features.confidences import ConfidenceStatistics


def compute_features(training, triples):
    statistics = ConfidenceStatistics(training.triples, training.confidence, RELATION_COUNT)
    return statistics.compute_features(triples)


def compute_matrix(training, triples):
    return FeatureMatrix.from_features(compute_features(training, triples)).values


def test_confidence_aggregates_match_naive_counts():
    training, triples, _ = make_confidence_data("noise", 1500, test_count=40)
    triples = np.vstack([triples, training.triples[:20]])
    features = index_by_key(compute_features(training, triples))
    h, r, t = training.triples.T
    for row, (head, relation, tail) in enumerate(triples):
        masks_by_key_template = {
            "entity_{}.head": h == head,
            "entity_{}.tail": t == tail,
            "entity_relation_{}.head": (h == head) & (r == relation),
            "entity_relation_{}.tail": (t == tail) & (r == relation),
            "forward_{}": (h == head) & (t == tail) & (h != t) & (r != relation),
            "backward_{}": (h == tail) & (t == head) & (h != t),
        }
        for template, mask in masks_by_key_template.items():
            values = training.confidence[mask]
            actual = [features[template.format(name)][row] for name in ("log_count", "mean", "max")]
            expected = [np.log1p(len(values)), values.mean(), values.max()] if mask.any() else 0
            assert np.array(actual) == pytest.approx(expected, abs=1e-6)


def test_entity_estimate_converges_to_ridge_regression(monkeypatch):
    monkeypatch.setattr(confidences, "_BACKFITTING_ITERATIONS", 100)
    training, _, _ = make_confidence_data("head", 300)
    features = index_by_key(compute_features(training, training.triples))
    h, r, t = training.triples.T
    one_hot_blocks = [keys[:, None] == np.unique(keys) for keys in (h, t, 9 * h + r, 9 * t + r)]
    design = np.hstack(one_hot_blocks).astype(float)
    means = features["relation_mean"]
    gram = design.T @ design + confidences._SHRINKAGE_COUNT * np.eye(design.shape[1])
    effects = np.linalg.solve(gram, design.T @ (training.confidence - means))
    assert features["entity_estimate"] == pytest.approx(means + design @ effects, abs=1e-6)


def test_parallel_edge_shift_matches_ridge_regression(monkeypatch):
    monkeypatch.setattr(confidences, "_TRIPLE_BATCH_SIZE", 7)
    rng = np.random.default_rng(0)
    edge_confidence = rng.uniform(0.1, 1, 31)
    targets = 0.9 - 0.6 * edge_confidence[:30] + rng.normal(0, 0.02, 30)
    triples = [(i, 0, i + 50) for i in range(30)] + [(i + 50, 1, i) for i in range(31)]
    training = make_triple_table(triples, [*targets, *edge_confidence])
    features = index_by_key(compute_features(training, np.array([[30, 0, 80]])))
    mean, deviation = features["relation_mean"][0], features["relation_std"][0]
    design = np.column_stack([edge_confidence - mean, np.ones(31)])
    gram = design[:30].T @ design[:30] + np.diag([deviation**2, 1])
    coefficients = np.linalg.solve(gram, design[:30].T @ (targets - mean))
    assert features["best_edge_slope"] == pytest.approx(coefficients[0], abs=1e-5)
    assert features["best_edge_shift"] == pytest.approx(design[30] @ coefficients, abs=1e-5)


def test_confidence_features_do_not_depend_on_batch():
    training, triples, _ = make_confidence_data("interaction", 3000, test_count=50)
    triples = np.vstack([triples, training.triples[:30, ::-1], [[999, 5, 999]]])
    batched = compute_matrix(training, triples)
    assert np.isfinite(batched).all()
    assert np.array_equal(batched, [compute_matrix(training, row[None])[0] for row in triples])
    assert len(compute_matrix(training, triples[:0])) == 0


def test_confidence_features_are_constant_without_confidences():
    training, triples, _ = make_confidence_data("noise", 50)
    assert not np.ptp(compute_matrix(make_triple_table(training.triples), triples), axis=0).any()
