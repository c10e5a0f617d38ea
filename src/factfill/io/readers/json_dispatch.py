"""Selection of the reader for JSON, by the keys of its first value."""

import io
import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from factfill.io.json_parsing import (
    JSON_SUFFIXES,
    format_json_error,
    parse_json_documents,
    parse_json_line,
)
from factfill.io.readers.json_ld import is_json_ld, read_json_ld
from factfill.io.readers.jsonl import read_json_records
from factfill.io.readers.node_link import is_node_link, read_node_link
from factfill.io.readers.obo_graphs import is_obo_graphs, read_obo_graphs
from factfill.io.readers.sparql_results import is_sparql_json, read_sparql_results
from factfill.io.tabular.raw_table import RawTable

_PREFIX_PATTERN = rb'[\s\[]*+\{\s*"[^"\n]*"\s*:|\s*\[\s*\[\s*"|\s*\["[^\t\n]*\]\n'
# Not one record per line: an array of records, or an object that is alone or spans lines.
_DOCUMENT_PATTERN = rb'\s*(?:\[\s*[\[\]{]|\{ *\n|\{.*(?:[\[{,:] *\n|\n\s*(?:[",}]|\Z)))'


def is_json(suffix: str, prefix: bytes) -> bool:
    """Whether a file with the extension `suffix` and the first bytes `prefix` is JSON."""
    return suffix in (*JSON_SUFFIXES, ".jsonld") or bool(re.match(_PREFIX_PATTERN, prefix))


def read_json(source_name: str, data: bytes, base_iri: str) -> RawTable:
    """Read JSON-LD, SPARQL results, OBO Graphs, nodes and edges, or else a table of records."""
    parse_errors: list[str] = []
    numbered_values: Iterator[tuple[int, Any]]
    if re.match(_DOCUMENT_PATTERN, data):
        row_unit = "record"
        numbered_values = enumerate(parse_json_documents(source_name, data), 1)
    else:
        row_unit = "line"
        numbered_values = _parse_lines(source_name, data, parse_errors)
    first = list(islice(numbered_values, 1))
    numbered_values = chain(first, numbered_values)

    def list_documents() -> list[Any]:
        """Unlike a table, a graph has no invalid lines to skip."""
        if row_unit == "line":
            return parse_json_documents(source_name, data)
        return [value for _, value in numbered_values]

    if first and isinstance(document := first[0][1], dict):
        if is_json_ld(document):
            return read_json_ld(source_name, data, list_documents(), base_iri)
        if is_sparql_json(document):
            return read_sparql_results(source_name, data, "json")
        if is_obo_graphs(document):
            return read_obo_graphs(source_name, list_documents())
        if is_node_link(document):
            return read_node_link(source_name, list_documents())
    return read_json_records(source_name, numbered_values, row_unit, len(data), parse_errors)


def _parse_lines(
    source_name: str, data: bytes, parse_errors: list[str]
) -> Iterator[tuple[int, Any]]:
    """Yield each line's number and value. Invalid lines are appended to `parse_errors`."""
    for line_number, line in enumerate(io.BytesIO(data), 1):
        if text := line.decode().lstrip("\ufeff").strip():
            location = f"{source_name}, line {line_number}"
            try:
                yield line_number, parse_json_line(location, text)
            except json.JSONDecodeError as error:
                parse_errors.append(f"{location}: {format_json_error(error)}")
