"""1-vs-all scoring of many queries, one tile of the score matrix at a time."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.errors import FactfillError
from factfill.graph.indexes import compute_query_keys
from factfill.graph.triples import RELATION
from factfill.runtime.threads import ThreadPool
from factfill.scoring.scorer import ALL_ENTITIES, Candidates, TripleScorer

Rescorer = Callable[[int, IntArray, FloatArray], FloatArray]
"""Maps a side, queries and their scores for all entities to the scores to rank by."""
MentionLogits = Callable[[IntArray], FloatArray]
"""Maps query indices to what their mentions add to each relation's score."""

TILE_SIZE = 1 << 22
"""The scores that a thread holds at once (16 MB), unless there are very many candidates."""
_MIN_TILE_HEIGHT = 32
"""Each tile reads the whole entity table, so it has this many queries if they fit."""
_MAX_TILE_SIZE_FACTOR = 16
_MAX_CONCURRENT_SCORES = 1 << 28
"""Over all threads."""


class Tile(NamedTuple):
    scores: FloatArray
    """[distinct queries, candidates]. The consumer may overwrite it."""
    query_indices: IntArray
    """The queries that this tile answers."""
    rows: IntArray
    """For each of `query_indices`, its row of `scores`."""

    def expand_duplicates(self) -> Iterator[tuple[IntArray, FloatArray]]:
        """Yield query indices with a copy of the scores of each, in batches of a tile's size."""
        height = _get_tile_height(self.scores.shape[1])
        for start in range(0, len(self.rows), height):
            batch = slice(start, start + height)
            yield self.query_indices[batch], self.scores[self.rows[batch]]


def score_in_tiles[Result](
    scorer: TripleScorer,
    slot: int,
    queries: IntArray,
    process_tile: Callable[[Tile], Result],
    threads: int,
    *,
    candidates: Candidates = ALL_ENTITIES,
    mention_logits: MentionLogits | None = None,
    rescore: Rescorer | None = None,
) -> list[Result]:
    """Score every value of `slot` in each query, and call `process_tile` on several threads.

    Duplicate `queries` are scored once. `mention_logits` applies to relation queries. `candidates`
    and `rescore` apply to entity queries, and `rescore` needs all entities as candidates.
    """
    keys = compute_query_keys(queries, slot) if mention_logits is None else np.arange(len(queries))
    order = np.argsort(keys, kind="stable")
    _, starts, rows = np.unique(keys[order], return_index=True, return_inverse=True)
    distinct = order[starts]
    offsets = np.append(starts, len(queries))

    def score_tile(span: tuple[int, int]) -> Result:
        start, stop = span
        indices = distinct[start:stop]
        with np.errstate(over="ignore", invalid="ignore"):
            if slot != RELATION:
                scores = scorer.score_entities(slot, queries[indices], candidates)
            else:
                scores = scorer.score_relations(queries[indices])
                if mention_logits is not None:
                    scores += mention_logits(indices)
        check_finite_scores(scores)
        if rescore and slot != RELATION:
            scores = rescore(slot, queries[indices], scores)
        members = slice(offsets[start], offsets[stop])
        return process_tile(Tile(scores, order[members], rows[members] - start))

    if slot == RELATION:
        width = 4 * scorer.relation_count  # each score also needs a triple of three indices
    else:
        width = len(candidates) if isinstance(candidates, np.ndarray) else scorer.entity_count
    boundaries = [0, len(distinct)]
    if slot != RELATION and scorer.requires_single_relation:
        boundaries[1:1] = (np.flatnonzero(np.diff(queries[distinct, RELATION])) + 1).tolist()
    height = _get_tile_height(width)
    spans = [
        (start, min(start + height, group_stop))
        for group_start, group_stop in pairwise(boundaries)
        for start in range(group_start, group_stop, height)
    ]
    with ThreadPool(min(threads, 1 + _MAX_CONCURRENT_SCORES // (height * width + 1))) as pool:
        return pool.map(score_tile, spans)


def check_finite_scores(scores: FloatArray) -> None:
    """Raise `FactfillError` if any of `scores` is NaN or infinite."""
    if not (np.isfinite(scores.max(initial=0)) and np.isfinite(scores.min(initial=0))):
        raise FactfillError("the model gives scores that are not finite numbers; train it again")


def _get_tile_height(width: int) -> int:
    width = max(width, 1)
    max_height = _MAX_TILE_SIZE_FACTOR * TILE_SIZE // width
    return max(1, TILE_SIZE // width, min(_MIN_TILE_HEIGHT, max_height))
