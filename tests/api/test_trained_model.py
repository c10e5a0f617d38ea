"""`populate`, `predict` and `score`."""

import logging

import polars as pl
import pytest

import factfill
from factfill.cli import main
from factfill.graph.triples import TRIPLE_COLUMNS


def list_facts(table):
    return table.select(TRIPLE_COLUMNS).rows()


def test_populate_finds_test_facts_and_excludes_stored_facts(geography_splits, geography_model):
    proposals = geography_model.populate(top=10**12)
    facts = list_facts(proposals)
    assert len(set(facts)) == len(facts) > 1000
    assert not set(facts) & {*geography_splits.train, *geography_splits.valid}
    assert len(set(facts[:50]) & set(geography_splits.test)) >= 25
    assert proposals["probability"].is_sorted(descending=True)


def test_populate_filters_match_filtering_all_proposals(geography_model):
    proposals = geography_model.populate(top=10**6)
    has_france = (pl.col("head") == "France") | (pl.col("tail") == "France")
    for options, expected in [
        ({}, proposals.head(100)),
        ({"relation": "borders", "top": 5}, proposals.filter(relation="borders").head(5)),
        ({"entity": "France"}, proposals.filter(has_france).head(100)),
        ({"mirrors": False}, proposals.filter(mirror=False).head(100)),
        ({"min_probability": 0.01}, proposals.filter(pl.col("probability") >= 0.01)),
    ]:
        assert len(expected)
        assert geography_model.populate(**options).equals(expected)


def test_populate_logs_the_expected_count_and_warns_of_too_few_rows(geography_model, caplog):
    with caplog.at_level(logging.INFO, "factfill"):
        rows = geography_model.populate(top=200)
    assert f"about {rows['probability'].sum():.0f} of these 200 rows" in caplog.text
    assert "`top`" not in caplog.text
    rows = geography_model.populate(top=10**6)
    assert f"1,000,000 rows, but only {len(rows):,}" in caplog.text


@pytest.mark.parametrize("missing_share", [None, 0.02])
def test_populate_score_and_predict_agree_on_each_fact(
    geography_splits, geography_model, missing_share
):
    options = {"missing_share": missing_share}
    proposals = geography_model.populate(top=2000, **options).gather_every(200)
    scores = geography_model.score(list_facts(proposals) + geography_splits.test, **options)
    reloaded = factfill.load(geography_splits.model_directory, threads=2)
    assert reloaded.populate(top=2000, **options).gather_every(200).equals(proposals)
    assert reloaded.score(scores.select(TRIPLE_COLUMNS), **options).equals(scores)
    for i, fact in enumerate(proposals.select(TRIPLE_COLUMNS).rows(named=True)):
        assert reloaded.score([fact], **options).equals(scores[i])
        assert proposals["probability"][i] == pytest.approx(scores["probability"][i], rel=1e-6)
        query = fact | {TRIPLE_COLUMNS[i % 3]: None}
        row = reloaded.predict(**query, top=10**6, **options).filter(**fact)
        assert row["probability", "score"].equals(scores[i]["probability", "score"])


@pytest.mark.parametrize("predicted_slot", TRIPLE_COLUMNS)
def test_predict_shares_sum_to_1_over_new_facts(geography_splits, geography_model, predicted_slot):
    fact = geography_splits.valid[0]
    query = dict(zip(TRIPLE_COLUMNS, fact, strict=True)) | {predicted_slot: None}
    rows = geography_model.predict(**query, top=10**6)
    assert rows["share"].sum() == pytest.approx(1)
    assert rows["share"].is_sorted(descending=True)
    assert not set(list_facts(rows)) & {*geography_splits.train, *geography_splits.valid}
    all_rows = geography_model.predict(**query, top=10**6, known=True)
    assert fact in list_facts(all_rows.filter(status="stored"))


def test_predict_known_does_not_change_the_shares_of_new_facts(geography_model):
    query = {"head": "France", "relation": "member_of", "top": 10_000}
    expected, all_rows = (geography_model.predict(**query, known=known) for known in (False, True))
    stored_rows, new_rows = (all_rows.filter(status=status) for status in ("stored", "new"))
    assert len(stored_rows) == stored_rows["share"].null_count() > 0
    assert new_rows.select("tail", "share").equals(expected.select("tail", "share"))


def test_score_returns_every_row_in_order_with_its_status(geography_splits, geography_model):
    cases = [
        (("France", "borders", "Japan"), "new"),
        (geography_splits.train[0], "stored"),
        (("007", "borders", "Japan"), "unknown head"),
        (("France", "borders", "Japan"), "new"),
        (("France", "nan", "Japan"), "unknown relation"),
        (geography_splits.valid[0], "stored"),
        (("France", "borders", "null"), "unknown tail"),
    ]
    facts, statuses = map(list, zip(*cases, strict=True))
    scores = geography_model.score(facts)
    assert list_facts(scores) == facts
    assert scores["status"].to_list() == statuses
    assert scores["probability"].is_null().to_list() == ["unknown" in each for each in statuses]
    assert geography_model.score(facts[2:3]).equals(scores[2])


def test_score_command_does_not_overwrite_its_input(geography_splits, geography_model, capsys):
    file = geography_splits.test_file
    original_bytes = file.read_bytes()
    with pytest.raises(SystemExit, match="2"):
        main(["score", str(geography_splits.model_directory), str(file), "--out", str(file)])
    assert "would replace the input" in capsys.readouterr().err
    assert file.read_bytes() == original_bytes
