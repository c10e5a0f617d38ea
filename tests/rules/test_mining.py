from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from rule_samples import sample_triples

from factfill.graph.adjacency import MAX_PATH_STEPS, PADDING, AdjacencyIndex, allocate_path_buffer
from factfill.graph.triples import RELATION, GraphShape
from factfill.rules.mining import BODY_COLUMNS, extend_rules, mine_rules


def test_mine_rules_matches_naive_enumeration(mined_graph):
    expected = {}
    for body, paths in mined_graph.paths.items():
        pairs = {(path[0], path[-1]) for path in paths}
        for relation in range(2):
            support = sum((h, relation, t) in mined_graph.triple_set for h, t in pairs)
            if support >= 2 and body != (relation, PADDING, PADDING):
                expected[relation, *body] = (support, len(pairs), support / (len(pairs) + 5))
    rows = mined_graph.rules.select("relation", *BODY_COLUMNS, "support", "pairs", "confidence")
    assert len(expected) > 20
    assert {row[:4]: row[4:] for row in rows.rows()} == expected


def test_mine_rules_is_independent_of_thread_count(mined_graph):
    rules = mine_rules(mined_graph.adjacency, mined_graph.triples, 2, threads=3)
    assert rules.equals(mined_graph.rules)


def test_mine_rules_bounds_steps_at_high_degree_entity():
    leaves = np.arange(1, 50_001)
    star = np.column_stack([leaves, leaves % 2, 0 * leaves])
    chain = [[i, 2, i + 2] for i in range(1, 999)]
    triples = np.concatenate([star, chain]).astype(np.int32)
    adjacency = AdjacencyIndex.from_triples(triples, GraphShape(50_001, 3, len(triples)))
    through_center = np.array([0, 3, PADDING], np.int32)
    _, step_count = adjacency.enumerate_paths(2, through_center, allocate_path_buffer())
    assert step_count == MAX_PATH_STEPS
    rules = mine_rules(adjacency, triples, 3, threads=1)
    best_body = rules.filter(relation=0).select(BODY_COLUMNS).row(0)
    assert best_body in [(2, 0, PADDING), (5, 0, PADDING)]
    assert rules["confidence"].max() > 0.98


@pytest.mark.parametrize("text_type_count", [0, 1])
def test_extend_rules_matches_mining_from_scratch(text_type_count):
    triples = sample_triples(90, 25, 3)
    text_edges = sample_triples(30 * text_type_count, 25, 1, seed=1)

    def build_adjacency(relation_count):
        shifted_text_edges = text_edges + np.array([0, relation_count, 0])
        edges = np.concatenate([triples[triples[:, RELATION] < relation_count], shifted_text_edges])
        shape = GraphShape(25, relation_count + text_type_count, len(edges))
        return AdjacencyIndex.from_triples(edges, shape)

    old_rules = mine_rules(build_adjacency(2), triples[triples[:, RELATION] < 2], 2, threads=1)
    graph = SimpleNamespace(triples=triples, shape=GraphShape(25, 3, len(triples)))
    adjacency = build_adjacency(3)
    actual = extend_rules(old_rules, 2, graph, adjacency, threads=1)
    # The old relations get no rule whose body contains the new relation or its inverse.
    uses_new_relation = pl.any_horizontal(pl.col(BODY_COLUMNS).is_in([2, 5 + text_type_count]))
    expected = mine_rules(adjacency, triples, 3, threads=1).filter(
        (pl.col("relation") == 2) | ~uses_new_relation
    )
    assert len(old_rules) > 10
    assert sorted(actual.rows()) == sorted(expected.rows())
