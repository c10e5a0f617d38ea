"""Helpers that print a report as JSON, or as a summary of lines and small tables."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from factfill.cli.output import sanitize_text, write_rows, write_stdout

Report = dict[str, Any]


def print_report(report: Report, print_summary: Callable[[Report], None], as_json: bool) -> None:
    """Print `report` in full if `as_json` is true, and through `print_summary` otherwise."""
    if as_json:
        print_line(json.dumps(report, indent=2))
    else:
        print_summary(report)


def print_line(text: str = "") -> None:
    """Print `text` to standard output, without control characters."""
    write_stdout(sanitize_text(f"{text}\n"))


def print_metrics(name_column: str, metrics_by_name: Mapping[str, Mapping[str, Any]]) -> None:
    """Print a table with one row per name. `name_column` is the header of the first column."""
    import polars as pl

    rows = [{name_column: name, **metrics} for name, metrics in metrics_by_name.items()]
    write_rows(pl.DataFrame(rows), format="table")


def format_counts(report: Report, *keys: str) -> str:
    """Return "key: count, ..." for those `keys` that `report` has."""
    return ", ".join(f"{key.replace('_', ' ')}: {report[key]:,}" for key in keys if key in report)
