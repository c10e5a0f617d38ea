import numpy as np
import pytest
from model_samples import make_random_triples

from factfill.graph.inverse_relations import compute_inverse_statistics


def test_compute_inverse_statistics_omits_self_loops_and_relations_without_inverse():
    triples = np.array([(0, 0, 1), (2, 0, 3), (4, 0, 4), (1, 1, 0), (5, 2, 6)], np.int32)
    statistics = compute_inverse_statistics(triples).select("relation", "inverse", "fraction")
    assert statistics.rows() == [(0, 1, 0.5), (1, 0, 1)]


@pytest.mark.parametrize("seed", range(3))
def test_compute_inverse_statistics_matches_naive_counts(seed):
    triples = make_random_triples(300, entity_count=12, relation_count=4)
    triples = np.random.default_rng(seed).permutation(triples)[:150]
    edges = {(h, r, t) for h, r, t in triples.tolist() if h != t}
    expected = []
    for relation in range(4):
        pairs = [(h, t) for h, r, t in edges if r == relation]
        counts = [sum((t, inverse, h) in edges for h, t in pairs) for inverse in range(4)]
        expected.append((relation, np.argmax(counts), len(pairs), max(counts) / len(pairs)))
    assert compute_inverse_statistics(triples).rows() == expected
