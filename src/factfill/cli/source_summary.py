"""The lines that say how the columns of each input were read."""

from factfill.cli.summaries import Report, print_line

_MAX_LISTED_COLUMNS = 12


def print_source_columns(sources: list[Report]) -> None:
    """Print one line for each item of a report's `sources` that has columns."""
    for source in sources:
        used_columns, unused_columns = list_columns(source)
        if used_columns:
            omission = f"; left out {_join_columns(unused_columns)}" if unused_columns else ""
            print_line(f"{source['source']}: read {_join_columns(used_columns)}{omission}.")


def list_columns(source: Report) -> tuple[list[str], list[str]]:
    """Return the columns that were read, as in "Drug as head", and those that were left out."""
    roles = [(column["column"], column["read_as"]) for column in source["columns"]]
    return (
        [name if name == role else f"{name} as {role}" for name, role in roles if role],
        [name for name, role in roles if not role],
    )


def _join_columns(columns: list[str]) -> str:
    unlisted_count = len(columns) - _MAX_LISTED_COLUMNS
    suffix = f" and {unlisted_count:,} more that --json lists" if unlisted_count > 0 else ""
    return ", ".join(columns[:_MAX_LISTED_COLUMNS]) + suffix
