"""The gradients of a chunk (queries that share negatives), as three matrix products."""

import math
from typing import NamedTuple

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.embeddings.models.base import Gradients
from factfill.embeddings.models.bilinear import BilinearModel
from factfill.graph.triples import HEAD, RELATION, TAIL
from factfill.runtime.blas import multiply_matrices
from factfill.runtime.jit import inline, kernel
from factfill.runtime.vector_ops import (
    ZERO,
    add_scaled,
    copy_vector,
    dot,
    exp_nonpositive,
    fill_zeros,
    finish_reduction,
    float32,
    unsigned_range,
)
from factfill.scoring.softmax import find_maximum


class Chunk(NamedTuple):
    """Queries that share negatives, and the output buffers for their gradients."""

    triples: IntArray
    weights: FloatArray
    offsets: IntArray
    """The CSR offsets of the queries in `triples`."""
    negative_entities: IntArray
    negative_relations: IntArray
    """Empty if relation prediction is off."""
    d_heads: FloatArray
    """One row for each query, as in `d_relations`."""
    d_relations: FloatArray
    d_tails: FloatArray
    d_negative_entities: FloatArray
    d_negative_relations: FloatArray


class PredictionTask(NamedTuple):
    """Prediction of one slot of a chunk's triples, among the rows of `table`."""

    table: FloatArray
    offsets: IntArray
    answers: IntArray
    weights: FloatArray
    negatives: IntArray


class SoftmaxWorkspace(NamedTuple):
    """The scratch buffers of one `PredictionTask`."""

    queries: FloatArray
    negatives: FloatArray
    log_counts: FloatArray
    """For each negative, the log of its expected count among the negatives."""
    d_negative_logits: FloatArray
    """[queries, negatives]: the logits, and then the gradient of the cross-entropy in them."""
    d_answer_logits: FloatArray
    d_queries: FloatArray
    terms: FloatArray
    """The terms of one query's softmax denominator."""

    @classmethod
    def allocate(
        cls, query_count: int, answer_count: int, negative_count: int, width: int
    ) -> SoftmaxWorkspace:
        """Allocate buffers for a table that has `width` columns."""
        return cls(
            queries=np.zeros((query_count, width), np.float32),
            negatives=np.zeros((negative_count, width), np.float32),
            log_counts=np.zeros(negative_count, np.float32),
            d_negative_logits=np.zeros((query_count, negative_count), np.float32),
            d_answer_logits=np.zeros(answer_count, np.float32),
            d_queries=np.zeros((query_count, width), np.float32),
            terms=np.zeros(negative_count, np.float32),
        )


class ChunkWorkspace(NamedTuple):
    """One thread's scratch buffers for a chunk."""

    triples: IntArray
    weights: FloatArray
    offsets: IntArray
    unit_offsets: IntArray
    """0, 1, 2, …: the CSR offsets of queries that have one answer each."""
    tails: SoftmaxWorkspace
    relations: SoftmaxWorkspace

    @classmethod
    def allocate(
        cls,
        model: BilinearModel,
        query_count: int,
        answer_count: int,
        negative_entity_count: int,
        negative_relation_count: int,
    ) -> ChunkWorkspace:
        """Allocate buffers for at most `query_count` queries and `answer_count` triples."""
        pair_count = answer_count if negative_relation_count else 0
        relations = SoftmaxWorkspace.allocate(
            pair_count, pair_count, negative_relation_count, model.relations.shape[1]
        )
        relations.log_counts[:] = math.log(max(negative_relation_count, 1) / len(model.relations))
        tails = SoftmaxWorkspace.allocate(
            query_count, answer_count, negative_entity_count, model.dim
        )
        return cls(
            triples=np.empty((answer_count, 3), np.int32),
            weights=np.empty(answer_count, np.float32),
            offsets=np.empty(query_count + 1, np.int32),
            unit_offsets=np.arange(answer_count + 1, dtype=np.int32),
            tails=tails,
            relations=relations,
        )


class SoftmaxObjective(NamedTuple):
    """The constants of the sampled softmax loss."""

    log_counts: FloatArray
    """For each entity, the log of its expected count among a chunk's negatives."""
    regularization: float32
    relation_weight: float32


@inline
def compute_chunk_gradients(
    model: BilinearModel, chunk: Chunk, objective: SoftmaxObjective, workspace: ChunkWorkspace
) -> float:
    """Write the chunk's gradients and return its summed loss. Overwrites `chunk.weights`."""
    triples = chunk.triples
    weights = chunk.weights
    tails = workspace.tails
    for j in range(len(chunk.negative_entities)):
        tails.log_counts[j] = objective.log_counts[chunk.negative_entities[j]]
    for i in range(len(chunk.d_heads)):
        start = chunk.offsets[i]
        model.compute_query(triples[start, HEAD], triples[start, RELATION], tails.queries[i])
    task = PredictionTask(
        model.entities, chunk.offsets, triples[:, TAIL], weights, chunk.negative_entities
    )
    loss = _compute_cross_entropy(task, tails, chunk.d_negative_entities)
    loss += _backpropagate_tail_task(model, chunk, tails, objective.regularization)
    if len(chunk.negative_relations):
        relations = workspace.relations
        for a in range(len(triples)):
            weights[a] *= objective.relation_weight
            model.compute_relation_query(triples[a, HEAD], triples[a, TAIL], relations.queries[a])
        offsets = workspace.unit_offsets[: len(triples) + 1]
        task = PredictionTask(
            model.relations, offsets, triples[:, RELATION], weights, chunk.negative_relations
        )
        loss += _compute_cross_entropy(task, relations, chunk.d_negative_relations)
        _backpropagate_relation_task(model, chunk, relations)
    return loss


@kernel
def _compute_cross_entropy(
    task: PredictionTask, workspace: SoftmaxWorkspace, d_negatives: FloatArray
) -> float:
    """Return the loss of `workspace.queries`. Writes `d_negatives` and the other buffers."""
    query_count = len(task.offsets) - 1
    queries = workspace.queries[:query_count]
    d_logits = workspace.d_negative_logits[:query_count]
    d_queries = workspace.d_queries[:query_count]
    for j in range(len(task.negatives)):
        copy_vector(workspace.negatives[j], task.table[task.negatives[j]])
    multiply_matrices(queries, workspace.negatives.T, d_logits)
    loss = 0.0
    for i in range(query_count):
        loss += _compute_logit_gradients(task, workspace, i)
    multiply_matrices(d_logits.T, queries, d_negatives)
    multiply_matrices(d_logits, workspace.negatives, d_queries)
    for i in range(query_count):
        for a in range(task.offsets[i], task.offsets[i + 1]):
            add_scaled(d_queries[i], workspace.d_answer_logits[a], task.table[task.answers[a]])
    return loss


@inline
def _compute_logit_gradients(task: PredictionTask, workspace: SoftmaxWorkspace, i: int) -> float:
    """Replace the logits of query `i` by their gradients, and return its loss.

    Each answer competes with the negatives other than itself.
    """
    row = workspace.d_negative_logits[i]
    answer_logits = workspace.d_answer_logits
    terms = workspace.terms
    negatives = task.negatives
    for j in unsigned_range(len(row)):
        terms[j] = row[j] - workspace.log_counts[j]
    max_logit = find_maximum(terms)
    loss = 0.0
    for a in range(task.offsets[i], task.offsets[i + 1]):
        answer_logits[a] = dot(workspace.queries[i], task.table[task.answers[a]])
        max_logit = max(max_logit, answer_logits[a])
    for j in unsigned_range(len(row)):
        terms[j] = exp_nonpositive(terms[j] - max_logit)
        row[j] = ZERO
    for a in range(task.offsets[i], task.offsets[i + 1]):
        answer = task.answers[a]
        weight = task.weights[a]
        partial_sum = ZERO
        for j in unsigned_range(len(row)):
            partial_sum += terms[j] * float32(negatives[j] != answer)
        negative_sum = finish_reduction(partial_sum)
        denominator = negative_sum + exp_nonpositive(answer_logits[a] - max_logit)
        scale = weight / denominator
        for j in unsigned_range(len(row)):
            row[j] += scale * terms[j] * float32(negatives[j] != answer)
        loss += weight * (math.log(denominator) + max_logit - answer_logits[a])
        answer_logits[a] = -scale * negative_sum
    return loss


@inline
def _backpropagate_tail_task(
    model: BilinearModel, chunk: Chunk, workspace: SoftmaxWorkspace, regularization: float32
) -> float:
    """Write the gradients of the triples' rows, and return their regularization penalty."""
    penalty = ZERO
    for i in range(len(chunk.d_heads)):
        start = chunk.offsets[i]
        total_weight = ZERO
        for a in range(start, chunk.offsets[i + 1]):
            weight = regularization * chunk.weights[a]
            d_tail = chunk.d_tails[a]
            fill_zeros(d_tail)
            add_scaled(d_tail, workspace.d_answer_logits[a], workspace.queries[i])
            penalty += model.accumulate_penalty(
                model.entities[chunk.triples[a, TAIL]], weight, d_tail
            )
            total_weight += weight
        h, r = chunk.triples[start, HEAD], chunk.triples[start, RELATION]
        gradients = Gradients(chunk.d_heads[i], chunk.d_relations[i], chunk.d_tails[start])
        fill_zeros(gradients.head)
        fill_zeros(gradients.relation)
        penalty += model.accumulate_penalty(model.entities[h], total_weight, gradients.head)
        penalty += model.accumulate_penalty(model.relations[r], total_weight, gradients.relation)
        model.accumulate_query_gradient(h, r, workspace.d_queries[i], gradients)
    return float(penalty)


@inline
def _backpropagate_relation_task(
    model: BilinearModel, chunk: Chunk, workspace: SoftmaxWorkspace
) -> None:
    """Add the gradients of relation prediction to those of the triples' rows."""
    for i in range(len(chunk.d_heads)):
        for a in range(chunk.offsets[i], chunk.offsets[i + 1]):
            h, t = chunk.triples[a, HEAD], chunk.triples[a, TAIL]
            gradients = Gradients(chunk.d_heads[i], chunk.d_relations[i], chunk.d_tails[a])
            add_scaled(gradients.relation, workspace.d_answer_logits[a], workspace.queries[a])
            model.accumulate_relation_query_gradient(h, t, workspace.d_queries[a], gradients)
