"""A model keeps working after an update removes the last triple of a relation or an entity."""

import shutil

import numpy as np
import polars as pl
import pytest

import factfill
from factfill.api.evaluation import TASKS

# Relations are indexed in sorted order, so these take the first and the last index.
FIRST_FACT = ("person0", "advises", "person1")
LAST_FACT = ("loner", "zaps", "firm0")
HELD_OUT_FACT = ("person2", "advises", "person3")
ENTITIES = pl.DataFrame(
    {"id": f"{kind}{i}", "description": f"A {kind} close to firm{i // 2}.", "type": kind}
    for kind in ("person", "firm")
    for i in range(30)
)
MODEL_OPTIONS = {
    "fused": {"plan": "quick", "entities": ENTITIES, "encoder": "words"},
    "complex": {},
    "transe": {"sampler": "bernoulli"},
    "transm": {},
    "transr": {},
    "pbe": {},
}


def create_frame(rows):
    schema = ["head", "relation", "tail", "confidence", "mention"]
    return pl.DataFrame([(*row, 0.8, "knows")[:5] for row in rows], schema, orient="row")


def check_queries(model, fact, tmp_path):
    head, relation, tail = fact
    for query in ({"head": head, "relation": relation}, {"relation": relation, "tail": tail}):
        assert np.isfinite(model.predict(**query)["score"].to_numpy()).all()
    assert len(model.predict(head=head, tail=tail))
    scored = model.score([fact, ("person5", relation, "firm5"), (head, "founded", "firm5")])
    assert np.isfinite(scored["score"].to_numpy()).all()
    assert np.isfinite(scored["probability"].to_numpy()).all()
    assert len(model.neighbours(head))
    model.populate(entity=head)
    model.export(tmp_path / "relations.tsv", relations=True)
    model.export(tmp_path / "entities.tsv")


@pytest.mark.parametrize("name", MODEL_OPTIONS)
def test_model_works_with_empty_relation(name, mention_dataset, tmp_path):
    directory, rows = tmp_path / "model", mention_dataset.train
    facts = create_frame([*rows[220:], FIRST_FACT, LAST_FACT])
    options = {"model": name, "dim": 8, "epochs": 2, "threads": 1, **MODEL_OPTIONS[name]}
    options |= {"out": directory, "valid": create_frame([*rows[:220], HELD_OUT_FACT])}
    factfill.train(facts, **options)

    report = factfill.update(directory, false=[FIRST_FACT, LAST_FACT], threads=1)
    assert report["rows"]["removed"] == 2
    model = factfill.load(directory, threads=1)
    for fact in (FIRST_FACT, LAST_FACT):
        assert model.populate(relation=fact[1]).is_empty()
        check_queries(model, fact, tmp_path)
    assert model.facts("loner").is_empty()
    assert model.search("zaps", kind="relation")["facts"].to_list() == [0]
    if name == "fused":
        assert model.rules(relation="zaps").is_empty()
    if name in ("fused", "complex"):
        assert len(model.audit(top=1000)) == len(rows) + 1

    new_facts = [("person7", "advises", "person8"), ("person7", "zaps", "firm8")]
    test_rows = create_frame([*mention_dataset.test, *new_facts, ("loner", "sued", "firm1")])
    reports = {task: model.evaluate(test_rows, task=task) for task in TASKS}
    assert {report["facts"] for report in reports.values()} == {len(test_rows)}
    fact_counts = {kind: row["facts"] for kind, row in reports["entity"]["by_kind"].items()}
    assert fact_counts == {"N-N": len(test_rows) - len(new_facts)}

    factfill.update(directory, create_frame(mention_dataset.test[:3]), threads=1)
    retrained = factfill.train(
        facts, **options | {"out": shutil.copytree(directory, tmp_path / "b")}
    )
    assert "stored" not in retrained.score([FIRST_FACT, LAST_FACT])["status"]
    assert retrained.evaluate(test_rows)["facts"] == len(test_rows)

    assert factfill.update(directory, new_facts, threads=1)["rows"]["added"] == 2
    model = factfill.load(directory, threads=1)
    assert model.score(new_facts)["status"].to_list() == ["stored", "stored"]
    check_queries(model, LAST_FACT, tmp_path)
