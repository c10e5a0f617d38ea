import numpy as np
import pytest
from rule_samples import enumerate_simple_paths, sample_triples

from factfill.graph.adjacency import PADDING, AdjacencyIndex, allocate_path_buffer, reverse_paths
from factfill.graph.triples import GraphShape


@pytest.mark.parametrize(("relation_count", "type_shift"), [(3, 0), (40, 0), (3000, 3)])
def test_find_edges_matches_edge_list(relation_count, type_shift, monkeypatch):
    monkeypatch.setattr("factfill.graph.adjacency._BASE_BITMAP_WORD_COUNT", 0)
    triples = sample_triples(500, 30, relation_count)
    adjacency = AdjacencyIndex.from_triples(triples, GraphShape(31, relation_count, len(triples)))
    assert adjacency.type_shift == type_shift
    edges = [(h, r, t) for h, r, t in triples.tolist() if h != t]
    edges += [(t, r + relation_count, h) for h, r, t in edges]
    for entity in (0, 17, 29, 30):
        entity_edges = [edge[1:] for edge in sorted(edges) if edge[0] == entity]
        for edge_type in range(2 * relation_count):
            expected = [target for other_type, target in entity_edges if other_type == edge_type]
            rows = slice(*adjacency.find_edges(entity, edge_type))
            assert adjacency.targets[rows].tolist() == expected


@pytest.mark.parametrize("seed", range(3))
def test_enumerate_paths_matches_naive_enumeration(seed):
    triples = sample_triples(25, 8, 2, seed)
    adjacency = AdjacencyIndex.from_triples(triples, GraphShape(8, 2, len(triples)))
    buffer = allocate_path_buffer()
    for pattern, expected in enumerate_simple_paths(triples, 2).items():
        actual = []
        for source in range(8):
            path_count, _ = adjacency.enumerate_paths(source, np.array(pattern), buffer)
            for target, *intermediates in buffer[:path_count].tolist():
                actual.append((source, *(e for e in intermediates if e != PADDING), target))
        assert sorted(actual) == sorted(expected)


def test_reverse_paths_matches_same_paths_from_other_end():
    paths = enumerate_simple_paths(sample_triples(25, 8, 2), 2)
    patterns = list(paths)
    for pattern, inverse in zip(patterns, reverse_paths(np.array(patterns), 2), strict=True):
        assert sorted(paths[tuple(inverse)]) == sorted(path[::-1] for path in paths[pattern])
