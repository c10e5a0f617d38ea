"""Reader of OBO Graphs, the JSON form of OBO ontologies."""

import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from factfill.errors import FactfillError
from factfill.io.obo_ids import OBO_IRI_PATTERN
from factfill.io.readers.obo import FORMAT, INSTANCE_OF, IS_A
from factfill.io.statements.ontology import remove_obsolete_terms
from factfill.io.statements.table import build_statement_table
from factfill.io.statements.terms import Statement, collect_statements, encode_literal
from factfill.io.tabular.raw_table import RawTable

_PROPERTY_AXIOMS = ("subPropertyOf", "inverseOf")


def is_obo_graphs(document: dict[str, Any]) -> bool:
    """Whether the first graph of `document` has the keys of OBO Graphs, and not those of JGF."""
    match document:
        case {"graphs": [dict(graph), *_]}:
            return is_obo_graphs(graph)
        case {"edges": [{"sub": _, "pred": _, "obj": _}, *_]} | {"nodes": [{"lbl": _}, *_]}:
            return True
    return False


def read_obo_graphs(source_name: str, documents: list[Any]) -> RawTable:
    """Read the same rows as from an OBO file, with OBO's IRIs shortened to ids like `HP:1`."""
    try:
        graphs = [graph for document in documents for graph in document.get("graphs", [document])]
        nodes = [node for graph in graphs for node in graph.get("nodes", ())]
        rows = [row for node in nodes for row in _convert_node(node)]
        rows += [row for graph in graphs for row in _convert_axioms(graph)]
        facts = collect_statements(Statement(*map(_shorten_iri, row)) for row in rows)
        obsolete_ids = [
            _shorten_iri(node["id"]) for node in nodes if node.get("meta", {}).get("deprecated")
        ]
        relation_ids = [
            _shorten_iri(node["id"]) for node in nodes if node.get("type") == "PROPERTY"
        ]
    except (KeyError, TypeError, AttributeError) as error:
        reason = f"the key {error} is missing" if isinstance(error, KeyError) else error
        raise FactfillError(f"{source_name} is not valid OBO Graphs ({reason}); fix it") from None
    facts = remove_obsolete_terms(source_name, facts, pl.Series(obsolete_ids, dtype=pl.String))
    return build_statement_table(source_name, FORMAT, facts, relation_ids)


def _convert_node(node: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    meta = node.get("meta", {})
    texts = [("name", node.get("lbl")), ("definition", meta.get("definition", {}).get("val"))]
    texts += [("comment", comment) for comment in meta.get("comments", ())]
    texts += [(synonym["pred"], synonym.get("val")) for synonym in meta.get("synonyms", ())]
    return ((node["id"], relation, encode_literal(text)) for relation, text in texts if text)


def _convert_axioms(graph: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    for edge in graph.get("edges", ()):
        if edge["pred"] not in _PROPERTY_AXIOMS:
            yield edge["sub"], INSTANCE_OF if edge["pred"] == "type" else edge["pred"], edge["obj"]
    for definition in graph.get("logicalDefinitionAxioms", ()):
        head = definition["definedClassId"]
        for genus in definition.get("genusIds", ()):
            yield head, IS_A, genus
        for restriction in filter(None, definition.get("restrictions", ())):
            yield head, restriction["propertyId"], restriction["fillerId"]


def _shorten_iri(term: str) -> str:
    return re.sub(OBO_IRI_PATTERN, r"\1:\2", term)
