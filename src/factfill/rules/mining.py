"""Mining of path rules: bodies of one to three edges that predict a relation.

Paths between the head and tail of sampled triples give candidate bodies. A screening count selects
the best candidates, and a full count measures them. Relations are mined independently, each with
a budget proportional to its triple count.

A *rule table* is a frame sorted by `relation`, then by descending `confidence`. Its other columns
are `BODY_COLUMNS`, `pairs` (the entity pairs that match the body) and `support` (those of them that
the relation connects).
"""

import numpy as np
import polars as pl

from factfill.array_types import IntArray
from factfill.graph.adjacency import PADDING, AdjacencyIndex
from factfill.graph.knowledge_graph import KnowledgeGraph
from factfill.graph.triples import RELATION
from factfill.rules.body_search import find_candidate_bodies
from factfill.rules.confidence import MIN_SUPPORT, SMOOTHING_COUNT
from factfill.rules.counting import (
    MIN_STEP_BUDGET,
    RuleCounter,
    compute_step_budget,
    generate_shuffle_keys,
)
from factfill.runtime.sorted_arrays import argsort_rows, compute_offsets
from factfill.runtime.threads import ThreadPool

MAX_RULES_PER_RELATION = 300
BODY_COLUMNS = ("edge_type_1", "edge_type_2", "edge_type_3")

_MAX_SEARCHED_TRIPLES = 20_000
_CANDIDATES_PER_RULE = 4
_SCREENING_BUDGET_DIVISOR = 8
_MAX_SCREENING_BUDGET = 25_000
_TOP_RULE_COUNT = 100
_REDUCED_BUDGET_DIVISOR = 4
"""Divides the step budget of the rules that screening ranks below `_TOP_RULE_COUNT`."""


def mine_rules(
    adjacency: AdjacencyIndex,
    triples: IntArray,
    relation_count: int,
    threads: int,
    max_rules: int = MAX_RULES_PER_RELATION,
) -> pl.DataFrame:
    """Return a rule table with the best `max_rules` rules of each relation of `triples`.

    The result is deterministic and independent of `threads`. If `adjacency` has more than
    `relation_count` relations, the extra ones are text edges, and every body contains one.
    """
    counter = RuleCounter(adjacency)
    order = argsort_rows(triples[:, RELATION], generate_shuffle_keys(len(triples)))
    offsets = compute_offsets(np.bincount(triples[:, RELATION], minlength=relation_count))

    def mine_relation(relation: int) -> pl.DataFrame:
        rows = order[offsets[relation] : offsets[relation + 1]]
        bodies = find_candidate_bodies(adjacency, triples[rows[:_MAX_SEARCHED_TRIPLES]])
        if adjacency.relation_count > relation_count:
            is_text = (bodies != PADDING) & (bodies % adjacency.relation_count >= relation_count)
            bodies = bodies[is_text.any(axis=1)]
        return _select_rules(counter, relation, bodies, compute_step_budget(len(rows)), max_rules)

    with ThreadPool(threads) as pool:
        return pl.concat(pool.map(mine_relation, range(relation_count))).rechunk()


def extend_rules(
    rules: pl.DataFrame,
    old_relation_count: int,
    graph: KnowledgeGraph,
    adjacency: AdjacencyIndex,
    threads: int,
) -> pl.DataFrame:
    """Reindex `rules` for `graph`, and mine rules for its relations from `old_relation_count` on.

    `adjacency` indexes `graph`, with the same kinds of text edge that `rules` was mined with.
    """
    relation_count = graph.shape.relation_count
    added_count = relation_count - old_relation_count
    # The order is relations, text edges, then the inverses of both: all but the first block shift.
    old_inverse_offset = adjacency.relation_count - added_count
    edge_type = pl.col(BODY_COLUMNS)
    is_text = edge_type % old_inverse_offset >= old_relation_count
    shifted = edge_type + added_count * (edge_type // old_inverse_offset + is_text.cast(pl.Int32))
    old_rules = rules.with_columns(pl.when(edge_type == PADDING).then(edge_type).otherwise(shifted))

    new_triples = graph.triples[graph.triples[:, RELATION] >= old_relation_count]
    new_rules = mine_rules(adjacency, new_triples, relation_count, threads)
    new_rules = new_rules.filter(pl.col("relation") >= old_relation_count)
    return pl.concat([old_rules, new_rules]).rechunk()


def _select_rules(
    counter: RuleCounter, relation: int, bodies: IntArray, step_budget: int, max_rules: int
) -> pl.DataFrame:
    """Screen the candidate `bodies`, and return the rule table of the best `max_rules`."""
    bodies = bodies[: _CANDIDATES_PER_RULE * max_rules]
    screening_budget = min(step_budget // _SCREENING_BUDGET_DIVISOR, _MAX_SCREENING_BUDGET)
    screening = counter.count_pairs(relation, bodies, screening_budget)
    estimated_confidence = (screening.support + 0.5) / (screening.pair_counts + SMOOTHING_COUNT)
    bodies = bodies[np.argsort(-estimated_confidence, kind="stable")[:max_rules]]

    reduced_budget = max(step_budget // _REDUCED_BUDGET_DIVISOR, MIN_STEP_BUDGET)
    step_budgets = np.where(np.arange(len(bodies)) < _TOP_RULE_COUNT, step_budget, reduced_budget)
    counts = counter.count_pairs(relation, bodies, step_budgets)
    return (
        pl.DataFrame(dict(zip(BODY_COLUMNS, bodies.T, strict=True)))
        .with_columns(
            support=counts.support,
            pairs=counts.pair_counts,
            confidence=counts.confidence,
            relation=pl.lit(relation, pl.Int32),
        )
        .filter(pl.col("support") >= MIN_SUPPORT)
        .sort("confidence", descending=True, maintain_order=True)
    )
