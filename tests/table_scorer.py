"""A scorer backed by an explicit score table, and sample queries for it."""

import numpy as np
from model_samples import make_random_triples

from factfill.graph.triples import RELATION
from factfill.scoring.scorer import ALL_ENTITIES

KNOWN_TRIPLES = make_random_triples(120, entity_count=9, relation_count=4)
QUERY_TRIPLES = np.concatenate(
    [KNOWN_TRIPLES[:40], KNOWN_TRIPLES[:5], make_random_triples(10, 9, 4, seed=1)]
)


class TableScorer:
    """The 1-vs-all methods of `TripleScorer`, for a `table` [heads, relations, tails]."""

    requires_single_relation = False

    def __init__(self, table):
        self.table = table.astype(np.float32)
        self.entity_count, self.relation_count, _ = table.shape

    def get_scores(self, slot, query):
        return self.table[(*query[:slot], slice(None), *query[slot + 1 :])]

    def score_entities(self, side, queries, candidates=ALL_ENTITIES):
        return np.array([self.get_scores(side, query)[candidates] for query in queries])

    def score_relations(self, queries):
        return self.score_entities(RELATION, queries)


def make_tied_scorer():
    """Return a scorer for `KNOWN_TRIPLES` with only five distinct scores."""
    return TableScorer(np.random.default_rng(0).integers(5, size=(9, 4, 9)))
