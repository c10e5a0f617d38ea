"""The inputs of feature extractors. Nothing here has access to a hold-out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from factfill.graph.adjacency import AdjacencyIndex
from factfill.graph.degrees import DegreeIndex
from factfill.graph.indexes import AnswerIndex
from factfill.graph.knowledge_graph import KnowledgeGraph
from factfill.graph.triples import HEAD, RELATION, TAIL
from factfill.rules.mining import MAX_RULES_PER_RELATION
from factfill.schema.constraints import Constraints
from factfill.text.corpus_pipeline import CorpusData
from factfill.text.entity_text_index import EntityTextIndex


@dataclass(frozen=True)
class FitOptions:
    """The inputs that are needed to fit extractors, but not to use them."""

    threads: int
    is_stacked: bool = True
    """False for a single embedding, which uses only the extractors that need no fitting."""
    use_text_rules: bool = True
    max_rules: int = MAX_RULES_PER_RELATION
    corpus: CorpusData | None = None


@dataclass(frozen=True, eq=False)
class FeatureContext:
    """A training graph and its text, with the indexes that extractors share, built on demand."""

    graph: KnowledgeGraph
    text_index: EntityTextIndex | None = None

    @cached_property
    def degrees(self) -> DegreeIndex:
        return DegreeIndex(self.graph.triples, self.graph.shape)

    @cached_property
    def answers(self) -> dict[int, AnswerIndex]:
        """The training triples, indexed for `HEAD` and for `TAIL`."""
        return {side: AnswerIndex(self.graph.triples, side) for side in (HEAD, TAIL)}

    @cached_property
    def constraints(self) -> Constraints:
        return Constraints(self.graph)

    @cached_property
    def adjacency(self) -> AdjacencyIndex:
        return AdjacencyIndex.from_triples(self.graph.triples, self.graph.shape)

    @cached_property
    def text_adjacency(self) -> AdjacencyIndex:
        """The triples, and after their relations one for each type of `text_index.text_edges`."""
        assert self.text_index
        shape = self.graph.shape
        text_triples = [
            np.insert(pairs, RELATION, relation, axis=1)
            for relation, pairs in enumerate(
                self.text_index.text_edges.values(), shape.relation_count
            )
        ]
        return AdjacencyIndex.from_triples(
            np.concatenate([self.graph.triples, *text_triples], dtype=np.int32),
            shape._replace(relation_count=shape.relation_count + len(text_triples)),
        )
