"""The graph that a model is fitted on. It has no reference to a hold-out."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from factfill.array_types import BoolArray, IntArray
from factfill.graph.entity_attributes import HAS_TEXT
from factfill.graph.inverse_relations import compute_inverse_statistics
from factfill.graph.metadata import GraphMetadata
from factfill.graph.triples import HEAD, RELATION, TAIL, TRIPLE_COLUMNS, GraphShape, TripleTable
from factfill.graph.vocabulary import Vocabulary, encode_rows


@dataclass(frozen=True)
class KnowledgeGraph:
    """Vocabularies, entity attributes, and the positive and negative training triples.

    The vocabularies list first the ids that have an embedding, which `shape` counts, and then
    those that occur only in held-out or negative triples.
    """

    entities: Vocabulary
    relations: Vocabulary
    shape: GraphShape
    positives: TripleTable
    negatives: TripleTable
    entity_attributes: pl.DataFrame
    """The `aliases`, `description` and `type` of each entity that has an embedding."""
    candidate_count: int
    """The entities with an index below this may be answers."""
    focus_relations: tuple[int, ...] = ()
    """The relations that matter most to the user."""
    metadata: GraphMetadata = field(default_factory=GraphMetadata)

    @property
    def triples(self) -> IntArray:
        """The positive triples."""
        return self.positives.triples

    def with_positives(self, positives: TripleTable) -> KnowledgeGraph:
        shape = self.shape._replace(triple_count=len(positives))
        return replace(self, positives=positives, shape=shape)

    def with_metadata(self, metadata: GraphMetadata) -> KnowledgeGraph:
        """Name the relations from `metadata`, and keep its literals of this graph's entities."""
        rows = metadata.relation_rows
        relations = self.relations.with_names(rows["id"], rows["name"])
        return replace(self, relations=relations, metadata=metadata.filter_entities(self.entities))

    def encode_rows(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Replace the ids in `rows` with indices, or with `UNKNOWN_INDEX`."""
        return encode_rows(rows, self.entities, self.relations)

    def decode_triples(self, triples: IntArray) -> pl.DataFrame:
        """Return the user's ids for `triples`, as head, relation and tail."""
        vocabularies = (self.entities, self.relations, self.entities)
        columns = zip(TRIPLE_COLUMNS, vocabularies, triples.T, strict=True)
        return pl.DataFrame({name: vocabulary.ids[rows] for name, vocabulary, rows in columns})

    @cached_property
    def entity_table(self) -> pl.DataFrame:
        """The `ENTITY_COLUMNS` of each entity that has an embedding."""
        return self.entities.to_frame().head(self.shape.entity_count).hstack(self.entity_attributes)

    @cached_property
    def has_text(self) -> BoolArray:
        """Which entities have a name or a description."""
        return self.entity_table.select(HAS_TEXT).to_series().to_numpy()

    @cached_property
    def reflexive_relations(self) -> IntArray:
        """The relations that link some entity to itself."""
        triples = self.triples
        return np.unique(triples[triples[:, HEAD] == triples[:, TAIL], RELATION])

    @cached_property
    def inverse_statistics(self) -> pl.DataFrame:
        return compute_inverse_statistics(self.triples)
