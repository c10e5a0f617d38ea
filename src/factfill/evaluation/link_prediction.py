"""Entity and relation prediction: the ranks of the true answers."""

from typing import Any

import numpy as np
import polars as pl

from factfill.array_types import BoolArray, FloatArray, IntArray
from factfill.graph.indexes import AnswerIndex
from factfill.graph.knowledge_graph import KnowledgeGraph
from factfill.graph.splits import DataSplit
from factfill.graph.statistics import CARDINALITIES, compute_relation_statistics
from factfill.graph.triples import HEAD, RELATION, SIDES, TAIL, to_triple_array
from factfill.scoring.metrics import compute_rank_metrics
from factfill.scoring.ranks import compute_ranks
from factfill.scoring.scorer import Ranks, TripleScorer
from factfill.scoring.softmax import compute_log_sum_exp
from factfill.scoring.tiling import MentionLogits, Rescorer

_MAX_SUBSTITUTE_SCORES = 1 << 15
"""The scores computed for a row with an unseen entity: substitute entities times relations."""
_MENTION_BATCH_SIZE = 4096


def evaluate_entity_prediction(
    scorer: TripleScorer,
    split: DataSplit,
    test_rows: pl.DataFrame,
    threads: int,
    rescore: Rescorer | None = None,
    sample_size: int | None = None,
) -> dict[str, Any]:
    """Rank both sides of `test_rows`, or of a fixed random sample, against all entities."""
    graph = split.graph
    all_triples = to_triple_array(graph.encode_rows(test_rows))
    sample = np.sort(np.random.default_rng(0).permutation(len(test_rows))[:sample_size])
    triples = all_triples[sample]
    ranks = {
        name: _rank_test_triples(
            scorer, split, triples, all_triples, side, threads, rescore=rescore
        )
        for name, side in SIDES.items()
    }
    filtered = [side_ranks.filtered for side_ranks in ranks.values()]
    reciprocal_ranks = np.mean([1 / values for values in filtered], axis=0)
    standard_error = None
    if len(triples) > 1:
        standard_error = float(reciprocal_ranks.std() / np.sqrt(len(triples) - 1))

    # A relation without training triples gets no cardinality.
    statistics = compute_relation_statistics(graph.triples)
    relations = pl.Series(triples[:, RELATION])
    cardinalities = relations.replace_strict(statistics["relation"], statistics["kind"], default="")

    def summarize_sides(rows: BoolArray | slice) -> dict[str, Any]:
        return {name: compute_rank_metrics(each.filtered[rows]) for name, each in ranks.items()}

    both_sides = Ranks(*map(np.concatenate, zip(*ranks.values(), strict=True)))
    return _summarize_ranks(both_sides, graph, triples) | {
        "sampled_from": len(all_triples) if len(triples) < len(all_triples) else None,
        "mrr_error": standard_error,
        "by_side": summarize_sides(slice(None)),
        "by_kind": {
            name: {"facts": int(mask.sum()), **summarize_sides(mask)}
            for name in CARDINALITIES
            if (mask := (cardinalities == name).to_numpy()).any()
        },
        "by_relation": _summarize_by_relation(test_rows[sample], filtered),
    }


def evaluate_relation_prediction(
    scorer: TripleScorer,
    split: DataSplit,
    test_rows: pl.DataFrame,
    mention_logits: MentionLogits | None,
    threads: int,
) -> dict[str, Any]:
    """Rank the relation of each of `test_rows`, adding `mention_logits` if given.

    If one entity is unseen, each relation's score is marginalized over substitutes for it.
    """
    graph = split.graph
    triples = to_triple_array(graph.encode_rows(test_rows))
    ranks = _rank_test_triples(scorer, split, triples, triples, RELATION, threads, mention_logits)
    substitutes, is_covered = _sample_rare_entities(graph), graph.shape.mask_covered(triples)
    for side in (HEAD, TAIL):
        substituted = triples.copy()
        substituted[:, side] = substitutes[0]
        for row in np.flatnonzero(graph.shape.mask_covered(substituted) & ~is_covered):
            queries = substituted[[row]].repeat(len(substitutes), axis=0)
            queries[:, side] = substitutes
            scores = compute_log_sum_exp(scorer.score_relations(queries).T.copy())
            if mention_logits is not None:
                scores += mention_logits(np.array([row]))[0]
            target = scores[triples[row, RELATION]]
            mean_rank = (np.sum(scores > target) + np.sum(scores >= target) + 1) / 2
            ranks.raw[row] = ranks.filtered[row] = mean_rank

    mention_count = 0
    if mention_logits is not None:
        batches = np.array_split(np.arange(len(triples)), 1 + len(triples) // _MENTION_BATCH_SIZE)
        mention_count = sum(int(mention_logits(batch).any(axis=1).sum()) for batch in batches)
    return _summarize_ranks(ranks, graph, triples) | {
        "with_mention": mention_count,
        "by_relation": _summarize_by_relation(test_rows, [ranks.filtered]),
    }


def _sample_rare_entities(graph: KnowledgeGraph) -> IntArray:
    """Return a fixed sample of the lowest-degree entities, which an unseen one resembles."""
    entities, degrees = np.unique(graph.triples[:, [HEAD, TAIL]], return_counts=True)
    tie_breakers = np.random.default_rng(0).random(len(entities))
    count = 1 + _MAX_SUBSTITUTE_SCORES // graph.shape.relation_count
    return entities[np.lexsort((tie_breakers, degrees))[:count]]


def _rank_test_triples(
    scorer: TripleScorer,
    split: DataSplit,
    triples: IntArray,
    filter_triples: IntArray,
    slot: int,
    threads: int,
    mention_logits: MentionLogits | None = None,
    rescore: Rescorer | None = None,
) -> Ranks:
    """Filter by the known triples and `filter_triples`. With an unseen id, all candidates tie."""
    shape, candidate_count = split.graph.shape, split.graph.candidate_count
    rows = np.flatnonzero(shape.mask_covered(triples))
    known_triples = np.concatenate([split.known_triples, shape.filter_covered(filter_triples)])
    known = AnswerIndex(known_triples, slot)
    if mention_logits is None and rescore is None:
        covered_ranks = scorer.rank_answers(triples[rows], known, threads, candidate_count)
    else:
        covered_ranks = compute_ranks(
            scorer,
            triples[rows],
            known,
            threads,
            candidate_count=candidate_count,
            mention_logits=mention_logits and (lambda indices: mention_logits(rows[indices])),
            rescore=rescore,
        )
    tie_count = shape.relation_count if slot == RELATION else candidate_count
    ranks = Ranks(*np.full((2, len(triples)), (tie_count + 1) / 2))
    ranks.raw[rows], ranks.filtered[rows] = covered_ranks
    return ranks


def _summarize_ranks(ranks: Ranks, graph: KnowledgeGraph, triples: IntArray) -> dict[str, Any]:
    return {
        "facts": len(triples),
        "unseen": int(np.sum(~graph.shape.mask_covered(triples))),
        "raw": compute_rank_metrics(ranks.raw),
        "filtered": compute_rank_metrics(ranks.filtered),
    }


def _summarize_by_relation(test_rows: pl.DataFrame, ranks: list[FloatArray]) -> dict[str, Any]:
    groups = test_rows.with_row_index().group_by("relation").agg("index").sort("relation")
    stacked = np.stack(ranks)
    return {
        relation: {"facts": len(rows), **compute_rank_metrics(stacked[:, rows])}
        for relation, rows in groups.iter_rows()
    }
