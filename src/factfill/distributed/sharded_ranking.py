"""Exact ranks over shards: each shard counts its rows that outscore an answer."""

from typing import NamedTuple

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.distributed.partial_models import attach_entities
from factfill.distributed.ray_client import ObjectRef
from factfill.distributed.sharded_table import ShardedTable
from factfill.embeddings.models.base import EmbeddingModel
from factfill.graph.indexes import AnswerIndex, compute_query_keys
from factfill.graph.triples import HEAD, TAIL, get_opposite_side
from factfill.scoring.scorer import Ranks

_MIN_SHARD_BATCH_SIZE = 128
"""Triples that a shard ranks at once. Their gathered rows are also scored, which is wasted work."""


class _RankingBatch(NamedTuple):
    triples: IntArray
    side: int
    known_triples: IntArray
    """The known answers of the same queries."""
    entities: IntArray
    """The distinct entities of `triples`, ascending."""
    vectors: FloatArray
    """Of `entities`."""


def compute_sharded_ranks(
    model_ref: ObjectRef,
    table: ShardedTable,
    triples: IntArray,
    known: AnswerIndex,
    candidate_count: int,
) -> Ranks:
    """Return the result of `compute_ranks` for heads or tails.

    `model_ref` refers to the parameters other than the entity `table`.
    """
    cluster = table.cluster
    threads = cluster.threads_per_task
    ranks = np.ones((2, len(triples)))
    order = np.argsort(compute_query_keys(triples, known.slot), kind="stable")
    batch_size = table.gather_batch_size // 2
    for start in range(0, len(order), batch_size):
        positions = order[start : start + batch_size]
        batch_ref = cluster.put_object(_create_batch(table, triples[positions], known))
        refs = [
            cluster.submit_task(
                _rank_within_shard,
                model_ref,
                batch_ref,
                shard_ref,
                shard_index,
                table.shard_count,
                candidate_count,
                threads,
                core_count=threads,
            )
            for shard_index, shard_ref in enumerate(table.refs)
        ]
        ranks[:, positions] += sum(shard_ranks - 1 for shard_ranks in cluster.get_objects(refs))
    return Ranks(*ranks)


def _create_batch(table: ShardedTable, triples: IntArray, known: AnswerIndex) -> _RankingBatch:
    queries = triples[np.unique(compute_query_keys(triples, known.slot), return_index=True)[1]]
    query_indices, answers = known.find_answers(queries)
    known_triples = queries[query_indices]
    known_triples[:, known.slot] = answers
    entities = np.unique(triples[:, [HEAD, TAIL]])
    return _RankingBatch(triples, known.slot, known_triples, entities, table.gather_rows(entities))


def _rank_within_shard(
    shared_model: EmbeddingModel,
    batch: _RankingBatch,
    shard: FloatArray,
    shard_index: int,
    shard_count: int,
    candidate_count: int,
    threads: int,
) -> FloatArray:
    """[2, triples]: the raw and filtered ranks with only this shard's rows as candidates."""
    side = batch.side
    shard_candidate_count = len(range(shard_index, candidate_count, shard_count))
    known = batch.known_triples[batch.known_triples[:, side] % shard_count == shard_index]
    batch_size = max(_MIN_SHARD_BATCH_SIZE, len(shard) // 16)
    ranks = []
    for start in range(0, len(batch.triples), batch_size):
        triples = batch.triples[start : start + batch_size]
        entities = np.unique(triples[:, [HEAD, TAIL]])
        vectors = batch.vectors[np.searchsorted(batch.entities, entities)]
        model = attach_entities(shared_model, shard, vectors)
        is_relevant = np.isin(known[:, get_opposite_side(side)], entities)
        local_triples = np.concatenate([triples, known[is_relevant]])
        endpoints = local_triples[:, ::2]
        endpoints[:] = np.where(
            endpoints % shard_count == shard_index,
            endpoints // shard_count,
            len(shard) + np.searchsorted(entities, endpoints),
        )
        queries, local_known = np.split(local_triples, [len(triples)])
        answer_index = AnswerIndex(local_known, side)
        ranks.append(model.rank_answers(queries, answer_index, threads, shard_candidate_count))
    return np.concatenate(ranks, axis=1)
