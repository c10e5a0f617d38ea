"""Statements about statements: RDF 1.2 reifiers, `rdf:Statement`, and OWL's two equivalents."""

import logging
import re
from collections.abc import Iterator

import polars as pl

from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.io.statements.expressions import expand_statement
from factfill.io.statements.node_index import NodeIndex
from factfill.io.statements.terms import (
    CONFIDENCE_NAMES,
    FALSE_CONFIDENCE,
    OWL,
    RDF,
    TRIPLE_TERM_PREFIX,
    Statement,
    collect_statements,
    decode_triple_term,
    get_local_name,
    get_text,
    is_literal,
)

logger = logging.getLogger("factfill")

REIFIES = f"{RDF}reifies"
NEGATED_PROPERTY = f"{OWL}assertionProperty"
# The predicates that give the head, the relation and the tail of the described statement.
COMPONENT_PREDICATES = [
    (f"{RDF}subject", f"{RDF}predicate", f"{RDF}object"),
    (f"{OWL}annotatedSource", f"{OWL}annotatedProperty", f"{OWL}annotatedTarget"),
    (f"{OWL}sourceIndividual", NEGATED_PROPERTY, f"{OWL}targetIndividual"),
]
DATE_NAMES = ("date", "created", "datecreated", "creationdate", "generatedattime", "timestamp")


def apply_annotations(source_name: str, facts: pl.DataFrame, nodes: NodeIndex) -> pl.DataFrame:
    """Give `facts` the confidence and date from the reifiers in `nodes`.

    Reification does not assert a statement, so one that `facts` lacks needs a confidence.
    """
    annotated = collect_statements(_iterate_annotated_statements(nodes))
    if annotated.is_empty():
        return facts
    _log_unread_annotations(source_name, nodes)
    confidence = pl.col("confidence")
    # A reifier without a confidence must not add a certain duplicate of an uncertain fact.
    annotated = annotated.with_columns(
        confidence.fill_null(confidence.drop_nulls().first().over(TRIPLE_COLUMNS))
    ).unique(maintain_order=True)
    unasserted = annotated.join(facts, TRIPLE_COLUMNS, "anti", maintain_order="left")
    if dropped_count := unasserted["confidence"].null_count():
        logger.warning(
            f"{source_name}: left out {dropped_count:,} reified statements that are not asserted "
            "and have no confidence; if they are facts, assert them too"
        )
    asserted = facts.join(annotated, TRIPLE_COLUMNS, "left", maintain_order="left_right").select(
        *TRIPLE_COLUMNS, pl.coalesce("confidence", "confidence_right"), date="date_right"
    )
    return pl.concat([asserted, unasserted.drop_nulls("confidence")])


def _iterate_annotated_statements(nodes: NodeIndex) -> Iterator[Statement]:
    for node in nodes:
        for statement in _iterate_reified_statements(node, nodes):
            if is_literal(statement.tail):
                continue
            confidence, date = _parse_annotations(nodes.get_properties(node))
            is_expression = statement.tail in nodes and confidence != FALSE_CONFIDENCE
            for fact in expand_statement(statement, nodes) if is_expression else [statement]:
                yield fact._replace(confidence=fact.confidence or confidence, date=date)


def _iterate_reified_statements(node: str, nodes: NodeIndex) -> Iterator[Statement]:
    properties = nodes.get_properties(node)
    for term in properties.get(REIFIES, ()):
        if term.startswith(TRIPLE_TERM_PREFIX):
            yield decode_triple_term(term)
    for predicates in COMPONENT_PREDICATES:
        if all(predicate in properties for predicate in predicates):
            yield Statement(*(properties[predicate][0] for predicate in predicates))


def _parse_annotations(properties: dict[str, list[str]]) -> tuple[str | None, str | None]:
    """Return the confidence and the date among the `properties` of a reifier."""
    values = {get_local_name(name): get_text(objects[0]) for name, objects in properties.items()}
    confidence = next((values[name] for name in CONFIDENCE_NAMES if name in values), None)
    if NEGATED_PROPERTY in properties or values.get("negated", "").lower() in ("true", "1"):
        confidence = FALSE_CONFIDENCE
    dates = (re.match(r"\d{4}-\d\d-\d\d", values.get(name, "")) for name in DATE_NAMES)
    return confidence, next((date[0] for date in dates if date), None)


def _log_unread_annotations(source_name: str, nodes: NodeIndex) -> None:
    predicates = {
        predicate
        for node in nodes
        if any(_iterate_reified_statements(node, nodes))
        for predicate in nodes.get_properties(node)
        if not predicate.startswith((RDF, OWL))
    }
    names = set(map(get_local_name, predicates)) - {*CONFIDENCE_NAMES, *DATE_NAMES, "negated"}
    if names:
        logger.info(
            "%s: these annotations of facts are not read: %s", source_name, ", ".join(sorted(names))
        )
