"""Temperature scaling: scores that were trained with a margin have no scale of their own."""

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.graph.indexes import AnswerIndex
from factfill.runtime.top_k import select_top_columns
from factfill.scoring.scorer import TripleScorer
from factfill.scoring.softmax import compute_log_sum_exp
from factfill.scoring.tiling import MentionLogits, Tile, score_in_tiles

_INVERSE_TEMPERATURES = 2 ** np.arange(-5, 8, 0.25)
_MIN_TRIPLES = 30
_FILTERED_SCORE = -1e9
"""Above `MASKED_SCORE`, so that `select_top_columns` always finds enough columns."""
_EXACT_COLUMN_COUNT = 256
_SAMPLED_COLUMN_COUNT = 1 << 15


def fit_inverse_temperature(
    scorer: TripleScorer,
    triples: IntArray,
    known: list[AnswerIndex],
    threads: int,
    mention_logits: MentionLogits | None = None,
) -> float:
    """Return the inverse temperature that maximizes the likelihood of the held-out `triples`.

    `known` has the filter index of each slot to predict.
    """
    if len(triples) < _MIN_TRIPLES:
        return 1.0
    losses = sum(
        _compute_grid_losses(scorer, triples, index, threads, mention_logits) for index in known
    )
    return float(_INVERSE_TEMPERATURES[np.argmin(losses)])


def _compute_grid_losses(
    scorer: TripleScorer,
    triples: IntArray,
    known: AnswerIndex,
    threads: int,
    mention_logits: MentionLogits | None,
) -> FloatArray:
    """Return the summed cross-entropy at each of `_INVERSE_TEMPERATURES`."""

    def sum_batch_losses(queries: IntArray, scores: FloatArray) -> FloatArray:
        answers = np.arange(len(queries)), queries[:, known.slot]
        scores -= scores[answers][:, None]
        scores[known.find_answers(queries)] = _FILTERED_SCORE
        scores[answers] = 0
        return np.asarray(_estimate_log_partitions(scores).sum(axis=1))

    def sum_tile_losses(tile: Tile) -> FloatArray:
        batches = tile.expand_duplicates()
        losses = [sum_batch_losses(triples[indices], scores) for indices, scores in batches]
        return np.asarray(np.sum(losses, axis=0, dtype=np.float64))

    tile_losses = score_in_tiles(
        scorer, known.slot, triples, sum_tile_losses, threads, mention_logits=mention_logits
    )
    return np.asarray(np.sum(tile_losses, axis=0))


def _estimate_log_partitions(scores: FloatArray) -> FloatArray:
    """Return [temperatures, rows]. In a long row, all but the top scores are subsampled."""
    if (stride := scores.shape[1] // _SAMPLED_COLUMN_COUNT) < 2:
        return _compute_log_partitions(scores)
    top_cells = np.arange(len(scores))[:, None], select_top_columns(scores, _EXACT_COLUMN_COUNT)
    top_scores = scores[top_cells]
    scores[top_cells] = _FILTERED_SCORE
    remainder = _compute_log_partitions(scores[:, ::stride].copy()) + np.log(stride)
    return np.asarray(np.logaddexp(_compute_log_partitions(top_scores), remainder))


def _compute_log_partitions(scores: FloatArray) -> FloatArray:
    return np.array([compute_log_sum_exp(scores, factor) for factor in _INVERSE_TEMPERATURES])
