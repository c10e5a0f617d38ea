"""Small random graphs, and a naive enumeration of their paths."""

from collections import defaultdict

import numpy as np

from factfill.graph.adjacency import PADDING


def sample_triples(draw_count, entity_count, relation_count, seed=0):
    """Return the distinct ones of `draw_count` random triples, sorted."""
    bounds = entity_count, relation_count, entity_count
    triples = np.random.default_rng(seed).integers(bounds, size=(draw_count, 3))
    return np.unique(triples, axis=0).astype(np.int32)


def enumerate_simple_paths(triples, relation_count):
    """Map each path pattern to the entity tuples of its paths that repeat no entity."""
    edges, paths = defaultdict(list), defaultdict(list)
    for h, r, t in triples.tolist():
        edges[h].append((r, t))
        edges[t].append((r + relation_count, h))

    def extend_path(pattern, entities):
        for edge_type, target in edges[entities[-1]] if len(pattern) < 3 else ():
            if target not in entities:
                paths[(*pattern, edge_type, PADDING, PADDING)[:3]].append((*entities, target))
                extend_path((*pattern, edge_type), (*entities, target))

    for source in list(edges):
        extend_path((), (source,))
    return paths
