import numpy as np
import pytest
from table_scorer import TableScorer

from factfill.graph.indexes import AnswerIndex
from factfill.graph.triples import TAIL
from factfill.scoring.temperature import fit_inverse_temperature


@pytest.mark.parametrize("expected", [0.5, 4])
def test_fit_inverse_temperature_recovers_sampling_value(expected, tile_size):
    rng = np.random.default_rng(0)
    scorer = TableScorer(rng.normal(size=(40, 15, 40)))
    tails = (expected * scorer.table + rng.gumbel(size=scorer.table.shape)).argmax(axis=2)
    triples = np.array([(h, r, t) for (h, r), t in np.ndenumerate(tails)], np.int32)
    # Other known answers are filtered, regardless of their scores.
    other_triples = triples.copy()
    other_triples[:, TAIL] = (other_triples[:, TAIL] + 1) % 40
    scorer.table[tuple(other_triples.T)] = 50
    known = [AnswerIndex(np.concatenate([triples, other_triples]), TAIL)]
    assert fit_inverse_temperature(scorer, triples, known, 1) == pytest.approx(expected, rel=0.2)
    assert fit_inverse_temperature(scorer, triples[:5], known, 1) == 1


def test_fit_inverse_temperature_is_unchanged_by_column_subsampling(monkeypatch):
    rng = np.random.default_rng(0)
    scorer = TableScorer(rng.normal(size=(1200, 1, 1200)))
    tails = (2 * scorer.table[:300, 0] + rng.gumbel(size=(300, 1200))).argmax(axis=1)
    triples = np.column_stack([np.arange(300), 0 * tails, tails]).astype(np.int32)
    known = [AnswerIndex(triples, TAIL)]
    exact = fit_inverse_temperature(scorer, triples, known, 1)
    monkeypatch.setattr("factfill.scoring.temperature._SAMPLED_COLUMN_COUNT", 200)
    assert fit_inverse_temperature(scorer, triples, known, 1) == exact == pytest.approx(2, 0.2)
