"""Ids pass unchanged from the input, through a model, to its results."""

import pytest

import factfill
from factfill.io.loading import read_triples

OPTIONS = {"model": "transe", "epochs": 1, "threads": 1}


def test_numeric_and_null_like_ids_and_negatives_survive_reload(tmp_path):
    (file := tmp_path / "facts.csv").write_text(
        "subject,predicate,object,negated\n"
        "007,links,7,\n7,links,070,\nnan,links,NA,\n007,links,070,True"
    )
    factfill.train(file, out=tmp_path / "model", **OPTIONS)
    model = factfill.load(tmp_path / "model")
    assert (model.report["entities"], model.report["false_facts"]) == (5, 1)
    assert model.score(file)["status"].to_list() == ["stored"] * 3 + ["false"]
    answers = set(model.predict(head="007", relation="links")["tail"])
    assert {"nan", "NA"} <= answers
    assert not {"7", "070"} & answers


@pytest.mark.parametrize("extension", ["tsv", "csv", "xlsx", "parquet", "jsonl"])
def test_ids_and_negatives_round_trip_through_uncalibrated_results(tmp_path, extension):
    facts = [("007", "r", "7", 1), ("7", "r", "070", 1), ("=SUM(A1)", "r", "7", 1)]
    facts.append(("007", "r", "070", 0))
    factfill.train(facts, out=tmp_path / "model", **OPTIONS)
    model = factfill.load(tmp_path / "model")
    factfill.write(model.score(facts), result_file := tmp_path / f"results.{extension}")
    assert read_triples(result_file).drop("mention", "date").rows() == [
        (*fact[:3], None if fact[3] else 0) for fact in facts
    ]
    model.export(vector_file := tmp_path / "vectors.tsv")
    ids = [line.split("\t")[0] for line in vector_file.read_text().splitlines()[1:]]
    assert sorted(ids) == ["007", "070", "7", "=SUM(A1)"]


def test_labeled_rdf_relation_is_not_a_candidate_entity(tmp_path):
    cycle = "".join(f":e{i} :next :e{(i + 1) % 12} .\n" for i in range(12))
    labels = ':e0 :label "first" .\n:next :label "is followed by" .\n'
    (file := tmp_path / "cycle.ttl").write_text(f"@prefix : <urn:x:> .\n{cycle}{labels}")
    model = factfill.train(file, plan="short", epochs=2, encoder="none", threads=1)
    answers = model.predict(head="first", relation="urn:x:next", top=100)
    assert set(answers["tail"]) == {f"urn:x:e{i}" for i in range(2, 12)}


def test_rdf_labels_in_the_facts_file_become_entity_names(tmp_path):
    (file := tmp_path / "facts.ttl").write_text('<u:a> <u:p> <u:b>, <u:c> ; <u:label> "oak" .')
    model = factfill.train(file, **OPTIONS)
    assert model.score(file)["head_name"].to_list() == ["oak", "oak"]
