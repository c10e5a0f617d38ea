"""Arrays that are too large for one process, and so are read one shard at a time."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from factfill.array_types import FloatArray


class ShardedArray:
    """A float32 array whose row i is row i // shard_count of shard i % shard_count."""

    def __init__(self, shape: tuple[int, ...], shard_count: int) -> None:
        self.shape = shape
        self.shard_count = shard_count

    def read_shard(self, shard_index: int) -> FloatArray:
        """Return the rows of one shard."""
        raise NotImplementedError

    def join(self) -> FloatArray:
        """Return the full array, in this process's memory."""
        shards = map(self.read_shard, range(self.shard_count))
        return interleave_shards(shards, self.shard_count, self.shape)


ShardLoader = Callable[[ShardedArray], Any]
"""Converts a stored sharded array to the value that its reader receives."""


def interleave_shards(
    shards: Iterable[FloatArray], shard_count: int, shape: tuple[int, ...]
) -> FloatArray:
    """Assemble an array of `shape` from its shards, consuming them one at a time."""
    array = np.empty(shape, np.float32)
    for shard_index, rows in enumerate(shards):
        array[shard_index::shard_count] = rows
    return array
