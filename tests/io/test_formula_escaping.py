import csv
import io
import random

import polars as pl
import pytest

from factfill.io.formula_escaping import escape_formulas, unescape_formulas
from factfill.io.loading import read_triples
from factfill.results.tables import to_bytes, write


@pytest.fixture(scope="module")
def texts():
    rng = random.Random(0)
    return ["".join(rng.choices("a;,=-@'\" \t\r\n", k=rng.randint(1, 7))) for _ in range(5000)]


def test_unescaping_inverts_escaping(texts):
    restored = pl.select(unescape_formulas(escape_formulas(pl.lit(pl.Series(texts)))))
    assert restored.to_series().to_list() == texts


@pytest.mark.parametrize("separator", ",;\t")
def test_no_csv_cell_is_formula_under_any_separator(texts, separator):
    content = to_bytes(pl.DataFrame({"head": texts, "tail": texts[::-1]}), "csv")
    rows = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""), delimiter=separator)
    assert not [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))]


def test_escaped_csv_reads_back_unchanged(tmp_path):
    rows = [("a;=1+1", "r", "b\n@c"), ("=d", "r", "e;'-f")]
    write(pl.DataFrame(rows, ["head", "relation", "tail"], orient="row"), tmp_path / "facts.csv")
    assert read_triples(tmp_path / "facts.csv")[:, :3].rows() == rows


def test_text_without_formula_is_unchanged():
    texts = ["a; b", "a=1", "x;y-z", "it's"]
    assert pl.select(escape_formulas(pl.lit(pl.Series(texts)))).to_series().to_list() == texts
