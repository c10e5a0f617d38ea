"""Conversion of the RDF terms in table cells to the form that the RDF reader gives them.

An IRI has no angle brackets. A literal is `"text"`, `"text"@language` or `"text"^^<datatype>`,
and its text is not escaped.
"""

import polars as pl

from factfill.io.tabular.cell_parsing import NUMBER_PATTERN

LITERAL_PATTERN = r'(?s)^"(?P<text>.*)"(?:@(?P<language>[\w-]+)|\^\^<?(?P<datatype>[^\s>]+)>?)?$'
TAGGED_LITERAL_PATTERN = r'(?s)^".*"(?:@[a-z]{2,3}(?:-[\w-]+)?|\^\^\S+)$'
ABSOLUTE_IRI_PATTERN = r"^(?:<[a-zA-Z][\w+.-]*:[^\s<>]*>|(?:[a-z]+://|urn:|_:)\S+)$"
IRI_PATTERN = r"^(?:<[^<>]*>|(?:[a-zA-Z_][\w+.-]*)?:\S+)$"  # or a prefixed name, or a blank node

_ESCAPES = {r"\\": "\\", r"\"": '"', r"\'": "'", r"\|": "|", r"\n": "\n", r"\t": "\t", r"\r": "\r"}
_ISO_DATE_PATTERN = r"^-?\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d\S*)?$"
_KGTK_QUANTITY_PATTERN = rf"^({NUMBER_PATTERN})(?:\[[^\]]*\])?(?:Q\d+|[a-zA-Z]{{1,3}})?$"


def strip_angle_brackets(cell: pl.Expr) -> pl.Expr:
    """Convert `<http://example.org/a>` to `http://example.org/a`."""
    return cell.str.replace(r"^<([^<>]+)>$", "${1}")


def convert_term(cell: pl.Expr) -> pl.Expr:
    """Convert a term of N-Triples. A cell that is neither quoted nor bracketed is an id."""
    is_quoted = cell.str.contains(LITERAL_PATTERN)
    return pl.when(is_quoted).then(_unescape(cell)).otherwise(strip_angle_brackets(cell))


def extract_text(cell: pl.Expr) -> pl.Expr:
    """Reduce a term to the text of its literal, or to its IRI."""
    return pl.coalesce(_unescape(cell.str.extract(LITERAL_PATTERN)), strip_angle_brackets(cell))


def convert_literal(cell: pl.Expr) -> pl.Expr:
    """Convert a cell that is known to be a literal. If it is not quoted, its form is its type."""
    return (
        pl.when(cell.str.contains(LITERAL_PATTERN))
        .then(_unescape(cell))
        .when(cell.str.contains(f"^{NUMBER_PATTERN}$"))
        .then(_format_literal(cell, "decimal"))
        .when(cell.str.contains(_ISO_DATE_PATTERN))
        .then(_format_literal(cell, "date"))
        .when(cell.is_in(["true", "false"]))
        .then(_format_literal(cell, "boolean"))
        .otherwise('"' + cell + '"')
    )


def convert_sparql_value(cell: pl.Expr) -> pl.Expr:
    """Convert a value of a SPARQL result. In CSV, neither IRIs nor literals have delimiters."""
    is_iri = cell.str.contains(IRI_PATTERN)
    return pl.when(is_iri).then(strip_angle_brackets(cell)).otherwise(convert_literal(cell))


def convert_kgtk_value(cell: pl.Expr, head: pl.Expr) -> pl.Expr:
    """Convert a `node2` of KGTK. If any `head` is a number, numbers are ids."""
    has_numeric_ids = head.str.contains(_KGTK_QUANTITY_PATTERN).any()
    point = cell.str.replace("^@(.*)/(.*)$", "Point(${2} ${1})")
    return (
        pl.when(cell.str.contains(r"""^["']"""))
        .then(_unescape(cell.str.replace(r"(?s)^'(.*)'(@[\w-]+)?$", '"${1}"${2}')))
        .when(cell.str.contains(r"^\^[+-]?\d"))
        .then(_format_literal(cell.str.extract(r"^\^([^/]*)"), "date"))
        .when(cell.str.contains(r"^@[\d.eE+-]+/[\d.eE+-]+$"))
        .then(_format_literal(point, "wktLiteral"))
        .when(cell.is_in(["True", "False"]))
        .then(_format_literal(cell.str.to_lowercase(), "boolean"))
        .when(cell.str.contains(_KGTK_QUANTITY_PATTERN) & ~has_numeric_ids)
        .then(_format_literal(cell.str.extract(_KGTK_QUANTITY_PATTERN), "decimal"))
        .otherwise(cell)
    )


def _format_literal(text: pl.Expr, datatype: str) -> pl.Expr:
    return '"' + text + f'"^^<{datatype}>'


def _unescape(cell: pl.Expr) -> pl.Expr:
    return cell.str.replace_many(_ESCAPES)
