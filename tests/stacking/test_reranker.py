from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from factfill.candidates.query_candidates import retrieve_candidates
from factfill.features.columns import FeatureMatrix, build_features
from factfill.graph.triples import HEAD, TAIL
from factfill.stacking.reranker import _build_examples


def test_reranker_beats_embedding_on_test_triples(reranking):
    test, report = reranking.test, reranking.report
    assert reranking.compute_mrr(test, reranking.rescore) > reranking.compute_mrr(test) + 0.03
    assert report["fused"] > max(report["embedding"], report["frequency"])


@pytest.mark.parametrize("side", [HEAD, TAIL])
def test_rerank_scores_orders_known_answers_then_candidates_then_embedding(reranking, side):
    base_models, queries = reranking.base_models, reranking.test[:60]
    scores = base_models.embedding.score_entities(side, queries)
    candidates = retrieve_candidates(base_models, side, queries, scores)
    reranked = reranking.rescore(side, queries, scores)
    tiers = np.zeros(scores.shape, int)
    tiers[base_models.context.answers[side].find_answers(queries)] += 2
    tiers[candidates.query_indices, candidates.triples[:, side]] += 1
    assert tiers.max() == 2
    for before, after, tier in zip(scores, reranked, tiers, strict=True):
        assert (np.diff(tier[np.argsort(after)]) >= 0).all()
        assert (np.diff(after[tier == 0][np.argsort(before[tier == 0])]) >= 0).all()


def test_subsampled_examples_represent_all_negative_candidates(reranking):
    split, base_models = reranking.split, reranking.base_models
    triples = split.validation.triples
    scores = base_models.embedding.score_entities(TAIL, triples)
    candidates = retrieve_candidates(base_models, TAIL, triples, scores)
    index_feature = build_features(index=np.arange(len(candidates.triples)))
    candidates = replace(
        candidates, retrieval_features=index_feature | candidates.retrieval_features
    )
    examples, _ = _build_examples(split, 0, triples, np.arange(len(triples)), candidates, scores)

    is_answer = (candidates.triples == triples[candidates.query_indices]).all(axis=1)
    is_negative = ~split.positive_set.contains(candidates.triples)
    has_zero_target = examples.targets == 0
    indices = examples.features.values[:, 0].astype(int)
    assert indices[~has_zero_target].tolist() == np.flatnonzero(is_answer).tolist()
    assert is_negative[indices[has_zero_target]].all()
    all_features = FeatureMatrix.from_features(candidates.compute_features())
    assert (examples.features.values == all_features.values[indices]).all()
    assert has_zero_target.sum() < is_negative.sum() / 2
    total_weight = np.exp(examples.offsets[has_zero_target]).sum()
    assert total_weight == pytest.approx(is_negative.sum(), rel=0.04)


def test_top_softmax_probability_matches_top_1_accuracy(reranking):
    test, embedding = reranking.test, reranking.base_models.embedding
    top_probabilities, is_correct = [], []
    for side in (HEAD, TAIL):
        scores = reranking.rescore(side, test, embedding.score_entities(side, test))
        scores[reranking.split.known_answers[side].find_answers(test)] = -np.inf
        top_probabilities.append(softmax(scores, axis=1).max(axis=1))
        is_correct.append(scores.argmax(axis=1) == test[:, side])
    assert np.mean(top_probabilities) == pytest.approx(np.mean(is_correct), abs=0.07)
