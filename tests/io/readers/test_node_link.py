import json

import networkx as nx
import pytest

from factfill.errors import FactfillError
from factfill.io.loading import read_input, read_triples

NODES = [{"id": "a", "name": "mast"}, {"id": "b", "name": "sail"}]
EDGE = {"source": "a", "target": "b", "label": "holds"}
GRAPH = nx.MultiDiGraph([("a", "b", "holds", {})])
GRAPH.add_nodes_from((node["id"], {"name": node["name"]}) for node in NODES)
ELEMENTS = [{"data": item} for item in (*NODES, EDGE)]
DOCUMENTS = {
    "KGX": {
        "nodes": NODES,
        "edges": [{"id": 1, "subject": "a", "predicate": "holds", "object": "b", "source": "book"}],
    },
    "node-link": nx.node_link_data(GRAPH),
    "adjacency": nx.adjacency_data(GRAPH),
    "indices": {"nodes": NODES, "links": [EDGE | {"source": 0, "target": 1.0}]},
    "names": {"nodes": NODES, "links": [EDGE | {"source": "mast", "target": "sail"}]},
    "objects": {"nodes": NODES, "relationships": [EDGE | {"source": NODES[0], "target": NODES[1]}]},
    "rival keys": {"nodes": NODES, "edges": [EDGE | {"from": 1990, "to": 1999}]},
    "arrays": {"nodes": NODES, "triples": [["a", "holds", "b"]]},
    "Cytoscape": {"data": {"id": 1}, "elements": {"nodes": ELEMENTS[:2], "edges": ELEMENTS[2:]}},
    "Cytoscape elements": ELEMENTS,
    "JGF": {
        "graphs": [{"nodes": {"a": {"label": "mast"}, "b": {"label": "sail"}}, "edges": [EDGE]}]
    },
    "Graphology": {
        "nodes": [{"key": node["id"], "attributes": {"name": node["name"]}} for node in NODES],
        "edges": [{"key": "e", "source": "a", "target": "b", "attributes": {"type": "holds"}}],
    },
}


@pytest.mark.parametrize("layout", DOCUMENTS)
@pytest.mark.parametrize("indent", [None, 1])
def test_read_node_link_reads_each_layout(write_text, layout, indent):
    loaded = read_input(write_text(json.dumps(DOCUMENTS[layout], indent=indent)))
    assert loaded.triples[:, :3].rows() == [("a", "holds", "b")]
    assert loaded.entities["id", "name"].rows() == [("a", "mast"), ("b", "sail")]


def test_read_node_link_gives_both_directions_of_undirected_edge(read_ids, write_text):
    document = {"directed": False, "nodes": [{"name": "x"}, {"name": "y"}]}
    path = write_text(json.dumps(document | {"links": [{"source": 1, "target": 0}]}))
    assert read_ids(path) == [("y", "linked_to", "x"), ("x", "linked_to", "y")]


def test_read_node_link_reads_negation_and_reports_missing_endpoint(write_text):
    path = write_text(json.dumps({"edges": [EDGE | {"negated": True}, {"source": "a"}]}))
    with pytest.raises(FactfillError, match=r"row 2: .* has no"):
        read_triples(path)
    assert read_triples(path, skip_bad_rows=True)[:, :4].rows() == [("a", "holds", "b", 0.0)]


def test_read_node_link_rejects_index_out_of_range(write_text):
    document = {"nodes": NODES, "links": [{"source": 0, "target": 1}, {"source": 0, "target": 2}]}
    with pytest.raises(FactfillError, match=r"row 2: .* has no tail"):
        read_triples(write_text(json.dumps(document)))


def test_record_with_list_field_is_not_a_graph(read_ids, write_text):
    record = {"s": "a", "p": "r", "o": "b", "links": [{"href": "x"}]}
    assert read_ids(write_text(json.dumps([record]))) == [("a", "r", "b")]


def test_unrecognized_text_attribute_logs_warning(write_text, caplog):
    read_input(write_text('{"edges": [{"source": "a", "target": "b", "kind": "knows", "n": 2}]}'))
    assert caplog.messages[0].endswith("names an attribute among kind")
