"""Selection of the reader for a source: by Python type, then by file content and extension."""

import io
import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

import polars as pl

from factfill.errors import FactfillError
from factfill.io import files
from factfill.io.files import FilePath
from factfill.io.readers.base_iris import (
    get_base_iri,
    qualify_duplicate_names,
    warn_of_qualified_ids,
)
from factfill.io.readers.dataframes import read_data_frame, read_parquet, read_rows
from factfill.io.readers.delimited import read_delimited
from factfill.io.readers.graphml import read_graphml
from factfill.io.readers.json_dispatch import is_json, read_json
from factfill.io.readers.networkx import NetworkXGraph, read_networkx
from factfill.io.readers.obo import is_obo, read_obo
from factfill.io.readers.openke import find_openke_file, read_openke
from factfill.io.readers.rdf import detect_rdf_syntax, is_terminated_tsv, read_rdf
from factfill.io.readers.sparql_results import read_sparql_results
from factfill.io.readers.unsupported_formats import (
    check_supported_format,
    make_unsupported_xml_error,
)
from factfill.io.readers.xlsx import read_xlsx
from factfill.io.readers.xml_parsing import is_xml, parse_xml
from factfill.io.statements.terms import RDF
from factfill.io.tabular.raw_table import RawTable

PREFIX_SIZE = 65536  # bytes that format detection examines


class PandasFrame(Protocol):
    """The structural type of `pandas.DataFrame`, so that pandas is never imported."""

    def itertuples(self) -> Iterable[Any]: ...


type SingleSource = (
    FilePath | pl.DataFrame | pl.LazyFrame | PandasFrame | NetworkXGraph | Iterable[Any]
)
type TableSource = SingleSource | Sequence[SingleSource]


def list_sources(source: TableSource) -> list[SingleSource]:
    """Split a list of paths, data frames or graphs into sources. A list of rows is one source."""
    if isinstance(source, io.IOBase):
        raise FactfillError('cannot read an open file; pass its path, or "-" for standard input')
    if _is_single_source(source) or not isinstance(source, Iterable):
        return [source]
    items = list(source)
    is_single_row = isinstance(source, tuple | dict) and all(
        isinstance(item, str) and not os.access(item, os.F_OK) for item in items
    )
    if items and not is_single_row and all(map(_is_single_source, items)):
        return qualify_duplicate_names(items)
    return [items]


def read_raw_table(
    source: SingleSource, min_column_count: int, has_header: Callable[[RawTable], bool]
) -> RawTable:
    """Read `source`. `min_column_count` and `has_header` select among separators and sheets."""
    if isinstance(source, str | os.PathLike):
        table = _read_path(source, min_column_count, has_header)
        warn_of_qualified_ids(source, table)
        return table
    if _is_data_frame(source):
        return read_data_frame(source)
    if isinstance(source, NetworkXGraph):
        return read_networkx(source)
    if isinstance(source, Iterable):
        return read_rows(list(source))
    raise FactfillError(
        f"cannot read a value of type {type(source).__name__}; pass a path, a data frame, a "
        "NetworkX graph or a list of tuples"
    )


def _is_data_frame(source: object) -> bool:
    return isinstance(source, pl.DataFrame | pl.LazyFrame) or hasattr(source, "itertuples")


def _is_single_source(source: object) -> bool:
    return isinstance(source, str | os.PathLike | NetworkXGraph) or _is_data_frame(source)


def _read_path(
    path: FilePath, min_column_count: int, has_header: Callable[[RawTable], bool]
) -> RawTable:
    if openke_path := find_openke_file(path):
        return read_openke(openke_path)
    path, sheet_name = files.split_sheet_name(path)
    source_name = files.get_source_name(path)
    suffix = files.get_format_suffix(path)
    check_supported_format(source_name, suffix, prefix=b"")  # before a decoding error hides it
    data = files.read_file(path)
    if data.startswith(b"```"):  # a Markdown code fence
        data = re.sub(rb"(?m)^```[\w-]* *$", b"", data)
    prefix = data[:PREFIX_SIZE]
    check_supported_format(source_name, suffix, prefix)

    if prefix.startswith(files.PARQUET_MAGIC):
        return read_parquet(source_name, data)
    if prefix.startswith(files.ZIP_MAGIC):
        return read_xlsx(source_name, data, sheet_name, min_column_count, has_header)
    if is_xml(prefix):
        return _read_xml(source_name, data, get_base_iri(path))
    if is_terminated_tsv(suffix, prefix):
        data = re.sub(rb"(?m)(?<![ \t])[ \t]*\. *$", b"", data)
    elif is_json(suffix, prefix):
        files.check_no_nul(source_name, data)
        return read_json(source_name, data, get_base_iri(path))
    elif syntax := detect_rdf_syntax(suffix, prefix):  # an RDF literal may contain NUL
        return read_rdf(source_name, data, syntax, get_base_iri(path))
    files.check_no_nul(source_name, data)
    if is_obo(suffix, prefix):
        return read_obo(source_name, data)
    files.check_line_lengths(source_name, data)
    return read_delimited(source_name, data, min_column_count)


def _read_xml(source_name: str, data: bytes, base_iri: str) -> RawTable:
    data, root_name, attributes = parse_xml(source_name, data)
    if root_name == "graphml":
        return read_graphml(source_name, data)
    if root_name == "sparql":
        return read_sparql_results(source_name, data, "xml")
    # RDF/XML may omit `rdf:RDF` around a single node. OWL/XML and XGMML declare its namespace too.
    is_node = any(name.endswith((":about", ":ID", ":nodeID")) for name in attributes)
    if root_name in ("RDF", "Description") or (is_node and RDF in attributes.values()):
        return read_rdf(source_name, data, "rdf", base_iri)
    raise make_unsupported_xml_error(source_name, root_name)
