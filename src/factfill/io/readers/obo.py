"""Reader of ontologies in the OBO flat file format, versions 1.0 to 1.4."""

import io
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from factfill.errors import FactfillError
from factfill.io.statements.ontology import remove_obsolete_terms, warn_of_imports
from factfill.io.statements.table import build_statement_table
from factfill.io.statements.terms import (
    CONFIDENCE_NAMES,
    FALSE_CONFIDENCE,
    XSD,
    Statement,
    collect_statements,
    encode_literal,
    get_local_name,
    is_literal,
)
from factfill.io.tabular.raw_table import RawTable

FORMAT = "OBO"
IS_A = "is_a"
INSTANCE_OF = "instance_of"
_STANZA_PATTERN = rb"(?m)^[ \t]*\[(?:Term|Typedef|Instance)\]"
_PREFIX_PATTERN = rb"(?:!.*\n|\s)*+format-version:|(?s:.*?)^\[(?:Term|Typedef)\]\s*\nid:"
_QUOTED_PATTERN = rb'"(?:[^"\\\n]|\\.)*+"'
_READ_TAGS_PATTERN = (
    rb"(?:id|name|def|comment|synonym|is_a|relationship|intersection_of|union_of|equivalent_to|"
    rb"disjoint_from|property_value|is_obsolete|is_metadata_tag):"
)
_EDITORIAL_PATTERN = (
    rb"(?:property_value|relationship): *(?:(?:dce?|dcterms|terms|oboInOwl|owl|foaf)[:-]|"
    rb"IAO:(?!0000136)|\S*(?:seeAlso|purl\.org/dc/|/obo/IAO_|/oboInOwl#))"
)
# fastobo accepts only strict OBO 1.4, and no instances. Published files deviate mostly in clauses
# that are not read, so these are blanked. Each rule applies to a line, and preserves line numbers.
_REWRITE_RULES = [
    (rb"[ \t]+", b""),
    (rb"\[Instance\]", b"[Term]"),
    (rb"instance_of:", b"relationship: instance_of "),
    (rb"def: *(%s).*" % _QUOTED_PATTERN, rb"def: \1 []"),
    (rb"synonym: *(%s) *(EXACT|BROAD|NARROW).*" % _QUOTED_PATTERN, rb"synonym: \1 \2 []"),
    (
        rb"(?:[a-z]+_)?synonym: *(%s)(?! (?:EXACT|BROAD|NARROW)).*" % _QUOTED_PATTERN,
        rb"synonym: \1 RELATED []",
    ),
    (rb"(property_value: *\S+ +%s) *(?=\n)" % _QUOTED_PATTERN, rb"\1 xsd:string"),
    (rb"(?:name|comment): *(?=\n)", b""),
    (rb"(?:!|%s|(?!%s)[\w-]+:).*" % (_EDITORIAL_PATTERN, _READ_TAGS_PATTERN), b""),
]
_LITERAL_BRACE_PATTERN = rb'(?<!\\)\{(?![^\s="{}]+=")'  # does not open a list of qualifiers


def is_obo(suffix: str, prefix: bytes) -> bool:
    """Whether a file with the extension `suffix` and the first bytes `prefix` is OBO."""
    return suffix == ".obo" or bool(re.match(_PREFIX_PATTERN, prefix, re.MULTILINE))


def read_obo(source_name: str, data: bytes) -> RawTable:
    """Read a row per fact or text of each term that is not obsolete. Ids are as written."""
    import fastobo

    first_stanza = re.search(_STANZA_PATTERN, data)
    if first_stanza is None:
        raise FactfillError(f"{source_name} has no [Term] stanza; check that it is an OBO ontology")
    header, body = data[: first_stanza.start()], data[first_stanza.start() :]
    warn_of_imports(source_name, re.findall(r"(?m)^import: *(\S+)", header.decode()))
    statements: list[Statement] = []
    relation_ids, obsolete_ids, metadata_relations = [], [], []
    try:
        for frame in fastobo.iter(io.BytesIO(_rewrite_stanzas(body)), threads=1):
            frame_id = str(frame.id)
            if is_relation := isinstance(frame, fastobo.typedef.TypedefFrame):
                relation_ids.append(frame_id)
            for clause in frame:
                match clause.raw_tag():
                    case "is_obsolete" if clause.obsolete:
                        obsolete_ids.append(frame_id)
                    case "is_metadata_tag" if clause.raw_value() == "true":
                        metadata_relations.append(frame_id)
                    case "name" | "def" | "comment" | "synonym":
                        statements.append(_convert_text_clause(frame_id, clause))
                    case _ if not is_relation:
                        statements += _convert_logical_clause(frame_id, clause)
    except SyntaxError as error:
        line_number = header.count(b"\n") + (error.lineno or 1)
        raise FactfillError(
            f"{source_name}, line {line_number}: {(error.text or '').strip('␊')[:120]!r} is not "
            f"OBO ({error.msg}); fix it"
        ) from None
    facts = collect_statements(
        row for row in statements if is_literal(row.tail) or row.relation not in metadata_relations
    )
    facts = remove_obsolete_terms(source_name, facts, pl.Series(obsolete_ids, dtype=pl.String))
    return build_statement_table(source_name, FORMAT, facts, relation_ids)


def _rewrite_stanzas(data: bytes) -> bytes:
    data = b"\n" + data  # a literal line feed is much faster to search for than `^`
    for pattern, replacement in _REWRITE_RULES:
        data = re.sub(b"\n" + pattern, b"\n" + replacement, data)
    return re.sub(
        rb"\n(?:name|comment):.*\{.*",
        lambda line: re.sub(_LITERAL_BRACE_PATTERN, rb"\\{", line[0]),
        data,
    )[1:]


def _convert_text_clause(head: str, clause: Any) -> Statement:
    match tag := clause.raw_tag():
        case "def":
            relation, text = "definition", clause.definition
        case "synonym":
            relation, text = f"has{clause.synonym.scope.title()}Synonym", clause.synonym.desc
        case _:
            relation, text = tag, getattr(clause, tag)
    return Statement(head, relation, encode_literal(text.strip()))


def _convert_logical_clause(head: str, clause: Any) -> Iterator[Statement]:
    match tag := clause.raw_tag():
        case "is_a" | "equivalent_to" | "disjoint_from":
            statement = Statement(head, tag, str(clause.term))
        case "relationship" | "intersection_of":
            statement = Statement(head, str(clause.typedef or IS_A), str(clause.term))
        case "union_of":
            statement = Statement(str(clause.term), IS_A, head)
        case "property_value":
            value = clause.property_value
            tail = str(value.value)
            if datatype := getattr(value, "datatype", None):
                tail = encode_literal(tail, str(datatype).replace("xsd:", XSD))
            statement = Statement(head, str(value.relation), tail)
        case _:
            return
    qualifiers = {get_local_name(str(item.key)): item.value for item in clause.qualifiers or ()}
    if "0" in (qualifiers.get("cardinality"), qualifiers.get("maxcardinality")):
        yield statement._replace(confidence=FALSE_CONFIDENCE)
    elif _is_existential(qualifiers):
        confidences = (qualifiers[name] for name in CONFIDENCE_NAMES if name in qualifiers)
        yield statement._replace(confidence=next(confidences, None))


def _is_existential(qualifiers: dict[str, str]) -> bool:
    """Whether a clause requires its value: it is not conditional, universal or optional."""
    is_universal = qualifiers.get("allonly") == "true" and qualifiers.get("allsome") != "true"
    min_cardinality = qualifiers.get(
        "mincardinality", "0" if "maxcardinality" in qualifiers else "1"
    )
    return "gcirelation" not in qualifiers and not is_universal and min_cardinality != "0"
