from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from factfill.graph.adjacency import PADDING, AdjacencyIndex
from factfill.graph.triples import HEAD, RELATION, TAIL
from factfill.rules.mining import BODY_COLUMNS
from factfill.rules.rule_set import RuleSet

ALL_TRIPLES = np.argwhere(np.ones((26, 2, 26))).astype(np.int32)


def make_rule_set(rules, triples, shape):
    adjacency = AdjacencyIndex.from_triples(triples, shape)
    return RuleSet(rules, adjacency, np.bincount(triples[:, RELATION]))


@pytest.fixture
def rule_set(mined_graph):
    return make_rule_set(mined_graph.rules, mined_graph.triples, mined_graph.shape)


def test_ground_triples_matches_naive_statistics_and_paths(mined_graph, rule_set):
    groundings = rule_set.ground_triples(ALL_TRIPLES)
    columns = "index", "relation", "confidence", *BODY_COLUMNS
    rules = mined_graph.rules.with_row_index().select(columns).rows()
    path_counts = {
        body: Counter((path[0], path[-1]) for path in paths)
        for body, paths in mined_graph.paths.items()
    }
    for (h, r, t), statistics, paths in zip(ALL_TRIPLES.tolist(), *groundings, strict=True):
        matching = [rule for rule in rules if rule[1] == r and path_counts[rule[3:]][h, t]]
        confidences = [rule[2] for rule in matching]
        path_sum = sum(rule[2] * path_counts[rule[3:]][h, t] for rule in matching)
        expected = [*[*confidences, 0, 0][:2], sum(confidences), len(confidences), path_sum]
        assert statistics[:5] == pytest.approx(expected, rel=1e-5)
        rule_indices = [index for index in paths[:, 0] if index != PADDING]
        assert rule_indices == [rule[0] for rule in matching[:2]]
        for rule, (_, *intermediates) in zip(matching, paths.tolist(), strict=False):
            path = (h, *(e for e in intermediates if e != PADDING), t)
            assert path in mined_graph.paths[rule[3:]]


def test_ground_triples_is_independent_of_thread_count(rule_set):
    expected = rule_set.ground_triples(ALL_TRIPLES)
    actual = rule_set.ground_triples(ALL_TRIPLES, threads=3)
    assert_array_equal(actual.statistics, expected.statistics)
    assert_array_equal(actual.paths, expected.paths)


def test_ground_triples_excludes_target_triple_from_its_paths(mined_graph, rule_set):
    triples = mined_graph.triples
    expected = rule_set.ground_triples(triples).statistics
    for i in range(0, len(triples), 5):
        reduced = make_rule_set(mined_graph.rules, np.delete(triples, i, axis=0), mined_graph.shape)
        actual = reduced.ground_triples(triples[[i]]).statistics
        assert actual[0, :5] == pytest.approx(expected[i, :5])


@pytest.mark.parametrize("side", [HEAD, TAIL])
def test_find_answers_matches_ground_triples(rule_set, side):
    grounder = rule_set.create_grounder()
    for source, relation in np.ndindex(26, 2):
        triples = np.array([(source, relation, source)] * 26, np.int32)
        triples[:, side] = np.arange(26)
        expected = rule_set.ground_triples(triples).statistics
        edge_type = rule_set.adjacency.get_edge_types(relation, side)
        answers, scores = grounder.find_answers(source, edge_type)
        assert sorted(answers) == np.flatnonzero(expected[:, 0]).tolist()
        assert (scores > 0).all()
        assert grounder.get_statistics(np.arange(26))[:, :5] == pytest.approx(expected[:, :5])


def test_propose_triples_returns_novel_derivable_triples(mined_graph, rule_set):
    triples, confidence = rule_set.propose_triples(budget_scale=1.0)
    assert len(triples)
    assert not set(map(tuple, triples.tolist())) & mined_graph.triple_set
    assert (confidence >= 0.02).all()
    assert (rule_set.ground_triples(triples).statistics[:, 0] >= confidence - 1e-6).all()


def test_propose_triples_scales_budget(mined_graph, rule_set, monkeypatch):
    monkeypatch.setattr("factfill.rules.rule_set._BASE_PROPOSAL_COUNT", 0)
    assert len(rule_set.propose_triples(budget_scale=0.5).triples) == len(mined_graph.triples)
