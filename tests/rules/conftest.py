from types import SimpleNamespace

import pytest
from rule_samples import enumerate_simple_paths, sample_triples

from factfill.graph.adjacency import AdjacencyIndex
from factfill.graph.triples import GraphShape
from factfill.rules.mining import mine_rules


@pytest.fixture(scope="package", params=range(3))
def mined_graph(request):
    """A random graph with one isolated entity, its rule table, and all of its simple paths."""
    triples = sample_triples(90, 25, 2, seed=request.param)
    shape = GraphShape(26, 2, len(triples))
    adjacency = AdjacencyIndex.from_triples(triples, shape)
    return SimpleNamespace(
        triples=triples,
        triple_set=set(map(tuple, triples.tolist())),
        shape=shape,
        adjacency=adjacency,
        rules=mine_rules(adjacency, triples, 2, threads=1),
        paths=enumerate_simple_paths(triples, 2),
    )
