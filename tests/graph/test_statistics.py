import numpy as np

from factfill.graph.statistics import compute_relation_statistics


def test_compute_relation_statistics_classifies_cardinality():
    relation_pairs = [
        [(0, 1), (2, 3)],
        [(0, 1), (0, 2), (3, 4)],
        [(1, 0), (2, 0)],
        np.ndindex(2, 3),
    ]
    triples = [(h, r, t) for r, pairs in enumerate(relation_pairs) for h, t in pairs]
    statistics = compute_relation_statistics(np.array(triples[::-1], np.int32))
    columns = "relation", "facts", "heads_per_tail", "tails_per_head", "kind"
    assert statistics.select(columns).rows() == [
        (0, 2, 1, 1, "1-1"),
        (1, 3, 1, 1.5, "1-N"),
        (2, 2, 2, 1, "N-1"),
        (3, 6, 2, 3, "N-N"),
    ]
