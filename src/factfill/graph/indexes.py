"""Indexes of triples: set membership, and the answers to a query."""

import numpy as np

from factfill.array_types import BoolArray, IntArray
from factfill.graph.triples import HEAD, RELATION, TAIL
from factfill.runtime.binary_search import search_sorted_range
from factfill.runtime.hashing import hash_splitmix64
from factfill.runtime.jit import Struct, inline, kernel, method
from factfill.runtime.simd import prefetch
from factfill.runtime.sorted_arrays import compute_offsets, sort_rows

_EMPTY_SLOT = -1
_PREFETCH_DISTANCE = 16
_QUERY_SLOTS = {HEAD: (TAIL, RELATION), RELATION: (HEAD, TAIL), TAIL: (HEAD, RELATION)}
"""For each predicted slot, the slots of the query's anchor entity and of its other given part."""


class TripleSet(Struct):
    """An open-addressing hash set of triples that kernels can query."""

    keys: IntArray
    entity_count: int
    relation_count: int

    @classmethod
    def from_triples(cls, *parts: IntArray) -> TripleSet:
        """Index all `parts`. The load factor is 1/4 for a small set, and 2/3 for a large one."""
        triple_count = sum(map(len, parts))
        capacity = 1 + min(4 * triple_count, 3 * triple_count // 2 + 2**21)
        triple_set = cls(
            keys=np.full(capacity, _EMPTY_SLOT, np.int64),
            entity_count=1 + max(int(part.max(initial=0)) for part in parts),
            relation_count=1 + max(int(part[:, RELATION].max(initial=0)) for part in parts),
        )
        for part in parts:
            _insert_triples(triple_set, np.ascontiguousarray(part, np.int32))
        return triple_set

    def contains(self, triples: IntArray) -> BoolArray:
        """Mark the `triples` that are in the set."""
        is_member = np.empty(len(triples), np.bool_)
        _test_membership(self, np.ascontiguousarray(triples, np.int32), is_member)
        return is_member

    @method
    def find_slot(self, h: int, r: int, t: int) -> tuple[int, int]:
        """Return the triple's key, and the slot that holds it or would."""
        key, slot = self.hash_triple(h, r, t)
        while self.keys[slot] != key and self.keys[slot] != _EMPTY_SLOT:
            slot = slot + 1 if slot + 1 < len(self.keys) else 0
        return key, slot

    @method
    def hash_triple(self, h: int, r: int, t: int) -> tuple[int, int]:
        """Return the triple's key, and the first slot to probe."""
        key = (h * self.relation_count + r) * self.entity_count + t
        shift = np.uint64(32)
        slot = (hash_splitmix64(key) >> shift) * np.uint64(len(self.keys)) >> shift
        return key, int(np.int64(slot))

    @method
    def prefetch_triple(self, h: int, r: int, t: int) -> None:
        """Prefetch the slot that `contains_triple` reads first."""
        prefetch(self.keys, self.hash_triple(h, r, t)[1])

    @method
    def contains_triple(self, h: int, r: int, t: int) -> bool:
        entity_count = self.entity_count
        if not (0 <= h < entity_count and 0 <= r < self.relation_count and 0 <= t < entity_count):
            return False
        key, slot = self.find_slot(h, r, t)
        return bool(self.keys[slot] == key)


@inline
def _prefetch_ahead(triple_set: TripleSet, triples: IntArray, i: int) -> None:
    j = min(i + _PREFETCH_DISTANCE, len(triples) - 1)
    triple_set.prefetch_triple(triples[j, 0], triples[j, 1], triples[j, 2])


@kernel
def _insert_triples(triple_set: TripleSet, triples: IntArray) -> None:
    for i in range(len(triples)):
        _prefetch_ahead(triple_set, triples, i)
        key, slot = triple_set.find_slot(triples[i, 0], triples[i, 1], triples[i, 2])
        triple_set.keys[slot] = key


@kernel
def _test_membership(triple_set: TripleSet, triples: IntArray, out: BoolArray) -> None:
    for i in range(len(triples)):
        _prefetch_ahead(triple_set, triples, i)
        out[i] = triple_set.contains_triple(triples[i, 0], triples[i, 1], triples[i, 2])


def pack_keys(high: IntArray, low: IntArray) -> IntArray:
    """Pack two 32-bit indices into int64 keys, which sort by `high` first."""
    return (high.astype(np.int64, copy=False) << 32) + low


def compute_query_keys(triples: IntArray, slot: int) -> IntArray:
    """Return one key per query for `slot`. Entity queries sort by relation first."""
    high, low = {HEAD: (RELATION, TAIL), RELATION: (HEAD, TAIL), TAIL: (RELATION, HEAD)}[slot]
    return pack_keys(triples[:, high], triples[:, low])


class AnswerIndex:
    """The values of `slot` in some `triples`, indexed by the other two slots."""

    def __init__(self, triples: IntArray, slot: int) -> None:
        columns = (triples[:, column] for column in (*_QUERY_SLOTS[slot], slot))
        anchors, secondary_keys, self.answers = sort_rows(*columns, unique=True)
        self.slot = slot
        self._offsets = compute_offsets(np.bincount(anchors))
        self._secondary_keys = np.asarray(secondary_keys, np.int32)

    def find_spans(self, queries: IntArray) -> tuple[IntArray, IntArray]:
        """Return where the answers of each of `queries` start and end in `answers`."""
        anchors, keys = (np.array(queries[:, slot], np.int32) for slot in _QUERY_SLOTS[self.slot])
        starts, ends = np.zeros((2, len(queries)), np.int64)
        _find_spans(self._offsets, self._secondary_keys, anchors, keys, starts, ends)
        return starts, ends

    def find_answers(self, queries: IntArray) -> tuple[IntArray, IntArray]:
        """Return all pairs of an index into `queries` and an answer to that query."""
        starts, ends = self.find_spans(queries)
        answered = np.flatnonzero(ends > starts)
        sizes = ends[answered] - starts[answered]
        shifts = np.repeat(starts[answered] - compute_offsets(sizes)[:-1], sizes)
        return np.repeat(answered, sizes), self.answers[shifts + np.arange(len(shifts))]


class LazyAnswerIndexes(dict[int, AnswerIndex]):
    """The `AnswerIndex` of some `triples` for each slot, built on first access."""

    def __init__(self, triples: IntArray) -> None:
        self._triples = triples

    def __missing__(self, slot: int) -> AnswerIndex:
        return self.setdefault(slot, AnswerIndex(self._triples, slot))


@kernel
def _find_spans(
    offsets: IntArray,
    sorted_keys: IntArray,
    anchors: IntArray,
    keys: IntArray,
    starts: IntArray,
    ends: IntArray,
) -> None:
    """The rows of anchor a lie from `offsets[a]` to `offsets[a + 1]`, ordered by `sorted_keys`."""
    for i in range(len(anchors)):
        if 0 <= anchors[i] < len(offsets) - 1:
            stop = offsets[anchors[i] + 1]
            start = search_sorted_range(sorted_keys, keys[i], offsets[anchors[i]], stop)
            starts[i] = ends[i] = start
            if start < stop and sorted_keys[start] == keys[i]:
                ends[i] = search_sorted_range(sorted_keys, keys[i] + 1, start, stop)
