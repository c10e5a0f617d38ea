"""The direct facts that OWL class expressions and RDF lists entail."""

from collections.abc import Iterator

from factfill.io.statements.node_index import NodeIndex
from factfill.io.statements.terms import (
    FALSE_CONFIDENCE,
    OWL,
    RDFS,
    SUBCLASS_OF,
    TYPE,
    XSD,
    Statement,
    get_text,
)

EQUIVALENT_CLASS = f"{OWL}equivalentClass"
INTERSECTION_OF = f"{OWL}intersectionOf"
# The relation from each member of such a list to the class that the list defines.
MEMBER_RELATIONS = {
    f"{OWL}unionOf": SUBCLASS_OF,
    f"{OWL}disjointUnionOf": SUBCLASS_OF,
    f"{OWL}oneOf": TYPE,
}


def expand_statement(statement: Statement, nodes: NodeIndex) -> Iterator[Statement]:
    """Yield the facts that `statement` entails, if its tail is an expression or list in `nodes`."""
    head, relation, tail, *_ = statement
    if relation in (SUBCLASS_OF, TYPE):
        yield from _expand_superclass(head, relation, tail, nodes)
    elif relation == EQUIVALENT_CLASS:
        yield from _expand_superclass(head, SUBCLASS_OF, tail, nodes)
        for constructor in MEMBER_RELATIONS:
            members = nodes.get_object(tail, constructor)
            yield from expand_statement(Statement(head, constructor, members), nodes)
    elif relation == INTERSECTION_OF:
        for member in nodes.list_members(tail):
            yield from _expand_superclass(head, SUBCLASS_OF, member, nodes)
    elif relation in MEMBER_RELATIONS:
        for member in nodes.list_members(tail):
            yield Statement(member, MEMBER_RELATIONS[relation], head)
    elif not relation.startswith(OWL):
        for member in nodes.list_members(tail):
            yield Statement(head, relation, member)


def _expand_superclass(
    head: str, relation: str, expression: str, nodes: NodeIndex
) -> Iterator[Statement]:
    """Expand `head relation expression`, where `relation` is `SUBCLASS_OF` or `TYPE`."""
    for conjunct in _list_conjuncts(expression, nodes):
        if conjunct not in nodes:
            yield Statement(head, relation, conjunct)
        elif complement := nodes.get_object(conjunct, f"{OWL}complementOf"):
            if complement not in nodes:
                yield Statement(head, relation, complement, FALSE_CONFIDENCE)
            elif filler := nodes.get_object(complement, f"{OWL}someValuesFrom", f"{OWL}hasValue"):
                yield from _link_filler(head, complement, filler, nodes, FALSE_CONFIDENCE)
        else:
            yield from _expand_restriction(head, conjunct, nodes)


def _expand_restriction(head: str, restriction: str, nodes: NodeIndex) -> Iterator[Statement]:
    """Only a restriction that requires or forbids a value gives a fact; `only` gives none."""

    def get_cardinality(bound_name: str) -> str:
        return get_text(nodes.get_object(restriction, f"{OWL}qualifiedCardinality", bound_name))

    filler = nodes.get_object(restriction, f"{OWL}someValuesFrom", f"{OWL}hasValue")
    counted_class = nodes.get_object(restriction, f"{OWL}onClass")
    if get_cardinality(f"{OWL}maxQualifiedCardinality") == "0":
        yield from _link_filler(head, restriction, counted_class, nodes, FALSE_CONFIDENCE)
    elif filler or get_cardinality(f"{OWL}minQualifiedCardinality") not in ("", "0"):
        for conjunct in _list_conjuncts(filler or counted_class, nodes):
            yield from _link_filler(head, restriction, conjunct, nodes)


def _link_filler(
    head: str, restriction: str, filler: str, nodes: NodeIndex, confidence: str | None = None
) -> Iterator[Statement]:
    """Relate `head` to `filler` by the property of `restriction`, unless it is a data type."""
    relation = nodes.get_object(restriction, f"{OWL}onProperty")
    if not relation or not filler or filler.startswith((XSD, RDFS, OWL)):
        return
    if inverse := nodes.get_object(relation, f"{OWL}inverseOf"):
        yield Statement(filler, inverse, head, confidence)
    else:
        yield Statement(head, relation, filler, confidence)


def _list_conjuncts(expression: str, nodes: NodeIndex) -> list[str]:
    """Flatten nested intersections, without recursion."""
    conjuncts = []
    pending = [expression]
    visited = set()
    while pending:
        if (node := pending.pop()) not in visited:
            visited.add(node)
            if members := nodes.get_object(node, INTERSECTION_OF):
                pending += reversed(nodes.list_members(members))
            else:
                conjuncts.append(node)
    return conjuncts
