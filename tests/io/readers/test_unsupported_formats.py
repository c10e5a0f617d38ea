import pytest

from factfill.errors import FactfillError
from factfill.io.loading import read_triples


@pytest.mark.parametrize(
    ("text", "format_name"),
    [
        ('<?xml version="1.0"?>\n<Ontology xmlns="http://www.w3.org/2002/07/owl#"/>', "OWL/XML"),
        ("Prefix(:=<u:>)\nOntology(<u:o>\nSubClassOf(:A :B)\n)", "OWL functional syntax"),
        ("Prefix: : <u:>\nOntology: <u:o>\nClass: A", "OWL Manchester syntax"),
        ('<gexf xmlns="http://gexf.net/1.3"><graph/></gexf>', "GEXF"),
        ("<!-- page -->\n<!DOCTYPE html>\n<p>Not found<br>", "HTML"),
        ("graph [\n  node [ id 1 ]\n]", "GML"),
        ("digraph G {\n a -> b\n}", "Graphviz DOT"),
        ('*Vertices 2\n1 "a"', "Pajek"),
        ('<?xml version="1.0"?><catalog/>', "XML with the root element <catalog>"),
    ],
)
def test_unsupported_format_is_named(write_text, text, format_name):
    with pytest.raises(FactfillError, match=f"looks like {format_name}, which"):
        read_triples(write_text(text, "f.owl"))


@pytest.mark.parametrize("head", ["<html>", "graph", "Prefix: x", "Ontology", "[Term]", "<a b>"])
def test_table_that_resembles_another_format_is_read(write_text, head):
    assert read_triples(write_text(f"{head}→is_a→word\noak→is_a→word")).height == 2
