"""Sparse gradients, reduced in an order that is independent of the thread count."""

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.embeddings.training.optimizers import RowOptimizer
from factfill.runtime.jit import Struct, kernel, method
from factfill.runtime.simd import prefetch
from factfill.runtime.vector_ops import ONE, add_scaled

_PREFETCH_DISTANCE = 8
"""In table rows."""
_NO_SLOT = -1


class SparseGradientBuffer(Struct):
    """One step's gradients for one table. Each chunk fills the first slots of its own segment."""

    optimizer: RowOptimizer
    segment_size: int
    segment_ends: IntArray
    """For each segment, the slot after its last filled one."""
    rows: IntArray
    """For each slot, the table row that its gradient belongs to."""
    gradients: FloatArray
    first_slots: IntArray
    """For each table row, its first slot during `apply_gradients`, and otherwise `_NO_SLOT`."""

    @classmethod
    def allocate(
        cls, optimizer: RowOptimizer, segment_count: int, segment_size: int
    ) -> SparseGradientBuffer:
        """Allocate `segment_count` segments of `segment_size` slots for `optimizer`'s table."""
        row_count, width = optimizer.table.shape
        return cls(
            optimizer=optimizer,
            segment_size=segment_size,
            segment_ends=np.zeros(segment_count, np.int64),
            rows=np.empty(segment_count * segment_size, np.int32),
            gradients=np.empty((segment_count * segment_size, width), np.float32),
            first_slots=np.full(row_count, _NO_SLOT, np.int32),
        )

    @method
    def reserve_slots(self, segment: int, slot_count: int) -> int:
        """Reserve the first `slot_count` slots of `segment`, and return the first one's index."""
        self.segment_ends[segment] = segment * self.segment_size + slot_count
        return segment * self.segment_size


@kernel
def apply_gradients(
    buffer: SparseGradientBuffer,
    segment_count: int,
    thread: int,
    thread_count: int,
    slots: IntArray,
) -> None:
    """Sum, in slot order, the gradients of each row that `thread` owns, and update the row once.

    `slots` is the thread's scratch buffer, as long as `buffer.rows`.
    """
    optimizer, segment_size, segment_ends, rows, gradients, first_slots = buffer
    owned_count = 0
    for segment in range(segment_count):
        for slot in range(segment * segment_size, segment_ends[segment]):
            slots[owned_count] = slot
            # A thread owns runs of 16 rows, which fill one cache line of `first_slots`.
            owned_count += int(np.uint32(rows[slot] >> 4) % np.uint32(thread_count) == thread)
    row_count = 0
    for i in range(owned_count):
        prefetch(first_slots, rows[slots[min(i + 4 * _PREFETCH_DISTANCE, owned_count - 1)]])
        slot = slots[i]
        if first_slots[rows[slot]] == _NO_SLOT:
            first_slots[rows[slot]] = slots[row_count] = slot
            row_count += 1
        else:
            add_scaled(gradients[first_slots[rows[slot]]], ONE, gradients[slot])
    for i in range(row_count):
        optimizer.prefetch_update(rows[slots[min(i + _PREFETCH_DISTANCE, row_count - 1)]])
        optimizer.update_row(rows[slots[i]], gradients[slots[i]])
        first_slots[rows[slots[i]]] = _NO_SLOT
