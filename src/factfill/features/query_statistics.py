"""Batch scoring of each relation's likely queries, for softmax statistics and top answers."""

from typing import NamedTuple

import numpy as np
import polars as pl

from factfill.array_types import FloatArray, IntArray
from factfill.features.context import FeatureContext
from factfill.features.retrieval import compute_budget_scale
from factfill.graph.degrees import compute_side_keys
from factfill.graph.indexes import AnswerIndex, pack_keys
from factfill.graph.triples import HEAD, TAIL, ScoredTriples, get_opposite_side
from factfill.runtime.ann import MAX_EXACT_SEARCH_SIZE
from factfill.runtime.jit import kernel
from factfill.runtime.sorted_arrays import compute_offsets, find_sorted_keys
from factfill.runtime.threads import ThreadPool
from factfill.runtime.top_k import merge_top_scores
from factfill.scoring.scorer import AnswerSearch, TripleScorer
from factfill.scoring.softmax import MASKED_SCORE, compute_log_sum_exp
from factfill.scoring.tiling import Tile, score_in_tiles

QUERIES_PER_ENTITY = 3
"""The anchors that are queried on a relation side, for each entity that is already on it."""
BASE_QUERY_COUNT = 40_000
"""Further queries, divided equally among the relation sides. They cover a small graph fully."""
MAX_SCORED_ANSWERS = 4096
"""The candidates that a query is scored against. This keeps the work linear in the triples."""

_MIN_KEPT_ANSWERS = 5
_MAX_KEPT_ANSWERS = 100
"""A query keeps the minimum, and one more for each known answer."""
_QUERY_BATCH_SIZE = 4096
_SCORED_ANSWERS_WITH_SEARCH = 512
_SEARCHED_ANSWERS = 16
"""In a large graph, fewer answers are scored exactly, and approximate search adds these."""


class QueryResults(NamedTuple):
    statistics: pl.DataFrame
    """One row per query, sorted by `key` (`compute_side_keys` of its anchor): the anchor's
    `affinity` for its relation side, the mean score of the known answers (`known_mean`), and the
    maximum (`unknown_max`) and log-sum-exp (`unknown_log_sum`) of the other scores."""
    candidates: ScoredTriples
    """The best unknown answers, twice if both of their queries keep them. A score is the log of
    the softmax probability times the expected number of answers."""


def score_likely_queries(
    scorer: TripleScorer, inverse_temperature: float, context: FeatureContext, threads: int
) -> QueryResults:
    """Score each relation's likeliest heads against its likeliest tails, and the reverse."""
    degrees, known = context.degrees, context.answers
    queries_per_entity = QUERIES_PER_ENTITY * compute_budget_scale(degrees.shape.triple_count)
    query_counts = (queries_per_entity * degrees.side_sizes).astype(np.int64)
    query_counts += BASE_QUERY_COUNT // len(degrees.side_sizes) + 1
    query_counts.reshape(-1, 2)[list(context.graph.focus_relations)] += MAX_SCORED_ANSWERS
    search = scorer.build_answer_search() if scorer.entity_count > MAX_EXACT_SEARCH_SIZE else None
    max_answers = _SCORED_ANSWERS_WITH_SEARCH if search else MAX_SCORED_ANSWERS
    answer_counts = np.minimum(QUERIES_PER_ENTITY * degrees.side_sizes, max_answers)
    rankings = list(degrees.rank_side_entities(np.maximum(query_counts, answer_counts)))

    def score_batch(batch: tuple[int, int]) -> QueryResults:
        relation_side, start = batch
        rows = slice(start, min(start + _QUERY_BATCH_SIZE, query_counts[relation_side]))
        anchors, affinities = rankings[relation_side]
        anchors, affinities = anchors[rows], affinities[rows]
        queries = np.column_stack([anchors, np.full_like(anchors, relation_side // 2), anchors])
        candidates = np.sort(rankings[relation_side ^ 1][0][:max_answers])
        index = known[HEAD if relation_side % 2 else TAIL]
        return _score_queries(
            scorer, inverse_temperature, queries, affinities, candidates, search, index
        )

    batches = [
        (relation_side, start)
        for relation_side, (anchors, _) in enumerate(rankings)
        for start in range(0, min(len(anchors), query_counts[relation_side]), _QUERY_BATCH_SIZE)
    ]
    with ThreadPool(threads) as pool:
        statistics, answers = zip(*pool.map(score_batch, batches), strict=True)
    return QueryResults(
        pl.concat(statistics).sort("key").rechunk(), ScoredTriples.concatenate(answers)
    )


def estimate_log_partitions(
    unknown_log_sum: FloatArray, known_mean: FloatArray, known_counts: IntArray
) -> FloatArray:
    """Return the log of each softmax denominator, with every known answer at their mean score."""
    known_log_sum = known_mean + np.log(np.maximum(known_counts, 1))
    return np.asarray(np.logaddexp(unknown_log_sum, known_log_sum))


def _score_queries(
    scorer: TripleScorer,
    inverse_temperature: float,
    queries: IntArray,
    affinities: FloatArray,
    candidates: IntArray,
    search: AnswerSearch | None,
    known: AnswerIndex,
) -> QueryResults:
    """Score distinct `queries` of one relation side against the sorted `candidates`."""
    side, query_count = known.slot, len(queries)
    known_queries, known_answers = known.find_answers(queries)
    known_triples = queries[known_queries]
    known_triples[:, side] = known_answers
    known_counts = np.bincount(known_queries, minlength=query_count)
    known_scores = inverse_temperature * scorer.score_triples(known_triples, side)
    known_sums = np.bincount(known_queries, known_scores, query_count)
    known_mean = np.where(known_counts > 0, known_sums / np.maximum(known_counts, 1), MASKED_SCORE)

    searched: IntArray = np.empty((query_count, 0), np.int32)
    if search:
        searched, searched_scores = search.search_answers(side, queries, _SEARCHED_ANSWERS)
        keys = pack_keys(np.arange(query_count)[:, None], searched).ravel()
        is_redundant = find_sorted_keys(pack_keys(known_queries, known_answers), keys) >= 0
        is_redundant |= find_sorted_keys(candidates, searched.ravel()) >= 0
        searched_scores[is_redundant.reshape(searched.shape) | (searched < 0)] = MASKED_SCORE

    max_kept = _SEARCHED_ANSWERS // 2 if search else _MAX_KEPT_ANSWERS
    kept_counts = np.minimum(_MIN_KEPT_ANSWERS + known_counts, max_kept)
    kept_offsets, known_offsets = compute_offsets(kept_counts), compute_offsets(known_counts)
    known_columns = find_sorted_keys(candidates, known_answers)
    columns = np.zeros(kept_offsets[-1], np.int32)
    scores = np.full(kept_offsets[-1], MASKED_SCORE)
    unknown_log_sum = np.empty(query_count)

    def process_tile(tile: Tile) -> None:
        if search:  # the queries are distinct, so each has its own row
            extended = np.hstack([tile.scores, searched_scores[tile.query_indices]])
            tile = tile._replace(scores=extended)
        _mask_and_select(tile, known_offsets, known_columns, kept_offsets, columns, scores)
        log_sums = compute_log_sum_exp(tile.scores, inverse_temperature)
        unknown_log_sum[tile.query_indices] = log_sums[tile.rows]

    score_in_tiles(scorer, side, queries, process_tile, threads=1, candidates=candidates)
    is_filled = scores > MASKED_SCORE
    query_indices = np.repeat(np.arange(query_count), kept_counts)[is_filled]
    columns = columns[is_filled]
    triples, is_searched = queries[query_indices], columns >= len(candidates)
    triples[~is_searched, side] = candidates[columns[~is_searched]]
    triples[is_searched, side] = searched[
        query_indices[is_searched], columns[is_searched] - len(candidates)
    ]
    log_partitions = estimate_log_partitions(unknown_log_sum, known_mean, known_counts)
    score_offsets = np.log(known_counts + affinities + 1e-4) - log_partitions
    retrieval_scores = inverse_temperature * scores[is_filled] + score_offsets[query_indices]
    statistics = {
        "affinity": affinities,
        "known_mean": known_mean,
        "unknown_max": inverse_temperature * scores[kept_offsets[:-1]],
        "unknown_log_sum": unknown_log_sum,
    }
    return QueryResults(
        pl.DataFrame(
            {"key": compute_side_keys(queries, get_opposite_side(side))}
            | {name: column.astype(np.float32) for name, column in statistics.items()}
        ),
        ScoredTriples(triples, retrieval_scores.astype(np.float32)),
    )


@kernel
def _mask_and_select(
    tile: Tile,
    known_offsets: IntArray,
    known_columns: IntArray,
    kept_offsets: IntArray,
    columns: IntArray,
    scores: FloatArray,
) -> None:
    """Mask each query's known answers, and write its top `columns` and their `scores`."""
    for i in range(len(tile.query_indices)):
        query, row = tile.query_indices[i], tile.scores[tile.rows[i]]
        for column in known_columns[known_offsets[query] : known_offsets[query + 1]]:
            if column >= 0:
                row[column] = MASKED_SCORE
        kept = slice(kept_offsets[query], kept_offsets[query + 1])
        merge_top_scores(row, columns[kept], scores[kept])
