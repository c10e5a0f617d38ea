"""`search` and `facts`."""

import polars as pl
import pytest

import factfill
from factfill import FactfillError
from factfill.graph.triples import TRIPLE_COLUMNS

NAMES = {
    "Q1": "Papua New Guinea",
    "Q2": "Guinea-Bissau",
    "Q3": "Guinea",
    "Q4": "São Tomé",
    "Q5": "Penguin (a.k.a. *)",
    "Q6": "Guinea pig",
}


@pytest.fixture(scope="module")
def model_with_names():
    """Entity Qi has degree 8 - i."""
    facts = [(f"Q{i}", "is_near", f"place_{j}") for i in range(1, 7) for j in range(8 - i)]
    entities = pl.DataFrame({"id": list(NAMES), "name": list(NAMES.values())})
    options = {"model": "complex", "dim": 2, "epochs": 1, "probabilities": False}
    return factfill.train(facts, entities=entities, **options)


@pytest.mark.parametrize(
    ("text", "expected_ids"),
    [
        ("guinea", ["Q3", "Q2", "Q6", "Q1"]),
        ("GUIN", ["Q2", "Q3", "Q6", "Q1", "Q5"]),
        ("sao tome", ["Q4"]),
        ("  guinea   papua ", ["Q1"]),
        ("guinea bissau", ["Q2"]),
        ("q4", ["Q4"]),
        ("place 6", ["place_6"]),
        ("*)", ["Q5"]),
        ("g.inea", []),
    ],
)
def test_search_ranks_the_closest_match_first(model_with_names, text, expected_ids):
    assert model_with_names.search(text)["id"].to_list() == expected_ids


def test_search_with_empty_text_ranks_by_degree(model_with_names):
    assert model_with_names.search("", top=1).rows() == [("Q1", "Papua New Guinea", 7)]


def test_search_kind_is_entity_or_relation(model_with_names):
    assert model_with_names.search("near", kind="relation").rows() == [("is_near", None, 27)]
    with pytest.raises(FactfillError, match="an entity or a relation"):
        model_with_names.search("near", kind="fact")


def test_facts_lists_training_and_held_out_facts(geography_splits, geography_model):
    entity = geography_splits.valid[0][0]
    stored_facts = geography_splits.train + geography_splits.valid
    expected = {fact for fact in stored_facts if entity in (fact[0], fact[2])}
    assert sorted(geography_model.facts(entity).select(TRIPLE_COLUMNS).rows()) == sorted(expected)


def test_facts_accepts_a_name(model_with_names):
    assert model_with_names.facts("São Tomé")["head_name"].to_list() == ["São Tomé"] * 4
