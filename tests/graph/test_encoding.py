import numpy as np
import polars as pl
import pytest

from factfill.graph import encoding
from factfill.graph.encoding import EncodedTriples, encode_ids
from factfill.io.loading import read_triples


@pytest.mark.parametrize("id_count", [0, 1, 3000])
def test_encode_ids_assigns_sorted_indices_despite_hash_collisions(id_count, monkeypatch):
    monkeypatch.setattr(encoding, "_COMPARISON_BATCH_SIZE", 1000)
    numbers = np.random.default_rng(0).integers(0, id_count or 1, 3 * id_count)
    ids = ["é" * (number % 20) + str(number) for number in numbers]
    vocabulary, indices = encode_ids(pl.Series(ids, dtype=pl.String))
    assert vocabulary.ids.to_list() == sorted(set(ids))
    assert vocabulary.ids.gather(indices).to_list() == ids


def test_select_subset_matches_encoding_of_subset():
    rows = read_triples([("d", "s", "b"), ("a", "r", "c"), ("b", "t", "e")])
    encoded = EncodedTriples.from_rows(rows)
    subset = encoded.select_subset(encoded.rows[[0, 2]])
    assert subset.rows.equals(EncodedTriples.from_rows(rows[[0, 2]]).rows)
    assert subset.entities.ids.to_list() == ["b", "d", "e"]
    assert subset.relations.ids.to_list() == ["s", "t"]
