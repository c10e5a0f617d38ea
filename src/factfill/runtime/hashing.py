"""Integer hashing for kernels."""

import numpy as np

from factfill.runtime.jit import inline


@inline
def hash_splitmix64(key: int) -> np.uint64:
    """Hash any integer to 64 bits with the SplitMix64 finalizer."""
    bits = np.uint64(key)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
