import io
import uuid

import pandas as pd
import polars as pl
import pytest

from factfill.errors import FactfillError
from factfill.io.loading import read_triples


def make_row(head="a", relation="r", tail="b", confidence=None, mention=None):
    return (head, relation, tail, confidence, mention, None)


@pytest.mark.parametrize(
    "source",
    [
        [(7, "r", " b", 0.5), ("8", "r", "b")],
        iter([[7, "r", "b", "50%"], [8.0, "r", "b", float("nan")]]),
        [
            {"head": 7, "relation": "r", "tail": "b", "prob": 0.5},
            {"tail": "b", "head": 8, "relation": "r"},
        ],
        pl.DataFrame({"Object": "b", "Subject": [7, 8], "Predicate": "r", "weight": [0.5, None]}),
        pl.DataFrame([(7, "r", "b", 0.5), (8, "r", "b", None)], orient="row").lazy(),
        pd.DataFrame({"head": [7.0, 8.0], "relation": "r", "tail": "b", "conf": [0.5, None]}),
        pd.DataFrame([(7, "r", "b", 0.5), (8, "r", "b", pd.NA)]),
        pd.DataFrame({"h": [7, 8], "r": "r", "t": "b", "conf": [0.5, None]}).set_index(["h", "r"]),
        [pl.DataFrame([(7, "r", "b", 0.5)], orient="row"), pd.DataFrame([(8, "r", "b")])],
    ],
)
def test_read_triples_accepts_data_frames_and_rows(source):
    assert read_triples(source).rows() == [make_row("7", confidence=0.5), make_row("8")]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "no facts"),
        (pl.DataFrame(), "no facts"),
        (7, "pass a path"),
        (io.StringIO("a,r,b"), "an open file; pass its path"),
        (("a", "r", "b"), "row 1: expected a tuple"),
        ([("a", "r", "b"), ("a", None, "b")], "row 2: .* has no relation"),
        ([{"head": "a", "relation": "r", "tail": ["b", "c"]}], "lists in the column 'tail'"),
        (
            pl.DataFrame({"head": "a", "relation": "r", "tail": [["b"]]}),
            "lists in the column 'tail'",
        ),
        (
            pd.DataFrame({"head": "a", "relation": "r", "tail": [["b"]]}),
            "lists in the column 'tail'",
        ),
        (["absent.tsv"], "there is no file absent.tsv"),
        (pd.DataFrame({"x": ["a"], "y": ["r"], "z": ["b"]}), "`columns='head=NAME"),
    ],
)
def test_read_triples_rejects_invalid_data_frames_and_rows(source, message):
    with pytest.raises(FactfillError, match=message):
        read_triples(source)


def test_read_parquet_ignores_pandas_index(read_ids, tmp_path):
    frame = pl.DataFrame({"0": "a", "1": "r", "2": "b", "__index_level_0__": 4})
    frame.write_parquet(tmp_path / "facts.parquet")
    assert read_ids(tmp_path / "facts.parquet") == [("a", "r", "b")]


def test_read_parquet_formats_uuids(read_ids, tmp_path):
    head, tail = (uuid.uuid5(uuid.NAMESPACE_URL, name) for name in "ab")
    frame = pl.DataFrame(
        {"head": [head.bytes], "relation": [b"sixteen letters."], "tail": [tail.bytes]}
    )
    frame = frame.with_columns(pl.col("tail").ext.to(pl.Extension("arrow.uuid", pl.Binary())))
    frame.write_parquet(tmp_path / "facts.parquet")
    assert read_ids(tmp_path / "facts.parquet") == [(str(head), "sixteen letters.", str(tail))]
