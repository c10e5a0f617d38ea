import numpy as np
import pytest
from model_samples import make_random_model, make_random_triples
from numpy.testing import assert_allclose
from scipy.special import log_softmax

from factfill.embeddings.beliefs import compute_log_beliefs


@pytest.mark.parametrize("tile_size", [1, 40, 1 << 22])
@pytest.mark.parametrize("words", [[], [2, 5]], ids=["no_mention", "mention"])
def test_compute_log_beliefs_matches_pbe_equation_1(words, tile_size, monkeypatch):
    monkeypatch.setattr("factfill.scoring.tiling.TILE_SIZE", tile_size)
    model, reference = make_random_model("pbe")
    training_triples = np.array([(0, 0, 4), (1, 1, 5), (2, 2, 6), (3, 0, 2)], np.int32)
    triples = make_random_triples(30, entity_count=11, relation_count=3)
    bags = [words if i % 2 else [] for i in range(len(triples))]

    def compute_expected(h, r, t, bag):
        factors = [
            [reference.score_triple(head, r, t) for head in [h, *{0, 1, 2, 3} - {h}]],
            [reference.score_triple(h, relation, t) for relation in [r, *{0, 1, 2} - {r}]],
            [reference.score_triple(h, r, tail) for tail in [t, *{2, 4, 5, 6} - {t}]],
            [reference.score_mention(relation, bag) for relation in [r, *{0, 1, 2} - {r}]],
        ]
        return sum(log_softmax(factor)[0] for factor in factors[: 4 if bag else 3]) / 3

    mention_vectors = np.array([model.words[bag].sum(axis=0) for bag in bags]) if words else None
    expected = [compute_expected(*triple, bag) for triple, bag in zip(triples, bags, strict=True)]
    actual = compute_log_beliefs(model, triples, training_triples, 2, mention_vectors)
    assert_allclose(actual, expected, atol=1e-4)
