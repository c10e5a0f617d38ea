"""Approximate maximum inner product search, on Faiss."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from factfill.array_types import FloatArray, IntArray

MAX_EXACT_SEARCH_SIZE = 100_000
"""Exhaustive search of more vectors than this is too slow for many queries."""

_DEFAULT_PROBE_COUNT = 8
_TRAINING_POINTS_PER_CELL = 40
_RERANK_FACTOR = 3
"""This many times `count` candidates are found by their codes, then reranked by exact product."""
_QUERY_BATCH_SIZE = 2048


@contextmanager
def _limit_faiss_threads() -> Iterator[None]:
    """Run Faiss on the calling thread alone, so that results do not depend on the core count."""
    import faiss

    previous_count = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(previous_count)


class ApproximateIndex:
    """A thread-safe IVF-PQ index with √n cells and two bits per dimension.

    A search scans the `probe_count` cells that are nearest to each query.
    """

    def __init__(self, vectors: FloatArray, probe_count: int = _DEFAULT_PROBE_COUNT) -> None:
        import faiss

        self._vectors = vectors
        cell_count = math.isqrt(len(vectors))
        subquantizer_count = math.ceil(vectors.shape[1] / 2)
        description = f"Pad{2 * subquantizer_count},IVF{cell_count},PQ{subquantizer_count}x4fs"
        self._index = faiss.index_factory(vectors.shape[1], description, faiss.METRIC_INNER_PRODUCT)
        faiss.extract_index_ivf(self._index).nprobe = probe_count
        stride = max(1, len(vectors) // (_TRAINING_POINTS_PER_CELL * cell_count))
        with _limit_faiss_threads():
            self._index.train(vectors[::stride])
            for batch in np.array_split(vectors, 1 + len(vectors) // MAX_EXACT_SEARCH_SIZE):
                self._index.add(batch)

    def search(self, queries: FloatArray, count: int) -> tuple[IntArray, FloatArray]:
        """Return [queries, count] indices and products, highest first, padded by -1 and -∞."""
        indices = np.empty((len(queries), count), np.int32)
        products = np.empty(indices.shape, np.float32)
        for start in range(0, len(queries), _QUERY_BATCH_SIZE):
            batch = slice(start, start + _QUERY_BATCH_SIZE)
            with _limit_faiss_threads():
                candidates = self._index.search(queries[batch], _RERANK_FACTOR * count)[1]
            exact_products = np.einsum("qj,qcj->qc", queries[batch], self._vectors[candidates])
            exact_products[candidates < 0] = -np.inf
            order = np.argsort(-exact_products, axis=1)[:, :count]
            indices[batch] = np.take_along_axis(candidates, order, 1)
            products[batch] = np.take_along_axis(exact_products, order, 1)
        return indices, products
