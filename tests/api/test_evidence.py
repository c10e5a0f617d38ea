"""`rules`, and the `evidence` column of the default model."""

import re

import polars as pl
import pytest

import factfill
from factfill import FactfillError

OPTIONS = {"plan": "short", "dim": 16, "epochs": 4, "threads": 1}


def parse_path(text):
    """Return the entities of a formatted path, and the triple of each of its edges."""
    tokens = re.split(r" (-[\w ]+->|<-[\w ]+-) ", text)
    entities, arrows = tokens[::2], tokens[1::2]
    triples = [
        (source, arrow.strip("<->"), target)[:: 1 if arrow.endswith(">") else -1]
        for source, arrow, target in zip(entities, arrows, entities[1:], strict=False)
    ]
    return entities, triples


def test_evidence_links_head_to_tail_by_other_training_facts(geography_splits, geography_model):
    tables = [
        geography_model.populate(top=300),
        geography_model.predict(relation="borders", tail="France"),
        geography_model.score(geography_splits.valid + geography_splits.train[:100]),
    ]
    training_facts = set(geography_splits.train)
    for table in tables:
        rows = table.drop_nulls("evidence").select("head", "relation", "tail", "evidence")
        assert len(rows) > len(table) / 2
        for *fact, evidence in rows.rows():
            for path in evidence.split("; "):
                entities, triples = parse_path(re.sub(r" \([\d.e-]+\)$", "", path))
                assert [entities[0], entities[-1]] == fact[::2]
                assert triples
                assert set(triples) <= training_facts - {tuple(fact)}


def test_holdout_does_not_affect_rules_or_evidence(geography_splits, geography_model):
    options = OPTIONS | {"plan": geography_model.report["plan"], "probabilities": False}
    valid = geography_splits.valid
    model = factfill.train(geography_splits.train, valid=valid[:50], **options)
    assert model.rules(top=10**6).equals(geography_model.rules(top=10**6))
    assert model.score(valid)["evidence"].equals(geography_model.score(valid)["evidence"])


def test_synthetic_rule_is_listed_and_its_evidence_uses_names():
    facts = [(f"p{i}", "born in", f"c{i % 10}") for i in range(40)]
    facts += [(f"n{i % 5}", "has city", f"c{i}") for i in range(10)]
    facts += [(f"p{i}", "citizen of", f"n{i % 5}") for i in range(30)]
    entities = pl.DataFrame({"id": ["p35", "c5"], "name": ["Ada", "Oslo"]})
    model = factfill.train(facts, valid=[("p39", "citizen of", "n4")], entities=entities, **OPTIONS)
    assert model.rules(relation="citizen of", top=1).rows() == [
        ("citizen of", "head -born in-> A <-has city- tail", 30 / 45, 30, 40)
    ]
    rows = model.score([("p35", "citizen of", tail) for tail in ("n0", "n1", "nowhere")])
    assert rows["evidence"][0].startswith("Ada -born in-> Oslo <-has city- n0 (0.67); ")
    assert rows["evidence"][1:].to_list() == [None, None]


def test_single_embedding_has_no_rules_or_evidence(geography_splits, geography_model):
    options = {"model": "complex", "probabilities": False, "dim": 4, "epochs": 1}
    model = factfill.train(geography_splits.train, **options)
    assert (geography_model.report["model"], model.report["model"]) == ("fused", "complex")
    assert "evidence" not in model.score(geography_splits.test).columns
    with pytest.raises(FactfillError, match="without `model`"):
        model.rules()
