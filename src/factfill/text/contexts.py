"""The textual context of each entity, as the TEKE models consume it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from factfill.array_types import FloatArray, IntArray

PADDING = -1


@dataclass(frozen=True)
class TextContexts:
    """The context n(e) of each of E entities, over V nodes (word stems and entities).

    Wang and Li, Text-Enhanced Representation Learning for Knowledge Graph, IJCAI 2016.
    """

    vectors: FloatArray
    """[V, w]: the node vectors x, centered, with a mean norm of 1."""

    nodes: IntArray
    """[E, context size]: row indices of `vectors`, ascending, then `PADDING`."""

    counts: FloatArray
    """[E, context size]: the co-occurrence counts y, and 0 in the padding."""

    def compute_pointwise_embeddings(self) -> FloatArray:
        """Return [E, w]: Σ y_ij x_j / Σ y_ij over n(i), or zeros for an empty context."""
        entities, columns = np.nonzero(self.nodes != PADDING)
        weights = self.counts[entities, columns] / self.counts.sum(axis=1)[entities]
        shape = len(self.nodes), len(self.vectors)
        matrix = sparse.csr_array((weights, (entities, self.nodes[entities, columns])), shape=shape)
        return np.asarray(matrix @ self.vectors, dtype=np.float32)
