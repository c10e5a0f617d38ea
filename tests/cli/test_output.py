import io
import json
import re
import subprocess
import sys

import polars as pl
import pytest
from rich.cells import cell_len

from factfill.cli.output import resolve_output_format, write_rows
from factfill.errors import FactfillError

RESULTS = pl.DataFrame(
    {
        "head": ["007", "=SUM(A1)"],
        "head_name": ["[bold]Bond[/] :smile:", None],
        "relation": ["r", "r"],
        "tail": ['3" nail', "Zürich"],
        "probability": [0.123456789, None],
        "score": [-2.5, 3.2e-9],
        "mirror": [True, False],
    }
)


def make_rows(heads):
    return pl.DataFrame({"head": heads}).with_columns(relation=pl.lit("r"), tail="head")


@pytest.fixture
def print_to_terminal(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    def print_to_terminal(frame, width=120, **options):
        monkeypatch.setenv("COLUMNS", str(width))
        monkeypatch.setenv("LINES", "24")
        monkeypatch.setenv("TERM", "dumb")
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", Terminal())
            write_rows(frame, **options)
            return sys.stdout.getvalue()

    return print_to_terminal


def test_pipe_gets_tsv_with_exact_ids_and_rounded_floats(capsys):
    write_rows(RESULTS)
    assert capsys.readouterr().out.splitlines() == [
        "head\thead_name\trelation\ttail\tprobability\tscore\tmirror",
        '007\t[bold]Bond[/] :smile:\tr\t3" nail\t0.123457\t-2.5\ttrue',
        "=SUM(A1)\t\tr\tZürich\t\t3.2e-9\tfalse",
    ]


def test_tsv_preserves_tiny_floats(capsys):
    write_rows(pl.DataFrame({"share": [1e-25, 2.5e-60, 0.0]}))
    first, second, third = capsys.readouterr().out.split()[1:]
    assert (first, float(second) * 1e60, third) == ("1e-25", pytest.approx(2.5), "0.0")


def test_jsonl_and_parquet_are_lossless(capsys, tmp_path):
    write_rows(RESULTS, format="jsonl")
    assert [json.loads(line) for line in capsys.readouterr().out.splitlines()] == RESULTS.to_dicts()
    write_rows(RESULTS, out=tmp_path / "rows.PARQUET")
    assert pl.read_parquet(tmp_path / "rows.PARQUET").equals(RESULTS)


def test_terminal_table_does_not_interpret_markup(print_to_terminal):
    header, _, first, second = print_to_terminal(RESULTS).splitlines()
    assert header.split() == RESULTS.columns
    assert "[bold]Bond[/] :smile:" in first and "0.123" in first
    assert second.split() == ["=SUM(A1)", "r", "Zürich", "3.2e-09", "false"]


@pytest.mark.parametrize("format", ["table", "tsv", "csv", "jsonl"])
def test_terminal_output_has_no_control_characters(print_to_terminal, format):
    output = print_to_terminal(make_rows(["a\x1b[2J\x07\x9b\r\u202ez"]), format=format)
    assert output.count("[2J") == 2
    assert not set(output) & set("\x1b\x07\x9b\r\u202e")


def test_long_table_aligns_every_row(print_to_terminal):
    frame = pl.DataFrame({"head": [f"e{i}" for i in range(1000)], "share": 0.5})
    lines = print_to_terminal(frame).splitlines()
    assert lines[:3] == ["head  share", "─" * 11, "e0    0.500"]
    assert lines[1001:] == ["e999  0.500"]


LONG_TEXT_RESULTS = pl.DataFrame(
    {
        "head": ["Q1", "東京"],
        "relation": "flows_through",
        "tail": ["Q2", "Q3"],
        "probability": [0.9, 0.25],
        "head_name": ["The Rhine, from its source to the sea", "東京"],
        "tail_name": ["Principality of Liechtenstein", None],
        "evidence": ["Rhine -rises_in-> Alps -range_in-> Liechtenstein (0.53); " * 2 + "…", None],
        "sentence": ["The river runs along the western border of the country.", None],
        "source": ["rivers.txt:12", None],
    }
)


def test_long_text_overflows_below_its_row(print_to_terminal):
    assert print_to_terminal(LONG_TEXT_RESULTS, 80).splitlines()[2:] == [
        "Q1    flows_through  Q2          0.900",
        "    head_name: The Rhine, from its source to the sea",
        "    tail_name: Principality of Liechtenstein",
        "    evidence: Rhine -rises_in-> Alps -range_in-> Liechtenstein (0.53); Rhine",
        "              -rises_in-> Alps -range_in-> Liechtenstein (0.53); …",
        "    sentence: The river runs along the western border of the country.",
        "    source: rivers.txt:12",
        "",
        "東京  flows_through  Q3          0.250",
    ]


@pytest.mark.parametrize(("width", "column_count"), [(80, 4), (120, 6), (400, 9)])
def test_inline_column_count_grows_with_width(print_to_terminal, width, column_count):
    assert (
        print_to_terminal(LONG_TEXT_RESULTS, width).splitlines()[0].split()
        == LONG_TEXT_RESULTS.columns[:column_count]
    )


def test_suggested_correction_overflows_as_one_line(print_to_terminal):
    frame = LONG_TEXT_RESULTS[:1, :4].with_columns(
        likelier_head=pl.lit("Q1"), likelier_tail=pl.lit("Q9")
    )
    assert (
        print_to_terminal(frame, 60).splitlines()[3] == "    likelier_head: Q1  likelier_tail: Q9"
    )


@pytest.mark.parametrize("width", [30, 47, 80, 120])
def test_table_fits_width_without_truncation(print_to_terminal, width):
    long_cells = {
        "head": "Ж" * 150,
        "tail": "京 京京" * 40,
        "sentence": "Щ" * 333,
        "source": "Ю Ю" * 70,
    }
    frame = LONG_TEXT_RESULTS.head(1).with_columns(
        **{name: pl.lit(text) for name, text in long_cells.items()}
    )
    output = print_to_terminal(frame, width)
    assert max(map(cell_len, output.splitlines())) <= width
    assert [output.count(character) for character in "Ж京ЩЮ"] == [150, 120, 333, 140]
    assert re.search(r"\b0\.900\b", output)


@pytest.mark.parametrize("format", ["table", "tsv", "csv"])
def test_empty_result_has_header(capsys, format):
    write_rows(RESULTS.clear(), format=format)
    assert "probability" in capsys.readouterr().out


def test_csv_flattens_lists_categories_and_nulls(capsys):
    columns = {"aliases": [["a", "b"]], "kind": ["=k"], "share": [float("nan")], "none": [None]}
    write_rows(pl.DataFrame(columns, schema_overrides={"kind": pl.Categorical}), format="csv")
    assert capsys.readouterr().out.splitlines()[1] == "a|b,'=k,,"


@pytest.mark.parametrize(
    ("format", "name", "message"),
    [
        ("xml", None, "table, tsv, csv, xlsx, parquet, jsonl, nt"),
        ("xlsx", None, "pass --out FILE.xlsx"),
        (None, "rows.xls", r"\.tsv, \.csv, \.xlsx, \.parquet, \.jsonl, \.nt"),
        ("csv", "rows.tsv", "does not match"),
        (None, "missing/rows.tsv", "not a writable directory"),
        (None, "directory.tsv", "is a directory"),
    ],
)
def test_invalid_destination_is_rejected(tmp_path, format, name, message):
    (tmp_path / "directory.tsv").mkdir()
    with pytest.raises(FactfillError, match=message):
        resolve_output_format(format, name and tmp_path / name)


def test_output_ignores_broken_pipe_and_imports_lazily():
    script = (
        "import sys; from factfill.cli.output import write_rows\n"
        "assert 'polars' not in sys.modules\n"
        "import polars as pl; write_rows(pl.DataFrame({'n': range(200_000)}))"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        first = process.stdout.readline()
        process.stdout.close()
        assert (first, process.stderr.read(), process.wait()) == (b"n\n", b"", 0)


def test_closed_standard_output_is_an_error_unless_writing_a_file(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "stdout", None)
    for format in (None, "table", "csv"):
        with pytest.raises(FactfillError, match="standard output is closed"):
            write_rows(RESULTS, format=format)
    write_rows(RESULTS, out=tmp_path / "results.tsv")


def test_table_leads_with_names_or_short_iris_and_keeps_full_ids(print_to_terminal):
    ids = ["http://example.org/person/Q1", "http://example.org/ns#knows", "http://example.org/bob"]
    frame = pl.DataFrame([ids], ["head", "relation", "tail"], orient="row")
    frame = frame.with_columns(probability=0.5, head_name=pl.lit("Ann"), tail_name=None)
    header, _, row, *overflow = print_to_terminal(frame, width=60).splitlines()
    assert header.split() == ["head_name", "relation_name", "tail_name", "probability"]
    assert row.split() == ["Ann", "knows", "bob", "0.500"]
    assert " ".join(overflow).split()[1::2] == ids
