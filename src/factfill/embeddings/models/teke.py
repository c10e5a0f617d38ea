"""TEKE: a text-enhanced layer over TransE, TransH and TransR."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from factfill.array_types import FloatArray, IntArray, State
from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.models.base import DenseOptimizer, Gradients, ModelInitContext, Parameters
from factfill.embeddings.models.norms import (
    compute_negative_distances,
    compute_norm,
    replace_with_norm_gradient,
)
from factfill.embeddings.models.transe import TransE
from factfill.embeddings.models.transh import TransH
from factfill.embeddings.models.translational import TranslationalModel
from factfill.embeddings.models.transr import TransR
from factfill.graph.triples import TAIL, GraphShape, get_opposite_side
from factfill.runtime.jit import inline, kernel, method
from factfill.runtime.vector_ops import (
    ONE,
    ZERO,
    add_scaled,
    allocate_aligned_zeros,
    clip_norm,
    fill_zeros,
    float32,
    prefetch_row,
    unsigned_range,
)
from factfill.scoring.scorer import ALL_ENTITIES, Candidates
from factfill.text.contexts import PADDING, TextContexts

PAIR_LEARNING_RATE_SCALE = 0.1
"""The learning rate of B relative to A. At 1, sharing a context word soon separates most triples
from their random negatives, and the entity gradients vanish."""


class Teke(TranslationalModel):
    """The base model applied to ĥ = n(h) A + h, t̂ = n(t) A + t and r̂ = n(h, t) B + r.

    Wang and Li, Text-Enhanced Representation Learning for Knowledge Graph, 2016.

    `entities` stores ĥ. An update of h is the same update of ĥ, and an update of A changes ĥ by
    n(h) times it, so the base model's code runs unchanged. A and B are updated between rounds,
    from gradients that are accumulated per entity and per node.
    """

    nodes: IntArray
    """[entities, context size]: each entity's context nodes, ascending, then `PADDING`."""
    counts: FloatArray
    """[entities, context size]: the entity's co-occurrence count with each of those nodes."""
    node_vectors: FloatArray
    """[nodes, width]: X."""
    context_vectors: FloatArray
    """[entities, width]: the pointwise context embedding n(e)."""
    entity_map: FloatArray
    """[width, dim]: A."""
    pair_map: FloatArray
    """[width, dim]: B."""
    mapped_nodes: FloatArray
    """[nodes, dim]: X B."""
    posting_offsets: IntArray
    """[nodes + 1]: the range of each node in `postings`."""
    postings: IntArray
    """The inverted index: indices into the flattened `nodes`, sorted by node."""
    d_entities: FloatArray
    """The gradient of `entities` since the last `update_shared_parameters`."""
    d_nodes: FloatArray
    """The gradient of `mapped_nodes` since the last `update_shared_parameters`."""

    trainable_fields = (
        *TranslationalModel.trainable_fields,
        "entity_map",
        "pair_map",
        "mapped_nodes",
    )
    text_input = "contexts"
    supports_sharding = False  # all entities depend on the same node vectors and on A

    @classmethod
    def get_defaults(cls, shape: GraphShape) -> Hyperparameters:
        return replace(TransH.get_defaults(shape), regularization=0.005)

    @classmethod
    def initialize_parameters(cls, init_context: ModelInitContext) -> Parameters:
        contexts = init_context.contexts
        assert contexts is not None
        dim = init_context.hyperparameters.dim
        node_count = len(contexts.vectors)
        parameters = super().initialize_parameters(init_context)
        context_vectors = contexts.compute_pointwise_embeddings()
        flat_nodes = contexts.nodes.ravel()
        postings = np.argsort(flat_nodes, kind="stable")
        # A is initialized as the projection onto the first `dim` principal axes of n(e).
        axes = np.linalg.eigh(context_vectors.T @ context_vectors).eigenvectors[:, ::-1]
        entity_map = axes @ np.eye(len(axes), dim, dtype=np.float32)
        has_text = contexts.nodes[:, :1] != PADDING
        return parameters | {
            "entities": np.where(has_text, context_vectors @ entity_map, parameters["entities"]),
            "nodes": contexts.nodes,
            "counts": contexts.counts,
            "node_vectors": contexts.vectors,
            "context_vectors": context_vectors,
            "entity_map": entity_map,
            "pair_map": np.zeros_like(entity_map),
            "mapped_nodes": np.zeros((node_count, dim), np.float32),
            "posting_offsets": np.searchsorted(flat_nodes[postings], np.arange(node_count + 1)),
            "postings": postings,
            "d_entities": np.zeros_like(parameters["entities"]),
            "d_nodes": np.zeros((node_count, dim), np.float32),
        }

    def get_state(self) -> State:
        return super().get_state() | {
            "nodes": self.nodes,
            "counts": self.counts,
            "node_vectors": self.node_vectors,
            "context_vectors": self.context_vectors,
            "entity_map": self.entity_map,
            "pair_map": self.pair_map,
            "mapped_nodes": self.mapped_nodes,
            "posting_offsets": self.posting_offsets,
            "postings": self.postings,
            "d_entities": self.d_entities,
            "d_nodes": self.d_nodes,
        }

    def resize_init_context(
        self, init_context: ModelInitContext, entity_indices: IntArray
    ) -> ModelInitContext:
        """Existing entities keep their contexts, and new entities get empty ones."""
        shape = init_context.shape.entity_count, self.nodes.shape[1]
        nodes = np.full(shape, PADDING, self.nodes.dtype)
        nodes[entity_indices] = self.nodes
        counts = np.zeros(shape, np.float32)
        counts[entity_indices] = self.counts
        return replace(init_context, contexts=TextContexts(self.node_vectors, nodes, counts))

    @method
    def score(self, h: int, r: int, t: int, scratch: FloatArray) -> float32:
        self.compute_residual(h, r, t, scratch)
        pair_sum = scratch[2]
        fill_zeros(pair_sum)
        weight_sum = self.accumulate_shared_nodes(h, t, pair_sum, ZERO)
        if weight_sum > ZERO:
            add_scaled(scratch[0], ONE / weight_sum, pair_sum)
        pair_sum[0] = weight_sum  # read by `accumulate_gradient`
        return -compute_norm(scratch[0], self.norm)

    @method
    def accumulate_gradient(
        self, h: int, r: int, t: int, scratch: FloatArray, d_score: float32, gradients: Gradients
    ) -> None:
        replace_with_norm_gradient(scratch[0], self.norm, -d_score)
        if scratch[2, 0] > ZERO:
            self.accumulate_shared_nodes(h, t, scratch[0], ONE / scratch[2, 0])
        self.accumulate_residual_gradient(h, r, t, scratch, gradients)

    @method
    def accumulate_shared_nodes(
        self, h: int, t: int, vector: FloatArray, gradient_scale: float32
    ) -> float32:
        """Iterate over n(h) ∩ n(t), weighting each node by its smaller count; return the sum.

        If `gradient_scale` is 0 (forward pass), add the weighted nodes to `vector`. Otherwise
        (backward pass), add `gradient_scale` times the weighted `vector` to the nodes' gradients.
        """
        head_nodes, tail_nodes = self.nodes[h], self.nodes[t]
        weight_sum = ZERO
        for i in range(len(head_nodes)):
            node = head_nodes[i]
            is_shared = False
            if node == PADDING:
                break
            for j in range(len(tail_nodes)):  # vectorizes, so it is faster than a sorted merge
                is_shared |= tail_nodes[j] == node
            if is_shared:
                j = 0
                while tail_nodes[j] != node:
                    j += 1
                weight = min(self.counts[h, i], self.counts[t, j])
                weight_sum += weight
                if gradient_scale == ZERO:
                    add_scaled(vector, weight, self.mapped_nodes[node])
                else:
                    add_scaled(self.d_nodes[node], gradient_scale * weight, vector)
        return weight_sum

    @method
    def prefetch_entity(self, entity: int) -> None:
        prefetch_row(self.entities, entity)
        prefetch_row(self.nodes, entity)

    @method
    def apply_entity_constraint(self, entity: int, gradient: FloatArray) -> None:
        add_scaled(self.d_entities[entity], ONE, gradient)
        clip_norm(self.entities[entity], ONE)

    def update_shared_parameters(self, optimizer: DenseOptimizer, regularization: float) -> None:
        """Update A and B, and decay each h, so that a low-degree entity's ĥ tends to n(h) A."""
        base_entities = self.entities - self.context_vectors @ self.entity_map
        entity_map_update = optimizer("entity_map", self.context_vectors.T @ self.d_entities)
        self.entity_map[:] += entity_map_update
        self.entities[:] += self.context_vectors @ entity_map_update
        self.entities[:] -= min(regularization, 1) * base_entities
        pair_map_update = optimizer("pair_map", self.node_vectors.T @ self.d_nodes)
        self.pair_map[:] += PAIR_LEARNING_RATE_SCALE * pair_map_update
        np.matmul(self.node_vectors, self.pair_map, out=self.mapped_nodes)
        self.d_entities[:] = self.d_nodes[:] = 0

    def snapshot(self) -> Self:
        empty = np.zeros((0, self.dim), np.float32)
        return super().snapshot()._replace(d_entities=empty, d_nodes=empty)

    def get_mutable_parameters(self) -> Parameters:
        pending_gradients = {"d_entities": self.d_entities, "d_nodes": self.d_nodes}
        return super().get_mutable_parameters() | pending_gradients

    def score_entities(
        self, side: int, queries: IntArray, candidates: Candidates = ALL_ENTITIES
    ) -> FloatArray:
        """The base model's scores, recomputed for candidates that share a node with the anchor."""
        query_vectors, candidate_vectors = self.project_queries(side, queries, candidates)
        scores = compute_negative_distances(query_vectors, candidate_vectors, self.norm)
        columns = np.full(self.entity_count, -1, np.int32)
        columns[candidates] = np.arange(len(candidate_vectors))
        anchors = np.ascontiguousarray(queries[:, get_opposite_side(side)])
        sign = ONE if side == TAIL else -ONE
        lists = _allocate_shared_node_lists(self, anchors)
        _rescore_pairs(
            self, anchors, query_vectors, sign, candidate_vectors, columns, lists, scores
        )
        return scores


class TekeE(Teke, TransE):
    """TEKE over TransE."""

    name = "teke-e"


class TekeH(Teke, TransH):
    """TEKE over TransH."""

    name = "teke-h"


class TekeR(Teke, TransR):
    """TEKE over TransR."""

    name = "teke-r"
    warm_start_model = TekeE

    @classmethod
    def get_defaults(cls, shape: GraphShape) -> Hyperparameters:
        return replace(super().get_defaults(shape), dim=TransR.get_defaults(shape).dim)


class _SharedNodeLists(NamedTuple):
    """For each candidate, a linked list of the context nodes that it shares with one anchor."""

    first_entries: IntArray
    """By candidate column. Entry 0 terminates every list."""
    next_entries: IntArray
    nodes: IntArray
    weights: FloatArray
    scratch: FloatArray
    """[dim]: the weighted sum of one list."""


def _allocate_shared_node_lists(model: Teke, anchors: IntArray) -> _SharedNodeLists:
    nodes = model.nodes[anchors]
    offsets = model.posting_offsets
    posting_counts = np.where(nodes == PADDING, 0, offsets[nodes + 1] - offsets[nodes])
    capacity = 1 + posting_counts.sum(axis=1).max(initial=0)
    return _SharedNodeLists(
        first_entries=np.zeros(model.entity_count, np.int32),
        next_entries=np.zeros(capacity, np.int32),
        nodes=np.zeros(capacity, np.int32),
        weights=np.empty(capacity, np.float32),
        scratch=allocate_aligned_zeros(model.dim),
    )


@inline
def _fill_shared_node_lists(
    model: Teke, anchor: int, columns: IntArray, lists: _SharedNodeLists
) -> None:
    """`columns` maps each entity to its candidate column, or to -1."""
    context_size = model.nodes.shape[1]
    entry = 0
    for i in range(context_size):
        node, count = model.nodes[anchor, i], model.counts[anchor, i]
        if node == PADDING:
            break
        start, stop = model.posting_offsets[node], model.posting_offsets[node + 1]
        for posting in model.postings[start:stop]:
            entity, context_index = posting // context_size, posting % context_size
            column = columns[entity]
            if column >= 0:
                entry += 1
                lists.next_entries[entry] = lists.first_entries[column]
                lists.first_entries[column] = entry
                lists.nodes[entry] = node
                lists.weights[entry] = min(count, model.counts[entity, context_index])


@kernel
def _rescore_pairs(
    model: Teke,
    anchors: IntArray,
    query_vectors: FloatArray,
    sign: float32,
    candidate_vectors: FloatArray,
    columns: IntArray,
    lists: _SharedNodeLists,
    out: FloatArray,
) -> None:
    """Add `sign` · n(h, t) B to the residual of each pair that shares a node, and rescore it."""
    for q in range(len(anchors)):
        _fill_shared_node_lists(model, anchors[q], columns, lists)
        for c in range(len(candidate_vectors)):
            if lists.first_entries[c] == 0:
                continue
            residual = lists.scratch
            entry = lists.first_entries[c]
            weight_sum = ZERO
            fill_zeros(residual)
            while entry:
                add_scaled(residual, lists.weights[entry], model.mapped_nodes[lists.nodes[entry]])
                weight_sum += lists.weights[entry]
                entry = lists.next_entries[entry]
            query, candidate = query_vectors[q], candidate_vectors[c]
            factor = sign / weight_sum
            for j in unsigned_range(len(residual)):
                residual[j] = query[j] + factor * residual[j] - candidate[j]
            out[q, c] = -compute_norm(residual, model.norm)
            lists.first_entries[c] = 0
