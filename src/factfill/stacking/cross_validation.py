"""The held-out MRR of a model and its baselines, which decides whether a reranker is used."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from factfill.array_types import FloatArray, IntArray
from factfill.candidates.query_candidates import QueryCandidates
from factfill.embeddings.training.validation import compute_sample_size
from factfill.features.base_models import BaseModels
from factfill.features.columns import FeatureMatrix
from factfill.graph.degrees import DegreeIndex, get_relation_sides
from factfill.graph.splits import DataSplit
from factfill.graph.triples import HEAD, TAIL, TRIPLE_COLUMNS, to_triple_frame
from factfill.scoring.ranks import compute_filtered_ranks
from factfill.stacking.mlp import MLPEnsemble
from factfill.stacking.relation_quality import summarize_by_relation
from factfill.stacking.reranker import fit_rerankers, map_candidates, sample_held_out_triples
from factfill.stacking.split_context import SplitContext
from factfill.stacking.training_set import assign_query_folds

_TARGET_TRIPLE_COUNT = 1000
"""Auxiliary splits are evaluated too, until this many triples have been."""
_MIN_Z_SCORE = 1
"""The standard errors by which the reranker must beat the embedding."""


def select_reranker(
    contexts: Sequence[SplitContext], max_triples: int, max_steps: int, seed: int, threads: int
) -> tuple[MLPEnsemble | None, dict[str, Any] | None]:
    """Return the reranker if it beats the embedding, and the `ranking` report of training.

    It is fitted on about `max_triples` held-out triples, and evaluated on a third as many.
    """
    main_split = contexts[0].split
    if not len(main_split.leakage_free_validation):
        return None, None
    rerankers = fit_rerankers(contexts, max_triples, max_steps, seed, threads)
    rng = np.random.default_rng([seed, 1])
    tables: list[pl.DataFrame] = []
    for context in contexts:
        triples = sample_held_out_triples(context.split, max_triples // 3, rng)
        query_count = sum(map(len, tables))
        if len(triples) and query_count < 2 * _TARGET_TRIPLE_COUNT:
            table = _compute_fold_ranks(
                context.base_models, triples, rerankers, main_split, threads
            )
            tables.append(table.with_columns(pl.col("triple") + query_count))
    table = pl.concat(tables)
    is_used = bool(rerankers) and _is_gain_significant(table)
    if not is_used:
        table = table.with_columns(fused="embedding").drop("graph", strict=False)
    return rerankers["fused"] if is_used else None, _build_report(table, contexts[0], is_used)


def evaluate_embedding(context: SplitContext, seed: int, threads: int) -> dict[str, Any] | None:
    """Return the `ranking` report of a single model, at the cost of one validation."""
    split, base_models = context.split, context.base_models
    rng = np.random.default_rng([seed, 1])
    triples = sample_held_out_triples(split, compute_sample_size(split.graph.shape), rng)
    if not len(triples):
        return None
    tables = []
    for side in (HEAD, TAIL):
        ranks = base_models.embedding.rank_answers(
            triples, split.known_answers[side], threads, split.graph.candidate_count
        )
        table = _rank_by_frequency(triples, side, base_models.context.degrees, split)
        tables.append(table.with_columns(embedding=1 / ranks.filtered, fused=1 / ranks.filtered))
    return _build_report(pl.concat(tables), context, has_reranker=False)


def _build_report(table: pl.DataFrame, context: SplitContext, has_reranker: bool) -> dict[str, Any]:
    degrees, relations = context.base_models.context.degrees, context.split.graph.relations
    return {
        "facts": len(table) // 2,
        "ranker": has_reranker,
        **table.drop(*TRIPLE_COLUMNS, "side", "triple", strict=False).mean().row(0, named=True),
        "by_relation": summarize_by_relation(table, degrees, relations),
    }


def _rank_by_frequency(
    triples: IntArray, side: int, degrees: DegreeIndex, split: DataSplit
) -> pl.DataFrame:
    """Return `triples`, `side`, and the filtered reciprocal rank by relation degree."""
    known, candidate_count = split.known_answers[side], split.graph.candidate_count
    relation_sides, ranks = get_relation_sides(triples, side), np.empty(len(triples))
    for relation_side in np.unique(relation_sides):
        queries = triples[mask := relation_sides == relation_side]
        scores, rows = degrees.get_side_degrees(relation_side), np.zeros(len(queries), np.int64)
        ranks[mask] = compute_filtered_ranks(scores[None], rows, queries, known, candidate_count)
    return to_triple_frame(triples).with_columns(side=side, frequency=1 / ranks)


def _compute_fold_ranks(
    base_models: BaseModels,
    triples: IntArray,
    rerankers: dict[str, MLPEnsemble],
    main_split: DataSplit,
    threads: int,
) -> pl.DataFrame:
    """Return one row per query, with the filtered reciprocal rank under each model."""
    degrees, known_answers = base_models.context.degrees, main_split.known_answers

    def rank_batch(rows: IntArray, candidates: QueryCandidates, scores: FloatArray) -> pl.DataFrame:
        side, queries = candidates.side, triples[rows]
        relation_sides = get_relation_sides(queries, side)

        def compute_reciprocal_ranks(table: FloatArray) -> FloatArray:
            count = main_split.graph.candidate_count
            return 1 / compute_filtered_ranks(
                table, np.arange(len(rows)), queries, known_answers[side], count
            )

        ranks = _rank_by_frequency(queries, side, degrees, main_split)
        ranks = ranks.with_columns(triple=rows, embedding=compute_reciprocal_ranks(scores))
        if not rerankers:
            return ranks
        query_indices, entities = candidates.query_indices, candidates.triples[:, side]
        is_ranked = entities == queries[query_indices, side]
        is_ranked |= ~main_split.positive_set.contains(candidates.triples)
        features = FeatureMatrix.from_features(candidates.compute_features())
        folds = assign_query_folds(candidates.triples, side)
        for name, reranker in rerankers.items():
            mask = is_ranked & (candidates.is_from_graph if name == "graph" else True)
            logits = reranker.predict_logits(
                features._replace(values=features.values[mask]),
                relation_sides[query_indices[mask]],
                folds[mask],
            )
            reranked = scores - scores.max(axis=1, keepdims=True) - 1
            reranked[query_indices[mask], entities[mask]] = logits - logits.min(initial=0)
            ranks = ranks.with_columns(pl.Series(name, compute_reciprocal_ranks(reranked)))
        return ranks

    return pl.concat(map_candidates(rank_batch, base_models, triples, threads))


def _is_gain_significant(table: pl.DataFrame) -> bool:
    gain = (pl.col("fused") - pl.col("embedding")).mean()
    gains = table.group_by("triple").agg(gain=gain)["gain"].to_numpy()
    return bool(gains.mean() > _MIN_Z_SCORE * gains.std() / np.sqrt(len(gains)))
