"""Reader of JSON-LD whose contexts are inline."""

from collections.abc import Iterator
from typing import Any

from factfill.errors import FactfillError
from factfill.io.readers.rdf import read_rdf
from factfill.io.tabular.raw_table import RawTable


def is_json_ld(document: dict[str, Any]) -> bool:
    """Whether `document` has a context or a graph, or is a node object in expanded form."""
    if "@context" in document or "@graph" in document:
        return True
    return "@id" in document and all(key.startswith("@") or ":" in key for key in document)


def read_json_ld(source_name: str, data: bytes, documents: list[Any], base_iri: str) -> RawTable:
    """Read `data`, which parses as `documents`. Several documents must be one per line."""
    if url := next(_iterate_remote_contexts(documents), None):
        raise FactfillError(
            f"{source_name} is JSON-LD with the remote context {url!r}, which is not fetched; "
            'replace that string with the "@context" object that it refers to or, if the context '
            'is one vocabulary, with an object such as {"@vocab": "http://schema.org/"}'
        )
    if len(documents) > 1 and data.lstrip().startswith(b"{"):
        data = b"[%s]" % b",\n".join(line for line in data.split(b"\n") if line.strip())
    return read_rdf(source_name, data, "jsonld", base_iri)


def _iterate_remote_contexts(value: Any, is_context: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            if key != "@value":
                yield from _iterate_remote_contexts(item, key in ("@context", "@import"))
    elif isinstance(value, list):
        for item in value:
            yield from _iterate_remote_contexts(item, is_context)
    elif is_context and isinstance(value, str):
        yield value
