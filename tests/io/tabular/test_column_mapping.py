import polars as pl
import pytest

from factfill.errors import FactfillError
from factfill.io.loading import read_entities, read_input, read_triples


def make_row(head="a", relation="r", tail="b", confidence=None, mention=None):
    return (head, relation, tail, confidence, mention, None)


@pytest.mark.parametrize(
    ("text", "columns", "expected"),
    [
        ("a,b,r,x,0.5", "head,tail,relation,-,confidence", [make_row(confidence=0.5)]),
        ("a,r,b\na,r,b,1", "head,relation,tail,confidence", [make_row(), make_row(confidence=1)]),
        ("id,head,relation,tail,kind\n1,a,r,b,x", "head=Drug", [make_row()]),
        ("id,Drug,type,Ill\n1,a,r,b", "head=Drug,tail=Ill", [make_row()]),
        ("head,relation,tail,weight\na,r,b,7", "confidence=-", [make_row()]),
        ("s,r,o\na,r,b", "head,relation,tail", [make_row("s", "r", "o"), make_row()]),
        ("a,is,b\ns,r,o", "head,relation,tail", [make_row(relation="is"), make_row("s", "r", "o")]),
        ("s,r,o\na,r,b", "head=s,relation=r,tail=o", [make_row()]),
        ("Title\nDisease,Relation,Drug\nb,r,a", "head=drug, tail=Disease", [make_row()]),
        ("head,relation,tail,score\na,r,b,1", "confidence=score", [make_row(confidence=1)]),
        ("source,type,target\nb,r,a", "head=target,tail=source", [make_row()]),
    ],
)
def test_column_mapping_resolves_ambiguous_columns(write_text, text, columns, expected):
    assert read_triples(write_text(text), columns=columns.split(",")).rows() == expected


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("head,verb,tail", "has 'verb'"),
        ("id,name", "must name a file of entities"),
        ("head,relation", "needs head and tail"),
        ("date_order=ymd", "give date_order dmy or mdy"),
        ("head,head,relation,tail", "one role to two columns"),
        ("head=a,relation,tail", "mixes"),
        ("-,-,-,head,relation,tail", "too few columns"),
        ("head=a,relation=y,tail=z", "no column for .*tail"),
    ],
)
def test_column_mapping_rejects_invalid_entries(write_text, columns, message):
    with pytest.raises(FactfillError, match=message):
        read_triples(write_text("a,r,b"), columns=columns.split(","))


def test_column_mapping_dictionary_maps_roles_to_names():
    frame = pl.DataFrame({"Disease": "b", "Effect": "r", "Drug": "a"})
    columns = {"head": "Drug", "relation": "Effect", "tail": "Disease"}
    assert read_triples(frame, columns=columns).rows() == [make_row()]
    with pytest.raises(FactfillError, match="`columns` has '2'"):
        read_triples(frame, columns=[2, 1, 0])


def test_column_mapping_applies_only_to_matching_files(read_ids, write_text, caplog):
    drugs = write_text("Ill,Relation,Drug\nb,r,a", "drugs.csv")
    headerless = write_text("a,r,b", "headerless.csv")
    reordered = write_text("a,b,r", "reordered.csv")
    with_header = write_text("head,relation,tail\na,r,b", "with_header.csv")
    expected = [("a", "r", "b")]
    assert read_ids([drugs, headerless, with_header], columns="head=Drug,tail=Ill") == expected * 3
    assert "headerless.csv has none of the names" in caplog.text
    columns = f"{reordered}:head,tail,relation; {drugs}: head=Drug,tail=Ill"
    assert read_ids([drugs, headerless, reordered, with_header], columns=columns) == expected * 4
    assert read_ids(with_header, columns=f"{with_header}:tail,relation,head") == [("b", "r", "a")]
    with pytest.raises(FactfillError, match=r"disagrees with the header of .*with_header\.csv"):
        read_triples([reordered, with_header], columns="head,tail,relation")
    with pytest.raises(FactfillError, match=r"refers to typo\.csv, and there is no such file"):
        read_triples(reordered, columns="typo.csv:head,tail,relation")


def test_column_mapping_for_workbook_applies_to_each_sheet(write_workbook, read_ids):
    path = write_workbook("book.xlsx", One=[["a", "b", "r"]], Two=[["c", "d", "r"]])
    triples = read_ids([f"{path}#One", f"{path}#Two"], columns=f"{path}:head,tail,relation")
    assert triples == [("a", "r", "b"), ("c", "r", "d")]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("Genes\nSort,Code,Symbol,id\ngene,1,TP53,x", "id=Code,name=Symbol,type=Sort"),
        ("Code,name,kind,text\n1,TP53,gene,ignored", "id=Code,description=-"),
        ("gene,x,1,TP53", "type,-,id,name"),
        ("id,name,type\nTP53,1,gene", "name,id,type"),
    ],
)
def test_column_mapping_assigns_entity_roles(write_text, text, columns):
    nodes = write_text(text, "nodes.csv")
    edges = write_text("1,2,r")
    mapping = f"head,tail,relation; {nodes}:{columns}"
    for loaded in (
        read_input(edges, entities=nodes, columns=mapping),
        read_input([edges, nodes], columns=mapping),
    ):
        assert loaded.triples.rows() == [make_row("1", "r", "2")]
        assert loaded.entities.rows() == [("1", "TP53", None, None, "gene")]


@pytest.mark.parametrize(
    ("columns", "message"),
    [("id=Cod", "lacks a name"), ("name,type", "needs id"), ("-,-,-,-,id", "cannot infer")],
)
def test_column_mapping_rejects_invalid_entity_roles(write_text, columns, message):
    nodes = write_text("Code,Symbol\n1,TP53")
    with pytest.raises(FactfillError, match=message):
        read_entities(nodes, columns=f"{nodes}:{columns}")


def test_column_mapping_rejects_entity_position_beyond_header(write_text):
    nodes = write_text("id,name\n1,TP53")
    with pytest.raises(FactfillError, match="cannot infer"):
        read_entities(nodes, columns=f"{nodes}:id,name,type")
