"""The graph-wide pool of candidate triples, from which proposals are drawn.

A pool is `ScoredTriples` that are distinct, sorted and not training triples. Its retrieval scores
give a rough order, on a log scale.
"""

import numpy as np
import polars as pl

from factfill.array_types import BoolArray, FloatArray, IntArray
from factfill.features.retrieval import compute_budget_scale
from factfill.graph.delta import GraphDelta
from factfill.graph.indexes import TripleSet, compute_query_keys
from factfill.graph.knowledge_graph import KnowledgeGraph
from factfill.graph.splits import DataSplit
from factfill.graph.triples import (
    HEAD,
    RELATION,
    TAIL,
    TRIPLE_COLUMNS,
    ScoredTriples,
    to_triple_array,
    to_triple_frame,
)
from factfill.runtime.sorted_arrays import argsort_descending, argsort_rows, compute_offsets

CANDIDATES_PER_TRIPLE = 4
BASE_CANDIDATE_COUNT = 20_000
"""The embedding's part of the pool."""

_MIN_CANDIDATES_PER_RELATION = 200
_MIN_RESCORED_CANDIDATES = 50_000
_MIN_AFFECTED_FRACTION = 0.2
"""An update affects an entity or a relation if it changes this fraction of its triples."""


def compute_scaled_size(graph: KnowledgeGraph) -> int:
    """Return the number of triples that the pool and the stored proposals are proportional to."""
    return round(len(graph.positives) * compute_budget_scale(len(graph.positives)))


def select_top_candidates(
    triples: IntArray, scores: FloatArray, count: int, graph: KnowledgeGraph
) -> IntArray:
    """Return the indices of the best `count` in order, and more to give each relation its quota."""
    relations = triples[:, RELATION]
    quotas = np.full(graph.shape.relation_count, _MIN_CANDIDATES_PER_RELATION)
    quotas[list(graph.focus_relations)] = BASE_CANDIDATE_COUNT
    threshold = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
    is_top = scores >= threshold
    is_under_quota = np.bincount(relations[is_top], minlength=len(quotas)) < quotas
    rows = np.flatnonzero(is_top | is_under_quota[relations])
    rows = rows[argsort_descending(scores[rows])]

    relations = relations[rows]
    sizes = np.bincount(relations)
    ranks_in_relation = np.empty(len(rows), np.int64)
    ranks_in_relation[argsort_rows(relations)] = np.arange(len(rows)) - np.repeat(
        compute_offsets(sizes)[:-1], sizes
    )
    is_kept = (np.arange(len(rows)) < count) | (ranks_in_relation < quotas[relations])
    return np.asarray(rows[is_kept])


def build_candidate_pool(
    embedding_candidates: ScoredTriples, proposals: list[ScoredTriples], split: DataSplit
) -> ScoredTriples:
    """Merge the best `embedding_candidates` with all `proposals` of the feature extractors."""
    count = CANDIDATES_PER_TRIPLE * compute_scaled_size(split.graph) + BASE_CANDIDATE_COUNT
    rows = select_top_candidates(*embedding_candidates, count, split.graph)
    triples, scores = embedding_candidates.triples[rows], embedding_candidates.scores[rows]
    score = pl.col("score")
    # A triple scores the mean over its two queries. One that did not keep it gives the minimum.
    other_score = pl.when(pl.len() > 1).then(score.min()).otherwise(float(scores.min(initial=0)))
    embedding_rows = (
        to_triple_frame(triples)
        .with_columns(score=scores)
        .group_by(TRIPLE_COLUMNS)
        .agg(score=(score.max() + other_score) / 2)
    )
    # A rule's confidence overstates the probability of its new triples, more so if it is weak.
    proposal_rows = (
        to_triple_frame(part.triples).with_columns(
            score=3 * np.log(part.scores + 1e-6, dtype=np.float32)
        )
        for part in proposals
    )
    pool = pl.concat([embedding_rows, *proposal_rows]).group_by(TRIPLE_COLUMNS).agg(score.max())
    pool = pool.filter(~split.mask_training_triples(to_triple_array(pool))).sort(TRIPLE_COLUMNS)
    return ScoredTriples(to_triple_array(pool), pool["score"].to_numpy())


def select_stale_candidates(
    pool: ScoredTriples, old_proposals: IntArray, delta: GraphDelta
) -> ScoredTriples:
    """Keep the candidates worth rescoring after `delta`. Rescoring is most of an update's work.

    They are the `old_proposals`, the best by retrieval score, and those near a changed triple.
    """
    graph, triples = delta.after.graph, pool.triples
    changed = np.concatenate([delta.positives.triples, delta.negatives.triples, delta.cleared])
    changed = graph.shape.filter_covered(changed)

    def mask_affected(slots: list[int], id_count: int) -> BoolArray:
        changed_counts, total_counts = (
            np.bincount(part[:, slots].ravel(), minlength=id_count)
            for part in (changed, graph.triples)
        )
        is_affected = (changed_counts > 0) & (
            changed_counts >= _MIN_AFFECTED_FRACTION * total_counts
        )
        return np.asarray(is_affected[triples[:, slots]].any(axis=1))

    changed_pairs = compute_query_keys(np.concatenate([changed, changed[:, ::-1]]), RELATION)
    is_stale = TripleSet.from_triples(old_proposals).contains(triples)
    is_stale |= np.isin(compute_query_keys(triples, RELATION), changed_pairs)
    is_stale |= mask_affected([HEAD, TAIL], graph.shape.entity_count)
    is_stale |= mask_affected([RELATION], graph.shape.relation_count)
    top_count = max(compute_scaled_size(graph), _MIN_RESCORED_CANDIDATES)
    is_stale[argsort_descending(pool.scores)[:top_count]] = True
    return ScoredTriples(triples[is_stale], pool.scores[is_stale])
