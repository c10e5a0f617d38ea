"""The interface through which an extractor contributes candidates, and their budget."""

from abc import ABC, abstractmethod

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.features.columns import Features
from factfill.runtime.top_k import select_top_columns
from factfill.scoring.softmax import MASKED_SCORE

_MAX_LINEAR_BUDGET_TRIPLES = 500_000


class CandidateRetriever(ABC):
    """Retrieves the candidates of a batch of queries, one query at a time."""

    @abstractmethod
    def retrieve_candidates(self, query_index: int, scores: FloatArray) -> list[IntArray]:
        """Return one or more lists of entities, each best first. They may be padded with -1.

        `scores` has the embedding's score of each entity, or `MASKED_SCORE` for a known answer.
        """

    def get_statistics(self, entities: IntArray) -> FloatArray:
        """Return what the last retrieval computed about `entities`: [entities, statistics]."""
        return np.empty((len(entities), 0), np.float32)

    def convert_statistics(self, statistics: FloatArray, entities: IntArray) -> Features:
        """Turn the `statistics` of all queries into features.

        If there are any, the reranker reads them instead of the extractor's `compute_features`.
        """
        return {}


def select_unknown_answers(
    scores: FloatArray, entities: IntArray, priorities: FloatArray, count: int
) -> IntArray:
    """Return up to `count` of `entities` by descending positive priority, skipping masked ones."""
    priorities = priorities * (scores[entities] > MASKED_SCORE)
    columns = select_top_columns(priorities[None], count, min_score=0)[0]
    return np.asarray(entities[columns[columns >= 0]])


def compute_budget_scale(triple_count: int) -> float:
    """Return the factor on candidate budgets, which are linear in `triple_count`.

    Past half a million triples, the scaled budgets grow with the cube root.
    """
    return float(min(1, (_MAX_LINEAR_BUDGET_TRIPLES / max(triple_count, 1)) ** (2 / 3)))
