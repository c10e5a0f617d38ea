"""Features and candidates from the sentences that mention both entities of a triple."""

import numpy as np

from factfill.array_types import FloatArray, IntArray, State
from factfill.extraction.extraction_index import ExtractionIndex
from factfill.extraction.lexical_patterns import MIN_PATTERN_CONFIDENCE
from factfill.features.columns import Features, build_features
from factfill.features.context import FeatureContext, FitOptions
from factfill.features.extractor import FeatureExtractor
from factfill.features.retrieval import CandidateRetriever, select_unknown_answers
from factfill.graph.triples import RELATION, GraphShape, ScoredTriples, get_opposite_side

_CANDIDATES_PER_QUERY = 10


class ExtractionFeatures(FeatureExtractor):
    """All features are 0 for a pair of entities that no sentence mentions."""

    name = "extractions"
    uses_text = True

    def __init__(self, context: FeatureContext, state: State) -> None:
        super().__init__(context, state)
        self.index = ExtractionIndex.from_state(state)

    @classmethod
    def is_applicable(cls, context: FeatureContext, options: FitOptions) -> bool:
        corpus = options.corpus
        return options.is_stacked and corpus is not None and corpus.mentions is not None

    @classmethod
    def fit_state(cls, context: FeatureContext, options: FitOptions) -> State:
        corpus, graph = options.corpus, context.graph
        assert corpus and corpus.mentions is not None and corpus.sentences is not None
        index = ExtractionIndex.fit(corpus.mentions, corpus.sentences, graph.positives, graph.shape)
        return index.get_state()

    @classmethod
    def update_state(
        cls, state: State, old_shape: GraphShape, context: FeatureContext, options: FitOptions
    ) -> State:
        if cls.is_applicable(context, options):
            return cls.fit_state(context, options)
        return ExtractionIndex.from_state(state).resize(context.graph.shape).get_state()

    def compute_features(self, triples: IntArray) -> Features:
        statistics = self.index.get_statistics(triples)
        return build_features(
            log_sentence_count=np.log1p(statistics.sentence_count, dtype=np.float32),
            log_max_confidence=_to_log_scale(statistics.max_confidence),
            log_confidence_sum=_to_log_scale(statistics.confidence_sum),
            log_pair_max_confidence=_to_log_scale(statistics.pair_max_confidence),
            is_stated=statistics.is_stated,
        )

    def create_retriever(self, side: int, queries: IntArray) -> CandidateRetriever:
        edge_types = self.context.adjacency.get_edge_types(queries[:, RELATION], side)
        return _CooccurrenceRetriever(self.index, queries[:, get_opposite_side(side)], edge_types)

    def propose_triples(self) -> ScoredTriples:
        return self.index.propose_triples()


class _CooccurrenceRetriever(CandidateRetriever):
    def __init__(self, index: ExtractionIndex, anchors: IntArray, edge_types: IntArray) -> None:
        self._index = index
        self._anchors = anchors.tolist()
        self._edge_types = edge_types

    def retrieve_candidates(self, query_index: int, scores: FloatArray) -> list[IntArray]:
        entities, priorities = self._index.find_cooccurring_entities(
            self._anchors[query_index], self._edge_types[query_index]
        )
        return [select_unknown_answers(scores, entities, priorities, _CANDIDATES_PER_QUERY)]


def _to_log_scale(confidence: FloatArray) -> FloatArray:
    return np.asarray(np.log1p(confidence / np.float32(MIN_PATTERN_CONFIDENCE)))
