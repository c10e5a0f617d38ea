"""The partition count, and the schedule of blocks that trains on each triple once per epoch."""

import math
from dataclasses import replace
from numbers import Integral
from typing import NamedTuple

import numpy as np

from factfill.array_types import BoolArray, IntArray
from factfill.distributed.ray_client import ClusterSize
from factfill.embeddings.models.base import EmbeddingModel, ModelInitContext
from factfill.embeddings.training.memory_estimate import estimate_training_bytes
from factfill.errors import FactfillError
from factfill.graph.triples import HEAD, TAIL

SHARDS_PER_PARTITION = 4
"""Shards are reassigned to partitions each epoch, so that an entity's negatives vary."""

_MIN_PARTITION_COUNT = 3
"""A block has two partitions, so with fewer it would hold the whole table."""
_MAX_PARTITION_COUNT = 1024
_DEFAULT_PARTITION_COUNT = 4
_MIN_TRIPLES_PER_BLOCK = 30_000
"""Smaller blocks reduce model quality, so they are not used merely to occupy more nodes."""


class Block(NamedTuple):
    """Two partitions, all triples between them, and one slice of the triples within each."""

    shards: IntArray
    """[2, SHARDS_PER_PARTITION]"""
    slice_indices: IntArray
    """For each partition, which of the `partition_count` − 1 slices of its internal triples."""
    partition_count: int

    @property
    def table_shard_count(self) -> int:
        """The shard count of the whole table."""
        return self.partition_count * SHARDS_PER_PARTITION

    def mask_contained(self, triples: IntArray) -> BoolArray:
        """Mark the triples whose head and tail are both in this block."""
        return np.asarray((self._find_partitions(triples) >= 0).all(axis=0))

    def mask_scheduled(self, triples: IntArray) -> BoolArray:
        """Mark the triples that this block trains on. `triples` must be all those of one shard."""
        heads, tails = self._find_partitions(triples)
        slice_indices = np.arange(len(triples)) % (self.partition_count - 1)
        is_in_slice = slice_indices == self.slice_indices[heads]
        return np.asarray((heads >= 0) & (tails >= 0) & ((heads != tails) | is_in_slice))

    def _find_partitions(self, triples: IntArray) -> IntArray:
        """[2, triples]: the partition of each head and each tail: 0, 1, or -1 for neither."""
        partitions = np.full(self.table_shard_count, -1, np.int8)
        partitions[self.shards] = [[0], [1]]
        return partitions[triples[:, [HEAD, TAIL]].T % self.table_shard_count]


def schedule_rounds(partition_count: int, rng: np.random.Generator) -> list[list[Block]]:
    """Pair the partitions round-robin, for one epoch. The blocks of a round share no shard."""
    shards = rng.permutation(partition_count * SHARDS_PER_PARTITION).reshape(partition_count, -1)
    slice_orders = [iter(rng.permutation(partition_count - 1)) for _ in range(partition_count)]
    # The circle method. The last index is fixed, and is a dummy if `partition_count` is odd.
    last = partition_count - 1 + partition_count % 2
    rounds = []
    for pivot in range(last):
        pairs = [[(pivot + k) % last, (pivot - k) % last] for k in range(1, last // 2 + 1)]
        if last < partition_count:
            pairs.append([pivot, last])
        blocks = [
            Block(shards[pair], np.array([next(slice_orders[i]) for i in pair]), partition_count)
            for pair in pairs
        ]
        rounds.append(blocks)
    return rounds


def check_partition_count(requested_count: int) -> None:
    """Raise `FactfillError` unless `requested_count` is an integer in the supported range."""
    is_integer = isinstance(requested_count, Integral)
    if not (is_integer and _MIN_PARTITION_COUNT <= requested_count <= _MAX_PARTITION_COUNT):
        raise FactfillError(
            f"`partitions` must be an integer from {_MIN_PARTITION_COUNT} to "
            f"{_MAX_PARTITION_COUNT:,}, not {requested_count!r}; a worker holds two partitions"
        )


def choose_partition_count(
    model_class: type[EmbeddingModel],
    init_context: ModelInitContext,
    cluster_size: ClusterSize,
    threads: int,
    requested_count: int | None,
) -> int:
    """Return two partitions for each node, or as many more as make a block fit a node's memory.

    A `requested_count` is returned unchanged, or raises `FactfillError` if it is infeasible.
    """
    shape = init_context.shape

    def estimate_block_bytes(partition_count: int) -> int:
        block_shape = shape._replace(
            entity_count=math.ceil(2 * shape.entity_count / partition_count),
            triple_count=2 * shape.triple_count // partition_count**2,
        )
        block_context = replace(init_context, shape=block_shape)
        return estimate_training_bytes(model_class, block_context, threads)

    max_count = min(shape.entity_count // SHARDS_PER_PARTITION, _MAX_PARTITION_COUNT)
    if max_count < (required_count := requested_count or _DEFAULT_PARTITION_COUNT):
        raise FactfillError(
            f"{shape.entity_count:,} entities are too few for {required_count:,} partitions; "
            "lower `partitions`, or train without `cluster`"
        )
    useful_node_count = math.isqrt(shape.triple_count // (2 * _MIN_TRIPLES_PER_BLOCK))
    node_count = min(cluster_size.node_count, useful_node_count)
    min_count = requested_count or min(max(_DEFAULT_PARTITION_COUNT, 2 * node_count), max_count)
    feasible_counts = (
        count
        for count in range(min_count, max_count + 1, 2)
        if estimate_block_bytes(count) <= cluster_size.memory_bytes
    )
    count = next(feasible_counts, None)
    if count is None or (requested_count and count != requested_count):
        hint = f"raise `partitions` to {count}" if count else "lower `dim` or `negatives`"
        raise FactfillError(
            f"with {min_count:,} partitions a block needs about "
            f"{estimate_block_bytes(min_count) / 1e9:,.1f} GB of memory, and the smallest node has "
            f"{cluster_size.memory_bytes / 1e9:,.1f} GB; {hint}"
        )
    return count
