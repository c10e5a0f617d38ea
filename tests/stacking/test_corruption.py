import numpy as np
import pytest
from feature_samples import encode_facts
from toy_dataset import get_toy_dataset

from factfill.graph.triples import HEAD, TAIL
from factfill.stacking.corruption import corrupt_uniformly


@pytest.mark.parametrize("seed", range(10))
def test_corrupt_uniformly_replaces_one_entity_within_relation_side(seed):
    toy = get_toy_dataset()
    test = list(filter(toy.is_covered, toy.test))
    rng = np.random.default_rng(seed)
    negatives = corrupt_uniformly(encode_facts(toy.graph, test), toy.split, rng)
    corrupted_sides = set()
    for fact, negative in zip(test, toy.graph.decode_triples(negatives).rows(), strict=True):
        (side,) = (slot for slot in range(3) if fact[slot] != negative[slot])
        assert negative[side] in {known[side] for known in toy.train if known[1] == fact[1]}
        assert negative not in {*toy.train, *toy.valid, *test}
        corrupted_sides.add(side)
    assert corrupted_sides == {HEAD, TAIL}
