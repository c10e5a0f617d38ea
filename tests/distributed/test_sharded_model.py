"""A sharded model gives the same results as the local model."""

import copy
import pickle

import numpy as np
import pytest
from inline_cluster import InlineCluster

from factfill.distributed import sharded_ranking, sharded_table
from factfill.distributed.sharded_model import ShardedModel
from factfill.distributed.sharded_table import InMemoryShards, LazyShardedTable
from factfill.embeddings.models import MODELS
from factfill.embeddings.models.base import ModelInitContext
from factfill.errors import FactfillError
from factfill.graph.indexes import AnswerIndex
from factfill.graph.triples import HEAD, RELATION, TAIL, GraphShape
from factfill.scoring.ranks import compute_ranks
from factfill.scoring.scorer import ALL_ENTITIES

SHAPE = GraphShape(entity_count=61, relation_count=3, triple_count=400)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(sharded_table, "_MIN_GATHER_BATCH_SIZE", 1)
    monkeypatch.setattr(sharded_table, "_MAX_GATHER_BATCH_SIZE", 24)
    monkeypatch.setattr(sharded_ranking, "_MIN_SHARD_BATCH_SIZE", 5)


def make_models(name, seed=0):
    """Return a local model, an equal sharded one, and triples.

    The parameters are small integers, so that sums are exact and many scores tie.
    """
    rng = np.random.default_rng(seed)
    model_class = MODELS[name]
    triples = np.unique(rng.integers(SHAPE[:2] + SHAPE[:1], size=(400, 3), dtype=np.int32), axis=0)
    hyperparameters = model_class.get_defaults(SHAPE).apply_overrides({"dim": 4})
    model = model_class.from_init_context(ModelInitContext(SHAPE, triples, hyperparameters, rng))
    for table in model.get_mutable_parameters().values():
        table[:] = rng.integers(-2, 3, table.shape)
    entity_table = LazyShardedTable(InlineCluster(), InMemoryShards(model.entities))
    sharded = ShardedModel(model._replace(entities=model.entities[:0]), entity_table)
    return model.snapshot(), sharded, triples


@pytest.mark.parametrize("name", ["complex", "pbe", "transe"])
def test_sharded_scores_equal_local_scores(name):
    local, sharded, triples = make_models(name)
    assert (sharded.name, sharded.entity_count, sharded.relation_count) == (name, 61, 3)
    for batch in (triples, triples[:0]):
        assert np.array_equal(sharded.score_triples(batch), local.score_triples(batch))
    assert np.array_equal(sharded.score_relations(triples), local.score_relations(triples))
    for side in (HEAD, TAIL):
        expected = local.score_triples(triples, side)
        assert np.array_equal(sharded.score_triples(triples, side), expected)
        for candidates in (ALL_ENTITIES, slice(None), slice(7, 30), np.array([40, 3, 11, 8])):
            expected = local.score_entities(side, triples, candidates)
            assert np.array_equal(sharded.score_entities(side, triples, candidates), expected)


@pytest.mark.parametrize("name", ["complex", "transe"])
@pytest.mark.parametrize(("slot", "candidate_count"), [(HEAD, 61), (TAIL, 50), (RELATION, 50)])
def test_sharded_ranks_equal_local_ranks_with_ties(name, slot, candidate_count):
    local, sharded, triples = make_models(name)
    queries = triples[::-5]
    known = AnswerIndex(triples[20:], slot)
    expected = compute_ranks(local, queries, known, 1, candidate_count=candidate_count)
    assert np.array_equal(sharded.rank_answers(queries, known, 1, candidate_count), expected)
    assert (expected.raw % 1).any()
    assert slot == RELATION or (expected.raw > expected.filtered).any()


def test_sharded_query_vectors_equal_local_query_vectors():
    local, sharded, triples = make_models("complex")
    expected = local.compute_query_vectors(HEAD, triples)
    assert np.array_equal(sharded._compute_query_vectors(HEAD, triples), expected)


def test_sharded_translational_model_has_no_answer_search():
    assert make_models("transe")[1].build_answer_search() is None


def test_update_average_and_merge_shards_preserve_row_order():
    average, sharded_average, _ = make_models("transe")
    latest, sharded_latest, _ = make_models("transe", seed=1)
    snapshot = average.snapshot()
    sharded_snapshot = sharded_average.snapshot()
    average.update_average(latest, 3)
    sharded_average.update_average(sharded_latest, 3)
    assert np.allclose(sharded_average.entity_table.merge_shards(2).join(), average.entities)
    assert np.allclose(sharded_average.local_model.relations, average.relations)
    assert np.array_equal(sharded_snapshot.entity_table.join(), snapshot.entities)


def test_load_parameters_replaces_shards_and_shared_tables():
    _, sharded, triples = make_models("complex")
    expected, source, _ = make_models("complex", seed=1)
    sharded.load_parameters(source.get_mutable_parameters())
    assert np.array_equal(sharded.score_triples(triples), expected.score_triples(triples))


@pytest.mark.parametrize("value", [-7.0, np.nan])
def test_compute_max_magnitude_includes_every_shard(value):
    local, sharded, _ = make_models("transe")
    local.entities[13, 2] = value
    entity_table = LazyShardedTable(InlineCluster(), InMemoryShards(local.entities))
    magnitude = ShardedModel(sharded.local_model, entity_table).compute_max_magnitude()
    assert magnitude == pytest.approx(abs(value), nan_ok=True)


@pytest.mark.parametrize("serialize", [pickle.dumps, copy.deepcopy])
def test_pickling_sharded_model_raises_with_fix(serialize):
    _, sharded, _ = make_models("transe")
    with pytest.raises(FactfillError, match="save it, and load it instead"):
        serialize(sharded)
