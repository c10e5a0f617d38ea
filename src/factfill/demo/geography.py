"""A small knowledge graph of world geography, whose triples a reader can verify.

The data is model-written, reflects 2024 and is for demonstration, not for reference.

Each relation is meant to be complete over the graph's entities, so that an absent triple can be
counted as false (the closed-world assumption). The conventions:

- The countries are the members of the United Nations and the Vatican. Overseas and disputed
  territories are omitted, and so is the capital of Israel, whose status is contested.
- Subregions follow the United Nations scheme, which does not divide South America.
- Only countries have subregions, coasts, languages and currencies. A language counts if it is
  official nationwide, by law or in practice; the longest national lists are truncated.
- A gulf or sea that is not an entity counts as part of the nearest one that is.
- A river flows through the countries that it crosses or borders. Suspended members are members.
"""

from collections.abc import Iterator
from importlib.resources import files

import polars as pl

_Triple = tuple[str, str, str]
_Row = dict[str, str]

# Entities without a row of their own: (column of countries.tsv, type, description template).
_DESCRIPTION_TEMPLATES = [
    ("capitals", "city", "A capital city in {continent}."),
    ("cities", "city", "A well-known city in {continent}."),
    ("continents", "continent", "{name} is one of the six inhabited continents."),
    ("subregion", "subregion", "A United Nations subregion of {continent}."),
    ("languages", "language", "The {name} language."),
    ("currencies", "currency", "The {name}, a unit of money."),
    ("traffic", "side of the road", "The rule of the road known as {name}."),
]


def load_triples() -> list[tuple[str, str, str]]:
    """Return the distinct (head, relation, tail) triples, sorted."""
    triples: set[_Triple] = set()
    for country in _read_table("countries.tsv"):
        triples.update(_generate_country_triples(country))
    for feature in _read_table("features.tsv"):
        triples.update(_generate_feature_triples(feature))
    return sorted(triples)


def load_entities() -> pl.DataFrame:
    """Return the id, name, description and type of every entity, sorted by id."""
    countries = _read_table("countries.tsv")
    rows = [(row["name"], row["description"], "country") for row in countries]
    rows += [(row["name"], row["description"], row["type"]) for row in _read_table("features.tsv")]
    rows += [
        (name, template.format(name=name, continent=_get_primary_continent(row)), entity_type)
        for column, entity_type, template in _DESCRIPTION_TEMPLATES
        for row in countries
        for name in _split_cell(row[column])
    ]
    table = pl.DataFrame(sorted(set(rows)), schema=["id", "description", "type"], orient="row")
    return table.select("id", pl.col("id").alias("name"), "description", "type")


def load_sentences() -> list[str]:
    """Return true sentences, each of which mentions at least two entities."""
    return _read_lines("sentences.txt")


def _generate_country_triples(row: _Row) -> Iterator[_Triple]:
    country = row["name"]
    continent = _get_primary_continent(row)
    for relation, column in [
        ("borders", "borders"),
        ("in_continent", "continents"),
        ("in_subregion", "subregion"),
        ("official_language", "languages"),
        ("uses_currency", "currencies"),
        ("drives_with", "traffic"),
    ]:
        for tail in _split_cell(row[column]):
            yield country, relation, tail
    for subregion in _split_cell(row["subregion"]):
        yield subregion, "in_continent", continent
    for capital in _split_cell(row["capitals"]):
        yield capital, "capital_of", country
    for city in _split_cell(row["capitals"]) + _split_cell(row["cities"]):
        yield city, "city_in", country
        yield city, "in_continent", continent


def _generate_feature_triples(row: _Row) -> Iterator[_Triple]:
    feature = row["name"]
    for member in _split_cell(row["members"]):
        yield {
            "sea": (member, "has_coast_on", feature),
            "organisation": (member, "member_of", feature),
            "river": (feature, "flows_through", member),
            "mountain range": (feature, "range_in", member),
        }[row["type"]]
    for continent in _split_cell(row["continents"]):
        yield feature, "in_continent", continent
    for sea in _split_cell(row["mouth"]):
        yield feature, "flows_into", sea


def _get_primary_continent(country: _Row) -> str:
    """Return the first listed continent, which contains the country's subregion and cities."""
    return _split_cell(country["continents"])[0]


def _split_cell(cell: str) -> list[str]:
    return cell.split("|") if cell else []


def _read_table(file_name: str) -> list[_Row]:
    header, *rows = (line.split("\t") for line in _read_lines(file_name))
    return [dict(zip(header, row, strict=True)) for row in rows]


def _read_lines(file_name: str) -> list[str]:
    return (files("factfill.demo") / "data" / file_name).read_text(encoding="utf-8").splitlines()
