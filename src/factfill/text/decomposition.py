"""Linear algebra on text embeddings: LSA, PCA with partial whitening, and nearest neighbors."""

import numpy as np
from scipy import sparse

from factfill.array_types import FloatArray, IntArray
from factfill.runtime.ann import ApproximateIndex
from factfill.runtime.threads import ThreadPool
from factfill.runtime.top_k import select_top_columns

MAX_COMPONENTS = 256
NO_NEIGHBOR = -1
MAX_EXACT_NEIGHBOR_COUNT = 1 << 16
"""With more nonzero vectors than this, the neighbor search is approximate."""

_PROBE_COUNT = 32
_MAX_LSA_COMPONENTS = 128
_WHITENING_EXPONENT = 0.25
"""Each component is divided by this power of its standard deviation, to upweight minor ones."""
_SCORE_BATCH_SIZE = 1 << 22
_QUERY_BATCH_SIZE = 1 << 11


def compute_lsa_embeddings(term_matrix: sparse.csr_array) -> FloatArray:
    """Embed each row of the [texts, terms] matrix as a unit vector, by randomized SVD."""
    squared_norms = term_matrix.multiply(term_matrix).sum(axis=1)
    matrix = sparse.diags_array(1 / np.sqrt(squared_norms + 1e-9)) @ term_matrix
    component_count = min(_MAX_LSA_COMPONENTS, max(2, min(matrix.shape) // 4))
    shape = matrix.shape[0], component_count
    term_vectors = matrix.T @ np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(3):
        term_vectors = np.linalg.qr(matrix.T @ (matrix @ term_vectors)).Q
    return _normalize_rows(matrix @ term_vectors)


def project_principal_components(vectors: FloatArray) -> FloatArray:
    """Center, project, partially whiten and normalize `vectors`. Zero rows remain zero."""
    is_nonzero = np.asarray(vectors.any(axis=1))
    if not is_nonzero.any():
        return vectors[:, :0]
    centered = (vectors - vectors[is_nonzero].mean(axis=0)) * is_nonzero[:, None]
    variances, components = np.linalg.eigh((centered.T @ centered).astype(np.float64))
    kept = np.flatnonzero(variances > 1e-6 * variances[-1] + 1e-9)[::-1][:MAX_COMPONENTS]
    projection = components[:, kept] / variances[kept] ** (_WHITENING_EXPONENT / 2)
    return _normalize_rows(centered @ projection.astype(np.float32))


def find_nearest_neighbors(vectors: FloatArray, count: int, pool: ThreadPool) -> IntArray:
    """Return [vectors, count]: other rows by descending positive cosine, then `NO_NEIGHBOR`."""
    neighbors = np.full((len(vectors), count), NO_NEIGHBOR, np.int32)
    nonzero_rows = np.flatnonzero(vectors.any(axis=1))
    if not len(nonzero_rows):
        return neighbors
    vectors = vectors[nonzero_rows]
    all_rows: IntArray = np.arange(len(vectors))
    is_exact = len(vectors) <= MAX_EXACT_NEIGHBOR_COUNT
    index = None if is_exact else ApproximateIndex(vectors, _PROBE_COUNT)

    def search_batch(rows: IntArray) -> None:
        cosines: FloatArray
        if index is None:
            candidates = all_rows[None]
            cosines = vectors[rows] @ vectors.T
            cosines[np.arange(len(rows)), rows] = 0
        else:
            candidates, cosines = index.search(vectors[rows], count + 1)
            cosines[candidates == rows[:, None]] = 0
        columns = select_top_columns(cosines, count, min_score=0)
        top_rows = nonzero_rows[np.take_along_axis(candidates, columns, 1)]
        neighbors[nonzero_rows[rows]] = np.where(columns < 0, NO_NEIGHBOR, top_rows)

    batch_size = max(1, _SCORE_BATCH_SIZE // len(vectors)) if is_exact else _QUERY_BATCH_SIZE
    pool.map(search_batch, np.array_split(all_rows, 1 + len(vectors) // batch_size))
    return neighbors


def _normalize_rows(vectors: FloatArray) -> FloatArray:
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.maximum(norms, 1e-9), np.float32)
