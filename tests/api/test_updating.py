"""`update`, from Python and from the command line."""

import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import factfill
from factfill.demo import geography
from factfill.demo.experiment import write_sample_files
from factfill.embeddings.models import MODELS
from factfill.errors import FactfillError
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.pipeline.serialization import load_artifacts
from factfill.storage.model_directory import MANIFEST_FILE
from factfill.storage.review_labels import Label, ReviewLabelStore

NEW_ENTITY = "Peru"
NEW_RELATION = "capital_of"


@pytest.fixture
def model_directory(geography_model, tmp_path):
    geography_model.save(tmp_path / "model")
    return tmp_path / "model"


@pytest.fixture(scope="module")
def text_model_files(tmp_path_factory):
    """A model that is trained with text but without `NEW_ENTITY`, and its corpus."""
    directory = tmp_path_factory.mktemp("text_model")
    corpus = write_sample_files(directory)[2]
    factfill.train(
        [fact for fact in geography.load_triples() if NEW_ENTITY not in fact],
        out=directory / "model",
        entities=geography.load_entities().filter(pl.nth(0) != NEW_ENTITY),
        corpus=corpus,
        encoder="words",
        plan="quick",
        dim=32,
        epochs=6,
        threads=1,
    )
    return SimpleNamespace(model_directory=directory / "model", corpus=corpus)


@pytest.fixture
def text_model_directory(text_model_files, tmp_path):
    return shutil.copytree(text_model_files.model_directory, tmp_path / "model")


def update_model(directory, facts=None, **inputs):
    return factfill.update(directory, facts, threads=1, **inputs)


def get_statuses(directory, facts):
    return factfill.load(directory).score(facts)["status"].to_list()


def drop_zero_counts(counts):
    return {outcome: count for outcome, count in counts.items() if count}


def compute_mrr(directory, facts):
    return factfill.load(directory, threads=1).evaluate(facts)["filtered"]["mrr"]


def test_update_counts_every_row_and_is_idempotent(model_directory, geography_splits):
    train, valid = geography_splits.train, geography_splits.valid
    new_facts = geography_splits.test[:20]
    conflicting_fact = ("Peru", "borders", "Japan")
    inputs = {
        "facts": [*new_facts, new_facts[0], train[0], conflicting_fact],
        "false": [conflicting_fact, train[1], valid[0]],
    }
    report = update_model(model_directory, **inputs)
    expected_counts = {"added": 20, "unchanged": 2, "overruled": 1, "denied": 1, "removed": 2}
    assert drop_zero_counts(report["rows"]) == expected_counts
    assert report["calibration"] == "kept"
    given_facts = [*new_facts, train[0], *inputs["false"]]
    assert get_statuses(model_directory, given_facts) == ["stored"] * 21 + ["false"] * 3
    model = factfill.load(model_directory)
    proposals = model.populate(top=5000)
    assert not set(proposals.select(TRIPLE_COLUMNS).rows()) & set(given_facts)
    scores = model.score(proposals.select(TRIPLE_COLUMNS))
    assert scores["probability"].to_list() == proposals["probability"].to_list()
    assert model.report["facts"] == len(train) + len(valid) + 18

    manifest = (model_directory / MANIFEST_FILE).read_bytes()
    assert not update_model(model_directory, **inputs)["changed"]
    assert (model_directory / MANIFEST_FILE).read_bytes() == manifest


def test_update_applies_the_later_of_a_label_and_a_file(model_directory, geography_splits):
    label_store = ReviewLabelStore(model_directory)
    facts = new_fact, stored_fact = geography_splits.test[0], geography_splits.train[0]
    label_store.put_label(Label(new_fact, True, "populate"))
    label_store.put_label(Label(stored_fact, False, "audit"))
    assert drop_zero_counts(update_model(model_directory)["verdicts"]) == {"added": 1, "removed": 1}
    assert get_statuses(model_directory, list(facts)) == ["stored", "false"]

    assert drop_zero_counts(update_model(model_directory, [stored_fact])["rows"]) == {"restored": 1}
    assert not update_model(model_directory)["changed"]  # a label is applied only once
    label_store.put_label(Label(new_fact, False, "question"))
    update_model(model_directory)
    assert get_statuses(model_directory, list(facts)) == ["false", "stored"]


@pytest.mark.parametrize("model_name", MODELS)
def test_update_learns_new_facts_and_retains_test_mrr(model_name, geography_splits, tmp_path):
    def is_new(fact):
        return NEW_ENTITY in fact or fact[1] == NEW_RELATION

    old_facts = [fact for fact in geography_splits.train if not is_new(fact)]
    new_facts = [fact for fact in geography_splits.train if is_new(fact)]
    entities = geography.load_entities() if model_name.startswith("teke") else None
    options = {"dim": 16, "epochs": 12, "threads": 1, "probabilities": False}
    factfill.train(old_facts, out=tmp_path, model=model_name, entities=entities, **options)
    test_facts = [fact for fact in geography_splits.test if not is_new(fact)]
    initial_mrr = compute_mrr(tmp_path, test_facts)

    assert update_model(tmp_path, new_facts)["new_relations"] == 1
    assert compute_mrr(tmp_path, test_facts) > 0.8 * initial_mrr
    entity_count = factfill.load(tmp_path).report["entities"]
    random_mrr = np.mean(1 / np.arange(1, entity_count + 1))
    assert compute_mrr(tmp_path, new_facts) > 2 * random_mrr


def test_update_mines_rules_for_a_new_relation_and_keeps_the_others(text_model_directory):
    old_model = factfill.load(text_model_directory)
    capitals = [fact for fact in geography.load_triples() if fact[1] == NEW_RELATION]
    inverse_facts = [(country, "governed from", city) for city, _, country in capitals]
    update_model(text_model_directory, inverse_facts[20:])
    new_model = factfill.load(text_model_directory)
    other_rules = new_model.rules(top=10**6).filter(pl.col("relation") != "governed from")
    assert other_rules.equals(old_model.rules(top=10**6))
    assert new_model.rules(relation="governed from")["path"][0] == f"head <-{NEW_RELATION}- tail"
    assert compute_mrr(text_model_directory, inverse_facts[:20]) > 0.8
    assert new_model.evaluate(inverse_facts[:20], task="classify")["accuracy"] > 0.7

    old_facts = [fact for fact in geography.load_triples() if NEW_ENTITY not in fact]
    old_sentences = old_model.score(old_facts)["sentence"]
    assert old_sentences.count() > 100
    assert new_model.score(old_facts)["sentence"].equals(old_sentences)


def test_update_adds_a_text_only_entity(text_model_directory, text_model_files, caplog):
    entities = geography.load_entities().filter(pl.nth(0) == NEW_ENTITY)
    with pytest.raises(FactfillError, match="give it again with `corpus`"):
        update_model(text_model_directory, entities=entities)
    inputs = {"entities": entities, "corpus": text_model_files.corpus}
    report = update_model(text_model_directory, **inputs)
    assert (report["new_entities"], drop_zero_counts(report["described"])) == (1, {"added": 1})
    test_facts = [fact for fact in geography.load_triples() if NEW_ENTITY in fact]
    assert compute_mrr(text_model_directory, test_facts) > 0.3
    assert not update_model(text_model_directory, **inputs)["changed"]
    assert "replaces one" not in caplog.text


def test_update_of_a_model_without_text_reports_unusable_text(model_directory, tmp_path, caplog):
    entities = pl.DataFrame({"id": ["Peru", "Atlantis"], "name": ["Perú", "Atlantis"]})
    report = update_model(model_directory, entities=entities)
    assert drop_zero_counts(report["described"]) == {"revised": 1, "skipped": 1}
    assert "1 entities are ignored" in caplog.text
    assert factfill.load(model_directory).search("peru")["name"][0] == "Perú"
    with pytest.raises(FactfillError, match="train again with `corpus`"):
        update_model(model_directory, corpus=tmp_path / "corpus.txt")


@pytest.mark.parametrize("model_name", ["fused", "pbe"])
def test_update_learns_new_mentions_and_confidences(model_name, mention_dataset, tmp_path, caplog):
    train = mention_dataset.train
    factfill.train(train, out=tmp_path, model=model_name, dim=16, epochs=20, threads=1)
    new_rows = [(f"person{i % 40}", "sold", f"firm{i % 31}", 0.7, "got rid of") for i in range(200)]
    revised_fact = train[0][:3]
    report = update_model(tmp_path, [*new_rows, (*revised_fact, 0.33, None)])
    assert drop_zero_counts(report["rows"]) == {"added": 200, "revised": 1}
    assert "train it again" in caplog.text
    model = factfill.load(tmp_path)
    answers = model.predict(head="person1", tail="firm5", mention="got rid of", known=True)
    assert answers["relation"][0] == "sold"
    split = load_artifacts(tmp_path).split
    rows = pl.DataFrame([revised_fact], TRIPLE_COLUMNS, orient="row")
    assert split.get_confidences(split.graph.encode_rows(rows).to_numpy())[0] == pytest.approx(0.33)
    assert model.score(new_rows[:5])["predicted_confidence"].is_between(0, 1).all()


def test_update_command_prints_a_summary_or_json(model_directory, geography_splits):
    def run_update(*arguments):
        command = [sys.executable, "-m", "factfill", "update", model_directory, *arguments]
        return subprocess.check_output(command, text=True)

    summary = run_update(geography_splits.test_file)
    assert "Rows of facts: 200 added." in summary
    assert "keep the calibration" in summary
    report = json.loads(run_update(geography_splits.test_file, "--json"))
    assert report["rows"]["unchanged"] == report["sources"][0]["rows"] == 200


def test_update_warns_of_near_duplicate_ids(model_directory, caplog):
    update_model(model_directory, [("Atlantis", "borders", "Peru")])
    assert "only in case" not in caplog.text
    update_model(model_directory, [("Atlantis", "borders", "peru")])
    assert "'Peru', 'peru'" in caplog.text


def test_update_with_swapped_arguments_reports_a_missing_model(model_directory, geography_splits):
    with pytest.raises(FactfillError, match=r"no model in .*test\.tsv"):
        update_model(geography_splits.test_file, model_directory)
