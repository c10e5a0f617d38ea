"""Writer of N-Triples, for triples whose ids are IRIs or blank nodes."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import IO, TYPE_CHECKING

import polars as pl
import polars.selectors as cs

from factfill.errors import FactfillError
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.io.tabular.raw_table import quote_cells

if TYPE_CHECKING:
    from pyoxigraph import BlankNode, NamedNode

logger = logging.getLogger("factfill")

_FORMAT_HINT = "choose another format, such as .tsv"
NO_TRIPLE_COLUMNS_MESSAGE = (
    f"N-Triples stores only facts, as head, relation and tail; {_FORMAT_HINT}"
)


def write_ntriples(frame: pl.DataFrame, file: IO[bytes]) -> None:
    """Write the head, relation and tail of each row. RDF has no negation: negatives are omitted."""
    from pyoxigraph import RdfFormat, Triple, serialize

    if not set(TRIPLE_COLUMNS) <= set(frame.columns):
        raise FactfillError(NO_TRIPLE_COLUMNS_MESSAGE)
    is_false = cs.by_name("status", require_all=False).cast(pl.String).eq_missing("false")
    is_negated = cs.by_name("negated", require_all=False).cast(pl.String).eq_missing("true")
    probabilities = cs.by_name("probability", "confidence", require_all=False)
    has_zero_probability = probabilities.cast(pl.Float64, strict=False).eq_missing(0)
    positives = frame.remove(pl.any_horizontal(False, is_false, is_negated, has_zero_probability))
    ids = positives.select(pl.col(TRIPLE_COLUMNS).cast(pl.String).fill_null(""))
    parse_node = cache(_parse_node)
    parse_iri = cache(_parse_iri)
    triples = (
        Triple(parse_node(head), parse_iri(relation), parse_node(tail))
        for head, relation, tail in ids.iter_rows()
    )
    serialize(triples, file, RdfFormat.N_TRIPLES)
    if omitted_count := frame.height - positives.height:
        logger.warning(f"N-Triples cannot store a false fact; rows omitted: {omitted_count:,}")
    if "probability" in frame.columns:
        logger.info("N-Triples cannot store a probability, so each row is written as a fact")


def check_rdf_relations(relations: Sequence[str]) -> None:
    """Raise if none of `relations` is an IRI, which means that the graph is not from RDF."""
    for relation in relations:
        with suppress(FactfillError):
            _parse_iri(relation)
            return
    raise _make_invalid_iri_error(relations[0])


def _parse_node(id: str) -> NamedNode | BlankNode:
    from pyoxigraph import BlankNode

    try:
        return BlankNode(id[2:]) if id.startswith("_:") else _parse_iri(id)
    except ValueError:
        raise _make_invalid_iri_error(id) from None


def _parse_iri(id: str) -> NamedNode:
    from pyoxigraph import NamedNode

    try:
        return NamedNode(id)
    except ValueError:
        raise _make_invalid_iri_error(id) from None


def _make_invalid_iri_error(id: str) -> FactfillError:
    return FactfillError(
        f"N-Triples requires RDF ids, and {quote_cells([id])} is not an IRI; {_FORMAT_HINT}"
    )
