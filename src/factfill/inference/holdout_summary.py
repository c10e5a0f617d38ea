"""What each count of held-out facts in a training report counts."""

from collections.abc import Mapping
from typing import Any


def describe_holdout_counts(report: Mapping[str, Any]) -> list[str]:
    """Explain `held_out`, `ranking.facts` and `calibration.held_out` of a training `report`."""
    holdout_count = report["held_out"]
    if not holdout_count:
        return []
    sentences = [f"The hold-out is {format_fact_count(holdout_count)} set aside to test the model."]
    sources = "the hold-out and any auxiliary splits"  # older reports do not count by split
    if counts := report.get("usable_held_out"):
        main_count, *auxiliary_counts = counts
        sources = "the hold-out and the auxiliary splits" if auxiliary_counts else "the hold-out"
        if main_count < holdout_count:
            sentences.append(
                f"It has {format_fact_count(main_count)} to rank and calibrate on; the others "
                "mirror a training fact, or have an id that training never saw."
            )
        if auxiliary_counts:
            sentences.append(
                f"Auxiliary splits ({len(auxiliary_counts)}) repeat training with other random "
                f"hold-outs, and add {format_fact_count(sum(auxiliary_counts))}. A fact counts "
                "once for each split that holds it out."
            )
    if ranked_count := (report["ranking"] or {}).get("facts"):
        sentences.append(
            f"The MRR is measured on {format_fact_count(ranked_count)}, sampled from {sources}."
        )
    if (calibration := report["calibration"] or {}).get("calibrated"):
        sentences.append(
            f"Calibration uses all {calibration['held_out']:,} usable facts of {sources}."
        )
    return sentences


def format_fact_count(count: int) -> str:
    """Return "1 fact" or "1,200 facts"."""
    return f"{count:,} fact{'' if count == 1 else 's'}"
