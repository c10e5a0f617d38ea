import numpy as np
import pytest
from model_samples import make_random_triples
from numpy.testing import assert_array_equal
from scipy import sparse

from factfill.embeddings.training.loop import TrainingTriples


@pytest.mark.parametrize("seed", range(4))
def test_select_rows_keeps_each_triple_with_its_mentions(seed):
    rng = np.random.default_rng(seed)
    triples = make_random_triples(20, entity_count=10, relation_count=2, seed=seed)
    confidence = rng.random(20)
    bags = rng.integers(2, size=(30, 6))
    triple_indices = rng.integers(20, size=30)
    rows = rng.integers(20, size=25)  # with repeats
    training_triples = TrainingTriples(triples, confidence, sparse.csr_array(bags), triple_indices)
    selected = training_triples.select_rows(rows)
    assert_array_equal(selected.triples, triples[rows])
    assert_array_equal(selected.confidence, confidence[rows])
    for i, row in enumerate(rows):
        selected_bags = selected.mention_bags.toarray()[selected.mention_triple_indices == i]
        assert_array_equal(selected_bags, bags[triple_indices == row])
