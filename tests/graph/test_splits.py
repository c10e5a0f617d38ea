import numpy as np
import pytest
from model_samples import make_random_triples
from numpy.testing import assert_array_equal

from factfill.graph.building import build_split
from factfill.graph.inverse_relations import compute_inverse_statistics, find_exact_inverses
from factfill.graph.splits import get_default_holdout_rate, sample_holdout_mask
from factfill.graph.triples import HEAD, RELATION, TAIL, TripleTable
from factfill.io.loading import read_triples


def make_triples_with_inverses():
    """Relation 0 is symmetric, 1 and 2 are inverses, and 4 is the inverse of half of 3."""
    edges = make_random_triples(600, entity_count=40, relation_count=1)
    pairs = [(h, t) for h, _, t in edges if h < t]
    triples = [
        *((h, 0, t) for h, t in pairs),
        *((t, 0, h) for h, t in pairs),
        *((40 + h, 1, 40 + t) for h, t in pairs),
        *((40 + t, 2, 40 + h) for h, t in pairs),
        *((80 + h, 3, 80 + t) for h, t in pairs),
        *((80 + t, 4, 80 + h) for h, t in pairs[::2]),
    ]
    return np.random.default_rng(0).permutation(np.array(triples, np.int32))


def draw_mask(triples, relation_count, rate, seed=0, **options):
    inverses = find_exact_inverses(compute_inverse_statistics(triples), relation_count)
    return sample_holdout_mask(triples, inverses, rate, np.random.default_rng(seed), **options)


def test_find_exact_inverses_requires_inverse_in_both_directions():
    statistics = compute_inverse_statistics(make_triples_with_inverses())
    assert find_exact_inverses(statistics, relation_count=5).tolist() == [0, 2, 1, -1, -1]


@pytest.mark.parametrize("seed", range(3))
def test_holdout_keeps_triple_with_its_exact_inverse(seed):
    triples = make_triples_with_inverses()
    held_out = set(map(tuple, triples[draw_mask(triples, 5, 0.1, seed)]))
    inverses = {0: 0, 1: 2, 2: 1, 4: 3}
    outcomes = {(r, (t, inverses[r], h) in held_out) for h, r, t in held_out if r in inverses}
    assert outcomes - {(4, True)} == {(0, True), (1, True), (2, True), (4, False)}


@pytest.mark.parametrize("seed", range(10))
def test_holdout_leaves_training_triple_for_every_entity_and_relation(seed):
    triples = make_random_triples(300, entity_count=200, relation_count=100, seed=seed)
    mask = draw_mask(triples, 100, 0.1, seed)
    assert mask.any()
    for slots in ([HEAD, TAIL], [RELATION]):
        assert set(triples[~mask][:, slots].ravel()) == set(triples[:, slots].ravel())


@pytest.mark.parametrize(("triple_count", "expected"), [(5000, 0.1), (100_000, 0.05)])
def test_default_holdout_rate_decreases_with_triple_count(triple_count, expected):
    triples = make_random_triples(triple_count, entity_count=300, relation_count=10)
    mask = draw_mask(triples, 10, get_default_holdout_rate(triple_count))
    assert mask.mean() == pytest.approx(expected, rel=0.15)


def test_holdout_takes_last_triple_only_from_entity_with_text():
    triples = np.array([(leaf, 0, 0) for leaf in range(1, 200)], np.int32)
    mask = draw_mask(triples, 1, 0.5, has_text=np.arange(200) % 2 == 1)
    assert set(triples[mask, HEAD] % 2) == {1}


def test_holdout_rate_is_higher_for_small_focus_relation():
    triples = make_random_triples(20_000, entity_count=300, relation_count=10)
    mask = draw_mask(triples, 10, 0.05, focus_relations=(3,))
    is_focus = triples[:, RELATION] == 3
    assert [mask[is_focus].mean(), mask[~is_focus].mean()] == pytest.approx([0.2, 0.05], rel=0.15)


def test_inherited_split_caches_match_recomputed_values():
    rows = read_triples([tuple(map(str, triple)) for triple in make_triples_with_inverses()])
    first_split = build_split(rows)
    known = first_split.known_triples
    assert first_split.positive_set.contains(known).all()
    second_split = first_split.draw_holdout(0.3, np.random.default_rng(0), allow_text_only=False)
    merged_splits = first_split.merge_validation(), second_split.merge_validation()
    for split in (first_split, second_split, *merged_splits):
        uncached = split.repartition(TripleTable(split.graph.positives.frame), split.held_out)
        assert_array_equal(split.graph.triples, uncached.graph.triples)
        assert_array_equal(split.known_triples, uncached.known_triples)
        assert split.inverse_statistics.equals(uncached.inverse_statistics)
        assert_array_equal(
            split.positive_set.contains(known), uncached.positive_set.contains(known)
        )
