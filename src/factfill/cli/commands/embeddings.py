"""The `export` and `neighbours` commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import factfill
from factfill.cli.options import (
    DirectoryArgument,
    FormatOption,
    OutOption,
    make_file_option,
    make_option,
)
from factfill.cli.output import resolve_output_format, write_rows


def export_embeddings(
    directory: DirectoryArgument,
    out: Annotated[
        Path, make_file_option("A .parquet or .tsv file, or word2vec text: .txt, .vec or .w2v.")
    ],
    relations: Annotated[
        bool, make_option("Write the relation embeddings instead.", "--relations")
    ] = False,
) -> None:
    """Write the embedding of each entity, with its id and name."""
    from factfill.results.atomic_file import check_output_path
    from factfill.results.embeddings import VECTOR_FORMATS

    check_output_path(out, VECTOR_FORMATS)
    factfill.load(directory).export(out, relations=relations)


def list_neighbors(
    directory: DirectoryArgument,
    entity: Annotated[str, Argument(metavar="ENTITY", help="An id or a name.")],
    top: Annotated[int, make_option("Default: 10.", metavar="K")] = 10,
    format: FormatOption = None,
    out: OutOption = None,
) -> None:
    """List the nearest neighbours of an entity in the embedding space."""
    resolve_output_format(format, out, has_triples=False)
    write_rows(factfill.load(directory).neighbours(entity, top=top), format=format, out=out)
