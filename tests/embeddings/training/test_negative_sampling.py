import numpy as np
import pytest
from model_samples import make_random_triples
from numpy.testing import assert_array_equal

from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.training.negative_sampling import (
    NO_TRIPLE,
    EpochOrder,
    NegativeSampler,
    pair_with_positives,
    sample_groups,
)
from factfill.graph.triples import HEAD, RELATION, TAIL

ENTITY_SLOTS = (HEAD, TAIL)
ALL_SLOTS = (HEAD, RELATION, TAIL)


def sample_epoch(triples, slots=ENTITY_SLOTS, negatives=4, sampler="uniform", seed=0, start=0):
    """Return an epoch's groups from position `start`, and the index of each group's positive."""
    triples = np.array(triples, np.int32)
    hyperparameters = Hyperparameters(negatives=negatives, sampler=sampler)
    negative_sampler = NegativeSampler.from_triples(triples, slots, hyperparameters)
    order = EpochOrder.from_rng(len(triples), np.random.default_rng(seed))
    triple_indices = np.empty(len(triples) - start, np.int64)
    groups = np.empty((len(triple_indices), 1 + len(negative_sampler.slots), 3), np.int32)
    sample_groups(negative_sampler, triples, order, start, triple_indices, groups)
    return groups, triple_indices


def mask_corrupted(groups):
    """[positives, negatives, 3]: where each negative differs from its positive."""
    return groups[:, 1:] != groups[:, :1]


@pytest.mark.parametrize("triple_count", [1, 2, 12, 97, 210])
def test_epoch_order_is_a_permutation(triple_count):
    triples = make_random_triples(triple_count, entity_count=20, relation_count=1)
    for seed in range(10):
        groups, triple_indices = sample_epoch(triples, seed=seed)
        assert sorted(triple_indices) == list(range(triple_count))
        assert_array_equal(groups[:, 0], triples[triple_indices])


def test_sample_groups_depends_on_seed_but_not_on_start_position():
    triples = make_random_triples(100, entity_count=20, relation_count=3)
    groups, triple_indices = sample_epoch(triples)
    assert_array_equal(sample_epoch(triples, start=37)[0], groups[37:])
    assert not np.array_equal(sample_epoch(triples, seed=1)[1], triple_indices)


@pytest.mark.parametrize("slots", [ENTITY_SLOTS, ALL_SLOTS, (RELATION,)])
def test_negative_corrupts_one_slot_and_is_not_a_known_triple(slots):
    triples = make_random_triples(150, entity_count=10, relation_count=5)
    groups, _ = sample_epoch(triples, slots)
    is_sampled = groups[:, 1:, HEAD] != NO_TRIPLE
    assert is_sampled.mean() > 0.95
    assert not set(map(tuple, groups[:, 1:][is_sampled])) & set(map(tuple, triples))
    is_corrupted = mask_corrupted(groups)[is_sampled]
    assert (is_corrupted.sum(axis=1) == 1).all()
    assert tuple(np.flatnonzero(is_corrupted.any(axis=0))) == slots


@pytest.mark.parametrize(
    ("sampler", "expected_rates"), [("bernoulli", [0.8, 0.2]), ("uniform", [0.5, 0.5])]
)
def test_head_corruption_rate_follows_sampler_and_cardinality(sampler, expected_rates):
    one_to_four = [(child // 4, 0, 100 + child) for child in range(400)]
    four_to_one = [(t, 1, h) for h, _, t in one_to_four]
    groups, _ = sample_epoch(one_to_four + four_to_one, negatives=20, sampler=sampler)
    is_head_corrupted = mask_corrupted(groups)[..., HEAD]
    rates = [is_head_corrupted[groups[:, 0, RELATION] == r].mean() for r in (0, 1)]
    assert rates == pytest.approx(expected_rates, abs=0.02)


def test_three_slot_sampler_draws_relations_then_observed_heads_then_observed_tails():
    groups, _ = sample_epoch([(i, i % 3, 10 + i) for i in range(10)], ALL_SLOTS, negatives=30)
    expected_values = {RELATION: range(3), HEAD: range(10), TAIL: range(10, 20)}
    negatives_by_slot = np.split(groups[:, 1:], 3, axis=1)
    for negatives, (slot, expected) in zip(negatives_by_slot, expected_values.items(), strict=True):
        assert (negatives[..., slot] != groups[:, :1, slot]).all()
        assert set(negatives[..., slot].ravel()) == set(expected)


def test_entity_sampler_is_uniform_over_all_entities():
    groups, _ = sample_epoch([(i, 0, 10 + i) for i in range(10)], negatives=2000)
    counts = np.bincount(groups[:, 1:][mask_corrupted(groups)])
    assert counts == pytest.approx([1000] * 20, rel=0.15)


def test_bloom_filter_does_not_change_samples():
    triples = make_random_triples(3000, entity_count=40, relation_count=5)
    sampler = NegativeSampler.from_triples(triples, ENTITY_SLOTS, Hyperparameters(negatives=4))
    unfiltered_sampler = sampler._replace(known=sampler.known._replace(words=np.array([-1])))
    order = EpochOrder.from_rng(3000, np.random.default_rng(0))
    triple_indices = np.empty(3000, np.int64)
    groups, expected = np.empty((2, 3000, 5, 3), np.int32)
    sample_groups(sampler, triples, order, 0, triple_indices, groups)
    sample_groups(unfiltered_sampler, triples, order, 0, triple_indices, expected)
    assert_array_equal(groups, expected)


def test_complete_relation_has_no_negatives():
    complete_relation = [(h, 0, t) for h in range(4) for t in range(4)]
    groups, _ = sample_epoch([*complete_relation, (0, 1, 1)])
    is_unsampled = groups[:, 1:, HEAD] == NO_TRIPLE
    expected = np.broadcast_to(groups[:, :1, RELATION] == 0, is_unsampled.shape)
    assert_array_equal(is_unsampled, expected)


def test_pair_with_positives_selects_most_similar_positive():
    positives = np.array([(0, 0, 1), (2, 0, 3), (4, 1, 5), (6, 0, 7)], np.int32)
    negatives = np.array([(0, 0, 3), (8, 0, 3), (0, 1, 3)], np.int32)
    for seed in range(5):
        pairs = pair_with_positives(negatives, positives, np.random.default_rng(seed))
        assert_array_equal(pairs, np.stack([positives[:3], negatives], axis=1))
