"""Entity and relation prediction against loops over the user's ids."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import sem
from toy_dataset import get_toy_dataset

from factfill import FactfillError
from factfill.evaluation.link_prediction import (
    evaluate_entity_prediction,
    evaluate_relation_prediction,
)
from factfill.graph.triples import HEAD, RELATION, SIDES, TAIL


@pytest.fixture
def toy():
    return get_toy_dataset()


def compute_naive_rank(toy, fact, slot, is_filtered, mention_vector=None):
    candidates = toy.relations if slot == RELATION else toy.entities
    heads, tails = ([entity] if entity in toy.entities else toy.entities for entity in fact[::2])
    is_covered = toy.is_covered(fact)
    can_marginalize = (
        slot == RELATION and fact[RELATION] in toy.relations and 1 in (len(heads), len(tails))
    )
    if not (is_covered or can_marginalize):
        return (len(candidates) + 1) / 2

    def score_candidate(triple):
        r = triple[RELATION]
        pairs = [triple[::2]] if is_covered else product(heads, tails)
        score = np.logaddexp.reduce([toy.score_fact(h, r, t) for h, t in pairs])
        return score + (0 if mention_vector is None else mention_vector @ toy.vectors[r])

    excluded = {*toy.train, *toy.valid, *toy.test} if is_filtered and is_covered else {fact}
    competitors = ((*fact[:slot], name, *fact[slot + 1 :]) for name in candidates)
    scores = np.array([score_candidate(triple) for triple in competitors if triple not in excluded])
    target = score_candidate(fact)
    return 1 + np.sum(scores > target) + np.sum(scores == target) / 2


def compute_naive_metrics(ranks, **extra_values):
    hits = {f"hits_at_{k}": np.mean([rank <= k for rank in ranks]) for k in (1, 3, 10)}
    mrr = np.mean([1 / rank for rank in ranks])
    return pytest.approx({"mrr": mrr, "mean_rank": np.mean(ranks), **hits, **extra_values})


def compute_naive_cardinality(toy, relation):
    facts = [fact for fact in toy.train if fact[RELATION] == relation]
    answer_counts = (len(facts) / len({fact[anchor] for fact in facts}) for anchor in (TAIL, HEAD))
    return "-".join("N" if count >= 1.5 else "1" for count in answer_counts)


@pytest.mark.parametrize("threads", [1, 2])
def test_entity_prediction_report_matches_naive_ranks(toy, threads):
    def compute_metrics(subset, sides=(HEAD, TAIL), is_filtered=True, **extra_values):
        ranks = [compute_naive_rank(toy, *query, is_filtered) for query in product(subset, sides)]
        return compute_naive_metrics(ranks, **extra_values)

    report = evaluate_entity_prediction(toy.transe, toy.split, toy.make_rows(toy.test), threads)
    assert (report["facts"], report["unseen"]) == (33, 33 - sum(map(toy.is_covered, toy.test)))
    assert report["raw"] == compute_metrics(toy.test, is_filtered=False)
    assert report["filtered"] == compute_metrics(toy.test)
    assert report["filtered"] != report["raw"]
    for name, side in SIDES.items():
        assert report["by_side"][name] == compute_metrics(toy.test, [side])
    for relation in [*toy.relations, "unknown_relation"]:
        facts = [fact for fact in toy.test if fact[RELATION] == relation]
        assert report["by_relation"][relation] == compute_metrics(facts, facts=len(facts))
    cardinalities = {r: compute_naive_cardinality(toy, r) for r in toy.relations}
    for cardinality in ("1-1", "1-N", "N-1", "N-N"):
        facts = [fact for fact in toy.test if cardinalities.get(fact[RELATION]) == cardinality]
        by_side = {name: compute_metrics(facts, [side]) for name, side in SIDES.items()}
        assert report["by_kind"][cardinality] == {"facts": len(facts), **by_side}


@pytest.mark.parametrize("has_mentions", [False, True])
def test_relation_prediction_report_matches_naive_ranks(toy, has_mentions):
    vectors = np.random.default_rng(0).integers(1, 4, (len(toy.test), 4)).astype(np.float32)
    vectors[::3] = 0
    vectors *= has_mentions
    mention_logits = (vectors @ toy.pbe.relations.T).__getitem__ if has_mentions else None
    test_rows = toy.make_rows(toy.test)
    report = evaluate_relation_prediction(toy.pbe, toy.split, test_rows, mention_logits, 1)
    assert report["with_mention"] == 22 * has_mentions
    for key, is_filtered in {"raw": False, "filtered": True}.items():
        ranks = [
            compute_naive_rank(toy, fact, RELATION, is_filtered, vector)
            for fact, vector in zip(toy.test, vectors, strict=True)
        ]
        assert report[key] == compute_naive_metrics(ranks)


def test_constant_scorer_gets_middle_rank(toy):
    constant = toy.transe._replace(entities=toy.transe.entities * 0)
    report = evaluate_entity_prediction(constant, toy.split, toy.make_rows(toy.test), 1)
    assert report["raw"]["mean_rank"] == (len(toy.entities) + 1) / 2


def test_entity_prediction_rejects_non_finite_scores(toy):
    diverged = toy.transe._replace(entities=toy.transe.entities * np.nan)
    with pytest.raises(FactfillError, match="not finite"):
        evaluate_entity_prediction(diverged, toy.split, toy.make_rows(toy.test), 1)


def test_sampled_evaluation_filters_by_all_test_triples_and_reports_standard_error(toy):
    sample = [toy.test[i] for i in np.random.default_rng(0).permutation(33)[:20]]
    ranks = np.array(
        [[compute_naive_rank(toy, fact, side, True) for side in (HEAD, TAIL)] for fact in sample]
    )
    test_rows = toy.make_rows(toy.test)
    report = evaluate_entity_prediction(toy.transe, toy.split, test_rows, 1, sample_size=20)
    assert (report["facts"], report["sampled_from"]) == (20, 33)
    assert report["filtered"] == compute_naive_metrics(ranks.ravel())
    assert report["mrr_error"] == pytest.approx(sem((1 / ranks).mean(axis=1)))
