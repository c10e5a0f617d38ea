import random
import re

import pytest

from factfill.errors import FactfillError
from factfill.io.loading import read_input, read_triples

PREFIXES = """@prefix : <http://x.test/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix dc: <http://purl.org/dc/terms/> .
"""
SOME_BOAT = "[ a owl:Restriction ; owl:onProperty :partOf ; owl:someValuesFrom :Boat ]"


@pytest.fixture
def read_facts(write_text):
    """Read Turtle as sorted strings of local names, each followed by any confidence."""

    def read_turtle(text):
        rows = read_triples(write_text(f"{PREFIXES}{text} :z :z :z .", "f.ttl"))[:, :4].rows()
        facts = [
            " ".join(re.split("[/#]", str(cell))[-1] for cell in row if cell is not None)
            for row in rows
        ]
        facts.remove("z z z")
        return sorted(facts)

    return read_turtle


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f":Mast a owl:Class ; rdfs:subClassOf owl:Thing, {SOME_BOAT} .", ["Mast partOf Boat"]),
        (
            f":Mast owl:equivalentClass [ owl:intersectionOf (:Spar {SOME_BOAT}) ] .",
            ["Mast partOf Boat", "Mast subClassOf Spar"],
        ),
        (f"{SOME_BOAT} owl:equivalentClass :Part .", ["Part partOf Boat"]),
        (f"{SOME_BOAT} rdfs:subClassOf :Part .", []),
        (":m a owl:NamedIndividual, [ owl:onProperty :on ; owl:hasValue :b ] .", ["m on b"]),
        (":A rdfs:subClassOf [ owl:onProperty :p ; owl:allValuesFrom :B ] .", []),
        (f":A rdfs:subClassOf [ owl:unionOf (:B {SOME_BOAT}) ] .", []),
        (f":A rdfs:subClassOf [ owl:onProperty :p ; owl:someValuesFrom {SOME_BOAT} ] .", []),
        (f":Kite rdfs:subClassOf [ owl:complementOf {SOME_BOAT} ] .", ["Kite partOf Boat 0.0"]),
        (
            ":A rdfs:subClassOf [ owl:onProperty [ owl:inverseOf :p ] ; owl:someValuesFrom :B ] .",
            ["B p A"],
        ),
        (
            ":A rdfs:subClassOf"
            "[ owl:onProperty :p ; owl:onClass :B ; owl:qualifiedCardinality 2 ],"
            "[ owl:onProperty :p ; owl:onClass :C ; owl:maxQualifiedCardinality 0 ],"
            "[ owl:onProperty :p ; owl:onClass :D ; owl:maxQualifiedCardinality 3 ] .",
            ["A p B", "A p C 0.0"],
        ),
        (
            ":C owl:equivalentClass [ owl:unionOf (:A :B) ] . :D owl:oneOf (:d) .",
            ["A subClassOf C", "B subClassOf C", "d type D"],
        ),
        (":b :crew (:x :y), (), [ a rdf:Bag ; rdf:_1 :w ] .", ["b crew w", "b crew x", "b crew y"]),
        (":b :crew _:l . _:l rdf:first :x ; rdf:rest _:l .", ["b crew x"]),
        ("[ a owl:AllDisjointClasses ; owl:members (:A :B) ] .", []),
        (":p a owl:ObjectProperty ; rdfs:domain :A ; owl:propertyChainAxiom (:q :r) .", []),
        (":o a owl:Ontology ; dc:creator [ :at [ :in :y ] ] . :a rdfs:isDefinedBy :o .", []),
        (":A a owl:Class ; dc:creator :me . :book dc:creator :me .", ["book creator me"]),
        (
            ":Old owl:deprecated true ; :p :A . :B :p :Old . :C owl:deprecated false ; :p :A .",
            ["C p A"],
        ),
        (
            "[ a owl:NegativePropertyAssertion ; owl:sourceIndividual :a ;"
            "owl:assertionProperty :p ; owl:targetIndividual :b ] .",
            ["a p b 0.0"],
        ),
        (":a :p :b {| :confidence 0.25 ; :source :paper |} .", ["a p b 0.25"]),
        (":a :p :b {| :source :paper |} {| :confidence 0.25 |} .", ["a p b 0.25"]),
        (":a :p :b ~ :r . :r :negated true .", ["a p b 0.0"]),
        ("<< :a :p :b >> :probability 0.5 . :bob :claims << :a :p :c >> .", ["a p b 0.5"]),
        (
            ":a :p :b . [ rdf:subject :a ; rdf:predicate :p ; rdf:object :b ; :confidence 0.5 ] .",
            ["a p b 0.5"],
        ),
        (
            f":Mast rdfs:subClassOf {SOME_BOAT} . [ a owl:Axiom ; owl:annotatedSource :Mast ;"
            f"owl:annotatedProperty rdfs:subClassOf ; owl:annotatedTarget {SOME_BOAT} ;"
            ":confidence 0.5 ] .",
            ["Mast partOf Boat 0.5"],
        ),
    ],
)
def test_read_rdf_replaces_scaffolding_with_direct_facts(read_facts, text, expected):
    assert read_facts(text) == expected


def test_read_rdf_matches_naive_expansion_of_random_expressions(read_facts):
    generator = random.Random(0)

    def build_expression(head, depth):
        """Return Turtle, and the facts that a subclass of it has."""
        name = f"C{generator.randrange(1000)}"
        kind = generator.choice(["and", "and", "or", "class", "some", "only"][3 * (depth == 0) :])
        if kind == "class":
            return f":{name}", {f"{head} subClassOf {name}"}
        if kind == "some":
            return f"[ owl:onProperty :p ; owl:someValuesFrom :{name} ]", {f"{head} p {name}"}
        if kind == "only":
            return f"[ owl:onProperty :p ; owl:allValuesFrom :{name} ]", set()
        texts, facts = zip(*(build_expression(head, depth - 1) for _ in range(3)), strict=True)
        if kind == "or":
            return f"[ owl:unionOf ({' '.join(texts)}) ]", set()
        return f"[ owl:intersectionOf ({' '.join(texts)}) ]", set().union(*facts)

    axioms = {f"H{i}": build_expression(f"H{i}", depth=3) for i in range(50)}
    text = "".join(f":{head} rdfs:subClassOf {text} .\n" for head, (text, _) in axioms.items())
    assert read_facts(text) == sorted(fact for _, facts in axioms.values() for fact in facts)


def test_read_rdf_keeps_scaffolding_out_of_entities(write_text, caplog):
    text = """:o a owl:Ontology ; rdfs:label "Boats" ; owl:imports :other .
        :Old rdfs:label "obsolete spar" ; owl:deprecated true .
        :unused a owl:ObjectProperty ; rdfs:label "unused" .
        :Mast rdfs:label "mast" ; :p :Boat {| :confidence 0.5 ; :date "2021-03-04T10:00" |} ."""
    loaded = read_input(write_text(PREFIXES + text, "f.ttl"))
    assert loaded.entities["name"].drop_nulls().to_list() == ["mast"]
    assert loaded.triples["date"].cast(str).to_list() == ["2021-03-04"]
    assert "imports http://x.test/other" in caplog.text


def test_read_rdf_reports_unusable_annotations(read_facts, caplog):
    assert read_facts("<< :a :p :b >> :source :paper .") == []
    assert "left out 1 reified statements" in caplog.text
    with pytest.raises(FactfillError, match="confidence"):
        read_facts(':a :p :b {| :confidence "high" |} .')
