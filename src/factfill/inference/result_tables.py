"""The tables that `populate`, `predict`, `score` and `audit` return."""

from typing import NamedTuple

import numpy as np
import polars as pl

from factfill.array_types import IntArray
from factfill.features.extractions import ExtractionFeatures
from factfill.features.feature_set import FeatureSet
from factfill.graph.knowledge_graph import KnowledgeGraph
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.graph.vocabulary import UNKNOWN_INDEX
from factfill.inference.explanations import PathExplainer
from factfill.inference.groundings import GroundedTriples
from factfill.pipeline.artifacts import ModelArtifacts


class TripleResults(NamedTuple):
    triples: IntArray
    columns: pl.DataFrame
    """The probability and the other values of each triple."""
    groundings: list[GroundedTriples]


def build_result_table(
    artifacts: ModelArtifacts, results: TripleResults, ids: pl.DataFrame | None = None
) -> pl.DataFrame:
    """Return ids, `results.columns`, and then names and evidence if the model has any.

    `ids` must be given if the triples may contain `UNKNOWN_INDEX`.
    """
    graph, triples = artifacts.graph, results.triples
    table = (graph.decode_triples(triples) if ids is None else ids).hstack(results.columns)
    table = table.hstack(build_name_columns(graph, triples))
    features = artifacts.base_models.features
    return table.hstack(build_evidence_columns(features, triples, results.groundings))


def build_name_columns(
    graph: KnowledgeGraph, triples: IntArray, always_name_entities: bool = False
) -> list[pl.Series]:
    """Return those of `head_name`, `relation_name` and `tail_name` whose vocabulary has names.

    A name is null for `UNKNOWN_INDEX`.
    """
    columns = []
    for column, indices in zip(TRIPLE_COLUMNS, triples.T, strict=True):
        vocabulary = graph.relations if column == "relation" else graph.entities
        if vocabulary.has_names or (always_name_entities and column != "relation"):
            names = vocabulary.names[indices]
            if (is_unknown := indices == UNKNOWN_INDEX).any():
                names.scatter(np.flatnonzero(is_unknown), None)
            columns.append(names.alias(f"{column}_name"))
    return columns


def build_evidence_columns(
    features: FeatureSet,
    triples: IntArray,
    groundings: list[GroundedTriples],
    excluded_entities: IntArray | None = None,
) -> list[pl.Series]:
    """Return `evidence`, `text_evidence`, `sentence` and `source`, where `features` has them."""
    columns = [PathExplainer(each, excluded_entities).format_paths() for each in groundings]
    for extractor in features.get_extractors(ExtractionFeatures):
        columns += extractor.index.get_provenance(triples)["sentence", "source"].get_columns()
    return columns
