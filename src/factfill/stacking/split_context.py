"""A train/hold-out split together with the base models of its training graph.

Second-stage models are fitted on a list of these. The first is the model's own split. The others
are auxiliary splits of its training triples, which supply more out-of-sample examples.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from factfill.candidates.candidate_pool import build_candidate_pool
from factfill.embeddings.embedding import Embedding
from factfill.features.base_models import BaseModels
from factfill.features.context import FeatureContext, FitOptions
from factfill.features.feature_set import FeatureSet
from factfill.features.query_statistics import score_likely_queries
from factfill.graph.splits import DataSplit
from factfill.graph.triples import ScoredTriples
from factfill.text.entity_text_index import EntityTextIndex

EmbeddingTrainer = Callable[[DataSplit], Embedding]
"""Trains a new embedding on a split's graph, without consulting its hold-out."""


@dataclass(frozen=True, eq=False)
class SplitContext:
    split: DataSplit
    base_models: BaseModels
    pool: ScoredTriples | None = None

    @classmethod
    def fit(
        cls,
        split: DataSplit,
        train_embedding: EmbeddingTrainer,
        inverse_temperature: float,
        text_index: EntityTextIndex | None,
        extractor_names: Sequence[str],
        options: FitOptions,
    ) -> SplitContext:
        """Fit an embedding and the named extractors on the graph of `split`."""
        embedding = train_embedding(split)
        features = FeatureSet.fit(FeatureContext(split.graph, text_index), extractor_names, options)
        return cls(split, BaseModels(embedding, inverse_temperature, features))

    def score_queries(self, threads: int, build_pool: bool) -> SplitContext:
        """Return a context with query statistics and, if `build_pool`, a candidate pool."""
        models = self.base_models
        statistics, candidates = score_likely_queries(
            models.embedding, models.inverse_temperature, models.context, threads
        )
        pool = None
        if build_pool:
            pool = build_candidate_pool(candidates, models.features.propose_triples(), self.split)
        return SplitContext(self.split, replace(models, query_statistics=statistics), pool)
