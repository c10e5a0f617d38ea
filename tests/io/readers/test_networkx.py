import networkx as nx
import pytest

from factfill.errors import FactfillError
from factfill.io.loading import read_entities, read_input, read_triples


def test_read_networkx_reads_edge_and_node_attributes():
    graph = nx.MultiDiGraph()
    graph.add_node(7, name="oak", id="x", synonyms=["Eiche", "chêne"])
    graph.add_edge(7, "tree", relation="is_a", confidence=0.5, source="book", weight=12)
    graph.add_edge(7, "tree", relation="near")
    loaded = read_input(graph)
    assert loaded.triples[:, :5].rows() == [
        ("7", "is_a", "tree", 0.5, None),
        ("7", "near", "tree", None, None),
    ]
    assert loaded.entities.row(0) == ("7", "oak", ["Eiche", "chêne"], None, None)
    assert read_entities(graph).equals(loaded.entities)


def test_read_networkx_takes_relation_from_key_default_or_attribute(read_ids):
    assert read_ids(nx.MultiDiGraph([("a", "b", "r", {})])) == [("a", "r", "b")]
    graph = nx.Graph([("a", "b", {"kind": "r", "weight": 4})])
    assert read_ids(graph) == [("a", "linked_to", "b"), ("b", "linked_to", "a")]
    assert read_ids(graph, columns="relation=kind") == [("a", "r", "b"), ("b", "r", "a")]
    with pytest.raises(FactfillError, match="no facts in the graph"):
        read_triples(nx.Graph())
