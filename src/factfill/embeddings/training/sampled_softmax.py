"""The sampled softmax loop. A step has several chunks, each of queries that share negatives."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.models.bilinear import BilinearModel
from factfill.embeddings.training.gradient_buffer import SparseGradientBuffer, apply_gradients
from factfill.embeddings.training.loop import LocalLoop, TrainingTriples
from factfill.embeddings.training.query_batches import MAX_ANSWERS_PER_QUERY, TrainingQueries
from factfill.embeddings.training.softmax_gradients import (
    Chunk,
    ChunkWorkspace,
    SoftmaxObjective,
    compute_chunk_gradients,
)
from factfill.graph.triples import HEAD, RELATION, TAIL
from factfill.runtime.blas import enable_kernel_blas
from factfill.runtime.jit import kernel
from factfill.runtime.threads import ThreadPool
from factfill.runtime.vector_ops import float32

_MEAN_ANSWERS_PER_CHUNK = 256
_GRAPH_QUERIES_PER_CHUNK = 32_768
"""A step has one chunk for this many of the graph's queries, so an epoch has hundreds of steps."""
_MAX_CHUNKS_PER_STEP = 64
_MAX_NEGATIVE_RELATIONS = 64
"""For each chunk."""
_STEP_BATCH_SIZE = 64
"""The steps whose negatives are sampled together."""
_MAX_AVERAGE_UPDATES_PER_EPOCH = 4


class Step(NamedTuple):
    """The input of one optimizer step."""

    query_indices: IntArray
    """Chunk after chunk."""
    negative_entities: IntArray
    """[chunk_count, negative_entity_count]"""
    negative_relations: IntArray
    """[chunk_count, negative_relation_count]"""


class SampledSoftmaxLoop(LocalLoop[BilinearModel]):
    """Sampled softmax over tails, with each triple in both directions, and over relations.

    A step computes the gradients of its chunks in parallel; then each thread applies the gradients
    of the rows that it owns. The result is independent of the thread count.
    """

    def __init__(
        self,
        model: BilinearModel,
        hyperparameters: Hyperparameters,
        rng: np.random.Generator,
        pool: ThreadPool,
        training_triples: TrainingTriples,
    ) -> None:
        super().__init__(model, hyperparameters, rng, pool)
        self.queries = TrainingQueries.from_triples(training_triples, model.relation_count)
        self.chunk_count, self.chunk_size = compute_step_shape(
            self.queries.query_count, len(training_triples.triples)
        )
        self.step_size = self.chunk_count * self.chunk_size
        batch_count = self.queries.query_count // (self.step_size * _STEP_BATCH_SIZE)
        self.average_updates_per_epoch = min(max(batch_count, 1), _MAX_AVERAGE_UPDATES_PER_EPOCH)
        self.negative_entity_count = min(len(model.entities), hyperparameters.negatives)
        self.negative_relation_count = 0
        if hyperparameters.relation_weight:
            self.negative_relation_count = min(len(model.relations), _MAX_NEGATIVE_RELATIONS)
        self.objective = SoftmaxObjective(
            self._compute_log_counts(),
            float32(hyperparameters.regularization),
            float32(hyperparameters.relation_weight),
        )
        self._allocate_buffers()
        # Compile here, so that the first epoch's time excludes compilation.
        no_negatives = np.zeros((0, 0), np.int32)
        with enable_kernel_blas():
            self._run_step(Step(np.zeros(0, np.uint32), no_negatives, no_negatives))

    def run_epoch(self) -> Iterator[tuple[float, float]]:
        """Yield once for each batch of steps."""
        order = np.arange(self.queries.query_count, dtype=np.uint32)
        self.rng.shuffle(order)
        batch_size = self.step_size * _STEP_BATCH_SIZE
        for start in range(0, len(order), batch_size):
            batch = order[start : start + batch_size]
            queries = [batch[i : i + self.step_size] for i in range(0, len(batch), self.step_size)]
            entities = self._sample_negative_entities(len(queries))
            relations = self._sample_negative_relations(len(queries))
            steps = map(Step, queries, entities, relations, strict=True)
            with enable_kernel_blas():
                loss = sum(map(self._run_step, steps))
            yield len(batch) / len(order), loss

    def _allocate_buffers(self) -> None:
        answer_count = self.chunk_size * MAX_ANSWERS_PER_QUERY
        entity_slot_count = self.chunk_size + answer_count + self.negative_entity_count
        relation_slot_count = self.chunk_size + self.negative_relation_count
        entity_optimizer, relation_optimizer = self.optimizers
        self._gradient_buffers = (
            SparseGradientBuffer.allocate(entity_optimizer, self.chunk_count, entity_slot_count),
            SparseGradientBuffer.allocate(
                relation_optimizer, self.chunk_count, relation_slot_count
            ),
        )
        thread_count = min(self.pool.thread_count, self.chunk_count)
        self._workspaces = [
            ChunkWorkspace.allocate(
                self.model,
                self.chunk_size,
                answer_count,
                self.negative_entity_count,
                self.negative_relation_count,
            )
            for _ in range(thread_count)
        ]
        max_slot_count = max(len(buffer.rows) for buffer in self._gradient_buffers)
        self._slots = np.empty((thread_count, max_slot_count), np.int32)
        self._losses = np.zeros(self.chunk_count)

    def _compute_log_counts(self) -> FloatArray:
        """The log of each entity's expected count among a chunk's negatives.

        Subtracting it from the logits makes the softmax denominator unbiased.
        """
        triples = self.queries.triples
        entity_count = len(self.model.entities)
        if self.negative_entity_count == entity_count:
            return np.zeros(entity_count, np.float32)
        degrees = sum(
            np.bincount(triples[:, side], minlength=entity_count) for side in (HEAD, TAIL)
        )
        by_degree_count = self.negative_entity_count // 2
        uniform_count = (self.negative_entity_count - by_degree_count) / entity_count
        expected_counts = by_degree_count * degrees / (2 * len(triples)) + uniform_count
        return np.log(expected_counts).astype(np.float32)

    def _sample_negative_entities(self, step_count: int) -> IntArray:
        """[step_count, chunk_count, negative_entity_count]: half by degree, half uniform."""
        shape = (step_count, self.chunk_count, self.negative_entity_count)
        entity_count = len(self.model.entities)
        if self.negative_entity_count == entity_count:
            return np.tile(np.arange(entity_count, dtype=np.int32), (*shape[:2], 1))
        triples = self.queries.triples
        negatives = self.rng.integers(entity_count, size=shape, dtype=np.int32)
        by_degree = negatives[..., : self.negative_entity_count // 2]
        endpoints = self.rng.integers(2 * len(triples), size=by_degree.shape)
        by_degree[:] = triples[endpoints // 2, endpoints % 2 * TAIL]
        return negatives

    def _sample_negative_relations(self, step_count: int) -> IntArray:
        """[step_count, chunk_count, negative_relation_count]: random windows of a permutation."""
        shape = (step_count, self.chunk_count, self.negative_relation_count)
        if not self.negative_relation_count:
            return np.empty(shape, np.int32)
        row_count = len(self.model.relations)
        starts = self.rng.integers(row_count, size=(*shape[:2], 1))
        permutation = self.rng.permutation(row_count).astype(np.int32)
        return permutation[(starts + np.arange(self.negative_relation_count)) % row_count]

    def _run_step(self, step: Step) -> float:
        """Each thread runs each of the two phases in compiled code, without the GIL."""
        chunk_count = math.ceil(len(step.query_indices) / self.chunk_size)
        thread_count = len(self._workspaces)
        losses = self._losses[:chunk_count]

        def compute_thread_gradients(thread: int) -> None:
            _compute_step_gradients(
                self.model,
                self.queries,
                self.objective,
                step,
                thread,
                thread_count,
                self._workspaces[thread],
                self._gradient_buffers,
                losses,
            )

        def apply_thread_gradients(thread: int) -> None:
            for buffer in self._gradient_buffers:
                apply_gradients(buffer, chunk_count, thread, thread_count, self._slots[thread])

        self.pool.run_per_thread(compute_thread_gradients, thread_count)
        self.pool.run_per_thread(apply_thread_gradients, thread_count)
        return float(losses.sum())


def compute_step_shape(query_count: int, triple_count: int) -> tuple[int, int]:
    """Return the chunks per step and the queries per chunk.

    Small graphs get small steps, so that an epoch still has a few dozen of them.
    """
    chunk_count = 2 ** int(math.log2(max(query_count / _GRAPH_QUERIES_PER_CHUNK, 2)))
    chunk_size = 16 * math.ceil(_MEAN_ANSWERS_PER_CHUNK * query_count / (2 * triple_count) / 16)
    return min(chunk_count, _MAX_CHUNKS_PER_STEP), min(chunk_size, max(16, query_count // 64))


@kernel
def _compute_step_gradients(
    model: BilinearModel,
    queries: TrainingQueries,
    objective: SoftmaxObjective,
    step: Step,
    thread: int,
    thread_count: int,
    workspace: ChunkWorkspace,
    gradient_buffers: tuple[SparseGradientBuffer, SparseGradientBuffer],
    losses: FloatArray,
) -> None:
    """Write the entity and relation gradients, and the `losses`, of this thread's chunks."""
    chunk_size = len(workspace.offsets) - 1
    entity_buffer, relation_buffer = gradient_buffers
    for c in range(thread, len(losses), thread_count):
        query_indices = step.query_indices[c * chunk_size : (c + 1) * chunk_size]
        negative_entities = step.negative_entities[c]
        negative_relations = step.negative_relations[c]
        queries.gather_batch(query_indices, workspace.offsets, workspace.triples, workspace.weights)
        query_count = len(query_indices)
        offsets = workspace.offsets[: query_count + 1]
        answer_count = offsets[query_count]
        triples = workspace.triples[:answer_count]

        # Entity slots: heads, tails, negatives. Relation slots: relations, negatives.
        tails_end = query_count + answer_count
        entity_slot_count = tails_end + len(negative_entities)
        start = entity_buffer.reserve_slots(c, entity_slot_count)
        entity_rows = entity_buffer.rows[start:]
        d_entities = entity_buffer.gradients[start:]
        relation_slot_count = query_count + len(negative_relations)
        start = relation_buffer.reserve_slots(c, relation_slot_count)
        relation_rows = relation_buffer.rows[start:]
        d_relations = relation_buffer.gradients[start:]
        for i in range(query_count):
            entity_rows[i] = triples[offsets[i], HEAD]
            relation_rows[i] = triples[offsets[i], RELATION]
        for a in range(answer_count):
            entity_rows[query_count + a] = triples[a, TAIL]
        for j in range(len(negative_entities)):
            entity_rows[tails_end + j] = negative_entities[j]
        for j in range(len(negative_relations)):
            relation_rows[query_count + j] = negative_relations[j]
        for slot in range(entity_slot_count):
            model.prefetch_entity(entity_rows[slot])
        chunk = Chunk(
            triples,
            workspace.weights[:answer_count],
            offsets,
            negative_entities,
            negative_relations,
            d_entities[:query_count],
            d_relations[:query_count],
            d_entities[query_count:tails_end],
            d_entities[tails_end:entity_slot_count],
            d_relations[query_count:relation_slot_count],
        )
        losses[c] = compute_chunk_gradients(model, chunk, objective, workspace)
