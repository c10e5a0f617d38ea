"""Lookup of the properties of RDF nodes, and traversal of RDF lists."""

import re
from collections.abc import Iterator

import polars as pl

from factfill.io.statements.terms import RDF

CONTAINER_MEMBER_PATTERN = rf"^{RDF}_\d+$"


class NodeIndex:
    """The objects of a set of statements, by subject and predicate."""

    def __init__(self, triples: pl.DataFrame) -> None:
        self._properties: dict[str, dict[str, list[str]]] = {}
        for head, relation, tail in triples.iter_rows():
            self._properties.setdefault(head, {}).setdefault(relation, []).append(tail)

    def __contains__(self, node: str) -> bool:
        return node in self._properties

    def __iter__(self) -> Iterator[str]:
        return iter(self._properties)

    def get_properties(self, node: str) -> dict[str, list[str]]:
        """Return the objects of `node` by predicate."""
        return self._properties.get(node, {})

    def get_object(self, node: str, *predicates: str) -> str:
        """Return an object of the first of `predicates` that `node` has, or ""."""
        properties = self.get_properties(node)
        return next((properties[name][0] for name in predicates if name in properties), "")

    def list_members(self, node: str) -> list[str]:
        """Return the members of a list or of a container (`rdf:Bag`, `rdf:Seq`), if it is one."""
        members = []
        visited = set()  # a malformed list may be cyclic
        while node in self and node not in visited:
            visited.add(node)
            for predicate, objects in self.get_properties(node).items():
                if predicate == f"{RDF}first" or re.match(CONTAINER_MEMBER_PATTERN, predicate):
                    members += objects
            node = self.get_object(node, f"{RDF}rest")
        return members
