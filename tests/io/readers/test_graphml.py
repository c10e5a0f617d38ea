import networkx as nx
import pytest

from factfill.errors import FactfillError
from factfill.io.loading import read_input, read_triples


@pytest.mark.parametrize("has_relation_attribute", [True, False])
def test_read_graphml_matches_the_networkx_graph(tmp_path, has_relation_attribute):
    graph = nx.MultiDiGraph()
    graph.add_node("007", name="Mât & co")
    for tail, relation in [("b", "holds"), ("b", "near"), ("c", "holds")]:
        attributes = {"relation": relation} if has_relation_attribute else {"key": relation}
        graph.add_edge("007", tail, confidence=0.5, **attributes)
    nx.write_graphml(graph, tmp_path / "f")
    loaded, expected = read_input(tmp_path / "f"), read_input(graph)
    assert loaded.triples.equals(expected.triples)
    assert loaded.entities.equals(expected.entities)


def test_read_graphml_reads_defaults_nested_graphs_and_mixed_edges(read_ids, write_text):
    text = """<graphml>
        <key id="k" for="edge" attr.name="relation"><default>near</default></key>
        <graph edgedefault="undirected">
          <node id="a"><graph edgedefault="directed"><edge source="x" target="y"/></graph></node>
          <edge source="a" target="b"/>
          <edge source="a" target="c" directed="true"><data key="k">holds</data></edge>
        </graph></graphml>"""
    assert sorted(map(" ".join, read_ids(write_text(text)))) == [
        "a holds c",
        "a near b",
        "b near a",
        "x near y",
    ]


@pytest.mark.parametrize(
    ("node_key", "edge_key", "label"), [("labelV", "labelE", "Boat"), ("labels", "label", ":Boat")]
)
def test_read_graphml_reads_labels_of_graph_databases(write_text, node_key, edge_key, label):
    text = f"""<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
        <key id="{node_key}" for="node"/><key id="{edge_key}" for="edge"/>
        <graph edgedefault="directed"><node id="1"><data key="{node_key}">{label}</data></node>
        <edge id="e0" source="1" target="2"><data key="{edge_key}">TOWS</data></edge>
        </graph></graphml>"""
    loaded = read_input(write_text(text))
    assert loaded.triples[:, :3].rows() == [("1", "TOWS", "2")]
    assert loaded.entities["id", "name", "type"].rows() == [("1", None, "Boat")]


@pytest.mark.parametrize(
    ("element", "message"),
    [("<hyperedge/>", "with hyperedges"), ('<node id="a"><data key="k"/></node>', "no key k")],
)
def test_read_graphml_rejects_unreadable_elements(write_text, element, message):
    with pytest.raises(FactfillError, match=message):
        read_triples(write_text(f"<graphml><graph>{element}</graph></graphml>"))
