"""Reader of N-Triples, N-Quads, Turtle, TriG, RDF/XML and JSON-LD."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Literal

from factfill.errors import FactfillError
from factfill.io.depth_limit import check_nesting_depth
from factfill.io.statements.table import build_rdf_table
from factfill.io.statements.terms import collect_rows, encode_triples
from factfill.io.tabular.raw_table import RawTable

type RdfSyntax = Literal["nq", "trig", "rdf", "jsonld"]  # pyoxigraph's extensions

# N-Quads is a superset of N-Triples, and TriG of Turtle.
_SYNTAX_BY_SUFFIX: dict[str, RdfSyntax] = {
    ".nt": "nq",
    ".nq": "nq",
    ".ttl": "trig",
    ".trig": "trig",
    ".n3": "trig",
}
_ANY_SYNTAX_SUFFIXES = (".owl", ".rdf", ".rdfs")
_COMMENTS_PATTERN = rb"(?:#.*\n|\s)*+"
_VERSION_PATTERN = rb"""(?i:@?version)[ \t]*["'][\w.-]+["'][ \t]*\.?"""
_PREAMBLE_PATTERN = rb"%s(?:%s%s)?" % (_COMMENTS_PATTERN, _VERSION_PATTERN, _COMMENTS_PATTERN)
_NODE_PATTERN = rb"(?:<[^>\s]*>|_:\S+)"
_NQUADS_LINE_PATTERN = (
    rb'%s[ \t]*<[^>\s]+>[ \t]*(?:%s|"(?:[^"\\\n]|\\.)*+"\S*|<<\(.*\)>>)[ \t]*%s?[ \t]*\.[ \t]*'
    rb"(?:#.*)?\n" % ((_NODE_PATTERN,) * 3)
)
_TURTLE_START_PATTERN = (
    rb"(?i:@?prefix\s+\S*:|@?base)\s*<|<<\s*%s\s*<|%s\s+(?:<\S+>|a)[ \t].* [.;,] *\n"
    % ((_NODE_PATTERN,) * 2)
)
_TOKEN_PATTERN = (
    rb'"""(?s:\\.|.)*?(?:"""|\Z)|"(?:[^"\\\n]|\\.)*+"?|(?P<open><<)|(?P<close>>>)|<[^<>\s]*>|#.*'
)


def detect_rdf_syntax(suffix: str, prefix: bytes) -> RdfSyntax | None:
    """Return "nq" or "trig" if the extension `suffix` or the first bytes `prefix` indicate RDF."""
    if suffix in _SYNTAX_BY_SUFFIX:
        return _SYNTAX_BY_SUFFIX[suffix]
    body = re.sub(rb"\A" + _PREAMBLE_PATTERN, b"", prefix)
    if re.match(_NQUADS_LINE_PATTERN, body):
        lines_pattern = rb"(?:%s%s)*+.*" % (_NQUADS_LINE_PATTERN, _COMMENTS_PATTERN)
        return "nq" if re.fullmatch(lines_pattern, body) else "trig"
    is_turtle = suffix in _ANY_SYNTAX_SUFFIXES or re.match(_TURTLE_START_PATTERN, body)
    return "trig" if is_turtle else None


def is_terminated_tsv(suffix: str, prefix: bytes) -> bool:
    """Whether rows only resemble N-Triples, as YAGO's `<a>\\t<r>\\t<b>.` do, so need no escapes."""
    row = re.match(rb"%s<([^>\n]*)>\t<[^>\n]*>\t.*\. *\n" % _COMMENTS_PATTERN, prefix)
    if row is None or suffix in (*_SYNTAX_BY_SUFFIX, *_ANY_SYNTAX_SUFFIXES):
        return False
    return suffix == ".tsv" or not re.match(rb"#|[a-z][a-z0-9+.-]*:", row[1])


def read_rdf(source_name: str, data: bytes, syntax: RdfSyntax, base_iri: str) -> RawTable:
    """Read a row per fact or literal, merging named graphs. Nothing is fetched."""
    if syntax in ("nq", "trig") and b"<<" in data:
        check_nesting_depth(source_name, data, _TOKEN_PATTERN)
        if re.search(rb"(?m)^<<", data):  # RDF-star's quoted subject is now valid only in Turtle
            syntax = "trig"
    parse_errors: list[str] = []
    try:
        triples = collect_rows(_parse_triples(data, syntax, base_iri))
    except SyntaxError as error:
        if syntax != "nq":  # a statement may span lines, so the parser cannot resynchronize
            location = f"{source_name}, line {error.lineno}" if error.lineno else source_name
            raise FactfillError(f"{location}: {_format_error(error)}; fix it") from None
        triples = collect_rows(_parse_lines(source_name, data, base_iri, parse_errors))
    except MemoryError:  # the parser's buffer limit
        raise FactfillError(
            f"{source_name} has a term of over 16 MB; check for an unclosed quote"
        ) from None
    return replace(build_rdf_table(source_name, triples), parse_errors=parse_errors)


def _parse_triples(data: bytes, syntax: RdfSyntax, base_iri: str) -> Iterable[tuple[str, str, str]]:
    import pyoxigraph as ox

    # pyoxigraph accepts RDF 1.2's version directive only in Turtle.
    if syntax == "nq" and (version := re.match(_COMMENTS_PATTERN + _VERSION_PATTERN, data)):
        data = data[version.end() :]
    # Lenient, because published dumps contain invalid IRIs that are still usable as ids.
    rdf_format = ox.RdfFormat.from_extension(syntax)
    return encode_triples(ox.parse(data, rdf_format, base_iri=base_iri, lenient=True))


def _parse_lines(
    source_name: str, data: bytes, base_iri: str, parse_errors: list[str]
) -> Iterator[tuple[str, str, str]]:
    """Parse each N-Quads line separately. Invalid lines are appended to `parse_errors`."""
    for line_number, line in enumerate(io.BytesIO(data), 1):
        try:
            yield from list(_parse_triples(line.removeprefix("\ufeff".encode()), "nq", base_iri))
        except SyntaxError as error:
            parse_errors.append(f"{source_name}, line {line_number}: {_format_error(error)}")


def _format_error(error: SyntaxError) -> str:
    reason = re.sub(r"^Parser error [^:]*: ", "", error.msg)
    return f"is not RDF ({reason[:200]})"
