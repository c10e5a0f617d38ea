import gzip
import json
import sys

import polars as pl
import pytest

from factfill.errors import FactfillError
from factfill.io.loading import read_input, read_triples
from factfill.io.readers import dataframes, xlsx

RESULTS = pl.DataFrame(
    {
        "head": ["007", "=SUM(A1)"],
        "relation": "r",
        "tail": ["NA", "<b>x</b>"],
        "probability": [1e-12, None],
        "confidence": 0.3,
        "mirror": [True, False],
        "status": ["new", "unknown head"],
        "share": 0.5,
        "suspicion": 3.5,
        "head_name": ["Bond", None],
        "tail_name": None,
        "evidence": "a -r-> b (0.5)",
        "sentence": "A is near B.",
        "source": "corpus.txt:3",
    }
)


@pytest.fixture
def write_results(tmp_path, write_workbook):
    """Write `RESULTS` without factfill's writers, and return the path."""
    writers = {
        "tsv": lambda path: RESULTS.write_csv(path, separator="\t"),
        "csv": lambda path: path.write_text(RESULTS.write_csv().replace("=SUM", "'=SUM")),
        "parquet": RESULTS.write_parquet,
        "jsonl": RESULTS.write_ndjson,
        "json": lambda path: path.write_text(json.dumps(RESULTS.to_dicts(), indent=1)),
        "xlsx": lambda path: write_workbook(path.name, Sheet=[RESULTS.columns, *RESULTS.rows()]),
    }

    def write_file(format):
        writers[format](path := tmp_path / f"results.{format}")
        return path

    return write_file


@pytest.mark.parametrize("format", ["tsv", "csv", "parquet", "jsonl", "json", "xlsx"])
def test_format_is_detected_from_file_and_from_stdin(
    write_results, tmp_path, monkeypatch, caplog, format
):
    path = write_results(format)
    (compressed := tmp_path / "no_extension").write_bytes(gzip.compress(path.read_bytes()))
    with compressed.open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        for source in (path, "-"):
            loaded = read_input(source, check_truth=False)
            assert loaded.triples[:, :5].rows() == [
                ("007", "r", "NA", 1e-12, None),
                ("=SUM(A1)", "r", "<b>x</b>", None, None),
            ]
            assert loaded.entities.drop_nulls("name")["id", "name"].rows() == [("007", "Bond")]
    assert loaded.statistics[0].source_name == "standard input"
    assert not caplog.text


@pytest.mark.parametrize("format", ["parquet", "xlsx"])
def test_truncated_binary_file_is_rejected(write_results, format):
    path = write_results(format)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(FactfillError, match="truncated or corrupt"):
        read_triples(path)


def test_oversized_binary_file_is_rejected(write_results, monkeypatch):
    monkeypatch.setattr(dataframes, "MAX_PARQUET_CELL_COUNT", 10)
    monkeypatch.setattr(xlsx, "MAX_UNCOMPRESSED_BYTES", 100)
    for format in ("parquet", "xlsx"):
        path = write_results(format)
        with pytest.raises(FactfillError, match="more than the limit"):
            read_triples(path)
