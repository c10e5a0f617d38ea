"""The `inspect` command."""

from typing import Annotated

import factfill
from factfill.cli.options import (
    ColumnsOption,
    FactsArgument,
    JsonOption,
    PathList,
    RelationsOption,
    SkipBadRowsOption,
    make_file_option,
)
from factfill.cli.source_summary import list_columns
from factfill.cli.summaries import Report, format_counts, print_line, print_metrics, print_report

_MAX_TABLE_ROWS = 20
_ROW_COUNT_LABELS = {
    "facts": "of facts",
    "about_entities": "about entities",
    "passed_over": "skipped",
    "refused": "invalid",
}


def inspect_graph(
    facts: FactsArgument,
    valid: Annotated[PathList, make_file_option("Validation facts, to check for leakage.")] = None,
    test: Annotated[PathList, make_file_option("Test facts, to check for leakage.")] = None,
    entities: Annotated[PathList, make_file_option("Ids with names and descriptions.")] = None,
    relations: RelationsOption = None,
    corpus: Annotated[PathList, make_file_option("A text file or directory; repeatable.")] = None,
    columns: ColumnsOption = None,
    skip_bad_rows: SkipBadRowsOption = False,
    as_json: JsonOption = False,
) -> None:
    """Report how a graph is parsed, and its sizes, inverse relations, leakage and text."""
    report = factfill.inspect(
        facts,
        valid=valid,
        test=test,
        entities=entities,
        relations=relations,
        corpus=corpus or (),
        columns=columns,
        skip_bad_rows=skip_bad_rows,
    )
    print_report(report, _print_summary, as_json)


def _print_summary(report: Report) -> None:
    for source in report["sources"]:
        _print_source(source)
    print_line()
    print_line(format_counts(report, "rows", "facts", "entities", "relations"))
    print_line(
        format_counts(report, "duplicates", "false_facts", "with_confidence", "with_mention")
    )
    if dates := report["dates"]:
        print_line(f"dated facts: {dates['facts']:,}, from {dates['first']} to {dates['last']}")
    if near_duplicates := report["look_alikes"]:
        example = ", ".join(map(repr, near_duplicates[0][:3]))
        print_line(f"groups of near-duplicate ids: {len(near_duplicates):,}, such as {example}")
    if report["by_relation"]:
        _print_relations(report["by_relation"])
    if report["literals"]:
        _print_largest_rows("attribute", report["literals"])
    for name, split in report["splits"].items():
        _print_leakage(name, split)
    if coverage := report["text"]:
        print_line(f"\nText, for {report['entities']:,} entities:")
        print_line("  " + format_counts(coverage, *coverage))


def _print_source(source: Report) -> None:
    format_name = source["format"]
    if source["layout"] not in ("plain", format_name):
        format_name += f", {source['layout']} layout"
    row_counts = ", ".join(
        f"{source[key]:,} {label}" for key, label in _ROW_COUNT_LABELS.items() if source[key]
    )
    print_line(f"{source['source']} ({format_name})")
    print_line(f"  rows: {row_counts or 'none'}")
    used_columns, unused_columns = list_columns(source)
    if used_columns:
        print_line(f"  columns: {', '.join(used_columns)}")
    if unused_columns:
        print_line(f"  not read: {', '.join(unused_columns)}")


def _print_relations(relations: dict[str, Report]) -> None:
    inverses = {name: row["mirror"] for name, row in relations.items() if row["mirror"] is not None}
    omitted_keys = () if inverses else ("mirror", "mirrored")
    rows = {
        name: {key: value for key, value in row.items() if key not in omitted_keys}
        for name, row in relations.items()
    }
    _print_largest_rows("relation", rows)
    if inverses:
        symmetric_count = sum(name == inverse for name, inverse in inverses.items())
        print_line(
            f"symmetric relations: {symmetric_count:,}, "
            f"relations with an inverse: {len(inverses) - symmetric_count:,}"
        )


def _print_largest_rows(item_type: str, rows: dict[str, Report]) -> None:
    print_line()
    print_metrics(item_type, dict(list(rows.items())[:_MAX_TABLE_ROWS]))
    if (unlisted_count := len(rows) - _MAX_TABLE_ROWS) > 0:
        print_line(f"and {unlisted_count:,} smaller {item_type}s; --json lists them all")


def _print_leakage(split_name: str, split: Report) -> None:
    leaked_count = split["shared"] + split["mirrored"] + split["inverse"]
    print_line(f"\n{split_name}: training leaks {leaked_count:,} of {split['facts']:,} facts")
    print_line("  " + format_counts(split, "shared", "mirrored", "inverse", "in_valid"))
    print_line("  " + format_counts(split, "unseen", "unseen_entities", "unseen_relations"))
