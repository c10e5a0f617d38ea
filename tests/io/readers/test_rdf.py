import gzip
import random

import pytest

from factfill.errors import FactfillError
from factfill.graph.building import build_split
from factfill.io import files
from factfill.io.loading import read_entities, read_input, read_triples

RDFS_LABEL = "<http://www.w3.org/2000/01/rdf-schema#label>"
DOCUMENTS = {
    "nt": "<urn:x:a> <urn:x:p> <urn:x:v1.2> .\n"
    '<urn:x:a> <urn:x:note> "tall tree. Old."@en .\n'
    f'<urn:x:a> {RDFS_LABEL} "Eiche"@de .\n<urn:x:a> {RDFS_LABEL} "oak" . # a comment\n',
    "nq": "<urn:x:a> <urn:x:p> <urn:x:v1.2> <urn:g> .\n"
    '<urn:x:a> <urn:x:note> "tall tree. Old."@en <urn:g> .\n'
    f'<urn:x:a> {RDFS_LABEL} "Eiche"@de _:g .\n<urn:x:a> {RDFS_LABEL} "oak" .\n',
    "ttl": "# Trees\n@prefix x: <urn:x:> .\n"
    f'x:a x:p x:v1.2 ; {RDFS_LABEL} "oak"@en-GB, "Eiche"@de ;\n'
    '  x:note """tall tree. Old.""" .',
}


@pytest.mark.parametrize("syntax", DOCUMENTS)
@pytest.mark.parametrize("has_extension", [True, False])
def test_read_rdf_separates_triples_from_literals(
    get_row_counts, write_text, syntax, has_extension
):
    path = write_text(DOCUMENTS[syntax], f"f.{syntax.upper()}" if has_extension else "f")
    loaded = read_input(path)
    assert loaded.triples[:, :3].rows() == [("urn:x:a", "urn:x:p", "urn:x:v1.2")]
    assert loaded.entities.rows() == [("urn:x:a", "oak", ["Eiche"], "tall tree. Old.", None)]
    assert read_entities(path).equals(loaded.entities)
    assert get_row_counts(loaded.statistics[0]) == (4, 1, 3, 0, 0)


def test_read_rdf_keeps_type_triples_and_merges_label_file(write_text):
    labels = write_text(f'<u:a> {RDFS_LABEL} "oak" .', "labels.nt")
    loaded = read_input([write_text("<u:a> a <u:Tree> ."), labels])
    assert loaded.triples.row(0)[:3] == (
        "u:a",
        "http://www.w3.org/1999/02/22-rdf-syntax-ns#type",
        "u:Tree",
    )
    assert loaded.entities["name"].to_list() == ["oak"]


def test_read_rdf_skips_syntax_errors_only_in_line_formats(read_ids, write_text):
    text = "<u:a> <u:p> <u:b> .\n<u:c> <u:p> <u:d>\n<u:e> <u:p> <u:f|g> .\n"
    with pytest.raises(FactfillError, match=r"line 2: is not RDF .*`skip_bad_rows=True`"):
        read_triples(write_text(text, "f.nt"))
    triples = read_ids(write_text(text, "f.nt"), skip_bad_rows=True)
    assert triples == [("u:a", "u:p", "u:b"), ("u:e", "u:p", "u:f|g")]
    with pytest.raises(FactfillError, match=r"line 2: is not RDF .*prefix"):
        read_triples(write_text("@prefix x: <u:> .\nx:a y:p x:b .", "f.ttl"), skip_bad_rows=True)


def test_blank_node_labels_are_deterministic_and_order_independent(read_ids, write_text):
    lines = [
        f"<u:e{i % 40}> <u:has> [ <u:to> <u:e{i % 7}>, [ <u:n> {i} ] ] .\n" for i in range(200)
    ]
    lines += ["<u:a> <u:p> [], [], " + "[ <u:p> " * 500 + "<u:x>" + "]" * 500 + " .\n"]
    first, second = (read_triples(write_text("".join(lines), "f.ttl")) for _ in range(2))
    assert first.equals(second)
    assert len({node for node in [*first["head"], *first["tail"]] if node[:2] == "_:"}) == 902
    splits = [build_split(rows) for rows in (first, second)]
    assert len(splits[0].held_out) and splits[0].held_out.frame.equals(splits[1].held_out.frame)
    random.Random(0).shuffle(lines)
    assert sorted(read_ids(write_text("".join(lines), "f.ttl"))) == sorted(first[:, :3].rows())


def test_blank_node_labels_are_distinct_across_files_and_round_trip(read_ids, write_text):
    first, second = read_ids(
        [write_text("_:b <u:p> <u:a> .", "1.nt"), write_text("_:b <u:p> <u:c> .", "2.nt")]
    )
    assert first[0] != second[0]
    assert read_ids(write_text(f"{first[0]} <u:q> <u:z> .")) == [(first[0], "u:q", "u:z")]


@pytest.mark.parametrize("name", ["f.nt", "f"])
@pytest.mark.parametrize(
    "text",
    [
        '# dump\nVERSION "1.2"\n<u:a> <u:p> <u:b> .\n',
        '<u:a> <u:p> <u:b> .\nVERSION "1.2-basic"\n<u:a> <u:note> "a" .\n',
        '<u:a> <u:p> <u:b> .\n<u:a> <u:note> "a\0b" .\n',
        "<< <u:a> <u:p> <u:b> >> <u:confidence> 1 .\n",
    ],
    ids=["version", "concatenated", "NUL", "RDF-star"],
)
def test_read_rdf_accepts_valid_line_formats(read_ids, write_text, text, name):
    assert read_ids(write_text(text, name)) == [("u:a", "u:p", "u:b")]


@pytest.mark.parametrize("block_size", [64, 1000])
def test_nul_in_literal_does_not_affect_encoding(read_ids, write_text, monkeypatch, block_size):
    monkeypatch.setattr(files, "BLOCK_SIZE", block_size)
    text = '<u:a> <u:note> "a\0b" .\n' + '<u:a> <u:note> "plain" .\n' * 9 + "<u:a> <u:p> <u:Mât> ."
    assert read_ids(write_text(text, "f.nt")) == [("u:a", "u:p", "u:Mât")]


@pytest.mark.parametrize("columns", [None, "head,relation,tail"])
def test_tsv_with_bracketed_ids_is_not_rdf(write_text, columns):
    path = write_text("<Band>→<made>→<AC\\DC>.\n<AC\\DC>→<from>→<New Town> .\n", "f.tsv")
    loaded = read_input(path, columns=columns)
    assert loaded.statistics[0].format == "TSV"
    assert loaded.triples["tail"][0] == loaded.triples["head"][1]
    assert "AC\\DC" in loaded.triples["tail"][0]


def test_relative_iris_depend_only_on_file_name(read_ids, write_text, tmp_path):
    ann = write_text("<#me> <u:knows> <bo.ttl#me>, <oak> .", "ann.ttl")
    bo = write_text("<#me> <u:knows> <u:cy> .", "bo.ttl")
    assert read_ids([ann, bo]) == [
        ("file:///ann.ttl#me", "u:knows", "file:///bo.ttl#me"),
        ("file:///ann.ttl#me", "u:knows", "file:///oak"),
        ("file:///bo.ttl#me", "u:knows", "u:cy"),
    ]
    (tmp_path / "moved").mkdir()
    (moved := tmp_path / "moved/ann.ttl.gz").write_bytes(gzip.compress(ann.read_bytes()))
    assert read_ids(moved) == read_ids(ann)


def test_relative_iris_differ_between_files_with_one_name(read_ids, write_text, tmp_path, caplog):
    paths = []
    for name in ("ann", "bo"):
        (tmp_path / name).mkdir()
        paths.append(write_text("<#me> <u:likes> <oak> .", f"{name}/card.ttl"))
    assert read_ids(paths) == [
        ("file:///card.ttl?ann#me", "u:likes", "file:///oak"),
        ("file:///card.ttl?bo#me", "u:likes", "file:///oak"),
    ]
    assert "has the same name as another file" in caplog.text
