"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def make_option(
    help: str, *flags: str, metavar: str | None = None, panel: str | None = None
) -> Any:
    """Declare an option. `flags` override the parameter's name; `panel` is its help section."""
    return Option(*flags, help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


def make_file_option(help: str, panel: str | None = None) -> Any:
    """Declare an option whose value is a file path."""
    return make_option(help, metavar="FILE", panel=panel)


PathList = list[Path] | None
"""The type of a repeatable option. A plain `Path` would silently keep only the last value."""

_FACTS_HELP = (
    "TSV, CSV, xlsx, Parquet, JSON Lines, RDF or an OpenKE directory; - is standard input."
)
FactsArgument = Annotated[list[Path], Argument(metavar="FACTS...", help=_FACTS_HELP)]
TestArgument = Annotated[list[Path], Argument(metavar="TEST...", help=_FACTS_HELP)]
DirectoryArgument = Annotated[Path, Argument(metavar="DIR", help="A model directory, from train.")]
ColumnsOption = Annotated[
    str | None,
    make_option(
        "Column roles, as head,tail,relation or head=Drug; prefix FILE: for one file only.",
        metavar="LIST",
    ),
]
RelationsOption = Annotated[
    PathList, make_file_option("Ids of relations with names and descriptions.")
]
SkipBadRowsOption = Annotated[bool, make_option("Skip invalid rows.", "--skip-bad-rows")]
JsonOption = Annotated[bool, make_option("Print the full report as JSON.", "--json")]
ThreadsOption = Annotated[int | None, make_option("Default: every available core.", metavar="N")]
ClusterOption = Annotated[
    str | None,
    make_option("A Ray cluster to run on; local starts one on this machine.", metavar="ADDRESS"),
]
FormatOption = Annotated[
    str | None,
    make_option("table, tsv, csv, jsonl or nt. Default: table, or tsv in a pipe.", metavar="NAME"),
]
OutOption = Annotated[
    Path | None, make_file_option("Write to a .tsv, .csv, .xlsx, .parquet, .jsonl or .nt file.")
]
MissingShareOption = Annotated[
    float | None,
    make_option(
        "The fraction of all true facts that the graph lacks. Default: estimated.", metavar="P"
    ),
]
