"""A relation is trusted only if it clearly beats the frequency baseline."""

import numpy as np
import polars as pl
import pytest
from inline_cluster import use_inline_cluster
from scipy import stats

import factfill
from factfill.graph.degrees import DegreeIndex
from factfill.graph.triples import HEAD, TAIL, GraphShape, to_triple_frame
from factfill.graph.vocabulary import Vocabulary
from factfill.pipeline import second_stage
from factfill.stacking.relation_quality import summarize_by_relation

VALUE_COUNT = 8


def summarize_ranks(model_ranks, baseline_ranks, split_count=1):
    """Summarize an N-to-1 relation with these tail ranks. Its head ranks favor the model."""
    triples = np.array([(head, 0, 0) for head in range(len(model_ranks))], np.int32)
    frame = to_triple_frame(triples)
    tails = frame.with_columns(side=TAIL, fused=1 / model_ranks, frequency=1 / baseline_ranks)
    heads = frame.with_columns(side=HEAD, fused=0.5, frequency=0.01)
    degrees = DegreeIndex(triples, GraphShape(len(triples), 1, len(triples)))
    table = pl.concat([heads, tails] * split_count)
    return summarize_by_relation(table, degrees, Vocabulary(pl.Series(["r"])))["r"]


def create_facts(seed, entity_count=400):
    """`color` follows from the group, and each `random` relation is independent of everything."""
    rng, facts = np.random.default_rng(seed), []
    for i, group in enumerate(rng.integers(VALUE_COUNT, size=entity_count)):
        facts += [(f"e{i}", name, f"{name}{group}") for name in ("group", "color", "shape")]
        facts += [(f"e{i}", f"random{j}", f"v{j}_{rng.integers(VALUE_COUNT)}") for j in range(3)]
    return facts


def test_trust_agrees_with_paired_t_test():
    rng, outcomes = np.random.default_rng(0), set()
    for _ in range(100):
        count, model_limit = rng.integers(10, 400), rng.integers(4, 30)
        model_ranks = rng.integers(1, model_limit, count)
        baseline_ranks = rng.integers(1, model_limit * rng.uniform(1, 2), count)
        model, baseline = 1 / model_ranks, 1 / baseline_ranks
        is_significant = stats.ttest_rel(model, baseline, alternative="greater").pvalue < 0.01
        expected = is_significant and model.mean() >= max(0.2, baseline.mean() + 0.05)
        row = summarize_ranks(model_ranks, baseline_ranks, split_count=rng.integers(1, 4))
        assert row["trusted"] == expected
        assert row["gain"] == pytest.approx(model.mean() - baseline.mean())
        outcomes.add(row["trusted"])
    assert outcomes == {True, False}


@pytest.mark.parametrize("count", [10, 40, 200])
def test_false_positive_rate_is_near_significance_level(count):
    ranks = np.random.default_rng(count).integers(1, VALUE_COUNT + 1, (300, 2, count))
    assert np.mean([summarize_ranks(*pair)["trusted"] for pair in ranks]) <= 0.025


def test_repeated_triples_do_not_reach_minimum_count():
    assert summarize_ranks(np.ones(9), np.full(9, 8), split_count=3)["trusted"] is None
    assert summarize_ranks(np.ones(10), np.full(10, 8))["trusted"] is True


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("options", [{"plan": "short"}, {"model": "complex"}], ids=str)
def test_only_learnable_relations_are_trusted(options, seed):
    model = factfill.train(
        create_facts(seed), dim=16, seed=seed, probabilities=False, threads=1, **options
    )
    by_relation = model.report["ranking"]["by_relation"]
    assert {name: row["trusted"] for name, row in by_relation.items()} == {
        name: not name.startswith("random") for name in model.relation_ids
    }


@pytest.mark.parametrize("is_sharded", [False, True])
def test_single_model_ranking_matches_naive_ranks(is_sharded, geography_splits, monkeypatch):
    options = use_inline_cluster(monkeypatch) if is_sharded else {"threads": 1}
    train = geography_splits.train
    ids, pairs = {item for row in train for item in row}, {(t, h) for h, _, t in train}
    valid = [row for row in geography_splits.valid if ids >= set(row) and row[::2] not in pairs]
    model = factfill.train(
        train, valid=valid, model="complex", dim=8, epochs=2, probabilities=False, **options
    )
    by_relation = model.report["ranking"]["by_relation"]
    known, entities = {*train, *valid}, {entity for row in train for entity in row[::2]}

    def compute_frequency_rank(fact, side):
        answers = [row[side] for row in train if row[1] == fact[1]]
        target = answers.count(fact[side])
        counts = [
            answers.count(entity)
            for entity in entities
            if (*fact[:side], entity, *fact[side + 1 :]) not in known
        ]
        return 1 + sum((count > target) + (count == target) / 2 for count in counts)

    expected = model.evaluate(valid)["by_relation"]
    assert by_relation.keys() == expected.keys()
    for name, row in by_relation.items():
        facts = [fact for fact in valid if fact[1] == name]
        ranks = np.array([compute_frequency_rank(fact, side) for fact in facts for side in (0, 2)])
        assert row["facts"] == len(facts)
        assert row["frequency"] == pytest.approx(np.mean(1 / ranks))
        assert row["fused"] == pytest.approx(expected[name]["mrr"], abs=1e-3)


def test_single_model_ranking_is_bounded_and_changes_no_result(monkeypatch):
    options = {"model": "complex", "dim": 8, "epochs": 2, "threads": 1}
    monkeypatch.setattr("factfill.stacking.cross_validation.compute_sample_size", lambda _: 25)
    model = factfill.train(create_facts(0, 200), **options)
    assert model.report["ranking"]["facts"] == 25 < model.report["held_out"]
    monkeypatch.setattr(second_stage, "evaluate_embedding", lambda *_: None)
    assert model.populate().equals(factfill.train(create_facts(0, 200), **options).populate())
