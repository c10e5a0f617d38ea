"""Results show the names of relations, which queries accept."""

import shutil
from pathlib import Path

import polars as pl
import pytest

import factfill
from factfill.io.loading import read_triples
from factfill.pipeline.serialization import load_artifacts

OPTIONS = {"model": "complex", "dim": 4, "epochs": 1, "probabilities": False, "threads": 1}
FACTS = [(f"e{i}", f"P{k}", f"e{(i + k) % 12}") for i in range(12) for k in (1, 2)]
RELEASED_MODEL = Path(__file__).parents[1] / "released_models" / "fused_graph"


def make_relations(**names):
    return pl.DataFrame({"id": list(names), "name": list(names.values())})


def test_relation_names_survive_update_and_retraining(tmp_path):
    relations = make_relations(P1="precedes", P3="skips").with_columns(description=pl.lit("Text."))
    model = factfill.train(FACTS, relations=relations, focus="precedes", out=tmp_path, **OPTIONS)
    assert (model.report["focus"], model.report["relation_names"]) == (["P1"], {"P1": "precedes"})
    by_relation = factfill.inspect(FACTS, relations=relations)["by_relation"]
    assert [row["relation_name"] for row in by_relation.values()] == ["precedes", None]

    renamed = make_relations(P1="leads to")
    report = factfill.update(tmp_path, [("e0", "P3", "e3")], relations=renamed, threads=1)
    assert report["described_relations"] == 1
    assert not factfill.update(tmp_path, relations=renamed, threads=1)["changed"]
    updated = factfill.load(tmp_path)
    for each in (updated, factfill.train(FACTS, relations=relations, out=tmp_path, **OPTIONS)):
        names = dict(each.facts("e0")["relation", "relation_name"].rows())
        assert names == {"P1": "leads to", "P2": None, "P3": "skips"}
    relation_rows = load_artifacts(tmp_path).graph.metadata.relation_rows
    assert relation_rows["description"].to_list() == ["Text."] * 2


def test_unmatched_relations_file_is_reported(caplog):
    model = factfill.train(FACTS, relations=make_relations(Q1="unrelated"), **OPTIONS)
    assert "describes no relation of the facts" in caplog.text
    assert "relation_name" not in model.facts("e0")


@pytest.fixture(scope="module")
def named_directory(tmp_path_factory):
    """A default model in which each relation is named by its id in uppercase."""
    directory = shutil.copytree(RELEASED_MODEL, tmp_path_factory.mktemp("named") / "model")
    names = {id: id.upper() for id in factfill.load(directory).relation_ids}
    factfill.update(directory, relations=make_relations(**names), threads=1)
    return directory


@pytest.mark.parametrize(("method", "column"), [("populate", "evidence"), ("rules", "path")])
def test_relation_names_replace_ids_only_in_paths(named_directory, method, column):
    named, plain = (factfill.load(each, threads=1) for each in (named_directory, RELEASED_MODEL))
    relation = getattr(plain, method)().drop_nulls(column)["relation"][0]
    actual = getattr(named, method)(relation=relation.upper())
    expected = getattr(plain, method)(relation=relation)
    assert set(actual.drop_in_place("relation_name")) == {relation.upper()}
    arrows = {f"-{id}-": f"-{id.upper()}-" for id in plain.relation_ids}
    assert actual.equals(expected.with_columns(pl.col(column).str.replace_many(arrows)))


@pytest.mark.parametrize("extension", ["tsv", "csv"])
def test_named_results_read_back(named_directory, extension, tmp_path):
    model = factfill.load(named_directory, threads=1)
    stored = model.facts(model.vectors()["id"][0])
    labels = stored.select("head", relation="relation_name", tail="tail", judged_true=True)
    directory = shutil.copytree(named_directory, tmp_path / "model")
    for table in (stored, model.score(stored), factfill.verdicts(directory, add=labels)):
        assert table["relation_name"].equals(table["relation"].str.to_uppercase())
        factfill.write(table, path := tmp_path / f"results.{extension}")
        assert read_triples(path)[:, :3].equals(stored[:, :3])
