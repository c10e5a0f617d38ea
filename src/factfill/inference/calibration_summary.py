"""What the user is told about the basis of a model's probabilities."""

from factfill.calibration.calibrator import PUCalibrator
from factfill.calibration.pu_classifier import MIN_HELD_OUT_TRIPLES

_MISSING_SHARE_ORIGINS = {
    "estimate": "an estimate that takes the best candidates to be all true; "
    "if they are not, set a lower `missing_share`",
    "default": "a cautious default, as the held-out facts give no estimate; "
    "set `missing_share` if you know it",
    "given": "as set by `missing_share`",
}


def format_calibration_summary(
    calibrator: PUCalibrator | None, missing_share: float | None = None
) -> str:
    """Describe the probabilities of `calibrator` under `missing_share`, or why there are none."""
    if calibrator is None:
        return (
            "this model was trained with `probabilities=False`, so it has none and cannot "
            "populate; train it again without that option"
        )
    report = calibrator.to_report(missing_share)
    if not calibrator.is_calibrated:
        return (
            f"Proposals are in order but have no probability: that takes {MIN_HELD_OUT_TRIPLES} "
            f"held-out facts, and this graph has {report['held_out']} in its hold-out and any "
            "auxiliary splits."
        )
    return (
        f"Probabilities are fitted on {report['held_out']:,} held-out facts, of the hold-out and "
        f"any auxiliary splits. A pool of {report['pool_size']:,} candidates contained "
        f"{report['pool_recall']:.0%} of the hold-out. Probabilities assume "
        f"that the graph lacks {100 * report['missing_share']:.3g}% of all true facts, "
        f"{_MISSING_SHARE_ORIGINS[report['missing_share_from']]}."
    )
