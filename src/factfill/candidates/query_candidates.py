"""The candidates of a query: the union of every retriever's top entities, with their features."""

from dataclasses import dataclass

import numpy as np

from factfill.array_types import BoolArray, FloatArray, IntArray
from factfill.features.base_models import BaseModels
from factfill.features.columns import (
    Features,
    FeatureSpec,
    build_features,
    qualify_features,
    swap_sides,
)
from factfill.features.extractor import FeatureExtractor
from factfill.features.feature_set import extract_features
from factfill.features.retrieval import CandidateRetriever
from factfill.graph.triples import HEAD, get_opposite_side
from factfill.runtime.jit import kernel
from factfill.runtime.top_k import select_top_columns
from factfill.runtime.vector_ops import EPSILON, dot
from factfill.scoring.softmax import MASKED_SCORE, compute_log_sum_exp

LOG_PROBABILITY = FeatureSpec("query.log_probability")
"""The embedding's log softmax over the unknown answers."""

_EMBEDDING_CANDIDATES_PER_QUERY = 60


@dataclass(frozen=True)
class QueryCandidates:
    """One row per candidate, query by query. No candidate is a training triple."""

    side: int
    query_indices: IntArray
    triples: IntArray
    retrieval_ranks: IntArray
    """The best rank that any retriever gives the candidate, from 0."""
    is_from_graph: BoolArray
    """Whether a retriever that reads no text selected it."""
    retrieval_features: Features
    """The features that retrieval computed along the way."""
    pending_extractors: list[FeatureExtractor]
    """The extractors whose features are still to be computed."""

    def compute_features(self, rows: BoolArray | slice = slice(None)) -> Features:
        """Return all features of `rows`. Head features describe the anchor, for either `side`."""
        features = extract_features(self.pending_extractors, self.triples[rows])
        retrieved = {spec: values[rows] for spec, values in self.retrieval_features.items()}
        return retrieved | (swap_sides(features) if self.side == HEAD else features)


def retrieve_candidates(
    base_models: BaseModels, side: int, queries: IntArray, scores: FloatArray
) -> QueryCandidates:
    """Retrieve candidates for `side` of `queries`, given all entities' embedding `scores`."""
    context, extractors = base_models.context, base_models.features.extractors
    scores = np.float32(base_models.inverse_temperature) * scores
    scores[context.answers[side].find_answers(queries)] = MASKED_SCORE
    retrievers = {
        extractor: retriever
        for extractor in extractors
        if (retriever := extractor.create_retriever(side, queries))
    }
    top_entities = select_top_columns(scores, _EMBEDDING_CANDIDATES_PER_QUERY)
    rows = [
        _merge_retrievals(retrievers, index, scores[index], top_entities[index])
        for index in range(len(queries))
    ]
    query_indices = np.repeat(np.arange(len(queries)), [len(entities) for entities, *_ in rows])
    entities, ranks, is_from_graph, *statistics = map(np.concatenate, zip(*rows, strict=True))
    triples = queries[query_indices]
    triples[:, side] = entities

    features = _compute_query_features(base_models, side, scores, query_indices, triples)
    for (extractor, retriever), values in zip(retrievers.items(), statistics, strict=True):
        if columns := retriever.convert_statistics(values, entities):
            features |= qualify_features(extractor.name, columns, extractor.uses_text)
            extractors.remove(extractor)
    is_valid = ~context.constraints.find_violations(triples, predicted_slot=side)
    return QueryCandidates(
        side,
        query_indices[is_valid],
        triples[is_valid],
        ranks[is_valid],
        is_from_graph[is_valid],
        {spec: values[is_valid] for spec, values in features.items()},
        extractors,
    )


def _merge_retrievals(
    retrievers: dict[FeatureExtractor, CandidateRetriever],
    query_index: int,
    scores: FloatArray,
    top_entities: IntArray,
) -> tuple[IntArray, IntArray, BoolArray, *tuple[FloatArray, ...]]:
    """Return one query's candidates by descending score, and the columns that describe them."""
    graph_lists, text_lists = [top_entities], list[IntArray]()
    for extractor, retriever in retrievers.items():
        lists = text_lists if extractor.uses_text else graph_lists
        lists += retriever.retrieve_candidates(query_index, scores)
    lists = graph_lists + text_lists
    ranks = np.concatenate([np.arange(len(entities)) for entities in lists])
    order = np.argsort(ranks, kind="stable")
    entities, first_indices = np.unique(np.concatenate(lists)[order], return_index=True)
    kept = np.flatnonzero(entities >= 0)
    kept = kept[np.argsort(-scores[entities[kept]], kind="stable")]
    entities = entities[kept]
    is_from_graph = (entities[:, None] == np.concatenate(graph_lists)).any(axis=1)
    statistics = (retriever.get_statistics(entities) for retriever in retrievers.values())
    return entities, ranks[order][first_indices[kept]], is_from_graph, *statistics


def _compute_query_features(
    base_models: BaseModels,
    side: int,
    scores: FloatArray,
    query_indices: IntArray,
    triples: IntArray,
) -> Features:
    embedding = base_models.embedding
    candidate_scores = scores[query_indices, triples[:, side]]
    reverse_scores = embedding.score_triples(triples, get_opposite_side(side))
    ranks = np.arange(len(query_indices)) - np.searchsorted(query_indices, query_indices)
    cosines = np.empty(len(triples), np.float32)
    _compute_cosines(embedding.get_entity_vectors(), np.ascontiguousarray(triples[:, ::2]), cosines)
    features = build_features(
        log_probability=candidate_scores - compute_log_sum_exp(scores)[query_indices],
        score=candidate_scores,
        reverse_score=base_models.inverse_temperature * reverse_scores,
        log_rank=np.log1p(ranks),
        entity_cosine=cosines,
    )
    return qualify_features("query", features)


@kernel
def _compute_cosines(vectors: FloatArray, pairs: IntArray, out: FloatArray) -> None:
    for i in range(len(pairs)):
        head, tail = vectors[pairs[i, 0]], vectors[pairs[i, 1]]
        out[i] = dot(head, tail) / np.sqrt(dot(head, head) * dot(tail, tail) + EPSILON)
