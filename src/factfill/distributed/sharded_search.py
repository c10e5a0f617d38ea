"""Approximate top-k search over shards: one index for each shard, and a merge of the results."""

from collections.abc import Callable

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.distributed.sharded_table import ShardedTable
from factfill.runtime.ann import ApproximateIndex


class ShardedAnswerSearch:
    """An `AnswerSearch` with one actor for each shard of `table`.

    `compute_query_vectors(side, queries)` gives the vectors whose inner products are the scores.
    """

    def __init__(
        self, table: ShardedTable, compute_query_vectors: Callable[[int, IntArray], FloatArray]
    ) -> None:
        self._cluster = table.cluster
        self._compute_query_vectors = compute_query_vectors
        self._actors = [table.cluster.start_actor(ApproximateIndex, ref) for ref in table.refs]

    def search_answers(
        self, side: int, queries: IntArray, count: int
    ) -> tuple[IntArray, FloatArray]:
        """Return [queries, count] entities and scores, best first, padded with -1 and -∞."""
        cluster = self._cluster
        vectors_ref = cluster.put_object(self._compute_query_vectors(side, queries))
        refs = [cluster.call_actor(actor, "search", vectors_ref, count) for actor in self._actors]
        shard_rows, shard_scores = zip(*cluster.get_objects(refs), strict=True)
        entities = np.hstack([rows * len(refs) + i for i, rows in enumerate(shard_rows)]).clip(-1)
        scores = np.hstack(shard_scores)
        order = np.argsort(-scores, axis=1, kind="stable")[:, :count]
        return np.take_along_axis(entities, order, 1), np.take_along_axis(scores, order, 1)
