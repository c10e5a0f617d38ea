"""The interface through which ranking, features and inference use an embedding model."""

from typing import NamedTuple, Protocol

from factfill.array_types import FloatArray, IntArray
from factfill.graph.indexes import AnswerIndex

type Candidates = IntArray | slice
"""Candidate entities: an array of distinct indices, or a slice of all entities."""
ALL_ENTITIES = slice(None)


class Ranks(NamedTuple):
    """Ranks from 1. Ties take their mean rank."""

    raw: FloatArray
    filtered: FloatArray
    """Among the candidates that are not other known answers."""


class AnswerSearch(Protocol):
    """Approximate top-k search over all entities."""

    def search_answers(
        self, side: int, queries: IntArray, count: int
    ) -> tuple[IntArray, FloatArray]:
        """Return the `count` best entities at `side` for each query, and their scores.

        Both are [queries, count], best first, and padded with -1 and -∞.
        """


class TripleScorer(Protocol):
    """A local or sharded model. Higher scores are more plausible.

    A query is a triple whose value at the predicted slot is ignored.
    """

    @property
    def entity_count(self) -> int: ...

    @property
    def relation_count(self) -> int: ...

    @property
    def requires_single_relation(self) -> bool:
        """Whether all queries of one `score_entities` call must have the same relation."""

    def score_triples(self, triples: IntArray, side: int | None = None) -> FloatArray:
        """Score `triples`: [n]. With a `side`, give the score that `score_entities` would."""

    def score_entities(
        self, side: int, queries: IntArray, candidates: Candidates = ALL_ENTITIES
    ) -> FloatArray:
        """Score each of `candidates` at `side` of each query: [queries, candidates]."""

    def score_relations(self, queries: IntArray) -> FloatArray:
        """Score each relation for each query: [queries, relations]."""

    def rank_answers(
        self, triples: IntArray, known: AnswerIndex, threads: int, candidate_count: int
    ) -> Ranks:
        """Return the result of `compute_ranks`, computed where the parameters are."""

    def build_answer_search(self) -> AnswerSearch | None:
        """Index the entities, or return None if the score is not an inner product."""
