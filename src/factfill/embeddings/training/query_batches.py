"""Training triples in both directions, grouped by the query that they answer."""

import numpy as np

from factfill.array_types import BoolArray, FloatArray, IntArray
from factfill.embeddings.training.loop import TrainingTriples
from factfill.graph.triples import HEAD, RELATION, TAIL
from factfill.runtime.jit import Struct, kernel, method
from factfill.runtime.sorted_arrays import mark_run_starts, sort_rows
from factfill.runtime.vector_ops import ONE

MAX_ANSWERS_PER_QUERY = 8
_MIN_QUERY_COPIES = 3
"""The answers of one query share the noise of its negatives, so they are split among copies."""
_MIN_QUERY_REDUCTION = 0.25
"""If grouping removes a smaller fraction of the queries, it is not worth that noise."""


class TrainingQueries(Struct):
    """(head, relation) queries, each with some of its tails; it is repeated for the other tails.

    Scoring the negatives dominates the softmax loop, and a query's answers share that work.
    """

    triples: IntArray
    weights: FloatArray
    """For each triple. Empty if all are 1."""
    triple_indices: IntArray
    """Each index in `triples` sorted by (head, relation), then each again by (tail, relation)."""
    offsets: IntArray
    """The CSR offsets of the queries in `triple_indices`."""
    relation_count: int

    @classmethod
    def from_triples(
        cls, training_triples: TrainingTriples, relation_count: int
    ) -> TrainingQueries:
        """Group the triples. `relation_count` excludes reciprocal relations."""
        triples = np.ascontiguousarray(training_triples.triples, np.int32)
        triple_count = len(triples)
        triple_indices = np.empty(2 * triple_count, np.int32)
        is_start = np.ones(2 * triple_count + 1, np.bool_)
        halves = {HEAD: slice(triple_count), TAIL: slice(triple_count, 2 * triple_count)}
        for side, half in halves.items():
            entities, relations, triple_indices[half] = sort_rows(
                triples[:, side], triples[:, RELATION], np.arange(triple_count, dtype=np.int32)
            )
            is_start[half] = mark_run_starts(entities) | mark_run_starts(relations)
            del entities, relations
        _split_runs(is_start)
        if np.count_nonzero(is_start) > (1 - _MIN_QUERY_REDUCTION) * len(is_start):
            is_start[:] = True
        confidence = training_triples.confidence
        if np.isnan(confidence).all():
            confidence = confidence[:0]
        return cls(
            triples=triples,
            weights=np.nan_to_num(confidence, nan=1).astype(np.float32, copy=False),
            triple_indices=triple_indices,
            offsets=np.flatnonzero(is_start).astype(np.uint32),
            relation_count=relation_count,
        )

    @property
    def query_count(self) -> int:
        """The number of queries, copies included."""
        return len(self.offsets) - 1

    @method
    def gather_batch(
        self, query_indices: IntArray, offsets: IntArray, triples: IntArray, weights: FloatArray
    ) -> None:
        """Write the CSR `offsets`, the `triples` and the `weights` of the selected queries.

        A reversed triple has the reciprocal relation. Each loop makes one kind of random read,
        so that the cache misses overlap.
        """
        offsets[0] = 0
        triple_count = len(self.triples)
        for i in range(len(query_indices)):
            query = query_indices[i]
            offsets[i + 1] = offsets[i] + self.offsets[query + 1] - self.offsets[query]
        # The first two columns temporarily hold the triple's index and its direction.
        for i in range(len(query_indices)):
            for a in range(offsets[i], offsets[i + 1]):
                position = self.offsets[query_indices[i]] + a - offsets[i]
                triples[a, HEAD] = self.triple_indices[position]
                triples[a, RELATION] = position >= triple_count
        for a in range(offsets[len(query_indices)]):
            index = triples[a, HEAD]
            is_reversed = triples[a, RELATION]
            triples[a, HEAD] = self.triples[index, TAIL * is_reversed]
            triples[a, RELATION] = self.triples[index, RELATION] + self.relation_count * is_reversed
            triples[a, TAIL] = self.triples[index, TAIL * (1 - is_reversed)]
            weights[a] = self.weights[index] if len(self.weights) else ONE


@kernel
def _split_runs(is_start: BoolArray) -> None:
    """Mark additional starts that split each run of answers into parts of equal length."""
    start = 0
    for end in range(1, len(is_start)):
        if is_start[end]:
            length = end - start
            required_count = (length + MAX_ANSWERS_PER_QUERY - 1) // MAX_ANSWERS_PER_QUERY
            part_count = max(min(length, _MIN_QUERY_COPIES), required_count)
            for part in range(1, part_count):
                is_start[start + length * part // part_count] = True
            start = end
