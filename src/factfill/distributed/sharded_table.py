"""A parameter table whose rows are stored in shards on a cluster."""

import math
import threading
from collections.abc import Iterator, Sequence
from typing import NamedTuple, NoReturn

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.distributed.ray_client import Cluster, ObjectRef
from factfill.errors import FactfillError
from factfill.storage.sharded_array import ShardedArray, interleave_shards

_MIN_GATHER_BATCH_SIZE = 1 << 10
_MAX_GATHER_BATCH_SIZE = 1 << 16


class ShardSelection(NamedTuple):
    """The part of a list of table rows that one shard stores."""

    shard_index: int
    positions: IntArray
    """In the list."""
    shard_rows: IntArray
    """In the shard."""


class ShardedTable(ShardedArray):
    """A `ShardedArray` with one immutable object in the cluster's object store for each shard."""

    def __init__(self, cluster: Cluster, shape: tuple[int, ...], refs: Sequence[ObjectRef]) -> None:
        super().__init__(shape, len(refs))
        self.cluster = cluster
        self._refs = list(refs)

    @property
    def refs(self) -> list[ObjectRef]:
        """The shards. To modify the table, replace an item of this list."""
        return self._refs

    @property
    def row_count(self) -> int:
        """Of all shards together."""
        return self.shape[0]

    @property
    def nbytes(self) -> int:
        """`Checkpoint` estimates its write time from this."""
        return 4 * math.prod(self.shape)

    @property
    def gather_batch_size(self) -> int:
        """The maximum rows that a caller gathers from the shards for one batch of queries."""
        return min(max(self.row_count // 4, _MIN_GATHER_BATCH_SIZE), _MAX_GATHER_BATCH_SIZE)

    def read_shard(self, shard_index: int) -> FloatArray:
        """Fetch one shard into this process."""
        (rows,) = self.cluster.get_objects([self.refs[shard_index]])
        return np.asarray(rows)

    def snapshot(self) -> ShardedTable:
        """Return a table that keeps the current shards. No row is copied."""
        return ShardedTable(self.cluster, self.shape, self.refs)

    def merge_shards(self, shard_count: int) -> ShardedTable:
        """Return the same rows in `shard_count` shards, which must divide the current count."""
        refs = [
            self.cluster.submit_task(_merge_shards, *self.refs[i::shard_count])
            for i in range(shard_count)
        ]
        return ShardedTable(self.cluster, self.shape, refs)

    def locate_rows(self, rows: IntArray) -> Iterator[ShardSelection]:
        """Yield a selection for each shard that stores any of `rows`."""
        for shard_index, positions in enumerate(group_by_shard(rows, self.shard_count)):
            if len(positions):
                yield ShardSelection(shard_index, positions, rows[positions] // self.shard_count)

    def gather_rows(self, rows: IntArray) -> FloatArray:
        """Fetch `rows` into this process."""
        selections = list(self.locate_rows(rows))
        refs = [
            self.cluster.submit_task(_take_rows, self.refs[shard_index], shard_rows)
            for shard_index, _, shard_rows in selections
        ]
        vectors = np.empty((len(rows), *self.shape[1:]), np.float32)
        for selection, result in zip(selections, self.cluster.get_objects(refs), strict=True):
            vectors[selection.positions] = result
        return vectors

    def compute_max_magnitude(self) -> float:
        """Return the largest absolute value, or NaN if a value is NaN."""
        refs = [self.cluster.submit_task(_compute_max_magnitude, ref) for ref in self.refs]
        return float(np.max(self.cluster.get_objects(refs)))

    def __reduce__(self) -> NoReturn:
        """The references are valid only in this process's Ray job."""
        raise FactfillError(
            "a model on a cluster cannot be pickled or copied; save it, and load it instead"
        )


class LazyShardedTable(ShardedTable):
    """Reads and sends the shards of `source` one at a time, when `refs` is first accessed."""

    def __init__(self, cluster: Cluster, source: ShardedArray) -> None:
        super().__init__(cluster, source.shape, [])
        self.shard_count = source.shard_count
        self._source: ShardedArray | None = source
        self._lock = threading.Lock()

    @property
    def refs(self) -> list[ObjectRef]:
        """The shards. After an error, the next access resumes at the first unsent one."""
        with self._lock:
            if self._source is not None:
                for shard_index in range(len(self._refs), self.shard_count):
                    ref = self.cluster.send_object(self._source.read_shard(shard_index))
                    self._refs.append(ref)
                self._source = None
        return self._refs


class InMemoryShards(ShardedArray):
    """Presents a local array as at most `shard_count` shards."""

    def __init__(self, array: FloatArray, shard_count: int = 8) -> None:
        super().__init__(array.shape, min(shard_count, len(array)))
        self._array = array

    def read_shard(self, shard_index: int) -> FloatArray:
        """Return a contiguous copy of one shard."""
        return self._array[shard_index :: self.shard_count].copy()


def group_by_shard(rows: IntArray, shard_count: int) -> list[IntArray]:
    """For each shard, return the ascending positions in `rows` of the rows that it stores."""
    shard_indices = (rows % shard_count).astype(np.uint16)  # NumPy radix-sorts 16-bit integers
    ends = np.bincount(shard_indices, minlength=shard_count).cumsum()
    return np.split(np.argsort(shard_indices, kind="stable"), ends[:-1])


def _take_rows(shard: FloatArray, rows: IntArray) -> FloatArray:
    return shard[rows]


def _compute_max_magnitude(shard: FloatArray) -> float:
    return float(np.maximum(shard.max(initial=0), -shard.min(initial=0)))


def _merge_shards(*shards: FloatArray) -> FloatArray:
    return interleave_shards(shards, len(shards), (sum(map(len, shards)), *shards[0].shape[1:]))
