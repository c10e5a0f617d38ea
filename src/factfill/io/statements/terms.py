"""The string encoding of RDF terms and statements.

An IRI has no angle brackets, a blank node is `_:label`, and a literal is `"text"`, `"text"@lang`
or `"text"^^<datatype>`, with its text unescaped.
"""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import batched
from typing import Any, NamedTuple

import polars as pl

from factfill.graph.triples import TRIPLE_COLUMNS

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
OWL = "http://www.w3.org/2002/07/owl#"
XSD = "http://www.w3.org/2001/XMLSchema#"
TYPE = f"{RDF}type"
SUBCLASS_OF = f"{RDFS}subClassOf"

BLANK_NODE_PREFIX = "_:"
TRIPLE_TERM_PREFIX = "<<"  # followed by a JSON array of three terms
FALSE_CONFIDENCE = "0"
CONFIDENCE_NAMES = ("confidence", "confidencescore", "conf", "probability", "prob", "certainty")
STATEMENT_BATCH_SIZE = 100_000
_STRING_DATATYPE = f"{XSD}string"


class Statement(NamedTuple):
    """A triple of encoded terms, with its annotations as unvalidated text."""

    head: str
    relation: str
    tail: str
    confidence: str | None = None
    date: str | None = None


def encode_triples(triples: Iterable[Any]) -> Iterable[tuple[str, str, str]]:
    """Encode pyoxigraph triples or quads. The graph name of a quad is dropped."""
    from pyoxigraph import BlankNode, Literal, NamedNode

    def encode_term(term: Any) -> str:
        if type(term) is NamedNode:
            return term.value
        if type(term) is Literal:
            if language := term.language:
                return f'"{term.value}"@{language}'
            return encode_literal(term.value, term.datatype.value)
        if type(term) is BlankNode:
            return str(term)
        terms = [encode_term(part) for part in term]
        # Nested triple terms are truncated, since each level would double their escapes.
        return TRIPLE_TERM_PREFIX + json.dumps(
            [TRIPLE_TERM_PREFIX if part.startswith(TRIPLE_TERM_PREFIX) else part for part in terms]
        )

    for triple in triples:
        yield encode_term(triple.subject), triple.predicate.value, encode_term(triple.object)


def encode_literal(text: str, datatype: str = _STRING_DATATYPE) -> str:
    """Encode a literal that has no language tag."""
    return f'"{text}"' if datatype == _STRING_DATATYPE else f'"{text}"^^<{datatype}>'


def decode_triple_term(term: str) -> Statement:
    """Return the statement inside an encoded triple term."""
    return Statement(*json.loads(term.removeprefix(TRIPLE_TERM_PREFIX)))


def is_literal(term: str) -> bool:
    """Whether the encoded `term` is a literal."""
    return term.startswith('"')


def get_text(term: str) -> str:
    """Return the lexical form of a literal, or any other term unchanged."""
    return term[1 : term.rindex('"')] if is_literal(term) else term


def get_local_name(iri: str) -> str:
    """Return the last segment of `iri`, in lower case and without separators."""
    return re.sub("[_-]", "", re.split("[/#:]", iri)[-1]).lower()


def collect_rows(
    rows: Iterable[Sequence[str | None]], column_names: Sequence[str] = TRIPLE_COLUMNS
) -> pl.DataFrame:
    """Build a frame of strings in batches, which bounds the number of Python objects."""
    schema = dict.fromkeys(column_names, pl.String)
    frames = [pl.DataFrame(schema=schema)]
    for batch in batched(rows, STATEMENT_BATCH_SIZE, strict=False):
        columns = zip(*batch, strict=True)
        frames.append(pl.DataFrame(dict(zip(column_names, columns, strict=True)), schema))
    return pl.concat(frames)


def collect_statements(statements: Iterable[Statement]) -> pl.DataFrame:
    """Return the distinct `statements`, in order, with a column for each field."""
    return collect_rows(statements, Statement._fields).unique(maintain_order=True)
