"""A `TripleScorer` over a sharded entity table.

Each shard receives the few other rows that a batch of queries needs, and scores its own rows with
an ordinary model, on local row indices.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import cast

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.distributed.partial_models import attach_entities, drop_tables
from factfill.distributed.ray_client import ObjectRef
from factfill.distributed.sharded_ranking import compute_sharded_ranks
from factfill.distributed.sharded_search import ShardedAnswerSearch
from factfill.distributed.sharded_table import ShardedTable
from factfill.embeddings.models.base import EmbeddingModel
from factfill.embeddings.models.bilinear import BilinearModel
from factfill.graph.indexes import AnswerIndex
from factfill.graph.triples import HEAD, RELATION, TAIL, get_opposite_side
from factfill.runtime.threads import limit_blas_threads
from factfill.scoring.ranks import compute_ranks
from factfill.scoring.scorer import ALL_ENTITIES, AnswerSearch, Candidates, Ranks

type _ScoreFunction = Callable[[EmbeddingModel, IntArray], FloatArray]


class ShardedScorer:
    """Scores with the shared parameters in `local_model` and the entities in `entity_table`."""

    def __init__(self, local_model: EmbeddingModel, entity_table: ShardedTable) -> None:
        self.local_model = local_model
        self.entity_table = entity_table
        self._cluster = entity_table.cluster

    @property
    def entity_count(self) -> int:
        return self.entity_table.row_count

    @property
    def relation_count(self) -> int:
        return self.local_model.relation_count

    @property
    def requires_single_relation(self) -> bool:
        return self.local_model.requires_single_relation

    def score_triples(self, triples: IntArray, side: int | None = None) -> FloatArray:
        """Score `triples`: [n]. With a `side`, give the score that `score_entities` would."""
        score = partial(type(self.local_model).score_triples, side=side)
        return self._score_on_tail_shards(score, triples, (len(triples),))

    def score_relations(self, queries: IntArray) -> FloatArray:
        """Score each relation for each query: [queries, relations]."""
        score = type(self.local_model).score_relations
        return self._score_on_tail_shards(score, queries, (len(queries), self.relation_count))

    def score_entities(
        self, side: int, queries: IntArray, candidates: Candidates = ALL_ENTITIES
    ) -> FloatArray:
        """Score each of `candidates` at `side` of each query: [queries, candidates]."""
        table = self.entity_table
        selections: list[tuple[int, Candidates, Candidates]]
        if candidates is ALL_ENTITIES:
            candidate_count = self.entity_count
            selections = [
                (i, slice(i, None, table.shard_count), ALL_ENTITIES)
                for i in range(table.shard_count)
            ]
        else:
            if isinstance(candidates, slice):
                candidates = np.arange(self.entity_count)[candidates]
            candidate_count = len(candidates)
            selections = list(table.locate_rows(candidates))
        model_ref = self._put_scoring_model()
        scores = np.empty((len(queries), candidate_count), np.float32)
        for batch, vectors, local_queries in self._gather_query_batches(side, queries):
            common = model_ref, self._cluster.put_object(vectors), side, local_queries
            refs = [
                self._cluster.submit_task(_score_shard_rows, *common, table.refs[shard_index], rows)
                for shard_index, _, rows in selections
            ]
            results = self._cluster.get_objects(refs)
            for (_, columns, _), shard_scores in zip(selections, results, strict=True):
                scores[batch, columns] = shard_scores
        return scores

    def rank_answers(
        self, triples: IntArray, known: AnswerIndex, threads: int, candidate_count: int
    ) -> Ranks:
        """Return the result of `compute_ranks`. Entity scores never leave their shards."""
        if known.slot == RELATION:
            return compute_ranks(self, triples, known, threads)
        return compute_sharded_ranks(
            self._put_scoring_model(), self.entity_table, triples, known, candidate_count
        )

    def build_answer_search(self) -> AnswerSearch | None:
        """Index each shard, or return None if the score is not an inner product."""
        if not isinstance(self.local_model, BilinearModel):
            return None
        return ShardedAnswerSearch(self.entity_table, self._compute_query_vectors)

    def _compute_query_vectors(self, side: int, queries: IntArray) -> FloatArray:
        query_vectors = np.empty((len(queries), self.local_model.dim), np.float32)
        for batch, vectors, local_queries in self._gather_query_batches(side, queries):
            model = attach_entities(cast(BilinearModel, self.local_model), vectors)
            query_vectors[batch] = model.compute_query_vectors(side, local_queries)
        return query_vectors

    def _put_scoring_model(self) -> ObjectRef:
        """Scoring needs no word vectors."""
        return self._cluster.put_object(drop_tables(self.local_model, keep=["relations"]))

    def _gather_query_batches(
        self, side: int, queries: IntArray
    ) -> Iterator[tuple[slice, FloatArray, IntArray]]:
        """Yield a slice of `queries`, their given entities' vectors, and queries into those."""
        batch_size = self.entity_table.gather_batch_size
        for start in range(0, len(queries), batch_size):
            batch = slice(start, start + batch_size)
            entities, rows = np.unique(queries[batch, get_opposite_side(side)], return_inverse=True)
            local_queries = np.column_stack([rows, queries[batch, RELATION], rows])
            yield batch, self.entity_table.gather_rows(entities), local_queries.astype(np.int32)

    def _gather_head_batches(
        self, triples: IntArray
    ) -> Iterator[tuple[IntArray, FloatArray, IntArray]]:
        """Yield positions in `triples`, their distinct heads' vectors, and each one's row there."""
        heads, rows = np.unique(triples[:, HEAD], return_inverse=True)
        batch_size = self.entity_table.gather_batch_size
        for start in range(0, len(heads), batch_size):
            positions = np.flatnonzero((rows >= start) & (rows < start + batch_size))
            vectors = self.entity_table.gather_rows(heads[start : start + batch_size])
            yield positions, vectors, rows[positions] - start

    def _score_on_tail_shards(
        self, score: _ScoreFunction, triples: IntArray, output_shape: tuple[int, ...]
    ) -> FloatArray:
        """Apply `score` to each triple on the shard that stores its tail."""
        table = self.entity_table
        model_ref = self._put_scoring_model()
        scores = np.empty(output_shape, np.float32)
        for positions, head_vectors, head_rows in self._gather_head_batches(triples):
            selections = list(table.locate_rows(triples[positions, TAIL]))
            refs = []
            for shard_index, selected, tail_rows in selections:
                used_rows, local_heads = np.unique(head_rows[selected], return_inverse=True)
                relations = triples[positions[selected], RELATION]
                local_triples = np.column_stack([local_heads, relations, tail_rows])
                ref = self._cluster.submit_task(
                    _score_shard_triples,
                    model_ref,
                    head_vectors[used_rows],
                    table.refs[shard_index],
                    score,
                    local_triples.astype(np.int32),
                )
                refs.append(ref)
            results = self._cluster.get_objects(refs)
            for selection, shard_scores in zip(selections, results, strict=True):
                scores[positions[selection.positions]] = shard_scores
        return scores


def _score_shard_triples(
    shared_model: EmbeddingModel,
    head_vectors: FloatArray,
    shard: FloatArray,
    score: _ScoreFunction,
    triples: IntArray,
) -> FloatArray:
    """The heads of `triples` index `head_vectors`, and their tails index `shard`."""
    used_rows, tails = np.unique(triples[:, TAIL], return_inverse=True)
    local_triples = triples.copy()
    local_triples[:, TAIL] = len(head_vectors) + tails
    return score(attach_entities(shared_model, head_vectors, shard[used_rows]), local_triples)


def _score_shard_rows(
    shared_model: EmbeddingModel,
    given_vectors: FloatArray,
    side: int,
    queries: IntArray,
    shard: FloatArray,
    rows: Candidates,
) -> FloatArray:
    """The entities of `queries` index `given_vectors`."""
    model = attach_entities(shared_model, given_vectors, shard[rows])
    # The caller checks that the scores are finite.
    with limit_blas_threads(), np.errstate(over="ignore", invalid="ignore"):
        return model.score_entities(side, queries, slice(len(given_vectors), None))
