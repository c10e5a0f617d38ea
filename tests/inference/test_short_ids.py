"""Short ids distinguish entities that share a name."""

import numpy as np
import polars as pl
import pytest

from factfill import FactfillError
from factfill.graph.vocabulary import Vocabulary
from factfill.inference.short_ids import get_short_ids, list_display_names, mask_shared_names

NAMES = {
    "http://example.org/city/Q90": "Paris",
    "http://example.org/city/Q830149": "Paris",
    "http://example.org/city/1": "Lima",
    "wd:1": None,
    "wd:2": None,
    "AC/DC": None,
    "Lima": None,
}
VOCABULARY = Vocabulary(pl.Series(list(NAMES)), pl.Series(list(NAMES.values())))
IDS = pl.Series([*NAMES, "wd:unknown"])


def test_short_id_is_local_name_unless_ambiguous():
    expected = ["Q90", "Q830149", IDS[2], "wd:1", "2", "AC/DC", "Lima", "wd:unknown"]
    assert get_short_ids(VOCABULARY, IDS).to_list() == expected
    assert get_short_ids(VOCABULARY, IDS.clear()).to_list() == []


def test_shared_name_mask_compares_displayed_names():
    expected = [True, True, True, False, False, False, True, False]
    assert mask_shared_names(VOCABULARY, IDS).to_list() == expected


def test_display_name_is_name_or_short_iri_or_id():
    expected = {
        "http://www.w3.org/2000/01/rdf-schema#subClassOf": "subClassOf",
        "https://schema.org/worksFor": "worksFor",
        "http://example.org/resource/AC/DC": "AC/DC",
        "http://example.org/resource/Q1": "Queen",
        "http://example.org/resource/knows": "http://example.org/resource/knows",
        "http://xmlns.com/foaf/0.1/knows": "http://xmlns.com/foaf/0.1/knows",
        "wd:1": "wd:1",
        "wd:2": "wd:2",
    }
    ids = pl.Series(list(expected))
    vocabulary = Vocabulary(ids).with_names(ids[3:4], pl.Series(["Queen"]))
    assert list_display_names(vocabulary, np.arange(len(ids))) == list(expected.values())
    assert vocabulary.resolve_index("subClassOf", "relation") == 0
    assert vocabulary.resolve_index("AC/DC", "entity") == 2
    with pytest.raises(FactfillError, match="more than one relation"):
        vocabulary.resolve_index("knows", "relation")


def test_plain_id_is_its_own_short_id():
    ids = pl.Series(["a", "b"])
    assert get_short_ids(Vocabulary(ids), ids).to_list() == ["a", "b"]
