"""Aliases for the array types that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.floating[Any]]
"""float32 wherever a kernel reads it."""

type IntArray = NDArray[np.integer[Any]]
"""int32 for indices, int64 for offsets and keys."""

type BoolArray = NDArray[np.bool_]

type State = dict[str, Any]
"""The stored form of an object: arrays, Polars frames and JSON values, by stored key."""
