"""The first stage of the stack: an embedding and the feature extractors of one training graph."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from factfill.array_types import FloatArray, IntArray
from factfill.embeddings.embedding import Embedding
from factfill.features.columns import FeatureMatrix, Features, qualify_features
from factfill.features.context import FeatureContext
from factfill.features.extractor import FeatureSource
from factfill.features.feature_set import FeatureSet, extract_features
from factfill.features.scorer_features import compute_scorer_features
from factfill.graph.triples import RELATION
from factfill.runtime.sorted_arrays import argsort_rows
from factfill.runtime.threads import ThreadPool

_MIN_BATCH_SIZE = 1 << 15
_MAX_BATCH_SIZE = 1 << 18
"""A larger batch repeats fewer rule groundings and attribute counts, and takes more memory."""


@dataclass(frozen=True, eq=False)
class BaseModels:
    embedding: Embedding
    inverse_temperature: float
    """The factor on entity scores that calibrates their softmax."""
    features: FeatureSet
    query_statistics: pl.DataFrame | None = None
    """From `score_likely_queries`. The features of single triples need them."""

    @property
    def context(self) -> FeatureContext:
        return self.features.context

    def compute_features(self, triples: IntArray, extractors: Sequence[FeatureSource]) -> Features:
        """Return the features of one batch of `triples` from the embedding and `extractors`."""
        assert self.query_statistics is not None
        embedding_features = compute_scorer_features(
            self.embedding,
            self.inverse_temperature,
            self.query_statistics,
            self.context.degrees,
            triples,
        )
        return qualify_features("embedding", embedding_features) | extract_features(
            extractors, triples
        )

    def compute_matrix(self, triples: IntArray, threads: int) -> FeatureMatrix:
        """Return all features of `triples`."""
        specs = []

        def get_values(batch: IntArray, matrix: FeatureMatrix) -> FloatArray:
            specs.append(matrix.specs)
            return matrix.values

        values = self.map_batches(get_values, triples, threads)
        return FeatureMatrix(specs[0], values)

    def map_batches(
        self,
        function: Callable[[IntArray, FeatureMatrix], FloatArray],
        triples: IntArray,
        threads: int,
        extractors: Sequence[FeatureSource] | None = None,
    ) -> FloatArray:
        """Call `function` on batches of `triples` and their features, and join its rows in order.

        `extractors` replaces those of `features`, if given.
        """
        selected = self.features.extractors if extractors is None else extractors

        def process_batch(batch: IntArray) -> FloatArray:
            return function(
                batch, FeatureMatrix.from_features(self.compute_features(batch, selected))
            )

        # Triples of one relation share their rule groundings and attribute counts.
        order = argsort_rows(triples[:, RELATION])
        batch_size = min(max(len(order) // (16 * threads), _MIN_BATCH_SIZE), _MAX_BATCH_SIZE)
        batches = np.array_split(triples[order].astype(np.int32), 1 + len(order) // batch_size)
        with ThreadPool(threads) as pool:
            results = pool.map(process_batch, batches)
        out = np.empty((len(order), *results[0].shape[1:]), np.float32)
        for rows, values in zip(np.array_split(order, len(batches)), results, strict=True):
            out[rows] = values
        return out
