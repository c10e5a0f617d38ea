"""SGD and Adagrad for table rows, and Adam for dense parameters."""

import math
from typing import NamedTuple

import numpy as np

from factfill.array_types import FloatArray, State
from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.runtime.jit import Struct, method
from factfill.runtime.vector_ops import (
    EPSILON,
    ZERO,
    add_scaled,
    float32,
    prefetch_row,
    unsigned_range,
)

DENSE_LEARNING_RATE = 0.003
_MEAN_DECAY = 0.5
_SQUARE_DECAY = 0.99


class RowOptimizer(Struct):
    """Updates one parameter table, a row at a time."""

    table: FloatArray
    learning_rate: float32
    accumulators: FloatArray
    """Adagrad's sums of squared gradients. With no rows, the optimizer is plain SGD."""

    @classmethod
    def from_table(cls, table: FloatArray, hyperparameters: Hyperparameters) -> RowOptimizer:
        """Create the optimizer that `hyperparameters` names, with zero accumulators."""
        row_count = len(table) if hyperparameters.optimizer == "adagrad" else 0
        width = table.shape[1]
        # Adagrad moves each coordinate by about the learning rate: too far for a whole matrix.
        vector_width = 2 * hyperparameters.dim
        scale = math.sqrt(vector_width / max(width, vector_width)) if row_count else 1
        return cls(
            table=table,
            learning_rate=float32(scale * hyperparameters.learning_rate),
            accumulators=np.zeros((row_count, width), np.float32),
        )

    @method
    def prefetch_update(self, row: int) -> None:
        """Prefetch what `update_row` reads for `row`."""
        prefetch_row(self.table, row)
        if len(self.accumulators):
            prefetch_row(self.accumulators, row)

    @method
    def update_row(self, row: int, gradient: FloatArray) -> None:
        """Take one descent step on `table[row]`."""
        values = self.table[row]
        learning_rate = self.learning_rate
        if len(self.accumulators) == 0:
            add_scaled(values, -learning_rate, gradient)
            return
        squares = self.accumulators[row]
        for j in unsigned_range(len(values)):
            squares[j] += gradient[j] * gradient[j]
            values[j] -= learning_rate * gradient[j] / float32(math.sqrt(squares[j] + EPSILON))


class TableOptimizers(NamedTuple):
    """The optimizers of the two tables that every model has."""

    entities: RowOptimizer
    relations: RowOptimizer


class DenseAdam:
    """Adam (Kingma and Ba 2015) for the parameters that all triples share.

    They are updated only between rounds, by a gradient summed over a whole round, so the step size
    must not depend on the size of the round.
    """

    def __init__(self, learning_rate: float = DENSE_LEARNING_RATE) -> None:
        self.learning_rate = learning_rate
        self.state: State = {}

    def compute_update(self, name: str, gradient: FloatArray) -> FloatArray:
        """Return the change to add to the parameter called `name`."""
        step = self.state.get(f"{name}-step", 0) + 1
        mean = self.state.get(f"{name}-mean", ZERO)
        square = self.state.get(f"{name}-square", ZERO)
        mean = _MEAN_DECAY * mean + (1 - _MEAN_DECAY) * gradient
        square = _SQUARE_DECAY * square + (1 - _SQUARE_DECAY) * gradient**2
        self.state |= {f"{name}-step": step, f"{name}-mean": mean, f"{name}-square": square}
        magnitude = np.sqrt(square / (1 - _SQUARE_DECAY**step) + EPSILON)
        update = -self.learning_rate * mean / (1 - _MEAN_DECAY**step) / magnitude
        return np.asarray(update, np.float32)
