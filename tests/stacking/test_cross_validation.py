from dataclasses import replace

import numpy as np
import pytest
from feature_samples import fit_base_models

from factfill.candidates.query_candidates import retrieve_candidates
from factfill.features.columns import FeatureMatrix
from factfill.graph.degrees import get_relation_sides
from factfill.graph.triples import HEAD, RELATION, TAIL
from factfill.stacking.training_set import assign_query_folds


def test_reported_mrr_matches_evaluation_with_out_of_fold_mlp(reranking):
    def rescore_out_of_fold(side, queries, scores):
        candidates = retrieve_candidates(reranking.base_models, side, queries, scores)
        logits = reranking.reranker.predict_logits(
            FeatureMatrix.from_features(candidates.compute_features()),
            get_relation_sides(candidates.triples, side),
            assign_query_folds(candidates.triples, side),
        )
        reranked = scores - 1000
        reranked[candidates.query_indices, candidates.triples[:, side]] = logits
        return reranked

    triples, report = reranking.split.validation.triples, reranking.report
    assert report["facts"] == len(triples)
    expected_mrr = reranking.compute_mrr(triples, rescore_out_of_fold)
    assert report["fused"] == pytest.approx(expected_mrr, abs=1e-4)
    assert report["embedding"] == pytest.approx(reranking.compute_mrr(triples), abs=1e-4)


def test_reported_gain_predicts_gain_on_test_triples(reranking):
    test, report = reranking.test, reranking.report
    test_gain = reranking.compute_mrr(test, reranking.rescore) - reranking.compute_mrr(test)
    assert report["fused"] - report["embedding"] == pytest.approx(test_gain, abs=0.05)


def test_frequency_baseline_matches_naive_counts(reranking):
    split = reranking.split
    training, entity_count = split.graph.triples, split.graph.shape.entity_count
    known = set(map(tuple, split.known_triples.tolist()))
    reciprocal_ranks = []
    for triple in split.validation.triples.tolist():
        for side in (HEAD, TAIL):
            answers = training[training[:, RELATION] == triple[RELATION], side]
            counts = np.bincount(answers, minlength=entity_count)
            competitors = [
                entity
                for entity in range(entity_count)
                if (*triple[:side], entity, *triple[side + 1 :]) not in known
            ]
            half_ranks = np.sign(counts[competitors] - counts[triple[side]]) + 1
            reciprocal_ranks.append(1 / (1 + half_ranks.sum() / 2))
    assert reranking.report["frequency"] == pytest.approx(np.mean(reciprocal_ranks))


def test_select_reranker_usually_rejects_reranker_on_random_graph(train_embedding, fit_reranker):
    rejection_count = 0
    for seed in range(3):  # by chance, one reranker in six leads by a standard error
        triples = np.random.default_rng(seed).integers((300, 4, 300), size=(2000, 3))
        embedding, split = train_embedding(list(map(tuple, triples.tolist())), epochs=3)
        base_models = fit_base_models(embedding, split.graph, is_stacked=True)
        reranker, report = fit_reranker(split, base_models)
        assert report["fused"] < 2 * np.mean(1 / np.arange(1, 301))
        assert (reranker is None) == (report["fused"] == report["embedding"])
        rejection_count += reranker is None
    assert rejection_count >= 2


def test_select_reranker_fits_none_on_small_holdout(reranking, fit_reranker):
    held_out = reranking.split.held_out
    split = replace(reranking.split, held_out=held_out[np.arange(len(held_out)) < 20])
    reranker, report = fit_reranker(split, reranking.base_models)
    assert (reranker, report["ranker"], report["facts"]) == (None, False, 20)
