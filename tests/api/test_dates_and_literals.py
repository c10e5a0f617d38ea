"""The dates of facts and the literals of entities are kept, and change no result."""

import pickle
from datetime import date

import polars as pl
import pytest

import factfill
from factfill.pipeline.serialization import load_artifacts

OPTIONS = {"model": "complex", "dim": 4, "epochs": 1, "probabilities": False, "threads": 1}
COLUMNS = ["head", "relation", "tail", "date"]
ROWS = [
    ("hub", relation, f"e{i}", date(2000 + i, 1, 1)) for i in range(20) for relation in ("r", "s")
]
ROWS += [(f"e{i}", "r", f"e{(i + 1) % 20}", None) for i in range(20)]
XSD = "http://www.w3.org/2001/XMLSchema#"
TURTLE_FACTS = " ".join(f":e{i} :knows :e{(i + 1) % 6} ." for i in range(6))


def make_frame(rows):
    return pl.DataFrame(rows, COLUMNS, schema_overrides={"date": pl.Date}, orient="row")


def get_dates(model):
    return {row[:3]: row[3] for row in model.facts("hub")[COLUMNS].rows()}


def write_turtle(path, statements):
    path.write_text(f"@prefix : <http://example.org/> . {statements}\n")
    return path


def get_literals(directory):
    literals = load_artifacts(directory).graph.metadata.literals
    names = pl.col("id", "attribute").str.strip_prefix("http://example.org/")
    return {(*row[:2], next(filter(None, row[2:]))) for row in literals.with_columns(names).rows()}


def test_earliest_date_survives_holdout_saving_and_pickling(tmp_path):
    repeats = [("hub", "r", "e5", day) for day in (date(1990, 5, 6), date(2030, 1, 1), None)]
    model = factfill.train(make_frame(ROWS + repeats), out=tmp_path, **OPTIONS)
    expected = {row[:3]: row[3] for row in [*ROWS[:40], repeats[0]]}
    assert load_artifacts(tmp_path).split.held_out.has_dates
    for each in (model, factfill.load(tmp_path), pickle.loads(pickle.dumps(model))):
        assert get_dates(each) == expected


def test_dates_change_no_vector_and_undated_graph_has_no_date_column():
    dated, undated = (factfill.train(make_frame(ROWS)[:, :width], **OPTIONS) for width in (4, 3))
    assert dated.vectors().equals(undated.vectors())
    assert undated.facts("hub").equals(dated.facts("hub").drop("date"))


def test_update_and_retraining_keep_earliest_date(tmp_path):
    factfill.train(make_frame(ROWS), out=tmp_path, **OPTIONS)
    earlier, later = ("hub", "r", "e1", date(1999, 1, 1)), ("hub", "r", "e2", date(2025, 1, 1))
    new, undated = ("hub", "t", "e1", date(2026, 1, 1)), ("hub", "t", "e2", None)
    rows = make_frame([earlier, later, new, undated])
    outcomes = factfill.update(tmp_path, rows, threads=1)["rows"]
    assert (outcomes["revised"], outcomes["unchanged"], outcomes["added"]) == (1, 1, 2)
    assert not factfill.update(tmp_path, rows, threads=1)["changed"]
    expected = {row[:3]: row[3] for row in [*ROWS[:40], earlier, new, undated]}
    assert get_dates(factfill.load(tmp_path)) == expected

    now_dated = (*undated[:3], date(2024, 1, 1))
    model = factfill.train(make_frame([*ROWS, now_dated]), out=tmp_path, **OPTIONS)
    assert get_dates(model) == expected | {now_dated[:3]: now_dated[3]}


def test_inspect_counts_dated_true_facts():
    rows = [*ROWS, ("hub", "r", "e19", date(2010, 1, 1)), ("hub", "s", "e19", None)]
    facts = make_frame(rows).with_columns(negated=pl.row_index() == len(rows) - 1)
    assert factfill.inspect(facts)["dates"] == {
        "facts": 39,
        "first": "2000-01-01",
        "last": "2018-01-01",
    }
    assert factfill.inspect(facts.drop("date"))["dates"] is None


def test_literals_survive_update_and_retraining(tmp_path, caplog):
    directory = tmp_path / "model"
    literals = f':e0 :height 1.5, 1.6 ; :born "1950-06-07"^^<{XSD}date> . :e1 :height 2 .'
    facts = write_turtle(tmp_path / "facts.ttl", f"{TURTLE_FACTS} {literals} :absent :height 3 .")
    counts = factfill.inspect(facts)["literals"]
    assert list(counts.values()) == [
        {"entities": 2, "numbers": 3, "dates": 0, "categories": 0},
        {"entities": 1, "numbers": 0, "dates": 1, "categories": 0},
    ]
    old_model = factfill.train(facts, out=directory, **OPTIONS)
    kept = {("e0", "born", date(1950, 6, 7)), ("e1", "height", 2)}
    assert get_literals(directory) == kept | {("e0", "height", 1.5), ("e0", "height", 1.6)}

    entities = write_turtle(tmp_path / "entities.ttl", ":e0 :height 1.7 . :e1 :height 2 .")
    report = factfill.update(directory, entities=entities, threads=1)
    assert (report["changed"], report["literals"]) == (True, 1)
    assert not factfill.update(directory, entities=entities, threads=1)["changed"]
    with pytest.raises(factfill.FactfillError, match="has updates that this one lacks"):
        old_model.save(directory)
    new_facts = write_turtle(tmp_path / "new.ttl", ":e9 :knows :e0 ; :height 1.9 .")
    factfill.update(directory, new_facts, threads=1)
    expected = kept | {("e0", "height", 1.7), ("e9", "height", 1.9)}
    assert get_literals(directory) == expected

    carried_over = factfill.train(facts, out=directory, **OPTIONS).report["carried_over"]
    assert (carried_over["literals"], carried_over["conflicts"]) == (2, 2)
    assert "the updates win" in caplog.text
    assert get_literals(directory) == expected
