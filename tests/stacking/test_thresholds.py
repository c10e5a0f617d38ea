import numpy as np
import pytest

from factfill.stacking.thresholds import RelationThresholds


@pytest.mark.parametrize("seed", range(20))
def test_relation_thresholds_maximize_accuracy(seed):
    """Relation 3 has no negative and relation 4 no row, so both get the global threshold."""
    rng = np.random.default_rng(seed)
    relations = rng.integers(4, size=120)
    labels = (rng.random(120) < 0.5) | (relations == 3)
    scores = (rng.integers(5, size=120) + relations + labels * (seed % 3 - 1)).astype(np.float32)
    fitted = RelationThresholds.fit(scores, relations, labels, 5)
    for relation, threshold in enumerate(fitted.thresholds):
        rows = relations == relation if relation < 3 else slice(None)
        cutoffs = [threshold, -np.inf, *scores[rows]]
        accuracies = [np.mean((scores[rows] > cutoff) == labels[rows]) for cutoff in cutoffs]
        assert accuracies[0] == max(accuracies)


def test_relation_thresholds_recover_logistic_slope():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=20_000)
    labels = rng.random(20_000) < 1 / (1 + np.exp(-3 * scores))
    fitted = RelationThresholds.fit(scores, np.zeros(20_000, int), labels, 1)
    assert fitted.slope == pytest.approx(3, rel=0.1)
