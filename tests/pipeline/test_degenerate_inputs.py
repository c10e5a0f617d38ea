"""The stacked model on tiny graphs, and on text that is empty, irrelevant or in other scripts."""

import json

import numpy as np
import polars as pl
import pytest

import factfill
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.pipeline import dataset

THREE_FACTS = [("a", "r", "b"), ("c", "r", "d"), ("e", "r", "f")]
TWELVE_FACTS = [("abcdefg"[i % 7], "rs"[i % 2], "abcdefg"[(i * 5 + 1) % 7]) for i in range(12)]
SINGLE_RELATION_FACTS = [(h, "r", t) for h in "abcdefghijklmn" for t in "abcdefghijklmn" if h < t]
ENTITY_TABLES = {
    "one name": {"id": ["a"], "name": ["oak"]},
    "some names": {"id": list("abc"), "name": ["oak", None, "oak tree"]},
    "blanks": {"id": list("abc"), "name": ["oak", "", "elm"], "description": ["", " ", None]},
    "no terms": {"id": list("abc"), "name": ["!", "the", "-"], "description": ["…", "of it", "?"]},
    "identical": {"id": list("abcdef"), "description": ["a tree"] * 6},
    "non-Latin": {
        "id": list("abcd"),
        "name": ["Москва", "東京", "القاهرة", "Россия"],
        "description": ["Столица: Россия.", "日本の首都。", "عاصمة مصر", "🌍"],
    },
}
ENCODERS = [None, "words", "none"]


def train_and_check_queries(facts, model_directory, plan="quick", **options):
    """Return the reloaded model, after checking `report`, `score`, `predict` and `populate`."""
    factfill.train(facts, out=model_directory, plan=plan, dim=4, epochs=1, threads=1, **options)
    model = factfill.load(model_directory)
    json.dumps(model.report, allow_nan=False)
    assert set(model.score(facts)["status"]) == {"stored"}
    assert model.predict(head="e", relation="r", top=99)["share"].sum() == pytest.approx(1)
    proposals = model.populate().select(TRIPLE_COLUMNS).rows()
    assert proposals
    assert not set(proposals) & set(facts)
    return model


@pytest.mark.parametrize(
    "facts", [THREE_FACTS, TWELVE_FACTS, SINGLE_RELATION_FACTS], ids=["3", "12", "one relation"]
)
def test_full_preset_handles_tiny_graph(facts, tmp_path):
    entities = pl.DataFrame(ENTITY_TABLES["non-Latin"])
    train_and_check_queries(facts, tmp_path, plan=None, entities=entities)


@pytest.mark.parametrize("encoder", ENCODERS)
@pytest.mark.parametrize("table_name", ENTITY_TABLES)
def test_every_encoder_handles_degenerate_text(table_name, encoder, tmp_path):
    entities = pl.DataFrame(ENTITY_TABLES[table_name])
    model = train_and_check_queries(TWELVE_FACTS, tmp_path, entities=entities, encoder=encoder)
    assert model.report["encoder"] == (encoder or "Xenova/all-MiniLM-L6-v2")


@pytest.mark.parametrize("encoder", ENCODERS)
def test_every_encoder_handles_corpus_without_entity_names(encoder, tmp_path):
    corpus = tmp_path / "corpus.txt"
    corpus.write_text("These words name nothing.\n")
    train_and_check_queries(TWELVE_FACTS, tmp_path / "model", corpus=corpus, encoder=encoder)


def test_entity_table_without_graph_ids_is_ignored(tmp_path, caplog):
    entities = pl.DataFrame({"id": ["wd:a", "wd:b"], "name": ["oak", "elm"]})
    model = train_and_check_queries(TWELVE_FACTS, tmp_path / "model", entities=entities)
    assert "such as 'wd:a', and those of the facts such as 'a'" in caplog.text
    assert model.report["encoder"] is None
    baseline = train_and_check_queries(TWELVE_FACTS, tmp_path / "baseline")
    assert model.populate().equals(baseline.populate())


@pytest.mark.parametrize(("text_only_count", "kept_count"), [(20, 20), (21, 0)])
def test_text_only_entities_are_dropped_beyond_limit(
    text_only_count, kept_count, tmp_path, caplog, monkeypatch
):
    monkeypatch.setattr(dataset, "MAX_TEXT_ONLY_ENTITIES", 20)
    ids = [*"abc", *(f"other{i}" for i in range(text_only_count))]
    entities = pl.DataFrame({"id": ids, "name": [f"tree {entity}" for entity in ids]})
    model = train_and_check_queries(TWELVE_FACTS, tmp_path, entities=entities, encoder="words")
    assert len(model.vectors()) == 7 + kept_count
    assert model.vectors()["name"].count() == 3 + kept_count
    has_warning = "are ignored; to have such entities as answers, list 20" in caplog.text
    assert has_warning == (kept_count == 0)


def test_encoder_without_text_logs_warning(tmp_path, caplog):
    train_and_check_queries(TWELVE_FACTS, tmp_path, encoder="words")
    assert "there is no text, so `encoder` is not used" in caplog.text


def test_non_latin_names_predict_links_without_encoder():
    rng = np.random.default_rng(0)
    names = ["".join(rng.choice(list("бвгдклмнпрст"), 7)) for _ in range(400)]
    rows = [(f"town{i}", name, "") for i, name in enumerate(names)]
    rows += [(f"park{i}", f"парк {name}", "") for i, name in enumerate(names)]
    facts = [(f"park{i}", "in", f"town{i}") for i in range(400)]
    model = factfill.train(
        facts[200:],
        valid=facts[50:200],
        entities=pl.DataFrame(rows, ["id", "name", "description"], orient="row"),
        encoder="none",
        plan="quick",
        probabilities=False,
        dim=16,
        epochs=6,
        threads=1,
    )
    assert model.evaluate(facts[:50])["filtered"]["hits_at_1"] > 0.9
