import numpy as np
import pytest
from feature_samples import make_context
from rule_samples import sample_triples

from factfill.features.pagerank import PUSH_THRESHOLD, STOP_PROBABILITY, PersonalizedPageRank


def test_run_walk_gives_tight_lower_bound_on_exact_pagerank():
    triples = np.random.default_rng(0).integers((30, 2, 30), size=(70, 3))
    triples = triples[triples[:, 0] != triples[:, 2]]
    edge_counts = np.zeros((31, 31))
    np.add.at(edge_counts, (triples[:, 0], triples[:, 2]), 1)
    edge_counts += edge_counts.T
    degrees = edge_counts.sum(axis=1)
    transitions = (1 - STOP_PROBABILITY) * edge_counts / np.maximum(degrees, 1)[:, None]
    exact = STOP_PROBABILITY * np.linalg.inv(np.eye(31) - transitions)
    pagerank = PersonalizedPageRank(make_context(triples, 31, 2).adjacency)
    for source in range(31):
        visited = pagerank.run_walk(source)
        assert sorted(visited) == np.flatnonzero(pagerank.probabilities).tolist()
        errors = exact[source] - pagerank.probabilities
        assert ((errors > -1e-6) & (errors < PUSH_THRESHOLD * degrees + 1e-6)).all()


def test_final_step_divides_probability_among_edges_of_its_type():
    triples = sample_triples(70, 30, 2)
    triples = triples[triples[:, 0] != triples[:, 2]]
    h, r, t = triples.T
    edges = np.zeros((4, 30, 30))
    edges[r, h, t] = edges[r + 2, t, h] = 1
    transitions = edges / np.maximum(edges.sum(axis=2, keepdims=True), 1)
    pagerank = PersonalizedPageRank(make_context(triples, 30, 2).adjacency)
    for source in range(30):
        edge_type = source % 4
        pagerank.run_walk(source)
        expected = (pagerank.probabilities * (np.arange(30) != source)) @ transitions[edge_type]
        assert sorted(pagerank.take_final_step(edge_type)) == np.flatnonzero(expected).tolist()
        assert pagerank.final_step_probabilities == pytest.approx(expected, abs=1e-6)
