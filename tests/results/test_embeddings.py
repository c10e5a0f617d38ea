"""Embedding files, parsed by independent libraries."""

import csv
import random
from urllib.parse import unquote

import numpy as np
import polars as pl
import pytest

from factfill.results import embeddings
from factfill.results.embeddings import write_vectors

IDS = ["007", "7", "New York", "New_York", "New%20York", "a\tb\nc", "a\u00a0b", '3" nail', "東京"]


def make_vectors(ids):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(len(ids), 3)) * 10.0 ** rng.integers(-20, 5, (len(ids), 3))
    names = [None, *["a name"] * (len(ids) - 1)]
    return pl.DataFrame({"id": ids, "name": names, "vector": vectors.astype(np.float32)})


@pytest.fixture(autouse=True)
def use_small_batches(monkeypatch):
    monkeypatch.setattr(embeddings, "VALUE_BATCH_SIZE", 9)


def test_write_vectors_parquet_is_lossless(tmp_path):
    write_vectors(make_vectors(IDS), tmp_path / "v.parquet")
    assert pl.read_parquet(tmp_path / "v.parquet").equals(make_vectors(IDS))


@pytest.mark.parametrize("ids", [IDS, IDS[:5]])
def test_write_vectors_tsv_has_lossless_column_per_dimension(tmp_path, ids):
    write_vectors(make_vectors(ids), tmp_path / "v.tsv")
    with (tmp_path / "v.tsv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file, delimiter="\t")
    assert header == ["id", "name", "v0", "v1", "v2"]
    assert [(row[0], row[1] or None) for row in rows] == make_vectors(ids)["id", "name"].rows()
    assert (
        np.array([row[2:] for row in rows], np.float32) == make_vectors(ids)["vector"].to_numpy()
    ).all()


def test_write_vectors_word2vec_is_lossless_with_unique_keys(tmp_path):
    rng = random.Random(0)
    special_ids = {"".join(rng.choices("%20 _\r\x1c\x85\u2028", k=3)) for _ in range(500)}
    frame = make_vectors(IDS + sorted(special_ids))
    write_vectors(frame, tmp_path / "v.txt")
    header, *rows = map(str.split, (tmp_path / "v.txt").read_text("utf-8").splitlines())
    keys = [row[0] for row in rows]
    assert header == [str(len(frame)), "3"]
    assert keys[:5] == ["007", "7", "New%20York", "New_York", "New%2520York"]
    assert list(map(unquote, keys)) == frame["id"].to_list()
    assert (np.array([row[1:] for row in rows], np.float32) == frame["vector"].to_numpy()).all()
