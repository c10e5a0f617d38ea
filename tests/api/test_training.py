"""`train`: its input types, minimal graphs and hyperparameters."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import factfill
from factfill import FactfillError
from factfill.graph.triples import TRIPLE_COLUMNS

OPTIONS = {"dim": 8, "epochs": 2, "threads": 1}
THREE_FACTS = [("a", "r", "b"), ("c", "r", "d"), ("e", "r", "f")]
INTEGER_FACTS = [(i, "next" if i % 2 else "near", (i * 5 + 1) % 7) for i in range(12)]


@pytest.mark.parametrize("model_name", [None, "pbe"])
def test_train_without_holdout_gives_no_metric_or_probability(model_name, tmp_path, caplog):
    factfill.train(THREE_FACTS, model=model_name, out=tmp_path)
    assert "nothing can be held out" in caplog.text
    model = factfill.load(tmp_path)
    assert (model.report["held_out"], model.report["held_out_mrr"]) == (0, None)
    json.dumps(model.report, allow_nan=False)
    answers = model.predict(head="a", relation="r")
    assert sorted(answers["tail"]) == ["c", "d", "e", "f"]
    for rows in (answers, model.populate(), model.score(THREE_FACTS)):
        assert rows["probability"].is_null().all()
    assert model.predict(head="a", tail="b").is_empty()
    with pytest.raises(FactfillError, match=r"this graph has 0.*`top`"):
        model.populate(min_probability=0.5)
    with pytest.raises(FactfillError, match="`valid`"):
        model.evaluate([("a", "r", "d")], task="classify")


def test_train_gives_the_same_model_for_integer_ids_in_tuples_frames_and_files(tmp_path):
    frame = pl.DataFrame(INTEGER_FACTS, TRIPLE_COLUMNS, orient="row")
    frame.write_csv(file := tmp_path / "facts.csv")
    pandas_frame = pd.DataFrame(INTEGER_FACTS, columns=TRIPLE_COLUMNS)
    sources = [iter(INTEGER_FACTS), frame, pandas_frame, file]
    reference, *models = (factfill.train(source, **OPTIONS) for source in sources)
    expected = reference.predict(head="0", relation="near")
    for model in models:
        assert model.predict(head=0, relation="near").equals(expected)
    assert reference.populate(entity=0).equals(reference.populate(entity="0"))
    assert reference.score(INTEGER_FACTS)["status"].to_list() == ["stored"] * 12


@pytest.mark.parametrize("columns", ["tail,relation,head", ["tail", "relation", "head"]])
def test_train_applies_the_column_mapping(columns):
    model = factfill.train(THREE_FACTS, columns=columns, **OPTIONS)
    assert model.score([("b", "r", "a"), THREE_FACTS[0]])["status"].to_list() == ["stored", "new"]


def test_train_accepts_a_single_relation():
    facts = [(i, "near", (i + step) % 300) for i in range(300) for step in range(1, 6)]
    model = factfill.train(facts[20:], plan="short", **OPTIONS)
    assert model.populate(top=5)["probability"].count() == 5
    assert model.evaluate(facts[:20], task="relation")["raw"]["mrr"] == 1
    assert model.evaluate(facts[:20], task="classify")["false_facts"] == 20


def test_train_jrme_rejects_a_single_relation():
    with pytest.raises(FactfillError, match="needs at least 2, but the graph has 1"):
        factfill.train([("a", "knows", "b"), ("b", "knows", "c")], model="jrme")


@pytest.mark.parametrize("keyword", ["valid", "false", "valid_false"])
def test_train_warns_of_facts_with_unseen_ids(keyword, caplog):
    factfill.train(THREE_FACTS, **{keyword: [("A", "r", "B")]}, **OPTIONS)
    assert "no training fact has" in caplog.text


@pytest.mark.parametrize(
    ("model_name", "keyword", "value", "is_ignored"),
    [
        ("complex", "norm", "l1", True),
        ("complex", "margin", 2, True),
        ("complex", "sampler", "uniform", True),
        ("complex", "max_epochs", 5, True),
        ("complex", "regularisation", 0.1, False),
        ("rescal", "regularisation", 0.1, True),
        ("pbe", "sampler", "bernoulli", True),
        ("pbe", "norm", "l2", False),
        ("pbe", "margin", 2, False),
    ],
)
def test_train_warns_of_a_hyperparameter_only_if_it_has_no_effect(
    model_name, keyword, value, is_ignored, caplog
):
    options = OPTIONS | {"model": model_name, "probabilities": False}
    default_scores, overridden_scores = (
        factfill.train(INTEGER_FACTS, **options, **overrides).score(INTEGER_FACTS)
        for overrides in ({}, {keyword: value})
    )
    assert default_scores.equals(overridden_scores) == is_ignored
    assert (f"`{keyword}`" in caplog.text) == is_ignored


def test_train_accepts_numpy_scalars_as_hyperparameters(geography_splits, tmp_path):
    scalars = {"seed": np.int64(1), "dim": np.int64(8), "learning_rate": np.float32(0.5)}
    factfill.train(geography_splits.train, out=tmp_path, epochs=1, plan="short", **scalars)
    assert factfill.load(tmp_path).report["settings"]["learning_rate"] == 0.5


def test_train_complex_converges_with_sgd(geography_splits):
    model = factfill.train(
        geography_splits.train,
        valid=geography_splits.valid,
        model="complex",
        dim=32,
        epochs=40,
        optimiser="sgd",
        probabilities=False,
        threads=1,
    )
    assert model.evaluate(geography_splits.test)["filtered"]["mrr"] > 0.15
