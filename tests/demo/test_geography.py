import re
from collections import Counter

import pytest

from factfill.demo import geography

TRIPLES = geography.load_triples()
ENTITIES = geography.load_entities()
ENTITY_TYPES = dict(ENTITIES.select("id", "type").iter_rows())
COUNTRIES = {name for name, entity_type in ENTITY_TYPES.items() if entity_type == "country"}


def get_pairs(relation):
    return {(head, tail) for head, name, tail in TRIPLES if name == relation}


def test_triples_are_distinct_sorted_and_few():
    assert sorted(set(TRIPLES)) == TRIPLES
    assert 3000 <= len(TRIPLES) <= 4500


def test_borders_is_symmetric_and_irreflexive():
    borders = get_pairs("borders")
    assert borders == {(tail, head) for head, tail in borders}
    assert all(head != tail for head, tail in borders)


def test_entity_table_describes_each_entity_once():
    assert ENTITIES.columns == ["id", "name", "description", "type"]
    assert ENTITIES["id"].to_list() == sorted({entity for h, _, t in TRIPLES for entity in (h, t)})
    assert ENTITIES["description"].str.ends_with(".").all()


def test_relations_have_expected_domain_and_range():
    located_types = ["country", "city", "subregion", "river", "mountain range"]
    assert {
        (ENTITY_TYPES[head], relation, ENTITY_TYPES[tail]) for head, relation, tail in TRIPLES
    } == {
        *((entity_type, "in_continent", "continent") for entity_type in located_types),
        ("city", "capital_of", "country"),
        ("city", "city_in", "country"),
        ("country", "borders", "country"),
        ("country", "drives_with", "side of the road"),
        ("country", "has_coast_on", "sea"),
        ("country", "in_subregion", "subregion"),
        ("country", "member_of", "organisation"),
        ("country", "official_language", "language"),
        ("country", "uses_currency", "currency"),
        ("mountain range", "range_in", "country"),
        ("organisation", "member_of", "organisation"),
        ("river", "flows_into", "sea"),
        ("river", "flows_through", "country"),
    }


def test_every_country_except_israel_has_capital():
    assert len(COUNTRIES) == 194
    assert COUNTRIES - {country for _, country in get_pairs("capital_of")} == {"Israel"}


@pytest.mark.parametrize(
    "relation", ["in_continent", "official_language", "uses_currency", "drives_with"]
)
def test_relation_covers_every_country(relation):
    assert {head for head, _ in get_pairs(relation)} >= COUNTRIES


def test_city_names_are_unique():
    assert set(Counter(city for city, _ in get_pairs("city_in")).values()) == {1}


def test_landlocked_country_count():
    coastal_countries = {
        country for country, sea in get_pairs("has_coast_on") if sea != "Caspian Sea"
    }
    assert len(COUNTRIES - coastal_countries) == 44


@pytest.mark.parametrize(
    ("organization", "member_count"),
    [
        ("European Union", 27),
        ("Schengen Area", 29),
        ("Council of Europe", 46),
        ("NATO", 32),
        ("OECD", 38),
        ("Commonwealth", 56),
        ("G20", 21),
    ],
)
def test_organization_member_counts(organization, member_count):
    assert sum(tail == organization for _, tail in get_pairs("member_of")) == member_count


def test_each_sentence_mentions_two_entities():
    names_by_length = sorted(ENTITY_TYPES, key=len, reverse=True)
    name_pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, names_by_length))})\b")
    sentences = geography.load_sentences()
    assert len(set(sentences)) == len(sentences) >= 200
    assert [text for text in sentences if len(set(name_pattern.findall(text))) < 2] == []
