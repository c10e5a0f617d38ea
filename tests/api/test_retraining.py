"""Training into a model's directory keeps its verdicts and updates."""

import logging
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest

import factfill
from factfill import FactfillError
from factfill.pipeline.serialization import load_artifacts, save_artifacts
from factfill.storage.review_labels import LABEL_FILE, Label, ReviewLabelStore

FACTS = [(f"e{i}", f"r{i % 3}", f"e{(i * 7 + 1) % 40}", 0.75, f"word{i}") for i in range(40)]
OTHER_GRAPH = [(f"e{i}", "r0", f"e{(i + 2) % 40}") for i in range(40)]
STORED, NEW = FACTS[0][:3], ("e1", "r0", "e0")
OPTIONS = {"model": "complex", "dim": 4, "epochs": 1, "probabilities": False, "threads": 1}
RELEASED_MODELS = Path(__file__).parents[1] / "released_models"


@pytest.fixture
def directory(tmp_path):
    factfill.train(FACTS, out=tmp_path / "model", **OPTIONS)
    return tmp_path / "model"


def put_label(directory, triple, judged_true):
    ReviewLabelStore(directory).put_label(Label(triple, judged_true, "question", "ann"))


def get_statuses(directory, *triples):
    """Read a copy without the label file, so that only the model itself answers."""
    copy = directory.with_name("copy")
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(directory, copy, ignore=shutil.ignore_patterns(LABEL_FILE))
    return factfill.load(copy).score(list(triples))["status"].to_list()


def test_same_train_command_keeps_verdicts_and_updates(geography_splits, tmp_path, caplog):
    directory, added = tmp_path / "model", ("Atlantis", "borders", "Peru")
    options = {"out": directory, "plan": "short", "dim": 16, "epochs": 3, "threads": 1}
    model = factfill.train(geography_splits.train_file, **options)
    assert model.report["carried_over"] is None
    rejected = model.populate(top=3).select("head", "relation", "tail").rows()
    for triple in (*rejected, removed := geography_splits.train[0]):
        put_label(directory, triple, False)
    factfill.update(directory, [added], threads=1)

    with caplog.at_level(logging.INFO, "factfill"):
        model = factfill.train(geography_splits.train_file, **options)
    assert model.report["carried_over"] == {
        "verdicts": 4,
        "facts": 1,
        "entities": 0,
        "relations": 0,
        "literals": 0,
        "conflicts": 1,
    }
    assert "keeping 4 verdicts, and updates to 1 facts" in caplog.text
    assert f"such as {removed!r}; the verdicts and updates win" in caplog.text
    assert get_statuses(directory, *rejected, removed, added) == [*["false"] * 4, "stored"]
    proposals = model.populate(top=10**6).select("head", "relation", "tail").rows()
    assert not {*rejected, removed} & set(proposals)
    assert not factfill.update(directory)["changed"]


def test_retraining_keeps_updated_confidences_and_entity_names(directory):
    names = pl.DataFrame({"id": ["e0"], "name": ["Zero"]})
    factfill.update(directory, [(*STORED, 0.25)], entities=names)
    file_names = pl.DataFrame({"id": ["e0", "e1"], "name": ["Old", "One"]})
    for _ in range(2):
        model = factfill.train(FACTS, entities=file_names, out=directory, **OPTIONS)
        row = model.facts("e0").filter(head="e0").select("confidence", "head_name", "tail_name")
        assert row.rows() == [(0.25, "Zero", "One")]
        assert model.report["carried_over"]["conflicts"] == 2


def test_retraining_drops_facts_that_were_deleted_from_the_files(directory):
    factfill.update(directory, [*FACTS, (*NEW, None, None)])
    factfill.train(FACTS[1:], out=directory, **OPTIONS)
    assert get_statuses(directory, STORED, NEW) == ["new", "stored"]


def test_verdicts_override_validation_and_false_files(directory):
    put_label(directory, STORED, False)
    put_label(directory, NEW, True)
    model = factfill.train(FACTS[5:], valid=FACTS[:5], false=[NEW], out=directory, **OPTIONS)
    assert model.report["carried_over"]["conflicts"] == 2
    assert get_statuses(directory, STORED, NEW) == ["false", "stored"]


def test_discard_updates_starts_clean_and_keeps_the_history(directory):
    put_label(directory, STORED, False)
    factfill.update(directory, [NEW])
    factfill.train(FACTS, out=directory, discard_updates=True, **OPTIONS)
    assert not factfill.update(directory)["changed"]
    assert get_statuses(directory, STORED, NEW) == ["stored", "new"]
    assert factfill.verdicts(directory).is_empty()
    assert factfill.verdicts(directory, history=True)["origin"].to_list() == ["question", "discard"]


def test_failed_training_discards_nothing(directory):
    put_label(directory, STORED, False)
    with pytest.raises(FactfillError, match="no relation 'absent'"):
        factfill.train(FACTS, out=directory, discard_updates=True, focus="absent", **OPTIONS)
    assert len(factfill.verdicts(directory)) == 1


@pytest.mark.parametrize("work", ["verdict", "update"])
def test_different_graph_with_the_same_ids_is_refused(directory, work):
    other_model = factfill.train(OTHER_GRAPH, **OPTIONS)
    put_label(directory, NEW, True) if work == "verdict" else factfill.update(directory, [NEW])
    with pytest.raises(FactfillError, match=r"different graph.*`discard_updates=True`"):
        factfill.train(OTHER_GRAPH, out=directory, **OPTIONS)
    with pytest.raises(FactfillError, match="`discard_updates=True`"):
        other_model.save(directory)
    assert factfill.load(directory).score([STORED, NEW])["status"].to_list() == ["stored"] * 2
    other_model.save(directory, discard_updates=True)
    assert factfill.load(directory).score([NEW])["status"].to_list() == ["new"]


def test_different_graph_replaces_a_model_without_verdicts_or_updates(directory):
    assert factfill.train(OTHER_GRAPH, out=directory, **OPTIONS).report["carried_over"] is None


def test_label_file_alone_is_applied_only_to_a_graph_with_its_entities(tmp_path):
    (directory := tmp_path / "model").mkdir()
    put_label(directory, STORED, False)
    with pytest.raises(FactfillError, match="different graph"):
        factfill.train([("a", "r", "b"), ("b", "r", "c")], out=directory, **OPTIONS)
    factfill.train(FACTS, out=directory, **OPTIONS)
    assert get_statuses(directory, STORED) == ["false"]


def test_stale_model_cannot_be_saved_over_an_update(directory):
    stale_model = factfill.load(directory)
    factfill.update(directory, [NEW])
    with pytest.raises(FactfillError, match="has updates that this one lacks"):
        stale_model.save(directory)
    factfill.load(directory).save(directory)


def test_applied_verdicts_outlive_a_lost_label_file(directory):
    put_label(directory, STORED, False)
    factfill.update(directory)
    (directory / LABEL_FILE).unlink()
    assert not factfill.update(directory)["changed"]
    factfill.train(FACTS, out=directory, **OPTIONS)
    assert get_statuses(directory, STORED) == ["false"]


@pytest.mark.parametrize("pattern", ["*/arrays.safetensors", "*/values.json", "factfill.json"])
@pytest.mark.parametrize("is_deleted", [False, True])
def test_retraining_keeps_the_updates_of_a_damaged_model(directory, pattern, is_deleted):
    factfill.update(directory, [NEW])
    (path,) = directory.glob(pattern)
    path.unlink() if is_deleted else path.write_text("{")
    factfill.train(FACTS, out=directory, **OPTIONS)
    assert get_statuses(directory, NEW) == ["stored"]


def test_retraining_refuses_a_damaged_change_log_or_a_newer_format(directory):
    (path,) = directory.glob("*/change_log.updates.parquet")
    path.write_text("{")
    with pytest.raises(FactfillError, match=r"updates.parquet is damaged; restore a copy, or del"):
        factfill.train(FACTS, out=directory, **OPTIONS)
    path.unlink()
    factfill.train(FACTS, out=directory, **OPTIONS)
    (directory / "factfill.json").write_text('{"format_version": 99}')
    with pytest.raises(FactfillError, match="upgrade factfill"):
        factfill.train(FACTS, out=directory, **OPTIONS)


def test_saving_to_a_new_directory_copies_the_verdicts(directory, tmp_path):
    put_label(directory, STORED, False)
    factfill.load(directory).save(tmp_path / "new")
    assert factfill.verdicts(tmp_path / "new").equals(factfill.verdicts(directory))


@pytest.fixture
def released(tmp_path):
    """A released model that has applied three verdicts, and its facts before those."""
    directory = shutil.copytree(RELEASED_MODELS / "pbe", tmp_path / "model")
    model, labels = factfill.load(directory), factfill.verdicts(directory)
    accepted, _, removed, _ = labels.select("head", "relation", "tail").rows()
    entities = model.vectors()["id"]
    facts = {row[:3] for entity in entities for row in model.facts(entity).rows()}
    return directory, sorted(facts - {accepted} | {removed}), accepted, removed


def test_undo_restores_a_fact_that_a_release_removed(released):
    directory, _, accepted, removed = released
    for triple in (accepted, removed):
        ReviewLabelStore(directory).withdraw_labels(triple, "ann")
    factfill.update(directory, threads=1)
    assert get_statuses(directory, accepted, removed) == ["new", "stored"]


def test_verdict_that_a_release_deleted_on_undo_is_reverted(released):
    directory, _, accepted, removed = released
    with closing(sqlite3.connect(directory / LABEL_FILE, autocommit=True)) as connection:
        connection.execute("DELETE FROM verdicts WHERE (head, relation, tail) = (?, ?, ?)", removed)
    put_label(directory, accepted, True)  # migrates the file
    assert factfill.update(directory, threads=1)["undone"] == 1
    assert get_statuses(directory, accepted, removed) == ["stored", "stored"]


def test_retraining_a_release_with_only_verdicts_follows_the_files(released):
    directory, facts, accepted, removed = released
    kept = [fact for fact in facts if fact != removed]
    factfill.train([*kept[1:], removed], out=directory, **OPTIONS)
    assert get_statuses(directory, kept[0], accepted, removed) == ["new", "stored", "false"]


def test_retraining_recovers_the_unrecorded_updates_of_a_release(released):
    directory, facts, accepted, removed = released
    artifacts = load_artifacts(directory)
    change_log = replace(artifacts.change_log, unrecorded_count=2)
    save_artifacts(replace(artifacts, change_log=change_log), directory)
    with pytest.raises(FactfillError, match=r"differs from these files in 30 facts.*which 2"):
        factfill.train(facts[30:], out=directory, **OPTIONS)
    factfill.train(facts[1:], out=directory, **OPTIONS)
    assert get_statuses(directory, facts[0], accepted, removed) == ["stored", "stored", "false"]


def test_retraining_warns_of_a_corpus_that_only_an_update_gave(tmp_path, caplog):
    directory = shutil.copytree(RELEASED_MODELS / "fused_text", tmp_path / "model")
    (corpus := tmp_path / "news.txt").write_text("Kobaba works at Kobavi.\n")
    factfill.update(directory, corpus=corpus, threads=1)
    model = factfill.load(directory)
    facts = pl.concat(map(model.facts, model.vectors()["id"])).select("head", "relation", "tail")
    factfill.train(facts, out=directory, **OPTIONS)
    assert "an update gave the corpus news.txt" in caplog.text
