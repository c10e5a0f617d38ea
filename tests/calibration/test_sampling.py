import numpy as np
import pytest

from factfill.calibration.sampling import draw_importance_sample
from factfill.graph.building import build_split
from factfill.graph.degrees import DegreeIndex
from factfill.graph.indexes import TripleSet
from factfill.graph.triples import ScoredTriples
from factfill.io.loading import read_triples


@pytest.mark.parametrize("focus", [[], ["r1"]])
def test_importance_weights_sum_to_population_sizes(focus):
    rng = np.random.default_rng(0)
    triples = np.unique(rng.integers((100, 3, 100), size=(12_000, 3)), axis=0).astype(np.int32)
    training, held_out, pool_triples = np.split(rng.permutation(triples), [1000, 1100])
    training_rows, validation_rows = (
        read_triples([(f"e{h:02}", f"r{r}", f"e{t:02}") for h, r, t in part])
        for part in (training, held_out)
    )
    split = build_split(training_rows, validation_rows=validation_rows, focus=focus)
    pool = ScoredTriples(pool_triples, rng.random(len(pool_triples)))
    degrees = DegreeIndex(split.graph.triples, split.graph.shape)
    sample = draw_importance_sample(pool, split, degrees, rng)

    np.testing.assert_array_equal(split.positive_set.contains(sample.triples), sample.is_held_out)
    assert (1 / sample.positive_rates[sample.is_held_out]).sum() == 100
    unlabeled = sample.select_rows(~sample.is_held_out)
    weights = 1 / unlabeled.unlabeled_rates
    is_in_pool = TripleSet.from_triples(pool_triples).contains(unlabeled.triples)
    assert weights[is_in_pool].sum() == pytest.approx(len(pool_triples), rel=0.06)
    assert weights.sum() == pytest.approx(30_000 - 1100, rel=0.06)
