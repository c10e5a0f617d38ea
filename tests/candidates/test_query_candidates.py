import numpy as np
from feature_samples import fit_base_models, get_geography_models

from factfill.candidates.query_candidates import (
    _EMBEDDING_CANDIDATES_PER_QUERY,
    retrieve_candidates,
)
from factfill.features.columns import FeatureMatrix
from factfill.graph.triples import HEAD, TAIL


def test_candidates_are_distinct_and_extend_embedding_top_k(train_embedding):
    geography = get_geography_models(train_embedding)
    base_models, queries = geography.base_models, geography.test[:40]
    scores = base_models.embedding.score_entities(TAIL, queries)
    candidates = retrieve_candidates(base_models, TAIL, queries, scores)
    scores[base_models.context.answers[TAIL].find_answers(queries)] = -np.inf
    for index, row in enumerate(scores):
        entities = candidates.triples[candidates.query_indices == index, TAIL].tolist()
        top_entities = np.argsort(-row)[:_EMBEDDING_CANDIDATES_PER_QUERY]
        assert len(set(entities)) == len(entities)
        assert set(top_entities) - {queries[index, HEAD]} <= set(entities)
    assert len(candidates.triples) > len(queries) * (_EMBEDDING_CANDIDATES_PER_QUERY + 10)
    assert np.isfinite(FeatureMatrix.from_features(candidates.compute_features()).values).all()


def test_held_out_self_loop_is_not_a_candidate(train_embedding):
    ring = [(i, "next", (i + 1) % 9) for i in range(9)]
    embedding, split = train_embedding(ring, epochs=1, valid=[(3, "next", 3)])
    base_models = fit_base_models(embedding, split.graph, is_stacked=True)
    queries = split.held_out.triples
    scores = embedding.score_entities(TAIL, queries)
    candidates = retrieve_candidates(base_models, TAIL, queries, scores)
    assert len(candidates.triples) > 5
    assert queries[0].tolist() not in candidates.triples.tolist()
