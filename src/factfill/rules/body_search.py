"""Candidate rule bodies: the path patterns that connect the head and tail of sampled triples."""

import numpy as np

from factfill.array_types import IntArray
from factfill.graph.adjacency import MAX_PATH_LENGTH, PADDING, AdjacencyIndex
from factfill.graph.triples import HEAD, RELATION, TAIL
from factfill.rules.confidence import MIN_SUPPORT
from factfill.runtime.hashing import hash_splitmix64
from factfill.runtime.jit import inline, kernel

_BASE_STEPS = 500_000
_STEPS_PER_TRIPLE = 1000
_MAX_FORWARD_EDGES = 64
"""Edges sampled from the head, and from each neighbor of the head."""
_MAX_TAIL_EDGES = 16 * _MAX_FORWARD_EDGES
_HASH_SLOT_COUNT = 1 << 16
_MAX_PROBES = 8


def find_candidate_bodies(adjacency: AdjacencyIndex, triples: IntArray) -> IntArray:
    """Return the bodies [n, MAX_PATH_LENGTH] that connect the head and tail of `triples`.

    Bodies that connect at least `MIN_SUPPORT` triples come first. Within each of the two groups,
    bodies of one or two edges precede those of three, each by descending triple count.
    """
    radix = 2 * adjacency.relation_count + 1
    body_counts = np.zeros((_HASH_SLOT_COUNT, 3), np.int64)
    list_heads = np.zeros(adjacency.entity_count, np.int32)
    list_nodes = np.zeros((_MAX_TAIL_EDGES + 1, 2), np.int32)
    step_budget = _BASE_STEPS + _STEPS_PER_TRIPLE * len(triples)
    _search_bodies(adjacency, triples, step_budget, list_heads, list_nodes, body_counts)
    keys, triple_counts, _ = body_counts[body_counts[:, 0] > 0].T
    bodies = (keys[:, None] // radix ** np.arange(MAX_PATH_LENGTH) % radix - 1).astype(np.int32)
    has_max_length = bodies[:, -1] != PADDING
    order = np.lexsort((keys, -triple_counts, has_max_length, triple_counts < MIN_SUPPORT))
    return np.asarray(bodies[order])


@inline
def _sample_edges(adjacency: AdjacencyIndex, entity: int, max_count: int) -> range:
    """Return at most `max_count` evenly spaced edges of `entity`."""
    start, stop = adjacency.offsets[entity], adjacency.offsets[entity + 1]
    return range(start, stop, 1 + (stop - start - 1) // max_count if stop > start else 1)


@inline
def _count_body(body_counts: IntArray, key: int, triple_index: int) -> None:
    """Increment the count of the body `key`, at most once per triple.

    `body_counts` is an open-addressing hash table of (key, count, last triple index + 1). A new
    key is dropped if `_MAX_PROBES` consecutive slots are occupied.
    """
    key_hash = np.int64(hash_splitmix64(key))
    for probe in range(_MAX_PROBES):
        slot = body_counts[(key_hash + probe) & (len(body_counts) - 1)]
        if slot[0] == 0 or slot[0] == key:
            slot[0] = key
            slot[1] += slot[2] != triple_index + 1
            slot[2] = triple_index + 1
            return


@kernel
def _search_bodies(
    adjacency: AdjacencyIndex,
    triples: IntArray,
    step_budget: int,
    list_heads: IntArray,
    list_nodes: IntArray,
    body_counts: IntArray,
) -> None:
    """Search bidirectionally: two edges forward from each head, and one backward from its tail.

    `list_heads[e]` starts a linked list of the edges from entity e to the tail. A row of
    `list_nodes` is (edge type + 1, next node), and node 0 terminates a list. The key of a body
    has one digit, edge type + 1, per edge, with the first edge least significant.
    """
    relation_count = adjacency.relation_count
    radix = 2 * relation_count + 1
    for triple_index in range(len(triples)):
        head, tail = triples[triple_index, HEAD], triples[triple_index, TAIL]
        if step_budget < 0 or head == tail:
            continue
        tail_edges = _sample_edges(adjacency, tail, len(list_nodes) - 1)
        for index, edge in enumerate(tail_edges):
            inverse_type = (adjacency.edge_types[edge] + relation_count) % (2 * relation_count)
            list_nodes[index + 1, 0] = inverse_type + 1
            list_nodes[index + 1, 1] = list_heads[adjacency.targets[edge]]
            list_heads[adjacency.targets[edge]] = index + 1
            step_budget -= 1
        node = list_heads[head]
        while node:
            if list_nodes[node, 0] != triples[triple_index, RELATION] + 1:
                _count_body(body_counts, list_nodes[node, 0], triple_index)
            node = list_nodes[node, 1]
        for i in _sample_edges(adjacency, head, _MAX_FORWARD_EDGES):
            neighbor = adjacency.targets[i]
            one_edge_key = adjacency.edge_types[i] + 1
            if neighbor == tail:
                continue
            node = list_heads[neighbor]
            while node:
                _count_body(body_counts, one_edge_key + radix * list_nodes[node, 0], triple_index)
                node = list_nodes[node, 1]
            for j in _sample_edges(adjacency, neighbor, _MAX_FORWARD_EDGES):
                two_edge_key = one_edge_key + radix * (adjacency.edge_types[j] + 1)
                node = list_heads[adjacency.targets[j]] if adjacency.targets[j] != head else 0
                step_budget -= 1
                while node:
                    key = two_edge_key + radix * radix * list_nodes[node, 0]
                    _count_body(body_counts, key, triple_index)
                    node = list_nodes[node, 1]
                    step_budget -= 1
        for edge in tail_edges:
            list_heads[adjacency.targets[edge]] = 0
