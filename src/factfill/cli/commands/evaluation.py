"""The `evaluate` command."""

from pathlib import Path
from typing import Annotated

from typer import Context

import factfill
from factfill.cli.options import (
    ClusterOption,
    ColumnsOption,
    DirectoryArgument,
    JsonOption,
    PathList,
    SkipBadRowsOption,
    TestArgument,
    ThreadsOption,
    make_file_option,
    make_option,
)
from factfill.cli.summaries import Report, format_counts, print_line, print_metrics, print_report
from factfill.errors import FactfillError
from factfill.runtime.extras import require_extra


def evaluate_model(
    context: Context,
    directory: DirectoryArgument,
    test: TestArgument,
    task: Annotated[
        str, make_option("entity (the default), relation, classify or confidence.", metavar="NAME")
    ] = "entity",
    false: Annotated[
        PathList, make_file_option("False facts to classify. Default: corruptions.")
    ] = None,
    sample: Annotated[
        int | None, make_option("Rank only a random sample of N test facts.", metavar="N")
    ] = None,
    plot: Annotated[
        Path | None, make_file_option("Plot the precision-recall curve of classify.")
    ] = None,
    report: Annotated[
        Path | None, make_file_option("Write the metrics and charts as one .html file.")
    ] = None,
    threads: ThreadsOption = None,
    cluster: ClusterOption = None,
    columns: ColumnsOption = None,
    skip_bad_rows: SkipBadRowsOption = False,
    as_json: JsonOption = False,
) -> None:
    """Evaluate a model on test facts."""
    if plot:
        if task != "classify":
            raise FactfillError("--plot draws a precision-recall curve; add --task classify")
        require_extra("plots", "--plot")
    if report:
        from factfill.web.html_report import check_report_path

        check_report_path(report)
    model = factfill.load(directory, threads=threads, cluster=cluster)
    results = model.evaluate(
        test, task=task, false=false, sample=sample, columns=columns, skip_bad_rows=skip_bad_rows
    )
    print_report(results, _print_summary, as_json)
    if plot:
        factfill.plot_precision_recall({results["model"]: results["curve"]}, plot)
    if report:
        from factfill.web.html_report import write_html_report
        from factfill.web.quality_report import build_evaluation_quality

        test_name = ", ".join(path.name for path in test)
        quality = build_evaluation_quality(results, model.report, test_name, context.obj)
        write_html_report(quality, report)


def _print_summary(report: Report) -> None:
    print_line(format_counts(report, "facts", "false_facts", "with_mention", "unseen"))
    model_name = report["model"]
    if report["task"] == "classify":
        metrics = {key: report[key] for key in ("accuracy", "auc", "brier", "ece")}
        print_metrics("model", {model_name: metrics})
    elif report["task"] == "confidence":
        _print_regression_errors("all rows", report, model_name)
        if "without_reverse" in report:
            title = "rows with no reverse in training"
            _print_regression_errors(title, report["without_reverse"], model_name)
    else:
        _print_ranking_metrics(report)


def _print_ranking_metrics(report: Report) -> None:
    rows = {"raw": report["raw"], "filtered": report["filtered"]}
    rows |= {f"{side}s": metrics for side, metrics in report.get("by_side", {}).items()}
    for cardinality, by_side in report.get("by_kind", {}).items():
        rows |= {f"{cardinality} {side}s": by_side[side] for side in ("head", "tail")}
    print_metrics("ranks", rows)
    if report.get("mrr_error"):
        print_line(f"the filtered MRR has a standard error of {report['mrr_error']:.3f}")


def _print_regression_errors(title: str, report: Report, model_name: str) -> None:
    model_errors = {"mse": report["mse"], "mae": report["mae"]}
    baselines = {"a constant": report["constant"], "relation means": report["relation_mean"]}
    print_metrics(title, {model_name: model_errors, **baselines})
