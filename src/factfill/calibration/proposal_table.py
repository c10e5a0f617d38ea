"""The stored table of the triples that the graph most likely lacks.

Its columns are head, relation, tail, `log_odds`, `inverse_confidence` (NaN unless the inverse rule
applies) and `mirror`. It holds no probabilities, since those depend on the missing share.
"""

import numpy as np
import polars as pl

from factfill.array_types import BoolArray, IntArray
from factfill.calibration.calibrator import PUCalibrator
from factfill.candidates.candidate_pool import compute_scaled_size, select_top_candidates
from factfill.graph.inverse_relations import find_likely_inverses, invert_triples
from factfill.graph.splits import DataSplit
from factfill.graph.triples import RELATION, TRIPLE_COLUMNS, ScoredTriples, to_triple_frame
from factfill.stacking.prefilter import compute_prefilter_scores
from factfill.stacking.split_context import SplitContext

MIN_STORED_PROPOSALS = 10_000
"""The table has `compute_scaled_size` rows, or this many if that is more."""
_MAX_UNFILTERED_POOL_SIZE = 500_000
"""In a larger pool, only the prefilter's top candidates get the full model."""


def build_proposal_table(
    calibrator: PUCalibrator, context: SplitContext, threads: int
) -> pl.DataFrame:
    """Return the triples that the inverse rule implies and the best of the pool, in order."""
    split, base_models, pool = context.split, context.base_models, context.pool
    assert pool
    graph, inverses, known = split.graph, calibrator.exact_inverses, split.known_triples
    implied = invert_triples(known[inverses[known[:, RELATION]] >= 0], inverses)
    is_not_implied = ~split.positive_set.contains(invert_triples(pool.triples, inverses))
    triples = np.concatenate([implied, pool.triples[is_not_implied]])
    log_odds = np.concatenate([np.full(len(implied), np.inf), pool.scores[is_not_implied]])
    is_invalid = base_models.context.constraints.find_violations(triples)
    # An update may have removed all training triples of a relation, but not its embedding.
    is_invalid |= base_models.context.degrees.triple_counts[triples[:, RELATION]] == 0
    rows: IntArray = np.flatnonzero(~split.mask_labeled(triples) & ~is_invalid)
    count = max(compute_scaled_size(graph), MIN_STORED_PROPOSALS)

    def select_top_rows(rows: IntArray) -> IntArray:
        return rows[select_top_candidates(triples[rows], log_odds[rows], count, graph)]

    if network := calibrator.classifier.network:
        implied_rows, pool_rows = rows[rows < len(implied)], rows[rows >= len(implied)]
        if len(pool_rows) > _MAX_UNFILTERED_POOL_SIZE:
            candidates = ScoredTriples(triples[pool_rows], log_odds[pool_rows])
            log_odds[pool_rows] = compute_prefilter_scores(
                network, base_models, candidates, threads
            )
            pool_rows = select_top_rows(pool_rows)
        log_odds[pool_rows] = network.predict_triples(base_models, triples[pool_rows], threads)
        rows = np.concatenate([implied_rows, pool_rows])
    rows = select_top_rows(rows)
    return to_triple_frame(triples[rows]).with_columns(
        log_odds=log_odds[rows],
        inverse_confidence=calibrator.get_inverse_confidences(split, triples[rows]),
        mirror=_mask_reversed_triples(split, triples[rows]),
    )


def rank_proposals(
    calibrator: PUCalibrator, table: pl.DataFrame, missing_share: float | None = None
) -> pl.DataFrame:
    """Return head, relation, tail, `probability` and `mirror` for `table`, best first."""
    log_odds, inverse_confidence, relations = (
        table[name].to_numpy() for name in ("log_odds", "inverse_confidence", "relation")
    )
    values = calibrator.convert_log_odds(log_odds, inverse_confidence, relations, missing_share)
    probability = pl.Series("probability", values, pl.Float64, nan_to_null=True)
    rows = table.select(*TRIPLE_COLUMNS, probability, "mirror")
    if (table["inverse_confidence"] < 1).any():  # such rows are stored first, but may rank lower
        return rows.sort("probability", descending=True, nulls_last=True, maintain_order=True)
    return rows


def _mask_reversed_triples(split: DataSplit, triples: IntArray) -> BoolArray:
    """Mark the `triples` that are stored in reverse, under their relation or its likely inverse."""
    inverses = find_likely_inverses(split.inverse_statistics, split.graph.shape.relation_count)
    positives = split.positive_set
    return positives.contains(triples[:, ::-1]) | positives.contains(
        invert_triples(triples, inverses)
    )
