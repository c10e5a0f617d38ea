import numpy as np
import pytest
from model_samples import make_random_model
from numpy.testing import assert_allclose

from factfill.graph.triples import HEAD, TAIL


@pytest.mark.parametrize("side", [HEAD, TAIL], ids=["head", "tail"])
def test_answer_search_returns_high_ranking_entities_with_exact_scores(side):
    model, reference = make_random_model("complex", entity_count=2000)
    queries = reference.init_context.triples[:50]
    entities, scores = model.build_answer_search().search_answers(side, queries, 5)
    exact_scores = model.score_entities(side, queries)
    assert_allclose(scores, np.take_along_axis(exact_scores, entities, axis=1), atol=1e-6)
    assert (scores[:, 0] >= np.quantile(exact_scores, 0.99, axis=1)).all()
