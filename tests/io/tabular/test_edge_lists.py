import pytest

from factfill.errors import FactfillError
from factfill.io.loading import read_triples


@pytest.mark.parametrize(
    "text",
    [
        "from,to\na,b\nb,c",
        "a→b\nb→c",
        "# Nodes: 3\n# x y\na b\nb c",
        "id,src,dst,km\nx,a,b,4\ny,b,c,7",
    ],
)
def test_edge_list_has_default_or_constant_relation(read_ids, write_text, caplog, text):
    assert read_ids(write_text(text)) == [("a", "linked_to", "b"), ("b", "linked_to", "c")]
    assert "has no relation column" in caplog.text
    triples = read_ids(write_text(text), columns="constant_relation=near")
    assert triples == [("a", "near", "b"), ("b", "near", "c")]


def test_edge_list_beside_other_facts_keeps_its_edges(write_text):
    edges = write_text("id,source,target,description\ne1,a,b,A feeds B.", "edges.csv")
    triples = read_triples([write_text("c,r,d"), edges], columns="constant_relation=feeds")
    assert triples.select("relation", "mention").rows() == [("r", None), ("feeds", "A feeds B.")]


def test_neo4j_edges_without_type_need_constant_relation(read_ids, write_text):
    acted = write_text(":START_ID,:END_ID\na,b", "acted.csv")
    wrote = write_text("c,d,0.5", "wrote.csv")
    with pytest.raises(FactfillError, match="constant_relation=NAME"):
        read_triples(acted)
    columns = (
        f"{acted}:constant_relation=acted; {wrote}:head,tail,confidence,constant_relation=wrote"
    )
    assert read_ids([acted, wrote], columns=columns) == [("a", "acted", "b"), ("c", "wrote", "d")]


def test_ids_and_names_are_not_an_edge_list(write_text):
    with pytest.raises(FactfillError, match="`columns='head,tail'` if it is an edge list"):
        read_triples(write_text("Q1,oak\nQ2,ash"))
