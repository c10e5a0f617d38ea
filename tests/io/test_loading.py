import subprocess
import sys

import polars as pl
import pytest

from factfill.errors import FactfillError
from factfill.io.loading import read_input, read_triples

RDFS_LABEL = "<http://www.w3.org/2000/01/rdf-schema#label>"


def make_row(head="a", relation="r", tail="b", confidence=None, mention=None):
    return (head, relation, tail, confidence, mention, None)


EXPECTED_ROWS = {
    "nan→near→NA\nnull→near→None": [
        make_row("nan", "near", "NA"),
        make_row("null", "near", "None"),
    ],
    "007→r→7\n7→r→070": [make_row("007", "r", "7"), make_row("7", "r", "070")],
    "a→r→b\na→r→b\nb→r→c": [make_row(), make_row(), make_row("b", "r", "c")],
    "\ufeffoak→r→b\r\noak →r→c\r\n": [make_row("oak"), make_row("oak", "r", "c")],
    "=SUM(A1)→r→<b>x</b>": [make_row("=SUM(A1)", "r", "<b>x</b>")],
    "#tag→r→b": [make_row("#tag")],
    # Quotes
    '"Old" Mill→r→b\n3" nail→r→b': [make_row('"Old" Mill'), make_row('3" nail')],
    '"Heroes"→r→b': [make_row('"Heroes"')],
    'a→r→"b\nc→r→3"': [make_row(tail='"b'), make_row("c", "r", '3"')],
    '"3"" nail"→r→b': [make_row('3" nail')],
    '"a"→"r"→"b"→0.5': [make_row(confidence=0.5)],
    '"tea, green",r,"drink"\ndrink,r,b': [make_row("tea, green", "r", "drink"), make_row("drink")],
    '3" nail,r,b\n"Old" Mill, r, "b, c"': [
        make_row('3" nail'),
        make_row('"Old" Mill', "r", "b, c"),
    ],
    # Separators
    "a|r|b": [make_row()],
    "a r b,c .\nd r e .\nf r g,h,i .": [
        make_row(tail="b,c"),
        make_row("d", "r", "e"),
        make_row("f", "r", "g,h,i"),
    ],
    '# one, two\n  a   r  "b  c"\nd r e ': [make_row(tail="b  c"), make_row("d", "r", "e")],
    "New York,lies in,US\nSan Jose,lies in,US": [
        make_row(city, "lies in", "US") for city in ("New York", "San Jose")
    ],
    '#key: "a", b, c\n' * 250 + "head→relation→tail\na→r→b": [make_row()],
    "a, b, c→r→d; e; f": [make_row("a, b, c", "r", "d; e; f")],
    "head;relation;tail\n1,2,3-triol;r;b\n2,4,5-T;r;b": [
        make_row("1,2,3-triol"),
        make_row("2,4,5-T"),
    ],
    "sep=;\na,b,c;r;b": [make_row("a,b,c")],
    "\n\na,r,b,,\n,,,,\n \na,r,b,,\n": [make_row(), make_row()],
    ",a,r,b": [make_row()],
    # Headers and titles
    "My facts\nSubject;Predicate;Object;Confidence\na;r;b;0,9": [make_row(confidence=0.9)],
    "My facts,,\n# made by me, today, here\n\na,r,b": [make_row()],
    "# made by me, today, here\nhead,relation,tail\na,r,b": [make_row()],
    "TAIL,Notes,Head,Relation Type,,\nb,x,a,r,,": [make_row()],
    "Source,Target,Edge Label\na,b,r": [make_row()],
    "source,target,type\na,b,type": [make_row(relation="type")],
    "node1→label→node2→source\na→r→b→wiki": [make_row()],
    "id→subject→relation→predicate→object\n1→a→RO:1→r→b": [make_row()],
    "h,r,t\na,is,b": [make_row(relation="is")],
    "head,relation,tail\na,r,b\n\ufeffhead,relation,tail\na,r,b": [make_row(), make_row()],
    "head,part_of,body": [make_row("head", "part_of", "body")],
    "Objekt;Prädikat;Subjekt\nb;r;a": [make_row()],
    "entity,type,class\nentity,type,noun": [
        make_row("entity", "type", tail) for tail in ("class", "noun")
    ],
    "```csv\nhead,relation,tail\na,r,b\n```": [make_row()],
    ":START_ID（X）,:END_ID,:TYPE\na,b,r": [make_row("X:a")],
    "| head | relation | tail |\n|---|:---|---:|\n| a | r | b |": [make_row()],
    "0,1,2\na,r,b": [make_row()],
    ",0,1,2\n7,a,r,b\n3,a,r,b": [make_row(), make_row()],
    "column_1,column_2,column_3\n1,2,3": [make_row("1", "2", "3")],
    '"","V1","V2","V3"\n"1","a","r","b"': [make_row()],
    "0→1→2\n3→0→4": [make_row("0", "1", "2"), make_row("3", "0", "4")],
    "PAR1→r→b": [make_row("PAR1")],
    "<a>→<r>→<b>": [make_row("<a>", "<r>", "<b>")],
    "[1]→r→{b}": [make_row("[1]", "r", "{b}")],
    # Confidences and mentions
    "a→r→b→90%\na→r→b→\na→r→b→0\na→r→b→NA": [
        make_row(confidence=value) for value in (0.9, None, 0, None)
    ],
    "head,relation,tail,Confidence (%)\na,r,b,57": [make_row(confidence=0.57)],
    "a→r→b→lies in\na→r→b→is in": [make_row(mention="lies in"), make_row(mention="is in")],
    "a→r→b→lies in→1e-3": [make_row(confidence=0.001, mention="lies in")],
    "head,relation,tail,probability,status\na,r,b,,false\na,r,b,,stored": [
        make_row(confidence=0),
        make_row(),
    ],
    "subject→predicate→object→negated\na→r→b→True\na→r→b→no": [make_row(confidence=0), make_row()],
}

EXPECTED_ERRORS = {
    "": r"no facts in .*facts\.txt",
    "\n \n": "no facts in",
    "head,relation,tail": "no facts in",
    "a→r→b\nc→r": r"facts\.txt, line 2: .* has no tail.*`skip_bad_rows=True`",
    '\nTitle\nhead,relation,tail\n\n"a\nb",r,c\n\n,r,d': "line 8: .* has no head",
    "sep=,\na,r,b\nc,r": "line 3",
    "a,r,b\ntea, green,r,b": "line 2: .* more than the 3 columns",
    "a,r,b\n" * 300 + "a,r,b,c,d,e": "line 301: .* more than the 3 columns",
    "a→r→b→0.5\na→r→b→1.7": "line 2: .* confidence",
    "a→r→b→-0.5": "line 1: .* confidence",
    "a→r→b→high": "line 1: .* confidence",
    "head,relation,tail,negated\na,r,b,maybe": "line 2: .* neither true nor false",
    "a\nc": "line 1: too few columns",
    ",r,b,0.5\n,r,d,1": "tails look like confidences",
    "a,b,c;r;d": "whether ',' or ';' separates.*sep=",
    "a,r,b,0,9": "cannot infer .*`columns=",
    "0,a,r,b\n1,c,r,d\n2,e,r,f": "cannot infer .*`columns=",
    "source,verb,target\na,r,b": "if it is 'verb', pass `columns='relation=verb'`",
    "gene1,gene2,interaction\nA,B,binds\nB,C,binds": "header or a fact",
    "who,firm,city,born\nA,x,u,1980\nB,y,v,1975\nC,x,u,1990": "if each row is one entity",
    "Who,Boss,Team,Desk\nA,B,x,u\nB,D,y,v\nC,B,x,u": "if each row is one entity",
    "Drug,Relation,Disease\na,r,b": "header or a fact",
    "source,type,target\nsource,type,noun": "header or a fact",
    "s,r,o\na,r,b": "header or a fact",
    "a,r,b\nhead,relation,tail\nx,r,y": "line 1: .* above the header",
    "a,r,b\n" * 200 + "head,relation,tail": "line 201: .* header among the facts",
    "head,relation,tail,tail\na,r,b,c": "two columns named 'tail'",
    "a," * 2000: "limit of 1,000 columns",
    "a," * 900 + "\n" * 100_000: "very many shorter",
    '{"head": ["a", "c"], "relation": ["r", "r"], "tail": ["b", "d"]}': (
        "lists in the column 'head'"
    ),
    "id,name,kind\n1,oak,tree": "only entities; pass it as `entities`",
    '<?xml version="1.0"?>\n<a b="1,2,3"/>': "looks like XML",
}


@pytest.mark.parametrize("text", EXPECTED_ROWS, ids=lambda text: text[-40:])
def test_read_triples_parses_text(write_text, text):
    assert read_triples(write_text(text)).rows() == EXPECTED_ROWS[text]


@pytest.mark.parametrize("text", EXPECTED_ERRORS, ids=lambda text: text[-40:])
def test_read_triples_rejects_invalid_text(write_text, text):
    with pytest.raises(FactfillError, match=EXPECTED_ERRORS[text]):
        read_triples(write_text(text))


def test_read_triples_returns_fixed_schema(write_text):
    dtypes = [pl.String, pl.String, pl.String, pl.Float64, pl.String, pl.Date]
    names = ["head", "relation", "tail", "confidence", "mention", "date"]
    assert read_triples(write_text("a,r,b")).schema == dict(zip(names, dtypes, strict=True))


def test_read_triples_infers_columns_per_file(read_ids, write_text, tmp_path, caplog):
    first = write_text("a→r→b", "1.tsv")
    second = write_text("Object,Subject,Predicate\nd,c,r", "2.csv")
    write_text("head,relation,tail", "3.csv")
    assert read_ids(iter(sorted(tmp_path.iterdir()))) == [("a", "r", "b"), ("c", "r", "d")]
    assert "no facts in" in caplog.text and "3.csv" in caplog.text
    assert read_ids((str(first), str(second))) == read_ids([first, second])


def test_read_input_prefers_attributes_of_entity_source(write_text):
    path = write_text(f'<u:a> <u:p> <u:b> .\n<u:a> {RDFS_LABEL} "oak" .\n<u:a> <u:note> "tall" .\n')
    loaded = read_input(path, entities=[{"id": "u:a", "name": "Oak", "aliases": "Quercus"}])
    assert loaded.entities.rows() == [("u:a", "Oak", ["Quercus"], "tall", None)]
    assert read_input([("a", "r", "b")]).entities is None


def test_read_input_excludes_labeled_relations_from_entities(write_text):
    labels = "".join(f'<u:{id}> {RDFS_LABEL} "{id}" .\n' for id in "apq")
    loaded = read_input(write_text(f"<u:a> <u:p> <u:b> .\n<u:q> <u:q> <u:b> .\n{labels}"))
    assert loaded.entities["id"].to_list() == ["u:a", "u:q"]


def test_read_input_skips_triples_of_entity_source(get_row_counts, write_text):
    nodes = write_text(f'<u:a> <u:p> <u:c> .\n<u:a> {RDFS_LABEL} "oak" .\n')
    loaded = read_input([("u:a", "u:p", "u:b")], entities=nodes)
    assert len(loaded.triples) == 1 and get_row_counts(loaded.statistics[1]) == (2, 0, 1, 1, 0)


def test_read_triples_from_stdin_imports_no_optional_library():
    code = (
        "import sys; from factfill.io.loading import read_triples; "
        "print(len(read_triples('-')), *sys.modules)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", code], input="a,r,b\n", text=True
    ).split()
    assert output[0] == "1"
    assert not {"fastexcel", "networkx", "pandas", "pyarrow", "pyoxigraph"} & set(output)


def test_read_input_prefers_attributes_of_relation_source(write_text):
    graph = write_text(f'<u:a> <u:p> <u:b> .\n<u:p> {RDFS_LABEL} "p" .\n<u:p> <u:note> "old" .\n')
    relations = write_text("relation→name\nu:p→is near", "relations.tsv")
    loaded = read_input(graph, relations=relations)
    assert loaded.relations.rows() == [("u:p", "is near", "old")]
    assert loaded.entities is None and len(loaded.statistics) == 2
