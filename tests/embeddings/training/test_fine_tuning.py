from dataclasses import replace

import numpy as np
import pytest
from model_samples import get_clustered_split, make_init_context, make_random_model, train_model
from numpy.testing import assert_allclose

from factfill.embeddings.training.fine_tuning import fine_tune_model, resize_model
from factfill.embeddings.training.loop import TrainingTriples
from factfill.graph.triples import HEAD, TAIL, GraphShape


@pytest.mark.parametrize("name", ["complex", "transe", "teke-e"])
def test_resize_model_preserves_scores_of_reindexed_entities(name):
    model, reference = make_random_model(name)
    triples = reference.init_context.triples
    entity_indices = np.random.default_rng(0).permutation(15)[:11].astype(np.int32)
    reindexed = triples.copy()
    reindexed[:, ::2] = entity_indices[triples[:, ::2]]
    init_context = replace(reference.init_context, shape=GraphShape(15, 5, len(triples)))
    resized = resize_model(model, init_context, entity_indices, threads=1)
    assert (resized.entity_count, resized.relation_count) == (15, 5)
    assert_allclose(resized.score_triples(reindexed), model.score_triples(triples), atol=1e-6)


@pytest.mark.parametrize("name", ["complex", "transe"])
def test_fine_tune_model_learns_new_entity_without_forgetting(name):
    graph = get_clustered_split().graph
    training_triples = TrainingTriples(graph.triples, graph.positives.confidence)
    is_new = (graph.triples[:, [HEAD, TAIL]] == 0).any(axis=1)
    old_triples = training_triples.select_rows(np.flatnonzero(~is_new))
    model = train_model(name, training_triples=old_triples).model

    def compute_mrr(mask):
        known = get_clustered_split().known_answers[TAIL]
        ranks = model.rank_answers(graph.triples[mask], known, 1, graph.candidate_count)
        return np.mean(1 / ranks.filtered)

    new_mrr = compute_mrr(is_new)
    old_mrr = compute_mrr(~is_new)
    init_context = make_init_context(name, graph.shape, graph.triples)
    fine_tune_model(model, init_context, training_triples, is_new, graph.triples[:0], 30, 1)
    assert compute_mrr(is_new) > new_mrr + 0.3
    assert compute_mrr(~is_new) > old_mrr - 0.05
