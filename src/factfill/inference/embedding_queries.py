"""The embedding's vectors by id and name, and an entity's nearest neighbors."""

import logging

import numpy as np
import polars as pl

from factfill.errors import FactfillError
from factfill.pipeline.artifacts import ModelArtifacts
from factfill.runtime.top_k import select_top_indices

logger = logging.getLogger("factfill")


def build_vector_table(artifacts: ModelArtifacts, of_relations: bool) -> pl.DataFrame:
    """Return `id`, `name` and `vector`. TEKE's entity vectors include their text contexts."""
    graph, embedding = artifacts.graph, artifacts.embedding
    noun, vocabulary, vectors = (
        ("relations", graph.relations, embedding.local_model.get_relation_vectors())
        if of_relations
        else ("entities", graph.entities, embedding.get_entity_vectors())
    )
    if missing_count := len(vocabulary) - len(vectors):
        logger.warning(
            f"{noun} that are in no training fact, and so have no vector: {missing_count:,}"
        )
    return vocabulary.to_frame().head(len(vectors)).with_columns(pl.Series("vector", vectors))


def find_nearest_entities(artifacts: ModelArtifacts, entity: str, count: int) -> pl.DataFrame:
    """Rank by the model's own `distance` if it scores by one, or else by cosine `similarity`."""
    entities, embedding = artifacts.graph.entities, artifacts.embedding
    index = entities.resolve_index(entity, "entity")
    if index >= len(embedding.get_entity_vectors()):
        raise FactfillError(
            f"the entity {entity!r} has no vector; train with a fact that has it, "
            "outside `valid` and `false`"
        )
    measure, scores = embedding.local_model.compute_entity_similarities(index)
    nearest = select_top_indices(scores, count, np.arange(len(scores)) != index)
    values = pl.Series(measure, np.abs(scores) if measure == "distance" else scores)
    names = [entities.names] if entities.has_names else []
    return pl.DataFrame(column[nearest] for column in (entities.ids, *names, values))
