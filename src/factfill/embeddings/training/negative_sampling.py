"""A new order of the triples for each epoch, and filtered negative samples for each triple."""

import math

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.graph.indexes import TripleSet, compute_query_keys
from factfill.graph.statistics import compute_mean_answer_counts
from factfill.graph.triples import HEAD, RELATION, TAIL
from factfill.runtime.hashing import hash_splitmix64
from factfill.runtime.jit import Struct, inline, kernel, method
from factfill.runtime.simd import prefetch

EITHER_SIDE = 3
"""A pseudo-slot: the head or the tail, chosen by the relation's `head_probabilities`."""
NO_TRIPLE = -1
"""The head of a negative that could not be sampled, because every attempt was a known triple."""
_MAX_ATTEMPTS = 16
_HASH_MULTIPLIER = 0x2545F4914F6CDD1D
_PREFETCH_DISTANCE = 48
"""In triples."""


class EpochOrder(Struct):
    """The permutation i → (stride · i + offset) mod size, and a seed for the epoch's negatives.

    It needs no memory and no shuffle, and is random enough over triples that were shuffled once.
    """

    size: int
    stride: int
    offset: int
    seed: int

    @classmethod
    def from_rng(cls, size: int, rng: np.random.Generator) -> EpochOrder:
        """Sample a permutation of `size` indices."""
        stride, offset, seed = rng.integers(1, [size + 1, size + 1, 1 << 62]).tolist()
        while math.gcd(stride, size) != 1:
            stride += 1
        return cls(size=size, stride=stride, offset=offset, seed=seed)

    @method
    def get_triple_index(self, position: int) -> int:
        """Return the index of the triple at `position` in the epoch."""
        return (self.stride * position + self.offset) % self.size


class BloomFilteredTripleSet(Struct):
    """A `TripleSet` behind a Bloom filter that sets three bits of one word for each triple.

    The filter rejects nearly every negative, without the set's cache misses and probing.
    """

    triple_set: TripleSet
    words: IntArray

    @classmethod
    def from_triples(cls, triples: IntArray) -> BloomFilteredTripleSet:
        """Index `triples`, with at least 16 filter bits for each."""
        words = np.zeros(1 << (len(triples) // 4).bit_length(), np.int64)
        filtered_set = cls(triple_set=TripleSet.from_triples(triples), words=words)
        _fill_bloom_filter(filtered_set, triples)
        return filtered_set

    @method
    def compute_filter_bits(self, h: int, r: int, t: int) -> tuple[np.uint64, int]:
        """Return the index of the triple's word, and its bit mask in that word."""
        hashed = hash_splitmix64(r * _HASH_MULTIPLIER + (h << 32) + t)
        high_bits = np.int64(hashed >> np.uint64(46))
        mask = 1 << (high_bits & 63) | 1 << (high_bits >> 6 & 63) | 1 << (high_bits >> 12)
        return hashed & np.uint64(len(self.words) - 1), int(mask)

    @method
    def prefetch_triple(self, h: int, r: int, t: int) -> None:
        """Prefetch the triple's filter word."""
        prefetch(self.words, self.compute_filter_bits(h, r, t)[0])

    @method
    def contains_triple(self, h: int, r: int, t: int) -> bool:
        """Test membership exactly."""
        word, mask = self.compute_filter_bits(h, r, t)
        return bool(self.words[word] & mask == mask) and self.triple_set.contains_triple(h, r, t)


@kernel
def _fill_bloom_filter(filtered_set: BloomFilteredTripleSet, triples: IntArray) -> None:
    for i in range(len(triples)):
        h, r, t = triples[i, HEAD], triples[i, RELATION], triples[i, TAIL]
        word, mask = filtered_set.compute_filter_bits(h, r, t)
        filtered_set.words[word] |= mask


class NegativeSampler(Struct):
    """Corrupts one slot of a triple, uniformly from `heads`, `relations` or `tails`."""

    known: BloomFilteredTripleSet
    """The triples that are never returned as negatives."""
    slots: IntArray
    """The slot that each negative of a triple replaces. Relations come first."""
    heads: IntArray
    relations: IntArray
    tails: IntArray
    head_probabilities: FloatArray
    """For each relation, the probability that `EITHER_SIDE` replaces the head."""

    @classmethod
    def from_triples(
        cls, triples: IntArray, corrupted_slots: tuple[int, ...], hyperparameters: Hyperparameters
    ) -> NegativeSampler:
        """Sample from the entities and relations of `triples`, and filter against `triples`."""
        relations = np.arange(triples[:, RELATION].max() + 1, dtype=np.int32)
        heads, tails = (
            np.flatnonzero(np.bincount(triples[:, side])).astype(np.int32) for side in (HEAD, TAIL)
        )
        if corrupted_slots == (HEAD, TAIL):
            slots = [EITHER_SIDE]
            heads = tails = np.union1d(heads, tails)
        else:
            slots = sorted(corrupted_slots, key=lambda slot: slot != RELATION)
        head_probabilities = np.full(len(relations), 0.5)
        if hyperparameters.sampler == "bernoulli":
            # Prefer the side with fewer answers, where a corruption is more likely to be false.
            per_tail, per_head = compute_mean_answer_counts(triples, len(relations))
            head_probabilities = per_head / (per_head + per_tail)
        return cls(
            known=BloomFilteredTripleSet.from_triples(triples),
            slots=np.repeat(slots, hyperparameters.negatives),
            heads=heads,
            relations=relations,
            tails=tails,
            head_probabilities=head_probabilities.astype(np.float32),
        )


@inline
def _corrupt_triple(sampler: NegativeSampler, group: IntArray, s: int, seed: int) -> None:
    """Set `group[s]` to the positive, `group[0]`, with one slot resampled."""
    bits = hash_splitmix64(seed)
    slot = sampler.slots[s - 1]
    candidates = sampler.heads if slot == HEAD else sampler.tails
    candidates = sampler.relations if slot == RELATION else candidates
    if slot == EITHER_SIDE:
        uniform = int(bits & np.uint64(0xFFFF)) / 0x10000
        slot = TAIL * int(uniform >= sampler.head_probabilities[group[0, RELATION]])
    for column in range(3):
        group[s, column] = group[0, column]
    index = ((bits >> np.uint64(32)) * np.uint64(len(candidates))) >> np.uint64(32)
    group[s, slot] = candidates[index]


@kernel
def sample_groups(
    sampler: NegativeSampler,
    triples: IntArray,
    order: EpochOrder,
    start: int,
    triple_indices: IntArray,
    groups: IntArray,
) -> None:
    """Fill `groups` [n, 1 + negatives, 3] with positives, each followed by its negatives.

    The positives are `triples` in `order` from position `start`; `triple_indices` receives their
    indices. Each sample is a hash of its position, so the result is independent of the thread.
    """
    for i in range(len(groups)):
        triple_indices[i] = order.get_triple_index(start + i)
    for i in range(len(groups)):
        prefetch(triples, 3 * triple_indices[min(i + _PREFETCH_DISTANCE, len(groups) - 1)])
        for slot in range(3):
            groups[i, 0, slot] = triples[triple_indices[i], slot]
    # Each stage is a separate loop, so that its cache misses overlap.
    group_size = groups.shape[1]
    for i in range(len(groups)):
        for s in range(1, group_size):
            seed = order.seed + ((start + i) * group_size + s) * _MAX_ATTEMPTS
            _corrupt_triple(sampler, groups[i], s, seed)
    for i in range(len(groups)):
        for s in range(1, group_size):
            negative = groups[i, s]
            upcoming = groups[min(i + 1 + _PREFETCH_DISTANCE // group_size, len(groups) - 1), s]
            sampler.known.prefetch_triple(upcoming[HEAD], upcoming[RELATION], upcoming[TAIL])
            attempt = 1
            seed = order.seed + ((start + i) * group_size + s) * _MAX_ATTEMPTS
            while sampler.known.contains_triple(negative[HEAD], negative[RELATION], negative[TAIL]):
                if attempt == _MAX_ATTEMPTS:
                    negative[HEAD] = NO_TRIPLE
                    break
                _corrupt_triple(sampler, groups[i], s, seed + attempt)
                attempt += 1


def pair_with_positives(
    negatives: IntArray, positives: IntArray, rng: np.random.Generator
) -> IntArray:
    """Return [n, 2, 3] pairs: a positive that should outscore a negative, then that negative.

    The positive is sampled among those with the same head and relation, or else the same relation
    and tail, or else the same relation.
    """
    matches = np.zeros(len(negatives), np.int64)
    for side, shift in ((TAIL, 32), (HEAD, 0), (TAIL, 0)):
        positive_keys = compute_query_keys(positives, side) >> shift
        negative_keys = compute_query_keys(negatives, side) >> shift
        order = np.argsort(positive_keys, kind="stable")
        starts = np.searchsorted(positive_keys[order], negative_keys, "left")
        ends = np.searchsorted(positive_keys[order], negative_keys, "right")
        has_match = ends > starts
        matches[has_match] = order[rng.integers(starts[has_match], ends[has_match])]
    return np.stack([positives[matches], negatives], axis=1)
