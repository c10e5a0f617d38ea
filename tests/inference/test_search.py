"""Search ignores diacritics and namespaces."""

import numpy as np
import polars as pl
import pytest

from factfill.graph.building import build_split
from factfill.inference.search import search_vocabulary
from factfill.io.loading import read_triples


def create_split(ids, relation="near"):
    return build_split(read_triples([(head, relation, ids[0]) for head in ids[1:]]))


def search_ids(split, text, item_type="entity"):
    return search_vocabulary(split, text, item_type, 1000)["id"].to_list()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("zloty", "Polish złoty"),
        ("lodz", "Łódź"),
        ("ŁÓDŹ", "Łódź"),
        ("tromso", "Tromsø"),
        ("da nang", "Đà Nẵng"),
        ("giessen", "Gießen"),
        ("aero", "Ærø"),
        ("coeur", "Cœur"),
        ("thorshofn", "Þórshöfn"),
        ("diyarbakir", "Diyarbakır"),
        ("hamrun", "Ħamrun"),
        ("москва", "Москва"),
        ("東京", "東京"),
    ],
)
def test_search_transliterates_latin_letters(text, expected):
    assert search_ids(create_split(["Peru", "Moskva", expected]), text) == [expected]


@pytest.mark.parametrize(
    "namespace",
    ["http://example.org/", "https://example.org/data/v1#", "example:", "urn:example:"],
)
def test_search_matches_namespace_only_with_local_name(namespace):
    local_names = ["Paris_Texas", "Paris", "Georgia", "Łódź"]
    texas, paris, georgia, lodz = ids = [namespace + name for name in local_names]
    split = create_split(ids)
    for text in ("example", "http", namespace, namespace[:-1]):
        assert search_ids(split, text) == []
    assert search_ids(split, "org") == [georgia]
    assert search_ids(split, "paris") == search_ids(split, f" {paris} ") == [paris, texas]
    assert search_ids(split, f"{namespace}geo") == [georgia]
    assert search_ids(split, f"{namespace[-5:]}lod") == [lodz]
    assert len(search_ids(split, "")) == len(ids)


def test_search_keeps_prefixes_that_are_not_namespaces():
    ids = [f"http://example.org/resource/item{i}" for i in range(300)]
    ids += ["http://example.org/resource/AC/DC", "Alien: Covenant", "Alien: Romulus", "Re:Zero"]
    split = create_split(ids, "/film/film/genre")
    assert search_ids(split, "ac dc") == [ids[300]]
    assert search_ids(split, "resource") == []
    assert search_ids(split, "alien") == ids[301:303]
    assert search_ids(split, "re zero") == ["Re:Zero"]
    assert search_ids(split, "film", "relation") == ["/film/film/genre"]


@pytest.mark.parametrize("seed", range(3))
def test_search_ranks_pasted_id_first(seed):
    rng = np.random.default_rng(seed)
    prefixes = ["", "a:", "http://a.org/", "http://a.org/a/", "http://a.org/a#"]
    ids = {
        rng.choice(prefixes) + "".join(rng.choice(list("aAł/:#_"), rng.integers(4)))
        for _ in range(80)
    }
    split = create_split(sorted(ids - {""}))
    for entity in split.graph.entities.ids.filter(split.graph.entities.ids.str.contains("[/#:]")):
        assert search_ids(split, entity)[0] == entity


def test_search_returns_id_name_and_fact_count():
    matches = search_vocabulary(create_split(["ex:a", "ex:b", "ex:c"]), "a", "entity", 5)
    assert matches.rows(named=True) == [{"id": "ex:a", "name": None, "facts": 2}]
    assert matches["name"].dtype == pl.String
