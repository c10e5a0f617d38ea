"""The listwise reranker, which orders a query's candidates by all of their features."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from factfill.array_types import BoolArray, FloatArray, IntArray
from factfill.candidates.query_candidates import (
    LOG_PROBABILITY,
    QueryCandidates,
    retrieve_candidates,
)
from factfill.features.base_models import BaseModels
from factfill.features.columns import FeatureMatrix
from factfill.graph.degrees import get_relation_sides
from factfill.graph.splits import DataSplit
from factfill.graph.triples import HEAD, RELATION, TAIL
from factfill.scoring.softmax import MASKED_SCORE, compute_log_sum_exp
from factfill.scoring.tiling import Tile, score_in_tiles
from factfill.stacking.mlp import MLPEnsemble
from factfill.stacking.mlp_training import TrainingSchedule
from factfill.stacking.split_context import SplitContext
from factfill.stacking.training_set import FOLD_COUNT, TrainingSet, assign_query_folds

MIN_TRAINING_TRIPLES = 50
"""With fewer held-out triples over all splits, no reranker is fitted."""

_MAX_EXTRA_FOCUS_TRIPLES = 1000
_ALWAYS_SAMPLED_RANKS = 6
"""A retriever's first candidates are always training rows, and later ones with falling odds."""
_BATCH_SIZE = 32
_EPOCHS = 12
_MIN_LOG_PROBABILITY = -14


def rerank_scores(
    reranker: MLPEnsemble, base_models: BaseModels, side: int, queries: IntArray, scores: FloatArray
) -> FloatArray:
    """Put known answers first, then the reranked candidates, then the rest in embedding order.

    The result is on the scale of `scores`, so the same softmax temperature applies. All entities
    that were not retrieved share the "none of these" logit of 0.
    """
    candidates = retrieve_candidates(base_models, side, queries, scores)
    retrieved = candidates.query_indices, candidates.triples[:, side]
    known = base_models.context.answers[side].find_answers(queries)
    inverse_temperature = np.float32(base_models.inverse_temperature)
    out = inverse_temperature * scores
    out[retrieved] = out[known] = MASKED_SCORE
    out -= compute_log_sum_exp(out).clip(min=MASKED_SCORE / 2)[:, None]
    logits = reranker.predict_logits(
        FeatureMatrix.from_features(candidates.compute_features()),
        get_relation_sides(candidates.triples, side),
    )
    out[retrieved] = np.logaddexp(logits, out.max(axis=1)[candidates.query_indices] + 0.01)
    out[known] = out.max(axis=1)[known[0]] + 1
    return out / inverse_temperature


def fit_rerankers(
    contexts: Sequence[SplitContext], max_triples: int, max_steps: int, seed: int, threads: int
) -> dict[str, MLPEnsemble]:
    """Fit the "fused" reranker and, if that reads text, a "graph" reranker that does not.

    They are fitted on about `max_triples` held-out triples. With too few, the result is empty.
    """
    rng = np.random.default_rng(seed)
    batches: list[tuple[TrainingSet, BoolArray]] = []
    triple_count = 0
    for context in contexts:
        triples = sample_held_out_triples(context.split, max(max_triples - triple_count, 0), rng)
        build_examples = partial(_build_examples, contexts[0].split, seed, triples)
        batches += map_candidates(build_examples, context.base_models, triples, threads)
        triple_count += len(triples)
    if triple_count < MIN_TRAINING_TRIPLES or not any(len(mask) for _, mask in batches):
        return {}
    is_from_graph = np.concatenate([mask for _, mask in batches])
    parts = [part for part, _ in batches]
    batches.clear()
    examples = TrainingSet.concatenate(parts)
    schedule = TrainingSchedule(_BATCH_SIZE, _EPOCHS, max_steps)
    rerankers = {"fused": MLPEnsemble.fit(examples, FOLD_COUNT, schedule, seed, threads)}
    uses_text = np.array([spec.uses_text for spec in examples.features.specs])
    if uses_text.any():
        examples = examples.select_rows(is_from_graph)
        rerankers["graph"] = MLPEnsemble.fit(
            examples, FOLD_COUNT, schedule, seed, threads, feature_mask=~uses_text
        )
    return rerankers


def sample_held_out_triples(split: DataSplit, count: int, rng: np.random.Generator) -> IntArray:
    """Draw `count` of the held-out triples of `split`, and more of its focus relations."""
    triples = rng.permutation(split.leakage_free_validation.triples)
    is_focus = np.isin(triples[:, RELATION], split.graph.focus_relations)
    is_extra = is_focus & (np.cumsum(is_focus) <= _MAX_EXTRA_FOCUS_TRIPLES)
    return triples[(np.arange(len(triples)) < count) | is_extra]


def map_candidates[Result](
    function: Callable[[IntArray, QueryCandidates, FloatArray], Result],
    base_models: BaseModels,
    triples: IntArray,
    threads: int,
) -> list[Result]:
    """Query both sides of `triples` in batches.

    `function` takes a batch's indices into `triples`, its candidates and its embedding scores.
    """

    def process_tile(side: int, tile: Tile) -> list[Result]:
        return [
            function(rows, retrieve_candidates(base_models, side, triples[rows], scores), scores)
            for rows, scores in tile.expand_duplicates()
        ]

    results: list[Result] = []
    for side in (HEAD, TAIL):
        tiles = score_in_tiles(
            base_models.embedding, side, triples, partial(process_tile, side), threads
        )
        results += [result for tile in tiles for result in tile]
    return results


def _build_examples(
    main_split: DataSplit,
    seed: int,
    triples: IntArray,
    rows: IntArray,
    candidates: QueryCandidates,
    scores: FloatArray,
) -> tuple[TrainingSet, BoolArray]:
    """Subsample the candidates that are not other known answers. Also return `is_from_graph`."""
    side, queries = candidates.side, triples[rows]
    is_answer = candidates.triples[:, side] == queries[candidates.query_indices, side]
    rates = np.minimum(1, _ALWAYS_SAMPLED_RANKS / (candidates.retrieval_ranks + 1))
    rates = rates.astype(np.float32)
    is_sampled = np.random.default_rng([seed, side, *queries[0]]).random(len(rates)) < rates
    is_kept = is_answer | (is_sampled & ~main_split.positive_set.contains(candidates.triples))
    features = candidates.compute_features(is_kept)
    examples = TrainingSet(
        features=FeatureMatrix.from_features(features),
        targets=is_answer[is_kept].astype(np.float32),
        offsets=-np.log(rates[is_kept]),
        initial_logits=features[LOG_PROBABILITY].clip(min=_MIN_LOG_PROBABILITY) / 2,
        group_sizes=np.bincount(candidates.query_indices[is_kept], minlength=len(queries)),
        categories=get_relation_sides(queries, side),
        folds=assign_query_folds(queries, side),
    )
    return examples, candidates.is_from_graph[is_kept]
