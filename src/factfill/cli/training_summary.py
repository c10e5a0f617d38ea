"""The summary that `train` prints."""

from factfill.cli.source_summary import print_source_columns
from factfill.cli.summaries import Report, format_counts, print_line
from factfill.inference.holdout_summary import describe_holdout_counts

_MAX_LISTED_RELATIONS = 8
_PROBABILITY_RANGES = ((0.8, 1), (0.5, 0.8), (0.2, 0.5))


def print_training_summary(report: Report) -> None:
    """Print the columns read, sizes, run time, MRR and calibration of a training report."""
    seconds = report["seconds"]
    print_source_columns(report["sources"])
    print_line(format_counts(report, "facts", "entities", "relations", "held_out"))
    print_line(
        f"Trained {report['model']} in {seconds['total']:.1f} s, "
        f"of which {report['epochs']:,} epochs took {seconds['fit']:.1f} s."
    )
    if warm_start_epochs := report["warm_start_epochs"]:
        print_line(f"That time includes {warm_start_epochs:,} epochs of the warm-start model.")
    is_stacked, ranking = report["plan"] is not None, report["ranking"]
    if not (is_stacked and ranking) and (mrr := report["held_out_mrr"]) is not None:
        print_line(f"Kept epoch {report['best_epoch']}, with held-out MRR {mrr:.3f}.")
    if sentences := describe_holdout_counts(report):
        print_line("\n".join(["", *sentences]))
    if ranking:
        _print_ranking(ranking, is_stacked)
        _print_relations(report)
    if report["calibration"]:
        _print_calibration(report["calibration"])


def _print_ranking(ranking: Report, is_stacked: bool) -> None:
    embedding_mrr = ranking["embedding"]
    print_line(f"\nMRR on {_format_held_out_count(ranking)} (1 means always ranked first):")
    print_line(f"  {ranking['frequency']:.3f}  each relation's most frequent answers")
    print_line(f"  {embedding_mrr:.3f}  the embedding alone")
    if not is_stacked:
        return
    if not ranking["ranker"]:
        print_line("Other features show no clear gain, so predict ranks by the embedding alone.")
        return
    fused_mrr = ranking["fused"]
    graph_mrr = ranking.get("graph", fused_mrr)
    print_line(
        f"  {graph_mrr:.3f}  with paths and counts, which add {graph_mrr - embedding_mrr:+.3f}"
    )
    if "graph" in ranking:
        print_line(
            f"  {fused_mrr:.3f}  with your text too, which adds {fused_mrr - graph_mrr:+.3f}"
        )


def _format_held_out_count(metrics: Report) -> str:
    return f"{metrics['facts']:,} held-out fact{'' if metrics['facts'] == 1 else 's'}"


def _print_relations(report: Report) -> None:
    from factfill.inference.short_ids import shorten_iris  # imports Polars

    by_relation = report["ranking"]["by_relation"]  # omits relations without a held-out triple
    display_names = shorten_iris([*by_relation, *report["focus"]]) | report["relation_names"]
    for relation in report["focus"]:
        name = display_names[relation]
        if metrics := by_relation.get(relation):
            print_line(
                f"{name}: MRR {metrics['fused']:.3f} over {_format_held_out_count(metrics)}, "
                f"against {metrics['frequency']:.3f} by frequency."
            )
        else:
            print_line(f"{name}: no held-out fact has this relation, so it is untested.")
    if untrusted := [id for id, metrics in by_relation.items() if metrics["trusted"] is False]:
        names = ", ".join(display_names[id] for id in untrusted[:_MAX_LISTED_RELATIONS])
        if (unlisted_count := len(untrusted) - _MAX_LISTED_RELATIONS) > 0:
            names += f", and {unlisted_count:,} more that --json lists"
        print_line(f"Do not trust the answers for: {names}.")
        print_line("Their MRR is low, or not clearly above that of the most frequent answers.")
    tested_count = sum(metrics["trusted"] is not None for metrics in by_relation.values())
    if untested_count := report["relations"] - tested_count:
        print_line(f"Relations with too few held-out facts to evaluate: {untested_count:,}.")


def _print_calibration(calibration: Report) -> None:
    if not calibration["calibrated"]:
        print_line(
            "\nToo few held-out facts to fit probabilities, so proposals have only an order."
        )
        return
    bins = calibration["reliability"]
    if not any(row["stated"] >= 0.2 for row in bins):
        print_line("\nToo few candidates have a probability over 0.2 to show their calibration.")
        return
    missing_percent = 100 * calibration["missing_share"]
    print_line(f"\nCalibration, if the graph lacks {missing_percent:.3g}% of all true facts:")
    for lower, upper in _PROBABILITY_RANGES:
        range_bins = [row for row in bins if lower <= row["stated"] < upper]
        if row_count := sum(row["rows"] for row in range_bins):
            stated, observed = (
                sum(row[key] * row["rows"] for row in range_bins) / row_count
                for key in ("stated", "observed")
            )
            print_line(
                f"  candidates given about {stated:.2f} were true at a rate of {observed:.2f}"
            )
