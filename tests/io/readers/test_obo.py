import json

import pytest

from factfill.errors import FactfillError
from factfill.io.loading import read_input, read_triples

ONTOLOGY = r"""! A comment above the header
format-version: 1.2
date: yesterday

[Term]
id: B:1
name: mast ! a comment
def: "A \"tall\" spar." [book:p 12]
synonym: "pole" EXACT layperson [] {source="x"}
exact_synonym: "Mast" []
xref: Wiki:Mast (sailing)
custom_tag: anything
property_value: terms:creator https://people.test/1
is_a: B:2 ! spar
is_a: B:9
intersection_of: B:2
intersection_of: part_of B:3

[Term]
id: B:2
name: 2-{spar}

[Term]
id: B:9
name: obsolete stick
is_obsolete: true

[Typedef]
id: part_of
name: part of
is_a: overlaps

[Typedef]
id: overlaps
name: overlaps with
"""


def expand_id(number):
    return f"http://purl.obolibrary.org/obo/B_{number}"


OBO_GRAPH = {
    "nodes": [
        {
            "id": expand_id(1),
            "lbl": "mast",
            "meta": {
                "definition": {"val": 'A "tall" spar.'},
                "synonyms": [{"pred": "hasExactSynonym", "val": name} for name in ("pole", "Mast")],
            },
        },
        {"id": expand_id(2), "lbl": "2-{spar}"},
        {"id": expand_id(9), "lbl": "obsolete stick", "meta": {"deprecated": True}},
        {"id": "overlaps", "lbl": "overlaps with", "type": "PROPERTY"},
    ],
    "edges": [
        {"sub": expand_id(1), "pred": "is_a", "obj": expand_id(2)},
        {"sub": expand_id(1), "pred": "is_a", "obj": expand_id(9)},
        {"sub": "part_of", "pred": "subPropertyOf", "obj": "overlaps"},
    ],
    "logicalDefinitionAxioms": [
        {
            "definedClassId": expand_id(1),
            "genusIds": [expand_id(2)],
            "restrictions": [{"propertyId": "part_of", "fillerId": expand_id(3)}],
        }
    ],
}


@pytest.mark.parametrize(
    "text",
    [ONTOLOGY, ONTOLOGY[ONTOLOGY.index("[Term]") :], json.dumps({"graphs": [OBO_GRAPH]})],
    ids=["OBO", "no header", "OBO Graphs"],
)
def test_read_obo_gives_facts_and_text_of_current_terms(write_text, text):
    loaded = read_input(write_text(text))
    assert loaded.triples[:, :3].rows() == [("B:1", "is_a", "B:2"), ("B:1", "part_of", "B:3")]
    mast, spar = loaded.entities.sort("id").rows()
    assert (*mast[:2], sorted(mast[2]), mast[3]) == (
        "B:1",
        "mast",
        ["Mast", "pole"],
        'A "tall" spar.',
    )
    assert spar[:2] == ("B:2", "2-{spar}")


def test_read_obo_applies_qualifiers_and_reads_instances(write_text):
    text = """[Term]
        id: B:1
        relationship: has_part B:2 {cardinality="0"}
        relationship: has_part B:3 {confidence="0.25"}
        relationship: has_part B:4 {gci_relation="part_of", gci_filler="B:7"}
        relationship: has_part B:5 {all_only="true"}
        relationship: tracked_in B:6
        property_value: length "12" xsd:integer
        [Typedef]
        id: tracked_in
        is_metadata_tag: true
        [Instance]
        id: I:1
        instance_of: B:1
        relationship: near I:2
        """
    loaded = read_input(write_text(text, "f.obo"))
    assert loaded.triples[:, :4].rows() == [
        ("B:1", "has_part", "B:2", 0.0),
        ("B:1", "has_part", "B:3", 0.25),
        ("I:1", "instance_of", "B:1", None),
        ("I:1", "near", "I:2", None),
    ]
    assert loaded.literals["id", "attribute", "number"].rows() == [("B:1", "length", 12)]


def test_read_obo_reports_line_of_syntax_error(write_text):
    with pytest.raises(FactfillError, match=r"line 15: 'is_a B:9' is not OBO"):
        read_triples(write_text(ONTOLOGY.replace("is_a: B:9", "is_a B:9")))
