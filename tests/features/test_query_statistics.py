import numpy as np
import pytest
from feature_samples import index_by_key
from rule_samples import sample_triples
from scipy.special import logsumexp

from factfill.features import query_statistics
from factfill.features.context import FeatureContext
from factfill.features.query_statistics import score_likely_queries
from factfill.features.scorer_features import compute_scorer_features
from factfill.graph.indexes import TripleSet
from factfill.graph.triples import HEAD, TAIL


@pytest.fixture(scope="module", params=["complex", "transe", "ntn"])
def scorer_and_context(request, train_embedding):
    facts = [(f"e{h}", f"r{r}", f"e{t}") for h, r, t in sample_triples(200, 30, 3)]
    scorer, split = train_embedding(facts, request.param, epochs=2)
    return scorer, FeatureContext(split.graph)


def test_query_statistics_match_naive_softmax_over_unknown_answers(scorer_and_context):
    scorer, context = scorer_and_context
    known = set(map(tuple, context.graph.triples.tolist()))
    results = score_likely_queries(scorer, 2.0, context, threads=2)
    candidates = set(map(tuple, results.candidates.triples.tolist()))
    assert not candidates & known
    for query in context.graph.triples[::20]:
        for anchor, side in [("head", TAIL), ("tail", HEAD)]:
            triples = np.tile(query, (30, 1))
            triples[:, side] = np.arange(30)
            is_unknown = np.array([tuple(triple) not in known for triple in triples.tolist()])
            triples = triples[is_unknown]
            scores = 2 * scorer.score_entities(side, query[None])[0, is_unknown]
            features = index_by_key(
                compute_scorer_features(scorer, 2.0, results.statistics, context.degrees, triples)
            )
            expected = {
                "filtered_log_probability": scores - np.logaddexp(logsumexp(scores), scores),
                "margin_to_best": scores - scores.max(),
            }
            for name, values in expected.items():
                assert features[f"{name}.{anchor}"] == pytest.approx(values.clip(-25), abs=2e-3)
            assert set(map(tuple, triples[np.argsort(-scores)[:4]].tolist())) <= candidates


def test_score_likely_queries_limits_scored_answers(scorer_and_context, monkeypatch):
    scorer, context = scorer_and_context
    monkeypatch.setattr(query_statistics, "MAX_SCORED_ANSWERS", 4)
    results = score_likely_queries(scorer, 1.0, context, threads=1)
    assert 0 < len(results.candidates.triples) <= 4 * len(results.statistics)


def test_approximate_search_finds_answers_outside_scored_candidates(train_embedding, monkeypatch):
    facts = list(map(tuple, sample_triples(3000, 700, 2).tolist()))
    scorer, split = train_embedding(facts, epochs=3)
    context = FeatureContext(split.graph)
    exact = score_likely_queries(scorer, 1.0, context, threads=1).statistics
    monkeypatch.setattr(query_statistics, "MAX_EXACT_SEARCH_SIZE", 100)
    monkeypatch.setattr(query_statistics, "_SCORED_ANSWERS_WITH_SEARCH", 20)
    approximate, candidates = score_likely_queries(scorer, 1.0, context, threads=1)
    assert approximate["key"].equals(exact["key"])
    assert np.isclose(approximate["unknown_max"], exact["unknown_max"], atol=1e-4).mean() > 0.5
    assert (approximate["unknown_max"] <= exact["unknown_max"] + 1e-4).all()
    assert not TripleSet.from_triples(split.graph.triples).contains(candidates.triples).any()
    assert np.unique(candidates.triples, axis=0, return_counts=True)[1].max() == 2
    multithreaded = score_likely_queries(scorer, 1.0, context, threads=2)
    np.testing.assert_equal(multithreaded.candidates.triples, candidates.triples)
