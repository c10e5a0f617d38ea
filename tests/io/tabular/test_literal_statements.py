from datetime import date

import polars as pl
import pytest

from factfill.io.loading import read_input

XSD = "http://www.w3.org/2001/XMLSchema#"
STATEMENTS = [  # each as an RDF term, and as in SPARQL's CSV
    ("ann", "knows", "<urn:bo>", "urn:bo"),
    ("ann", "label", r'"Ann \"A\", Jr"@en', 'Ann "A", Jr'),
    ("ann", "age", f'"41"^^<{XSD}integer>', "41"),
    ("ann", "born", f'"1985-03-02"^^<{XSD}date>', "1985-03-02"),
    ("ann", "eyes", '"green"', "green"),
    ("bo", "eyes", '"green"', "green"),
    ("bo", "familyName", '"Ek"', "Ek"),
    ("bo", "givenName", '"Bo"', "Bo"),
    ("knows", "label", '"is a friend of"', "is a friend of"),
]


@pytest.mark.parametrize("format", ["nt", "tsv", "csv", "parquet"])
def test_sparql_results_match_rdf(tmp_path, format):
    path = tmp_path / f"result.{format}"
    terms = [(f"<urn:{s}>", f"<urn:{p}>", term) for s, p, term, _ in STATEMENTS]
    if format == "nt":
        path.write_text("".join(" ".join(row) + " .\n" for row in terms))
    elif format == "tsv":
        path.write_text("\n".join(map("\t".join, [("?s", "?p", "?o"), *terms])))
    elif format == "csv":
        rows = [(f"urn:{s}", f"urn:{p}", text) for s, p, _, text in STATEMENTS]
        pl.DataFrame(rows, ["s", "p", "o"], orient="row").write_csv(path)
    else:
        pl.DataFrame(terms, ["subject", "predicate", "object"], orient="row").write_parquet(path)
    loaded = read_input(path)
    assert loaded.triples[:, :3].rows() == [("urn:ann", "urn:knows", "urn:bo")]
    assert loaded.entities.select("id", "name", "description").rows() == [
        ("urn:ann", 'Ann "A", Jr', "green"),
        ("urn:bo", "Bo Ek", "green"),
    ]
    assert loaded.relations.rows() == [("urn:knows", "is a friend of", None)]
    assert set(loaded.literals.rows()) == {
        ("urn:ann", "urn:age", 41, None, None),
        ("urn:ann", "urn:born", None, date(1985, 3, 2), None),
        ("urn:ann", "urn:eyes", None, None, "green"),
        ("urn:bo", "urn:eyes", None, None, "green"),
    }


def test_kgtk_values_are_typed_literals(write_text):
    loaded = read_input(
        write_text(
            '# towns\nnode2→node1→label\nR→T→in\n# more→of→them\n"old, small"→T→note\n'
            "^1701-05-00T00:00:00Z/10→T→founded\n+12.5[12,13]Q712226→T→area\n@48.5/-3→T→at"
        )
    )
    assert loaded.triples[:, :3].rows() == [("T", "in", "R")]
    assert loaded.entities["description"].to_list() == ["old, small"]
    assert loaded.literals.drop("id", "category").rows() == [
        ("founded", None, date(1701, 5, 1)),
        ("area", 12.5, None),
        ("at.latitude", 48.5, None),
        ("at.longitude", -3, None),
    ]


def test_kgtk_numbers_are_ids_if_heads_are_numbers(read_ids, write_text):
    assert read_ids(write_text("node1,label,node2\n1,r,2")) == [("1", "r", "2")]


def test_tails_setting_overrides_detection(read_ids, write_text):
    numbers = write_text("a→height→1.5", "numbers.tsv")
    loaded = read_input([write_text("a,r,b"), numbers], columns=f"{numbers}:tails=literals")
    assert loaded.literals.rows() == [("a", "height", 1.5, None, None)]
    assert read_ids([("urn:a", "urn:r", "b")], columns="tails=ids") == [("urn:a", "urn:r", "b")]


def test_numeric_tails_log_warning(read_ids, caplog):
    assert len(read_ids([("a", "height", 12.5), ("b", "height", 9)])) == 2
    assert "tails=literals" in caplog.text


def test_unquoted_tails_are_literals_only_under_absolute_predicates(read_ids, caplog):
    assert read_ids([("urn:a", "rdf:type", "Tree")]) == [("urn:a", "rdf:type", "Tree")]
    assert len(read_ids([("urn:a", "urn:r", "urn:b"), ("urn:a", "urn:is", "Tree")])) == 1
    assert "such as 'Tree', are read as literals" in caplog.text


def test_sparql_results_have_literals_in_other_columns(write_text):
    path = write_text(
        "?part→?p→?o→?confidence→?objectLabel\n"
        f'<urn:a>→<urn:r>→<urn:b>→"0.5"^^<{XSD}double>→"Oak"@en'
    )
    loaded = read_input(path, columns="head=part")
    assert loaded.triples[:, :4].rows() == [("urn:a", "urn:r", "urn:b", 0.5)]
    assert loaded.entities["name"].to_list() == ["Oak"]
    path = write_text(f'?item→?city→?age\n<urn:a>→<urn:b>→"4"^^<{XSD}int>')
    loaded = read_input(path, columns="id=item,relations=city")
    assert loaded.triples[:, :3].rows() == [("urn:a", "city", "urn:b")]
    assert loaded.literals.rows() == [("urn:a", "age", 4, None, None)]
