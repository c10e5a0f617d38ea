"""Each output format, parsed by `read_triples` and by an independent library."""

import io
import json
import random

import openpyxl
import polars as pl
import pyoxigraph
import pytest
from openpyxl.utils.escape import unescape

from factfill.errors import FactfillError
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.io.loading import read_triples
from factfill.results import xlsx
from factfill.results.tables import TABLE_FORMATS, to_bytes, write

SPECIAL_IDS = [
    "=SUM(A1)", "{=1+1}", "+1", "-1", "@x", "'=x", "007", "1e5", "1/2", "TRUE", "NA", "#N/A",
    "https://example.org/a?b=c", "mailto:a@example.org", "<b>x</b>", "<r>x</r>", '3" nail',
    '"Old" Mill', "tea, green", "a\tb", "a\nb", "a\x1bb\x07c", "_x0041_", "Zürich 東京 🌳",
]  # fmt: skip
IRIS = ["http://example.org/Zürich#a", "urn:x:v1.2", "http://example.org/a%20b", "_:b0"]


def make_results(ids, relation="r"):
    return pl.DataFrame({"head": ids, "relation": relation, "tail": ids[::-1]}).with_columns(
        probability=pl.Series([None, *[0.25] * (len(ids) - 1)]),
        mirror=True,
        head_name=pl.lit("a name"),
        evidence=pl.lit("a -r-> b (0.5); a <-s- b (0.1)"),
        source=pl.lit("notes.txt:12"),
    )


def make_sample(format):
    return make_results(IRIS[:3], "urn:x:p") if format == "nt" else make_results(SPECIAL_IDS)


def write_and_load_sheet(frame):
    return openpyxl.load_workbook(io.BytesIO(to_bytes(frame, "xlsx"))).active


@pytest.mark.parametrize("format", TABLE_FORMATS)
def test_write_round_trips_through_read_triples(tmp_path, format):
    frame = make_sample(format)
    write(frame, tmp_path / f"rows.{format}")
    triples = read_triples(tmp_path / f"rows.{format}", check_truth=False)
    assert triples[TRIPLE_COLUMNS].rows() == frame[TRIPLE_COLUMNS].rows()
    if format != "nt":
        assert triples["confidence"].to_list() == frame["probability"].to_list()


@pytest.mark.parametrize("format", [format for format in TABLE_FORMATS if format != "nt"])
@pytest.mark.parametrize("delimiter", ["", "\t", "\n"])
def test_write_round_trips_random_special_characters(tmp_path, format, delimiter):
    rng = random.Random(0)
    path = tmp_path / f"rows.{format}"
    for _ in range(40):
        ids = ("".join(rng.choices('a"""\',;|=-# ' + delimiter, k=4)) for _ in range(2))
        frame = make_results([id.strip() or "x" for id in ids])[TRIPLE_COLUMNS]
        write(frame, path)
        assert read_triples(path)[TRIPLE_COLUMNS].rows() == frame.rows()


@pytest.mark.parametrize("format", [format for format in TABLE_FORMATS if format != "xlsx"])
def test_to_bytes_equals_written_file(tmp_path, format):
    write(make_sample(format), str(path := tmp_path / f"rows.{format.upper()}"))
    assert path.read_bytes() == to_bytes(make_sample(format), format)


def test_parquet_and_jsonl_are_lossless():
    frame = make_results([*SPECIAL_IDS, " a\r\0\u2028 "]).with_columns(score=1 / 3)
    assert pl.read_parquet(to_bytes(frame, "parquet")).equals(frame)
    assert list(map(json.loads, to_bytes(frame, "jsonl").splitlines())) == frame.to_dicts()


def test_csv_escapes_formulas_but_not_numbers():
    frame = pl.DataFrame({"id": ["=1", "+a", "-b", "@c", "'=d", "'e", "\t=f"], "=score": -1.5})
    cells = ["'=1", "'+a", "'-b", "'@c", "''=d", "'e", "'\t'=f"]
    expected = ["\ufeffid,'=score", *(f"{cell},-1.5" for cell in cells)]
    assert to_bytes(frame, "csv").decode().splitlines() == expected


def test_tsv_floats_match_six_digit_formatting():
    rng = random.Random(0)
    values = [rng.uniform(-1, 1) * 10.0 ** rng.randint(-30, 30) for _ in range(2000)]
    _, *cells = to_bytes(pl.DataFrame({"score": values}), "tsv").split()
    assert list(map(float, cells)) == [float(f"{value:.6g}") for value in values]


def test_xlsx_preserves_cell_types():
    frame = make_results([*SPECIAL_IDS, " a\r\0 "])
    header, *rows = write_and_load_sheet(frame).rows
    assert [cell.value for cell in header] == frame.columns
    assert [unescape(row[0].value) for row in rows] == frame["head"].to_list()
    cell_types = {(row[0].data_type, row[0].number_format, row[0].hyperlink) for row in rows}
    assert cell_types == {("s", "@", None)}
    assert [(row[3].value, row[4].value) for row in rows[:2]] == [(None, True), (0.25, True)]


def test_xlsx_of_empty_frame_has_header():
    assert list(write_and_load_sheet(make_results(["a"])[TRIPLE_COLUMNS].clear()).values) == [
        TRIPLE_COLUMNS
    ]


@pytest.mark.parametrize(("character", "max_length"), [("a", 32_767), ("🌳", 16_383)])
def test_xlsx_rejects_cell_over_length_limit(character, max_length):
    assert (
        write_and_load_sheet(pl.DataFrame({"text": [character * max_length]}))["A2"].value
        == character * max_length
    )
    with pytest.raises(FactfillError, match=r"text of row 2 .* 32,767 characters"):
        to_bytes(pl.DataFrame({"text": ["a", character * (max_length + 1)]}), "xlsx")


def test_xlsx_rejects_overlapping_escapes():
    with pytest.raises(FactfillError, match="row 1 would be misread"):
        to_bytes(pl.DataFrame({"id": ["map_x1024_x0768_"]}), "xlsx")


def test_xlsx_rejects_too_many_rows_or_columns(tmp_path, monkeypatch):
    with pytest.raises(FactfillError, match=r"1,048,576 rows .* limit of 1,048,575"):
        write(pl.select(n=pl.int_range(2**20)), tmp_path / "rows.xlsx")
    monkeypatch.setattr(xlsx, "MAX_COLUMN_COUNT", 2)
    with pytest.raises(FactfillError, match="3 columns"):
        write(make_results(["a"])[TRIPLE_COLUMNS], tmp_path / "rows.xlsx")
    assert not list(tmp_path.iterdir())


def test_ntriples_parse_to_same_terms():
    data = to_bytes(make_results(IRIS, "urn:x:p"), "nt")
    terms = [*map(pyoxigraph.NamedNode, IRIS[:3]), pyoxigraph.BlankNode("b0")]
    quads = pyoxigraph.parse(data, pyoxigraph.RdfFormat.N_TRIPLES)
    assert [(quad.subject, quad.predicate.value, quad.object) for quad in quads] == [
        (head, "urn:x:p", tail) for head, tail in zip(terms, terms[::-1], strict=True)
    ]


@pytest.mark.parametrize(
    "labels", [{"status": ["false", "new"]}, {"probability": [0.0, None]}, {"confidence": [0, 1]}]
)
def test_ntriples_omit_negative_triples(labels, caplog):
    frame = pl.DataFrame(
        {"head": "urn:a", "relation": "urn:p", "tail": ["urn:b", "urn:c"]} | labels
    )
    assert to_bytes(frame, "nt") == b"<urn:a> <urn:p> <urn:c> .\n"
    assert "rows omitted: 1" in caplog.text


@pytest.mark.parametrize(
    ("head", "relation"),
    [
        ("oak", "urn:p"),
        ("<urn:a>", "urn:p"),
        ("urn:a b", "urn:p"),
        ("_:a b", "urn:p"),
        (None, "urn:p"),
        ("urn:a", "is_a"),
        ("urn:a", "_:p"),
    ],
)
def test_ntriples_reject_non_iri_ids(head, relation):
    frame = pl.DataFrame({"head": [head], "relation": relation, "tail": "urn:b"})
    with pytest.raises(FactfillError, match=r"is not an IRI.*\.tsv"):
        to_bytes(frame, "nt")


def test_nested_and_temporal_values_are_flattened():
    dtypes = {"vector": pl.Array(pl.Float32, 2), "day": pl.Date}
    frame = pl.DataFrame({"vector": [[1.0, 2.5]], "day": [0], "pair": [{"a": 1}]}).cast(dtypes)
    assert list(write_and_load_sheet(frame).values)[1] == ("1.0|2.5", "1970-01-01", '{"a":1}')
    with pytest.raises(FactfillError, match="column 'raw'"):
        to_bytes(pl.DataFrame({"raw": [b"\xff"]}), "tsv")


def test_invalid_write_arguments_report_fix(tmp_path):
    with pytest.raises(FactfillError, match="pass the table first"):
        write(tmp_path / "rows.tsv", make_results(["a"]))
    with pytest.raises(FactfillError, match="use one of tsv"):
        to_bytes(make_results(["a"]), "xml")
    with pytest.raises(FactfillError, match="only facts"):
        to_bytes(pl.DataFrame({"id": ["urn:a"]}), "nt")
