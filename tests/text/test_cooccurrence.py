import numpy as np
from scipy import sparse

from factfill.text import cooccurrence
from factfill.text.cooccurrence import CooccurrenceCounter, select_context_nodes
from factfill.text.node_sequence import NodeSequence


def test_counter_matches_naive_counts():
    rng = np.random.default_rng(0)
    entity_count = 6
    threshold = 2
    counter = CooccurrenceCounter(entity_count)
    expected = np.zeros((entity_count, 30))
    for node_count in (20, 30):
        nodes = rng.integers(node_count, size=200)
        passages = np.sort(rng.integers(12, size=200))
        subjects = np.where(passages < 3, passages, -1)
        counter.add_sequence(NodeSequence(nodes, passages, subjects), node_count)
        for i in range(200):
            if subjects[i] >= 0:
                expected[subjects[i], nodes[i]] += threshold + 1
            for j in range(200):
                in_window = 0 < abs(i - j) <= 5 and passages[i] == passages[j]
                if in_window and nodes[i] < entity_count and nodes[i] != subjects[i]:
                    expected[nodes[i], nodes[j]] += 1
    assert (counter.compute_counts(threshold).toarray() == expected * (expected > threshold)).all()


def test_counter_prunes_rare_pairs_above_limit(monkeypatch):
    monkeypatch.setattr(cooccurrence, "MAX_PAIR_COUNT", 5)
    stems = np.r_[[1] * 9, 2:12]
    nodes = np.stack([np.zeros_like(stems), stems], axis=1).ravel()
    counter = CooccurrenceCounter(1)
    counter.add_sequence(
        NodeSequence(nodes, np.arange(len(nodes)) // 2, np.full_like(nodes, -1)), 12
    )
    assert counter.compute_counts(0).toarray().tolist() == [[0, 9] + [0] * 10]


def test_select_context_nodes_prefers_shared_nodes_with_high_tf_idf():
    counts = np.zeros((20, 5), np.float32)
    counts[:19, 0] = 3  # ubiquitous
    counts[:2, 1] = counts[:2, 2] = 2
    counts[0, 3] = counts[19, 4] = 9  # unique to one entity
    nodes, weights = select_context_nodes(
        sparse.csr_array(counts), np.ones(5, bool), context_size=2
    )
    assert nodes[[0, 2, 19]].tolist() == [[1, 2], [0, -1], [4, -1]]
    assert weights[[0, 2, 19]].tolist() == [[2, 2], [3, 0], [9, 0]]
