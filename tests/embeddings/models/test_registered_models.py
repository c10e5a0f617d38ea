"""Tests that run for every model in `MODELS`."""

from functools import cache

import numpy as np
import pytest
from model_formulas import (
    NORM_FORMULAS,
    RESIDUAL_FORMULAS,
    compute_margin_loss,
    compute_numerical_gradient,
)
from model_samples import (
    apply_sgd_step,
    get_clustered_split,
    make_random_model,
    make_random_triples,
    train_model,
)
from numpy.testing import assert_allclose, assert_array_equal

from factfill.embeddings.models import MODELS, get_model_class
from factfill.embeddings.training.losses import MarginLoss
from factfill.errors import FactfillError
from factfill.graph.triples import HEAD, RELATION, TAIL
from factfill.scoring.ranks import compute_ranks
from factfill.scoring.scorer import ALL_ENTITIES
from factfill.scoring.tiling import score_in_tiles
from factfill.storage.model_directory import read_groups, write_groups

parametrize_models = pytest.mark.parametrize("name", MODELS)
parametrize_models_and_norms = pytest.mark.parametrize(
    ("name", "norm"),
    [
        (name, norm)
        for name in MODELS
        for norm in (NORM_FORMULAS if name in RESIDUAL_FORMULAS else ["l2"])
    ],
)
DIM = 38  # long enough for SIMD instructions, with a remainder
QUERIES = make_random_triples(14, entity_count=11, relation_count=3, seed=1)
CANDIDATES = np.array([9, 0, 4, 5, 2], np.int32)


@cache
def get_trained_model(name):
    return train_model(name).model


def compute_expected_scores(reference, slot, queries):
    """[queries, all values of `slot`], one triple at a time."""
    score_triple = {
        HEAD: reference.score_head,
        RELATION: reference.score_triple,
        TAIL: reference.score_tail,
    }[slot]
    shape = reference.init_context.shape
    values = range(shape.relation_count if slot == RELATION else shape.entity_count)
    return np.array(
        [
            [score_triple(*query[:slot], value, *query[slot + 1 :]) for value in values]
            for query in queries
        ]
    )


def get_normals(relations):
    return np.split(relations, 2, axis=1)[1]


@parametrize_models_and_norms
def test_score_triples_matches_formula(name, norm):
    model, reference = make_random_model(name, dim=DIM, norm=norm)
    triples = np.array(list(np.ndindex(11, 3, 11)), np.int32)
    expected = [reference.score_triple(*triple) for triple in triples]
    assert_allclose(model.score_triples(triples), expected, rtol=1e-4, atol=1e-6)


@parametrize_models
def test_score_triples_with_side_matches_directed_formula(name):
    model, reference = make_random_model(name, dim=DIM)
    for side, score_triple in ((HEAD, reference.score_head), (TAIL, reference.score_tail)):
        expected = [score_triple(*triple) for triple in QUERIES]
        assert_allclose(model.score_triples(QUERIES, side), expected, rtol=1e-4, atol=1e-6)


@parametrize_models_and_norms
@pytest.mark.parametrize("positive", [(0, 1, 5), (5, 1, 5)], ids=["distinct", "self_loop"])
def test_sgd_step_matches_numerical_gradient(name, norm, positive):
    model, reference = make_random_model(name, dim=6, norm=norm)
    learning_rate = 0.01
    margin = 20
    h, r, t = positive
    group = [positive, (6, r, t), (h, r, 4), (h, 2, t), (h, r, 1)]

    def compute_loss():
        return compute_margin_loss([reference.score_tail(*triple) for triple in group], margin, 0.7)

    loss = MarginLoss(margin=np.float32(margin))
    actual_loss = apply_sgd_step(model, loss, group, learning_rate, confidence=0.7)
    assert actual_loss == pytest.approx(compute_loss(), rel=1e-5)

    tables = reference.tables
    gradients = {
        field: compute_numerical_gradient(compute_loss, table) for field, table in tables.items()
    }
    expected_tables = {
        field: tables[field] - learning_rate * gradients[field]
        for field in ("entities", "relations")
    }
    if name in ("transh", "teke-h"):
        normals = get_normals(expected_tables["relations"])[1:]
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    if reference.is_teke:
        expected_tables["entities"] += reference.context_vectors @ tables["entity_map"]
    for field, expected in expected_tables.items():
        assert_allclose(getattr(model, field), expected, atol=1e-6, err_msg=field)

    shared_gradients = {}

    def record_gradient(field, gradient):
        shared_gradients[field] = gradient.copy()
        return np.zeros_like(gradient)

    model.update_shared_parameters(record_gradient, 0.0)
    assert shared_gradients.keys() == tables.keys() - {"entities", "relations", "words"}
    for field, gradient in shared_gradients.items():
        assert_allclose(gradient, gradients[field], atol=1e-5, err_msg=field)


@parametrize_models_and_norms
@pytest.mark.parametrize("side", [HEAD, TAIL], ids=["head", "tail"])
def test_score_entities_matches_formula(name, norm, side):
    model, reference = make_random_model(name, dim=DIM, norm=norm)
    queries = QUERIES[QUERIES[:, RELATION] == 1] if model.requires_single_relation else QUERIES
    expected = compute_expected_scores(reference, side, queries)
    # Distances are computed as √(‖q‖² + ‖c‖² − 2 q·c), which is imprecise near zero.
    tolerance = np.where(np.abs(expected) < 1e-6, 1e-3, 2e-5)
    for candidates in (ALL_ENTITIES, CANDIDATES):
        error = model.score_entities(side, queries, candidates) - expected[:, candidates]
        assert (np.abs(error) < tolerance[:, candidates]).all()


@parametrize_models
def test_score_relations_matches_formula(name):
    model, reference = make_random_model(name, dim=DIM)
    expected = compute_expected_scores(reference, RELATION, QUERIES)
    assert_allclose(model.score_relations(QUERIES), expected, atol=1e-5)


@parametrize_models
@pytest.mark.parametrize("slot", [HEAD, RELATION, TAIL], ids=["head", "relation", "tail"])
def test_score_in_tiles_matches_formula(name, slot, monkeypatch):
    monkeypatch.setattr("factfill.scoring.tiling.TILE_SIZE", 40)
    model, reference = make_random_model(name, dim=DIM, norm="squared")
    queries = np.concatenate([QUERIES, QUERIES[:3]])
    expected = compute_expected_scores(reference, slot, queries)
    actual = np.full_like(expected, np.nan)
    for tile in score_in_tiles(model, slot, queries, lambda tile: tile, threads=2):
        actual[tile.query_indices] = tile.scores[tile.rows]
    assert_allclose(actual, expected, atol=1e-5)


@parametrize_models
def test_training_ranks_clustered_graph_better_than_random(name):
    split = get_clustered_split()
    model = get_trained_model(name)
    for slot in [RELATION] if name == "jrme" else [HEAD, TAIL]:
        candidate_count = model.relation_count if slot == RELATION else model.entity_count
        ranks = compute_ranks(model, split.validation.triples, split.known_answers[slot], threads=1)
        random_zero_based_rank = (candidate_count - 1) / 2
        assert (ranks.filtered - 1).mean() < random_zero_based_rank / 4


@pytest.mark.parametrize("name", [name for name in MODELS if name not in ("pbe", "complex")])
def test_training_keeps_entities_in_unit_ball(name):
    # TEKE updates A once more after it last clips its entities.
    tolerance = 0.02 if name.startswith("teke") else 1e-5
    assert np.linalg.norm(get_trained_model(name).entities, axis=1).max() <= 1 + tolerance


@pytest.mark.parametrize("name", ["transh", "teke-h"])
def test_training_keeps_hyperplane_normals_at_unit_norm(name):
    normals = get_normals(train_model(name, epochs=5).model.relations)
    assert_allclose(np.linalg.norm(normals, axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("name", ["transr", "teke-r", "se", "rescal"])
def test_training_bounds_matrix_norm_by_identity(name):
    model = get_trained_model(name)
    matrix_count = 2 if name == "se" else 1
    squared_norms = (model.relations[:, -matrix_count * model.dim**2 :] ** 2).sum(axis=1)
    assert squared_norms.max() <= matrix_count * model.dim + 1e-3


@parametrize_models
def test_scores_are_independent_of_batch_and_survive_reload(name, tmp_path):
    model = get_trained_model(name)
    triples = get_clustered_split().validation.triples
    write_groups(tmp_path, {"model": model.get_state()})
    loaded = get_model_class(name).from_state(read_groups(tmp_path).groups["model"])
    scores = model.score_triples(triples)
    assert_array_equal(loaded.score_triples(triples), scores)
    assert_array_equal([loaded.score_triples(triple[None])[0] for triple in triples], scores)
    for side in (HEAD, TAIL):
        expected = model.score_entities(side, triples[:1])
        assert_array_equal(loaded.score_entities(side, triples[:1]), expected)


@parametrize_models
def test_single_thread_training_is_deterministic_per_seed(name):
    first, repeated, other = (train_model(name, seed=seed, epochs=2).model for seed in (1, 1, 2))
    for field in first.trainable_fields:
        assert_array_equal(getattr(first, field), getattr(repeated, field))
    assert not np.array_equal(first.entities, other.entities)


@parametrize_models
def test_divergence_error_names_learning_rate(name):
    with pytest.raises(FactfillError, match="`learning_rate`"):
        train_model(name, learning_rate=1e30, epochs=3)
