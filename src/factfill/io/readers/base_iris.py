"""The base IRI of a file, which keeps `<#me>` in one file distinct from `<#me>` in another.

It has the file's name but not its directory, so ids survive a move and reveal no absolute path.
"""

import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import polars as pl

from factfill.io.files import FilePath, strip_compression_suffix
from factfill.io.tabular.raw_table import RawTable

logger = logging.getLogger("factfill")

ROOT_IRI = "file:///"


@dataclass(frozen=True)
class QualifiedPath(os.PathLike[str]):
    """A path whose file name another source has too."""

    path: FilePath
    directory: str  # the trailing directories that distinguish it

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    __str__ = __fspath__


def qualify_duplicate_names[Source](sources: Sequence[Source]) -> list[Source | QualifiedPath]:
    """Wrap the paths of distinct files that have the same name."""
    directories_by_name: dict[str, dict[int, Path]] = defaultdict(dict)
    for index, source in enumerate(sources):
        if isinstance(source, str | os.PathLike):
            directories_by_name[_get_file_name(source)][index] = Path(source).resolve().parent
    qualified: list[Source | QualifiedPath] = list(sources)
    for directories in directories_by_name.values():
        if (distinct_count := len(set(directories.values()))) > 1:
            depth = 1
            while len({path.parts[-depth:] for path in directories.values()}) < distinct_count:
                depth += 1
            for index, path in directories.items():
                qualified[index] = QualifiedPath(str(sources[index]), "/".join(path.parts[-depth:]))
    return qualified


def get_base_iri(path: FilePath) -> str:
    """Return the base IRI of `path`. A query affects only references to the document itself."""
    if not Path(path).expanduser().is_file():  # standard input or a pipe
        return ROOT_IRI
    query = f"?{quote(os.fsencode(path.directory))}" if isinstance(path, QualifiedPath) else ""
    return ROOT_IRI + quote(os.fsencode(_get_file_name(path))) + query


def warn_of_qualified_ids(path: FilePath, table: RawTable) -> None:
    """Warn if the ids in `table` depend on which other files were passed with `path`."""
    if isinstance(path, QualifiedPath) and table.format == "RDF":
        base_iri = get_base_iri(path)
        if table.rows.select(
            pl.any_horizontal(pl.col(pl.String).str.starts_with(base_iri)).any()
        ).item():
            logger.warning(
                "%s has the same name as another file, so its relative IRIs start with %s; to get "
                "the same ids when it is read alone, declare that as its base (@base in Turtle)",
                table.source_name,
                base_iri,
            )


def _get_file_name(path: FilePath) -> str:
    return strip_compression_suffix(Path(path).name)
