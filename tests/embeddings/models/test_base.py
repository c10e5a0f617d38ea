import numpy as np
import pytest
from model_samples import make_random_model
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from factfill.embeddings.models import MODELS
from factfill.errors import FactfillError


@pytest.mark.parametrize(
    ("name", "extra_keys"),
    [
        ("complex", ""),
        ("rescal", ""),
        ("transe", "norm"),
        ("transm", "norm weights"),
        ("pbe", "norm words"),
        ("ntn", "unit_count"),
        (
            "teke-r",
            "norm nodes counts node_vectors context_vectors entity_map pair_map mapped_nodes "
            "posting_offsets postings d_entities d_nodes",
        ),
    ],
)
def test_get_state_keys_match_file_format(name, extra_keys):
    model, _ = make_random_model(name)
    assert model.get_state().keys() == {"entities", "relations", *extra_keys.split()}


@pytest.mark.parametrize(
    ("name", "has_negatives", "expected"),
    [
        ("transe", False, []),
        ("pbe", False, ["sampler"]),
        ("jrme", False, ["sampler"]),
        ("rescal", False, ["norm", "regularisation"]),
        ("complex", False, ["norm", "margin", "sampler"]),
        ("complex", True, ["norm", "sampler"]),
    ],
)
def test_list_unused_hyperparameters_gives_public_keywords(name, has_negatives, expected):
    assert MODELS[name].list_unused_hyperparameters(has_negatives) == expected


@pytest.mark.parametrize("name", ["transe", "transh", "complex"])
def test_copy_parameters_into_larger_model_preserves_scores(name):
    source, reference = make_random_model(name)
    target, _ = make_random_model(name, entity_count=14, relation_count=5)
    target.copy_parameters(source)
    triples = reference.init_context.triples
    assert_array_equal(target.score_triples(triples), source.score_triples(triples))


def test_update_average_weights_steps_by_rising_factorial():
    model, _ = make_random_model("transe")
    average = model.snapshot()
    history = np.random.default_rng(0).normal(size=(6, *model.entities.shape))
    for step, entities in enumerate(history, 1):
        model.entities[:] = entities
        average.update_average(model, step)
    weights = [step * (step + 1) * (step + 2) * (step + 3) for step in range(1, 7)]
    assert_allclose(average.entities, np.average(history, axis=0, weights=weights), atol=1e-6)


@pytest.mark.parametrize("name", ["pbe", "teke-e"])
def test_load_parameters_restores_mutable_parameters_in_place(name):
    model, _ = make_random_model(name)
    tables = model.get_mutable_parameters()
    saved = {field: table.copy() for field, table in tables.items()}
    for table in tables.values():
        table += 1
    model.load_parameters(saved)
    for field, table in tables.items():
        assert_array_equal(table, saved[field])


@pytest.mark.parametrize("name", MODELS)
def test_mutable_parameters_are_the_fields_that_snapshot_does_not_share(name):
    model, _ = make_random_model(name)
    snapshot = model.snapshot()
    unshared = {
        field for field in model._fields if getattr(model, field) is not getattr(snapshot, field)
    }
    assert model.get_mutable_parameters().keys() == unshared


@pytest.mark.parametrize("value", [50, -50, np.nan])
def test_compute_max_magnitude_covers_every_table_and_propagates_nan(value):
    model, _ = make_random_model("pbe")
    model.words[2, 3] = value
    assert_array_equal(model.compute_max_magnitude(), abs(value))


def test_get_relation_vectors_includes_reciprocals_and_weights():
    complex_model, _ = make_random_model("complex")
    assert_array_equal(
        complex_model.get_relation_vectors()[1], complex_model.relations[[1, 4]].ravel()
    )
    transm, _ = make_random_model("transm")
    assert_array_equal(transm.get_relation_vectors()[1], [*transm.relations[1], transm.weights[1]])


def test_get_relation_vectors_rejects_unstructured():
    with pytest.raises(FactfillError, match="no relation vectors"):
        make_random_model("unstructured")[0].get_relation_vectors()


@pytest.mark.parametrize(
    ("norm", "metric"), [("l1", "cityblock"), ("l2", "euclidean"), ("squared", "euclidean")]
)
def test_translational_entity_similarities_are_negative_distances(norm, metric):
    model, _ = make_random_model("transe", norm=norm)
    measure, scores = model.compute_entity_similarities(3)
    assert measure == "distance"
    assert_allclose(scores, -cdist(model.entities[[3]], model.entities, metric)[0], atol=1e-3)


def test_default_entity_similarities_are_cosines_and_zero_for_zero_vector():
    model, _ = make_random_model("complex")
    expected = 1 - cdist(model.entities[[3]], model.entities, "cosine")[0]
    model.entities[5] = expected[5] = 0
    measure, scores = model.compute_entity_similarities(3)
    assert measure == "similarity"
    assert_allclose(scores, expected, atol=1e-6)
