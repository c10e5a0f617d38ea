"""`train` with `valid`, `false` and `valid_false`, including partial and leaky ones."""

import pytest

import factfill
from factfill import FactfillError
from factfill.graph.triples import TRIPLE_COLUMNS

OPTIONS = {"plan": "short", "dim": 32, "epochs": 8, "threads": 1}


def test_false_facts_score_lower_and_are_never_proposed(geography_splits, geography_model):
    proposals = geography_model.populate(top=200).select(TRIPLE_COLUMNS).rows()
    negatives = [fact for fact in proposals if fact not in geography_splits.test][:30]
    options = OPTIONS | {"valid": geography_splits.valid, "plan": "quick"}
    model = factfill.train(geography_splits.train, false=negatives, **options)
    scores = model.score(negatives)
    assert set(scores["status", "probability"].rows()) == {("false", 0)}
    assert scores["score"].mean() < geography_model.score(negatives)["score"].mean()
    assert not set(negatives) & set(model.populate(top=10**6).select(TRIPLE_COLUMNS).rows())
    head, relation, tail = negatives[0]
    assert tail not in model.predict(head=head, relation=relation, top=10**6)["tail"]


def test_valid_false_affects_only_thresholds(geography_splits, tmp_path):
    valid = geography_splits.valid
    options = OPTIONS | {"valid": valid, "probabilities": False, "dim": 8, "epochs": 2}
    negatives = [(t, r, h) for h, r, t in valid]
    baseline = factfill.train(geography_splits.train, **options)
    factfill.train(geography_splits.train, valid_false=negatives, out=tmp_path, **options)
    model = factfill.load(tmp_path)
    assert model.score(negatives).equals(baseline.score(negatives))
    baseline_accuracy, accuracy = (
        each.evaluate(valid, task="classify", false=negatives)["accuracy"]
        for each in (baseline, model)
    )
    assert baseline_accuracy < accuracy
    with pytest.raises(FactfillError, match="`probabilities=False`"):
        baseline.populate()


def test_negative_row_in_valid_is_never_proposed(geography_splits, geography_model, tmp_path):
    negative = geography_model.populate(top=1).row(0)[:3]
    valid = [(*fact, 1.0) for fact in geography_splits.valid] + [(*negative, 0.0)]
    factfill.train(geography_splits.train, valid=valid, out=tmp_path, **OPTIONS)
    model = factfill.load(tmp_path)

    assert negative not in model.populate(top=10_000).select(TRIPLE_COLUMNS).rows()
    assert model.score([negative]).select("status", "probability").row(0) == ("false", 0)
    # The thresholds must not be fitted on that single negative alone.
    baseline_accuracy, accuracy = (
        each.evaluate(geography_splits.test, task="classify")["accuracy"]
        for each in (geography_model, model)
    )
    assert accuracy > baseline_accuracy - 0.04


def test_relation_absent_from_valid_gets_no_probability(geography_splits, caplog):
    train = geography_splits.train
    valid = [fact for fact in geography_splits.valid if fact[1] != "member_of"]
    model = factfill.train(train, valid=valid, **OPTIONS)

    assert "member_of" in caplog.text
    proposals = model.populate(top=10_000)
    assert proposals.filter(relation="member_of").height > 0
    assert proposals["probability"].is_null().equals(proposals["relation"] == "member_of")
    test_facts = [fact for fact in geography_splits.test if fact[1] == "member_of"]
    assert model.score(test_facts)["probability"].is_null().all()

    caplog.clear()
    factfill.train(train, valid=valid, model="transe", epochs=1, probabilities=False)
    assert "member_of" not in caplog.text


def test_validation_facts_with_inverse_leakage_are_not_calibrated_on(caplog):
    pairs = [(f"e{i}", f"e{j}") for i in range(200) for j in range(i + 1, i - i % 10 + 10)]
    pairs = [pair for i, pair in enumerate(pairs) if i % 5]
    facts = [(h, "knows", t) for h, t in pairs] + [(t, "knows", h) for h, t in pairs]
    model = factfill.train(facts[150:], valid=facts[:150], **OPTIONS)

    assert "150 validation facts only mirror a training fact" in caplog.text
    assert model.report["ranking"] is None
    assert model.populate()["probability"].is_null().all()
