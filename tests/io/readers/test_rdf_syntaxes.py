"""One graph in each RDF syntax, and the limits of the XML and JSON syntaxes."""

import json
import socket

import pytest

from factfill.errors import FactfillError
from factfill.io.loading import read_input, read_triples

BASE = "http://x.test/"
OWL = "http://www.w3.org/2002/07/owl#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
RDF_XML = f"""<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="{BASE}"
  xmlns:owl="{OWL}" xmlns:rdfs="{RDFS}">%s</rdf:RDF>"""
SOLUTIONS = [
    [("uri", f"{BASE}mast"), ("uri", f"{BASE}holds"), ("uri", f"{BASE}sail")],
    [("uri", f"{BASE}mast"), ("uri", f"{RDFS}label"), ("literal", "Mât")],
    [("uri", f"{BASE}mast"), ("uri", f"{RDFS}subClassOf"), ("bnode", "r")],
    [("bnode", "r"), ("uri", f"{OWL}onProperty"), ("uri", f"{BASE}partOf")],
    [("bnode", "r"), ("uri", f"{OWL}someValuesFrom"), ("uri", f"{BASE}boat")],
]


def format_sparql_json(names, solutions):
    bindings = [
        {
            name: {"type": kind, "value": value}
            for name, (kind, value) in zip(names, row, strict=True)
        }
        for row in solutions
    ]
    return json.dumps({"head": {"vars": sorted(names)}, "results": {"bindings": bindings}})


def format_sparql_xml(names, solutions):
    text = '<sparql xmlns="http://www.w3.org/2005/sparql-results#"><head>'
    text += "".join(f'<variable name="{name}"/>' for name in names) + "</head><results>"
    for row in solutions:
        text += "<result>"
        for name, (kind, value) in zip(names, row, strict=True):
            text += f'<binding name="{name}"><{kind}>{value}</{kind}></binding>'
        text += "</result>"
    return text + "</results></sparql>"


DOCUMENTS = {
    "ttl": f"""@prefix : <{BASE}> . @prefix owl: <{OWL}> . @prefix rdfs: <{RDFS}> .
        :mast :holds :sail ; rdfs:label "Mât" ;
            rdfs:subClassOf [ owl:onProperty :partOf ; owl:someValuesFrom :boat ] .""",
    "owl": f'<?xml version="1.0"?>\n<!DOCTYPE rdf:RDF [<!ENTITY x "{BASE}" >]>\n'
    + RDF_XML
    % """<owl:Class rdf:about="&x;mast"><holds rdf:resource="&x;sail"/>
        <rdfs:label>Mât</rdfs:label><rdfs:subClassOf><owl:Restriction>
        <owl:onProperty rdf:resource="&x;partOf"/><owl:someValuesFrom rdf:resource="&x;boat"/>
        </owl:Restriction></rdfs:subClassOf></owl:Class>""",
    "jsonld": json.dumps(
        {
            "rdfs:label": "Mât",
            "@context": {"@base": BASE, "@vocab": BASE, "owl": OWL, "rdfs": RDFS},
            "@id": "mast",
            "holds": {"@id": "sail"},
            "rdfs:subClassOf": {
                "owl:onProperty": {"@id": "partOf"},
                "owl:someValuesFrom": {"@id": "boat"},
            },
        }
    ),
    "srj": format_sparql_json("spo", SOLUTIONS),
    "srx": format_sparql_xml("spo", SOLUTIONS),
}


@pytest.mark.parametrize("extension", DOCUMENTS)
@pytest.mark.parametrize("has_extension", [True, False])
def test_each_syntax_gives_the_same_graph(write_text, extension, has_extension):
    loaded = read_input(
        write_text(DOCUMENTS[extension], f"f.{extension}" if has_extension else "f")
    )
    assert sorted(loaded.triples[:, :3].rows()) == [
        (f"{BASE}mast", f"{BASE}holds", f"{BASE}sail"),
        (f"{BASE}mast", f"{BASE}partOf", f"{BASE}boat"),
    ]
    assert loaded.entities["id", "name"].drop_nulls().rows() == [(f"{BASE}mast", "Mât")]


@pytest.mark.parametrize("extension", DOCUMENTS)
def test_truncated_document_is_rejected(write_text, extension):
    with pytest.raises(FactfillError, match=r"line \d+: is not"):
        read_triples(write_text(DOCUMENTS[extension][:-10], f"f.{extension}"), skip_bad_rows=True)


def test_sparql_result_with_other_variables_is_a_table(write_text):
    row = [*SOLUTIONS[0], ("uri", f"{BASE}book")]
    path = write_text(format_sparql_json(["part", "link", "other", "book"], [row]))
    triples = read_triples(path, columns="head=part,relation=link,tail=other")
    assert triples[:, :4].rows() == [(f"{BASE}mast", f"{BASE}holds", f"{BASE}sail", None)]


def test_json_ld_may_have_one_document_per_line(read_ids, write_text):
    lines = [json.dumps({"@id": f"u:{name}", "u:p": {"@id": "u:c"}}) for name in "ab"]
    assert read_ids(write_text("\n".join(lines))) == [("u:a", "u:p", "u:c"), ("u:b", "u:p", "u:c")]


def test_rdf_xml_may_declare_a_legacy_encoding(tmp_path):
    text = DOCUMENTS["owl"].replace("?>", ' encoding="UTF-16"?>')
    (tmp_path / "f.rdf").write_text(text, encoding="utf-16")
    assert "Mât" in read_input(tmp_path / "f.rdf").entities["name"]


def test_remote_references_are_not_fetched(write_text):
    secret = write_text("secret", "secret.txt")
    node = '<rdf:Description rdf:about="u:a"><holds rdf:resource="u:b"/>%s</rdf:Description>'
    with socket.create_server(("127.0.0.1", 0)) as server:
        for url in (secret.as_uri(), f"http://127.0.0.1:{server.getsockname()[1]}/mock"):
            for context in (url, [{}, url], {"@import": url}):
                with pytest.raises(FactfillError, match=r"remote context .* not fetched"):
                    read_triples(write_text(json.dumps({"@context": context, "@id": "u:a"})))
            doctype = f'<!DOCTYPE r [<!ENTITY e SYSTEM "{url}">]>'
            with pytest.raises(FactfillError, match="external XML entity"):
                read_triples(write_text(doctype + RDF_XML % node % "<note>&e;</note>"))
            document = RDF_XML % node % "" + f"<!-- {url} -->"
            assert read_triples(write_text(f'<!DOCTYPE r SYSTEM "{url}">{document}')).height == 1
            text = f"<u:o> a <{OWL}Ontology> ; <{OWL}imports> <{url}> . <u:a> <u:p> <u:b> ."
            assert read_triples(write_text(text, "f.ttl")).height == 1
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_xml_limits_entity_expansion_and_nesting(write_text):
    entities = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(9))
    doctype = f'<!DOCTYPE r [<!ENTITY e0 "{"x" * 1000}">{entities}]>'
    node = '<rdf:Description rdf:about="u:%s"><holds rdf:resource="u:b"/></rdf:Description>'
    assert read_triples(write_text(doctype + RDF_XML % node % "a")).height == 1
    with pytest.raises(FactfillError, match="XML entities expand to more than the limit"):
        read_triples(write_text(doctype + RDF_XML % node % "&e9;"))
    with pytest.raises(FactfillError, match="nested deeper than the limit"):
        read_triples(write_text(RDF_XML % ("<a>" * 5000 + "</a>" * 5000)))
