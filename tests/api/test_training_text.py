"""`train` with `entities` and `corpus`, for the embedding models that read text."""

import polars as pl

import factfill
from factfill.demo import geography


def test_pbe_learns_mentions_from_an_unannotated_corpus(mention_dataset, tmp_path):
    splits = mention_dataset.train, mention_dataset.test
    corpus = tmp_path / "corpus.txt"
    corpus.write_text(
        "".join(f"{h} {mention} {t}.\n" for rows in splits for h, _, t, _, mention in rows)
    )
    train, test = ([row[:3] for row in rows] for rows in splits)
    options = {"model": "pbe", "dim": 16, "epochs": 30, "threads": 1}
    factfill.train(train, corpus=corpus, out=tmp_path / "model", **options)
    report = factfill.load(tmp_path / "model").evaluate(test, task="relation")
    assert report["with_mention"] == len(test)
    assert report["raw"]["hits_at_1"] > 0.9
    baseline_report = factfill.train(train, **options).evaluate(test, task="relation")
    assert baseline_report["raw"]["hits_at_1"] < 0.6


def test_pbe_extracts_mentions_from_descriptions(geography_splits):
    options = {"model": "pbe", "dim": 32, "epochs": 8, "probabilities": False, "threads": 1}
    model = factfill.train(geography_splits.train, entities=geography.load_entities(), **options)
    assert model.report["mentions"] > 100


def test_teke_text_only_entities_can_be_queried_but_are_not_candidates(geography_splits):
    originals = geography.load_entities()
    copies = originals.with_columns(id="copy of " + pl.col("id"))
    model = factfill.train(
        geography_splits.train,
        valid=geography_splits.valid,
        model="teke-e",
        entities=pl.concat([originals, copies]).drop("type"),
        dim=32,
        epochs=2,
        threads=1,
    )

    answers = model.predict(head="copy of France", relation="in_continent", top=10_000)["tail"]
    assert not answers.str.starts_with("copy of").any()
    assert not model.populate(top=10_000)["tail"].str.starts_with("copy of").any()
    metrics = model.evaluate([("France", "in_continent", "copy of Asia")])["by_side"]["tail"]
    assert metrics["mean_rank"] <= len(answers) + 2
