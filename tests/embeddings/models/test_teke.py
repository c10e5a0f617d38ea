import numpy as np
import pytest
from model_samples import make_random_model, make_random_triples
from numpy.testing import assert_allclose, assert_array_equal

from factfill.embeddings.models.teke import PAIR_LEARNING_RATE_SCALE
from factfill.text.contexts import PADDING


@pytest.mark.parametrize("name", ["teke-e", "teke-h", "teke-r"])
def test_teke_shared_update_changes_maps_and_preserves_base_entities(name):
    model, reference = make_random_model(name)
    rng = np.random.default_rng(0)

    def compute_update(field, gradient):
        update = rng.uniform(-0.1, 0.1, gradient.shape).astype(np.float32)
        reference.tables[field] += update * (PAIR_LEARNING_RATE_SCALE if field == "pair_map" else 1)
        return update

    triples = make_random_triples(60, entity_count=11, relation_count=3)
    initial_scores = model.score_triples(triples)
    model.update_shared_parameters(compute_update, 0.0)
    expected = [reference.score_triple(*triple) for triple in triples]
    assert_allclose(model.score_triples(triples), expected, atol=1e-5)
    assert np.abs(model.score_triples(triples) - initial_scores).max() > 0.01


def test_teke_resize_init_context_reindexes_contexts_and_pads_new_entities():
    model, _ = make_random_model("teke-e")
    init_context = make_random_model("teke-e", entity_count=13)[1].init_context
    entity_indices = np.delete(np.arange(13), [2, 7])
    contexts = model.resize_init_context(init_context, entity_indices).contexts
    assert contexts.vectors is model.node_vectors
    assert_array_equal(contexts.nodes[entity_indices], model.nodes)
    assert_array_equal(contexts.counts[entity_indices], model.counts)
    assert (contexts.nodes[[2, 7]] == PADDING).all()
    assert not contexts.counts[[2, 7]].any()
