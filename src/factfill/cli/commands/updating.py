"""The `update` command."""

from typing import Annotated

from typer import Argument

import factfill
from factfill.cli.options import (
    ColumnsOption,
    DirectoryArgument,
    JsonOption,
    PathList,
    RelationsOption,
    SkipBadRowsOption,
    ThreadsOption,
    make_file_option,
)
from factfill.cli.source_summary import print_source_columns
from factfill.cli.summaries import Report, format_counts, print_line, print_report

_FACTS_HELP = "New true facts, in any format that train reads."
_INPUT_TITLES = {
    "verdicts": "New verdicts",
    "rows": "Rows of facts",
    "described": "Entities described",
}
_OUTCOME_LABELS = {
    "added": "added",
    "restored": "true again",
    "revised": "revised",
    "denied": "now known to be false",
    "removed": "removed as false",
    "unchanged": "known already",
    "overruled": "overruled",
    "skipped": "skipped",
}


def update_model(
    directory: DirectoryArgument,
    facts: Annotated[PathList, Argument(metavar="[FACTS]...", help=_FACTS_HELP)] = None,
    false: Annotated[PathList, make_file_option("False facts. A stored one is removed.")] = None,
    entities: Annotated[
        PathList, make_file_option("New entities, or new text for existing ones.")
    ] = None,
    relations: RelationsOption = None,
    corpus: Annotated[
        PathList, make_file_option("The whole corpus, old and new; repeatable.")
    ] = None,
    threads: ThreadsOption = None,
    columns: ColumnsOption = None,
    skip_bad_rows: SkipBadRowsOption = False,
    as_json: JsonOption = False,
) -> None:
    """Add new facts, entities and the review page's verdicts to a model, without retraining."""
    report = factfill.update(
        directory,
        facts or None,
        false=false,
        entities=entities,
        relations=relations,
        corpus=corpus or (),
        columns=columns,
        skip_bad_rows=skip_bad_rows,
        threads=threads,
    )
    print_report(report, _print_summary, as_json)


def _print_summary(report: Report) -> None:
    print_source_columns(report["sources"])
    for key, title in _INPUT_TITLES.items():
        outcomes = [
            f"{count:,} {_OUTCOME_LABELS[outcome]}"
            for outcome, count in report[key].items()
            if count
        ]
        if outcomes:
            print_line(f"{title}: {', '.join(outcomes)}.")
    if report["described_relations"]:
        print_line(f"Relations described: {report['described_relations']:,} added or revised.")
    if report["literals"]:
        print_line(f"Literals: {report['literals']:,} added or revised.")
    if report["undone"]:
        print_line(f"Withdrawn verdicts: {report['undone']:,} reverted.")
    if not report["changed"]:
        print_line("Nothing is new, so the model is unchanged.")
        return
    print_line(
        format_counts(report, "facts", "entities", "new_entities", "relations", "new_relations")
    )
    print_line(f"Updated in {report['seconds']['total']:.1f} s.")
    if report["calibration"]:
        print_line(
            "Probabilities keep the calibration from training, since when the graph has changed "
            f"by {report['changed_share']:.1%}."
        )
