"""A CSR adjacency index of triples, with bounded path enumeration for kernels.

An edge type is a relation r, or r + `relation_count` for its inverse. A path pattern (the body of
a rule) is `MAX_PATH_LENGTH` edge types, right-padded with `PADDING`.
"""

from typing import Self

import numpy as np

from factfill.array_types import IntArray
from factfill.graph.triples import HEAD, RELATION, TAIL, GraphShape
from factfill.runtime.binary_search import search_sorted_range
from factfill.runtime.jit import Struct, inline, kernel, method
from factfill.runtime.simd import count_bits
from factfill.runtime.sorted_arrays import compute_offsets, sort_rows

PADDING = -1
MAX_PATH_LENGTH = 3
MAX_PATH_STEPS = 2048
"""Edges that one pattern may traverse from one entity. Bounds the work at high-degree entities."""

_BASE_BITMAP_WORD_COUNT = 1 << 22
"""The edge type bitmap may take this many words, plus one per edge."""


def add_inverse_edges(triples: IntArray, relation_count: int) -> IntArray:
    """Return (source, edge type, target) rows: all of `triples`, then all of their inverses."""
    return np.concatenate([triples, triples[:, ::-1] + np.array([0, relation_count, 0], np.int32)])


def reverse_paths(patterns: IntArray, relation_count: int) -> IntArray:
    """Reverse `patterns` [n, MAX_PATH_LENGTH], so that they match paths from the other end."""
    columns = (patterns != PADDING).sum(axis=1, keepdims=True) - 1 - np.arange(MAX_PATH_LENGTH)
    edge_types = np.take_along_axis(patterns, columns, axis=1)
    inverse_types = (edge_types + relation_count) % (2 * relation_count)
    return np.where(columns < 0, PADDING, inverse_types).astype(np.int32)


def allocate_path_buffer() -> IntArray:
    """Allocate the output buffer of `AdjacencyIndex.enumerate_paths`."""
    return np.empty((MAX_PATH_STEPS, MAX_PATH_LENGTH), np.int32)


class AdjacencyIndex(Struct):
    """The edges of entity e are rows `offsets[e]` to `offsets[e + 1]`, sorted by edge type.

    Finding an entity's run of edges of one type dominates path enumeration, so a bitmap with
    rank counts replaces the binary search.
    """

    offsets: IntArray
    edge_types: IntArray
    targets: IntArray
    relation_count: int
    type_bitmap: IntArray
    """[words, entities, 2]: a presence bit for each of 32 edge types, and the run index of the
    first type that is present."""
    run_offsets: IntArray
    """The first edge of each run, followed by the edge count."""
    type_shift: int
    """2 ** type_shift edge types share a bit and a run. It is 0 unless `type_bitmap` would
    otherwise be larger than the edge arrays."""

    @classmethod
    def from_triples(cls, triples: IntArray, shape: GraphShape) -> Self:
        """Index `triples` and their inverses. Self-loops are dropped."""
        relation_count = shape.relation_count
        is_edge = triples[:, HEAD] != triples[:, TAIL]
        heads, relations, tails = (triples[:, slot][is_edge] for slot in (HEAD, RELATION, TAIL))
        sources, edge_types, targets = sort_rows(
            np.concatenate([heads, tails], dtype=np.int32),
            np.concatenate([relations, relations + relation_count], dtype=np.int32),
            np.concatenate([tails, heads], dtype=np.int32),
        )
        max_word_count = max(1, (len(targets) + _BASE_BITMAP_WORD_COUNT) // shape.entity_count)
        type_shift = ((2 * relation_count - 1) // (32 * max_word_count)).bit_length()
        word_count = (2 * relation_count >> type_shift) // 32 + 1
        adjacency = cls(
            offsets=compute_offsets(np.bincount(sources, minlength=shape.entity_count)),
            edge_types=edge_types,
            targets=targets,
            relation_count=relation_count,
            type_bitmap=np.zeros((word_count, shape.entity_count, 2), np.uint32),
            run_offsets=np.empty(len(targets) + 1, np.int32),
            type_shift=type_shift,
        )
        run_count = _index_runs(adjacency)
        return adjacency._replace(run_offsets=adjacency.run_offsets[: run_count + 1].copy())

    @property
    def entity_count(self) -> int:
        """The number of entities, including those without edges."""
        return len(self.offsets) - 1

    def get_edge_types(self, relations: IntArray, side: int) -> IntArray:
        """Return the edge type that leads to the entity at `side` of each of `relations`."""
        return relations + self.relation_count * (side == HEAD)

    @method
    def find_edges(self, entity: int, edge_type: int) -> tuple[int, int]:
        """Return the (start, stop) rows of the edges of `entity` that have `edge_type`."""
        bit_index = edge_type >> self.type_shift
        word_index = np.uint64(bit_index >> 5)
        bit = 1 << (bit_index & 31)
        presence_bits = self.type_bitmap[word_index, np.uint64(entity), 0]
        if not presence_bits & bit:
            return 0, 0
        first_run = self.type_bitmap[word_index, np.uint64(entity), 1]
        run = np.uint64(first_run + count_bits(presence_bits & (bit - 1)))
        start, stop = int(self.run_offsets[run]), int(self.run_offsets[run + np.uint64(1)])
        if self.type_shift:
            start = search_sorted_range(self.edge_types, edge_type, start, stop)
            stop = search_sorted_range(self.edge_types, edge_type + 1, start, stop)
        return start, stop

    @method
    def enumerate_paths(self, source: int, pattern: IntArray, paths: IntArray) -> tuple[int, int]:
        """Write the paths from `source` that match `pattern`; return (path count, step count).

        A row of `paths`, from `allocate_path_buffer`, is the last entity of a path, then its two
        intermediate entities or `PADDING`. Paths are simple (no entity repeats), so a path of
        several edges never contains the triple that it predicts.
        """
        path_count = step_count = 0
        type_1, type_2, type_3 = pattern[0], pattern[1], pattern[2]
        start, stop = self.find_edges(source, type_1)
        for i in range(start, stop):
            if step_count >= MAX_PATH_STEPS:
                break
            entity_1 = self.targets[np.uint64(i)]
            step_count += 1
            if type_2 == PADDING:
                path_count += _write_path(paths, path_count, entity_1, PADDING, PADDING)
                continue
            start, stop = self.find_edges(entity_1, type_2)
            for j in range(start, stop):
                if step_count >= MAX_PATH_STEPS:
                    break
                entity_2 = self.targets[np.uint64(j)]
                step_count += 1
                if entity_2 == source:
                    continue
                if type_3 == PADDING:
                    path_count += _write_path(paths, path_count, entity_2, entity_1, PADDING)
                    continue
                start, stop = self.find_edges(entity_2, type_3)
                stop = min(stop, start + MAX_PATH_STEPS - step_count)
                step_count += stop - start
                for k in range(start, stop):
                    entity_3 = self.targets[np.uint64(k)]
                    written_count = _write_path(paths, path_count, entity_3, entity_1, entity_2)
                    # Branch-free: the next path overwrites one that is not simple.
                    path_count += written_count * ((entity_3 != source) & (entity_3 != entity_1))
        return path_count, step_count


@inline
def _write_path(paths: IntArray, index: int, target: int, entity_1: int, entity_2: int) -> int:
    row = np.uint64(index)
    paths[row, 0], paths[row, 1], paths[row, 2] = target, entity_1, entity_2
    return 1


@kernel
def _index_runs(adjacency: AdjacencyIndex) -> int:
    """Fill `type_bitmap` and `run_offsets`, and return the run count."""
    run_count = 0
    for entity in range(len(adjacency.offsets) - 1):
        for edge in range(adjacency.offsets[entity], adjacency.offsets[entity + 1]):
            bit_index = adjacency.edge_types[edge] >> adjacency.type_shift
            word = adjacency.type_bitmap[bit_index >> 5, entity]
            bit = 1 << (bit_index & 31)
            if not word[0] & bit:
                word[1] = word[1] if word[0] else run_count
                word[0] |= bit
                adjacency.run_offsets[run_count] = edge
                run_count += 1
    adjacency.run_offsets[run_count] = len(adjacency.edge_types)
    return run_count
