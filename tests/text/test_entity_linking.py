"""The sample texts are model-written."""

import random

import pytest

from factfill.graph.vocabulary import UNKNOWN_INDEX
from factfill.text import entity_linking
from factfill.text.documents import Passage
from factfill.text.entity_linking import EntityLinker


def link_entities(entities, text, subject=UNKNOWN_INDEX):
    batch = EntityLinker(entities.documents).annotate_passages([Passage(text, "", 1, subject)])
    return [entities.ids[entity] for entity in batch.name_entities]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("New York City is not York, nor Yorkshire.", "nyc york"),
        ("NEW YORK CITY, or the Big Apple", "nyc nyc"),
        ("It was new. York City was old.", "york"),
        ("St. Louis and St Louis", "stl stl"),
        ("Panic! at the Disco played", "band"),
        ("我住在北京市。", "beijing"),
        ("Ada Lovelace wrote it", "ada_lovelace"),
        ("Up we went, and it cost 300.", ""),
        ("The US told us", "us"),
        ("Heat opened in May.", "heat"),
        ("The heat was dry.", ""),
        ("We saw heat, that heist thriller.", "heat"),
    ],
)
def test_linker_matches_names_and_aliases(make_entities, text, expected):
    entities = make_entities(
        nyc={"name": "New York City", "aliases": ["Big Apple"]},
        york="York",
        stl="St. Louis",
        band="Panic! at the Disco",
        beijing="北京",
        ada_lovelace=None,
        up="Up",
        number="300",
        us="US",
        heat={"name": "Heat", "description": "A heist thriller."},
    )
    assert link_entities(entities, text) == expected.split()


def test_linker_disambiguates_by_context_or_abstains(make_entities):
    entities = make_entities(
        planet={"name": "Mercury", "description": "A planet that orbits the Sun."},
        metal={"name": "Mercury", "description": "A toxic liquid metal."},
    )
    assert link_entities(entities, "Mercury has a short orbit.") == ["planet"]
    assert link_entities(entities, "Mercury is one of the metals.") == ["metal"]
    assert link_entities(entities, "Mercury was mentioned.") == []
    assert link_entities(entities, "Mercury is a planet and a metal.") == []
    assert link_entities(entities, "Mercury has a short orbit.", subject=1) == ["metal"]


def test_linker_requires_context_for_capitalized_common_word(make_entities):
    clubs = {f"c{i}": {"description": "a club"} for i in range(5)}
    entities = make_entities(band={"name": "Club", "description": "Swedish synthpop duo"}, **clubs)
    assert link_entities(entities, "The Rotary Club met.") == []
    assert link_entities(entities, "The duo Club met.") == ["band"]


def test_linker_prefers_explicit_links_to_names(make_entities):
    entities = make_entities(**{"/m/1": "Paris", "H₂O": "water", "hilton": "Paris Hilton"})
    assert link_entities(entities, "[[hilton|Paris]] left [[/m/1]] Hilton") == ["hilton", "/m/1"]
    assert link_entities(entities, "[[H₂O|it]] in [[nowhere|Paris]]") == ["H₂O", "/m/1"]


def test_linker_matches_naive_longest_match(make_entities):
    rng = random.Random(0)

    def sample_phrase(length):
        return tuple(rng.choices(["ka", "lo", "mi", "nu"], k=length))

    for _ in range(10):
        names = sorted({sample_phrase(rng.randint(1, 4)) for _ in range(12)})
        text = sample_phrase(200)
        expected = []
        start = 0
        while start < len(text):
            matches = [name for name in names if text[start : start + len(name)] == name]
            longest = max(matches, key=len, default=())
            expected += ["_".join(longest)] if longest else []
            start += len(longest) or 1
        entities = make_entities(**{"_".join(name): None for name in names})
        assert link_entities(entities, " ".join(text)) == expected


def test_linker_matches_names_after_vocabulary_limit(make_entities, monkeypatch):
    monkeypatch.setattr(entity_linking, "MAX_CORPUS_VOCABULARY_SIZE", 2)
    linker = EntityLinker(make_entities(oslo=None).documents)
    batch = linker.annotate_passages([Passage("one two three four Oslo", "", 1)])
    assert list(linker.lexicon.word_ids) == ["", "oslo", "one", "two"]
    assert batch.name_starts.tolist() == [4]
