"""`populate`: the stored proposals, filtered and explained."""

import logging

import polars as pl

from factfill.calibration.proposal_table import rank_proposals
from factfill.errors import FactfillError
from factfill.graph.triples import to_triple_array
from factfill.inference.calibration_summary import format_calibration_summary
from factfill.inference.groundings import ground_triples
from factfill.inference.result_tables import TripleResults
from factfill.pipeline.artifacts import ModelArtifacts

logger = logging.getLogger("factfill")


def list_proposals(artifacts: ModelArtifacts, missing_share: float | None) -> pl.DataFrame:
    """Return all proposals as encoded rows with `probability` and `mirror`, best first."""
    if artifacts.calibrator is None or artifacts.proposal_table is None:
        raise FactfillError(format_calibration_summary(None))
    return rank_proposals(artifacts.calibrator, artifacts.proposal_table, missing_share)


def filter_by_probability(
    artifacts: ModelArtifacts, rows: pl.DataFrame, min_probability: float
) -> pl.DataFrame:
    if not 0 <= min_probability <= 1:
        raise FactfillError(f"`min_probability` must be from 0 to 1, not {min_probability}")
    if not (artifacts.calibrator and artifacts.calibrator.is_calibrated):
        summary = format_calibration_summary(artifacts.calibrator)
        raise FactfillError(f"{summary} Use `top`, not `min_probability`.")
    return rows.filter(pl.col("probability") >= min_probability)


def log_expected_count(rows: pl.DataFrame) -> None:
    """Log how many of the proposals in `rows` are expected to be true."""
    if rows.is_empty():
        logger.warning("no proposal matches; predict ranks every answer to a query")
    elif len(probabilities := rows["probability"].drop_nulls()):
        noun = "rows" if len(probabilities) == len(rows) else "rows with a probability"
        logger.info(
            f"Expect about {probabilities.sum():,.0f} of these {len(probabilities):,} {noun} "
            "to be true."
        )


def explain_proposals(
    artifacts: ModelArtifacts, rows: pl.DataFrame, threads: int = 1
) -> TripleResults:
    """Ground the rules for some `rows` of `list_proposals`."""
    triples = to_triple_array(rows)
    groundings = ground_triples(artifacts.base_models.features, triples, threads)
    return TripleResults(triples, rows["probability", "mirror"], groundings)
