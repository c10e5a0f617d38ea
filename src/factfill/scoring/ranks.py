"""Raw and filtered ranks of the true answers."""

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.graph.indexes import AnswerIndex
from factfill.graph.triples import RELATION
from factfill.runtime.jit import kernel
from factfill.scoring.scorer import Ranks, TripleScorer
from factfill.scoring.tiling import MentionLogits, Rescorer, Tile, score_in_tiles


def compute_ranks(
    scorer: TripleScorer,
    triples: IntArray,
    known: AnswerIndex,
    threads: int,
    *,
    candidate_count: int | None = None,
    mention_logits: MentionLogits | None = None,
    rescore: Rescorer | None = None,
) -> Ranks:
    """Rank the value of each of `triples` at `known.slot`, filtered by the `known` answers.

    Only the first `candidate_count` entities compete, though the answer itself may lie past them.
    `mention_logits` and `rescore` are as in `score_in_tiles`.
    """
    answers = np.ascontiguousarray(triples[:, known.slot])
    starts, ends = known.find_spans(triples)
    ranks = Ranks(np.empty(len(triples)), np.empty(len(triples)))
    limit = None if known.slot == RELATION else candidate_count

    def rank_tile(tile: Tile) -> None:
        width = tile.scores.shape[1] if limit is None else limit
        _rank_tile(tile, width, answers, starts, ends, known.answers, ranks)

    score_in_tiles(
        scorer,
        known.slot,
        triples,
        rank_tile,
        threads,
        mention_logits=mention_logits,
        rescore=rescore,
    )
    return ranks


def compute_filtered_ranks(
    scores: FloatArray, rows: IntArray, triples: IntArray, known: AnswerIndex, candidate_count: int
) -> FloatArray:
    """Rank triple i by `scores[rows[i]]`, among the first `candidate_count` columns."""
    ranks = Ranks(*np.empty((2, len(triples))))
    answers = triples[:, known.slot].copy()
    tile = Tile(scores, np.arange(len(triples)), rows)
    _rank_tile(tile, candidate_count, answers, *known.find_spans(triples), known.answers, ranks)
    return ranks.filtered


@kernel
def _rank_tile(
    tile: Tile,
    width: int,
    answers: IntArray,
    starts: IntArray,
    ends: IntArray,
    known: IntArray,
    ranks: Ranks,
) -> None:
    """Count in half ranks: two for a candidate that outscores the answer, and one for a tie."""
    for i in range(len(tile.query_indices)):
        query, scores = tile.query_indices[i], tile.scores[tile.rows[i]]
        answer = answers[query]
        target = scores[answer]
        half_ranks = np.int32(answer >= width)
        for j in range(width):
            half_ranks = np.int32(
                half_ranks + np.int32(scores[j] > target) + np.int32(scores[j] >= target)
            )
        known_half_ranks = 0
        for k in range(starts[query], ends[query]):
            if 0 <= known[k] < width and known[k] != answer:
                known_half_ranks += int(scores[known[k]] > target) + int(scores[known[k]] >= target)
        ranks.raw[query] = (half_ranks + 1) / 2
        ranks.filtered[query] = (half_ranks - known_half_ranks + 1) / 2
