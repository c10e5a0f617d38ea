"""Entity-node co-occurrence counts, and the selection of each entity's context from them."""

import numpy as np
from scipy import sparse

from factfill.array_types import BoolArray, FloatArray, IntArray
from factfill.graph.vocabulary import UNKNOWN_INDEX
from factfill.text.contexts import PADDING
from factfill.text.node_sequence import WINDOW_RADIUS, NodeSequence

MAX_CONTEXT_SIZE = 32
MAX_PAIR_COUNT = 20_000_000


def compute_count_threshold(word_count: int) -> int:
    """Return θ: 0 below 2 million words, 1 up to 15 million, 8 at a billion."""
    return int(np.cbrt(word_count) / 125)


class CooccurrenceCounter:
    """Counts y_ij, the occurrences of node j near entity i and in the document of entity i."""

    def __init__(self, entity_count: int) -> None:
        self._entity_count = entity_count
        self._window_counts = sparse.csr_array((entity_count, entity_count), dtype=np.float32)
        self._document_counts = self._window_counts.copy()

    def add_sequence(self, sequence: NodeSequence, node_count: int) -> None:
        """Count the pairs of `sequence`, whose nodes are all below `node_count`."""
        nodes, passages, subjects = sequence
        in_document = subjects != UNKNOWN_INDEX
        self._document_counts = _add_pairs(
            self._document_counts, subjects[in_document], nodes[in_document], node_count
        )

        centers = np.flatnonzero((nodes < self._entity_count) & (nodes != subjects))[:, None]
        windows = centers + np.r_[-WINDOW_RADIUS:0, 1 : WINDOW_RADIUS + 1]
        padded_passages = np.pad(passages, WINDOW_RADIUS, constant_values=-1)
        in_passage = padded_passages[windows + WINDOW_RADIUS] == passages[centers]
        entities = np.broadcast_to(nodes[centers], windows.shape)[in_passage]
        counts = _add_pairs(self._window_counts, entities, nodes[windows[in_passage]], node_count)
        if counts.nnz > MAX_PAIR_COUNT:
            counts = _prune_counts(counts, np.median(counts.data))
        self._window_counts = counts

    def compute_counts(self, threshold: int) -> sparse.csr_array:
        """Return the [entities, nodes] counts above `threshold`.

        An occurrence in the entity's document counts `threshold` + 1, so it is always kept.
        """
        counts = self._window_counts + (threshold + 1) * self._document_counts
        return _prune_counts(counts, threshold)


def select_context_nodes(
    counts: sparse.csr_array, is_eligible: BoolArray, context_size: int = MAX_CONTEXT_SIZE
) -> tuple[IntArray, FloatArray]:
    """Return each entity's top `context_size` eligible nodes, ascending and padded, and counts.

    Nodes are ranked by tf-idf, so that ubiquitous words do not fill every context. A node of only
    one entity is in no pairwise context, so it is selected only if the entity has no shared node.
    """
    entity_count = counts.shape[0]
    entities, nodes, values = sparse.find(counts)
    document_counts = np.bincount(nodes)[nodes]
    is_shared = is_eligible[nodes] & (document_counts > 1)
    is_isolated = np.bincount(entities[is_shared], minlength=entity_count) == 0
    kept = np.flatnonzero(is_shared | is_eligible[nodes] & is_isolated[entities])
    tf_idf = values[kept] * np.log1p(entity_count / document_counts[kept])
    kept = kept[np.lexsort((nodes[kept], -tf_idf, entities[kept]))]
    kept = kept[_rank_within_groups(entities[kept]) < context_size]
    kept = kept[np.lexsort((nodes[kept], entities[kept]))]

    cells = entities[kept], _rank_within_groups(entities[kept])
    context_nodes = np.full((entity_count, context_size), PADDING, np.int32)
    context_counts = np.zeros((entity_count, context_size), np.float32)
    context_nodes[cells] = nodes[kept]
    context_counts[cells] = values[kept]
    return context_nodes, context_counts


def _rank_within_groups(sorted_groups: IntArray) -> IntArray:
    """Return each element's index within its run of equal values."""
    return np.arange(len(sorted_groups)) - np.searchsorted(sorted_groups, sorted_groups)


def _add_pairs(
    counts: sparse.csr_array, entities: IntArray, nodes: IntArray, node_count: int
) -> sparse.csr_array:
    counts.resize((counts.shape[0], node_count))
    if len(nodes) == 0:
        return counts
    ones = np.ones(len(nodes), np.float32)
    return counts + sparse.csr_array((ones, (entities, nodes)), counts.shape)


def _prune_counts(counts: sparse.csr_array, threshold: float) -> sparse.csr_array:
    """Remove the entries that do not exceed `threshold`, in place."""
    counts.data[counts.data <= threshold] = 0
    counts.eliminate_zeros()
    return counts
