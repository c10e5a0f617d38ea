"""Removal of the statements that only encode RDF or OWL syntax, or that document an ontology."""

import polars as pl

from factfill.io.statements.expressions import (
    EQUIVALENT_CLASS,
    INTERSECTION_OF,
    MEMBER_RELATIONS,
    expand_statement,
)
from factfill.io.statements.node_index import CONTAINER_MEMBER_PATTERN, NodeIndex
from factfill.io.statements.ontology import remove_obsolete_terms, warn_of_imports
from factfill.io.statements.reification import COMPONENT_PREDICATES, REIFIES, apply_annotations
from factfill.io.statements.terms import (
    BLANK_NODE_PREFIX,
    OWL,
    RDF,
    RDFS,
    SUBCLASS_OF,
    TRIPLE_TERM_PREFIX,
    TYPE,
    Statement,
    collect_statements,
)

MAX_ORPHAN_DEPTH = 4  # levels of blank nodes below a header or an annotation

_HEAD, _RELATION, _TAIL = pl.col("head"), pl.col("relation"), pl.col("tail")


def _build_iris(namespace: str, local_names: str) -> list[str]:
    return [namespace + name for name in local_names.split()]


def _has_type(pattern: str) -> pl.Expr:
    return (_RELATION == TYPE) & _TAIL.str.contains(pattern)


# Each of these statements marks its head as an auxiliary node, which is never an entity.
_IS_AUXILIARY = pl.any_horizontal(
    _RELATION.is_in([REIFIES, f"{RDF}first", f"{RDF}rest", f"{OWL}onProperty"]),
    _RELATION.is_in([relation for _, relation, _ in COMPONENT_PREDICATES]),
    _has_type(f"^{OWL}(Ontology|Axiom|Annotation|AnnotationProperty|Restriction|AllDi.*)$"),
    _has_type(f"^({RDFS}Datatype$|http://www.w3.org/2003/11/swrl#)"),
    _HEAD.str.starts_with(BLANK_NODE_PREFIX)
    & pl.any_horizontal(
        _RELATION.is_in([INTERSECTION_OF, *MEMBER_RELATIONS]),
        _RELATION.is_in(_build_iris(OWL, "complementOf inverseOf onDatatype")),
        _RELATION.str.contains(CONTAINER_MEMBER_PATTERN),
        _has_type(f"^({OWL}Class|{RDF}(Bag|Seq|Alt))$"),
    ),
)
_IS_DECLARATION = _has_type(f"^({OWL}|{RDF}Property$|{RDFS}(Class|Resource)$)")
_IS_TERM_DECLARATION = _has_type(f"^({OWL}|{RDF}|{RDFS}).*(Class|Property)$")
_IS_PROPERTY_AXIOM = _RELATION.is_in(
    _build_iris(RDFS, "domain range subPropertyOf")
    + _build_iris(OWL, "inverseOf equivalentProperty propertyDisjointWith")
)
_IS_TRIVIAL = _TAIL.is_in([f"{RDF}nil", f"{OWL}Thing"]) | (f"{OWL}Thing" == _HEAD)
_IS_DEPRECATION = pl.any_horizontal(
    (f"{OWL}deprecated" == _RELATION) & _TAIL.str.contains('(?i)^"(true|1)"'),
    _has_type(f"^{OWL}Deprecated"),
    (_RELATION == SUBCLASS_OF) & _TAIL.str.ends_with("oboInOwl#ObsoleteClass"),
)
# Who edited a term, when and where. On an individual, such as a book, these predicates are data.
_IS_EDITORIAL = _RELATION.str.contains(
    "^http://purl.org/dc/|/oboInOwl#|/obo/IAO_|#(isDefinedBy|seeAlso|versionInfo|term_status)$"
) & ~_RELATION.str.contains("(title|description|Synonym|IAO_0000115|IAO_0000118|IAO_0000136)$")
_HAS_SCAFFOLDING = pl.any_horizontal(
    _RELATION.str.starts_with(OWL),
    _RELATION.str.starts_with(RDF) & (_RELATION != TYPE),
    _IS_PROPERTY_AXIOM,
    _TAIL.str.starts_with("http://www.w3.org/"),
    _TAIL.str.starts_with(TRIPLE_TERM_PREFIX),
)


def list_declared_properties(triples: pl.DataFrame) -> list[str]:
    """Return the IRIs that `triples` declares as properties."""
    return triples.filter(_has_type(f"^({OWL}|{RDF}).*Property$"))["head"].to_list()


def remove_scaffolding(source_name: str, triples: pl.DataFrame) -> pl.DataFrame:
    """Return the facts and literals that `triples` asserts, with any confidences and dates."""
    if not triples.select(_HAS_SCAFFOLDING.any()).item():
        return triples
    warn_of_imports(source_name, triples.filter(f"{OWL}imports" == _RELATION)["tail"].to_list())
    auxiliary_nodes = _select_heads(triples, _IS_AUXILIARY)
    obsolete_nodes = _select_heads(triples, _IS_DEPRECATION)
    is_auxiliary_head, is_auxiliary_tail = (
        column.is_in(auxiliary_nodes) for column in (_HEAD, _TAIL)
    )
    auxiliary_triples = triples.filter(is_auxiliary_head)
    nodes = NodeIndex(auxiliary_triples)
    links = pl.concat(
        [
            triples.filter(~is_auxiliary_head, is_auxiliary_tail),
            triples.filter(is_auxiliary_head, _RELATION == EQUIVALENT_CLASS).select(
                head=_TAIL, relation=_RELATION, tail=_HEAD
            ),
        ]
    )
    expanded = collect_statements(
        fact for link in links.iter_rows() for fact in expand_statement(Statement(*link), nodes)
    ).join(triples, triples.columns, "anti", maintain_order="left")
    facts = apply_annotations(source_name, pl.concat([triples, expanded], how="diagonal"), nodes)
    is_scaffolding = pl.any_horizontal(
        is_auxiliary_head,
        is_auxiliary_tail,
        _RELATION.is_in(auxiliary_nodes) & _RELATION.str.starts_with(BLANK_NODE_PREFIX),
        _TAIL.str.starts_with(TRIPLE_TERM_PREFIX),
        _IS_DECLARATION,
        _IS_PROPERTY_AXIOM,
        _IS_TRIVIAL,
        f"{OWL}deprecated" == _RELATION,
        _IS_EDITORIAL & _HEAD.is_in(_select_heads(triples, _IS_TERM_DECLARATION)),
    )
    facts = _remove_orphans(facts.filter(~is_scaffolding), auxiliary_triples)
    return remove_obsolete_terms(source_name, facts, obsolete_nodes.explode().drop_nulls())


def _select_heads(triples: pl.DataFrame, predicate: pl.Expr) -> pl.Series:
    """Return the distinct heads of the matching rows as one list, for `is_in`."""
    return triples.filter(predicate)["head"].unique(maintain_order=True).implode()


def _remove_orphans(facts: pl.DataFrame, removed: pl.DataFrame) -> pl.DataFrame:
    """Drop the blank nodes that only `removed` refers to, such as the author in a header."""
    removed = removed.filter(~_RELATION.is_in([head for head, _, _ in COMPONENT_PREDICATES]))
    for _ in range(MAX_ORPHAN_DEPTH):
        blank_tails = removed.filter(_TAIL.str.starts_with(BLANK_NODE_PREFIX))["tail"]
        is_orphan = _HEAD.is_in(blank_tails.implode()) & ~_HEAD.is_in(_TAIL.implode())
        if (removed := facts.filter(is_orphan)).is_empty():
            break
        facts = facts.filter(~is_orphan)
    return facts
