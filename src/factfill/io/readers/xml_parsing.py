"""Validation of XML, and expansion of its internal entities, before a format's parser runs."""

import io
import re
from typing import NamedTuple, NoReturn
from xml.parsers import expat

from factfill.errors import FactfillError
from factfill.io.depth_limit import MAX_NESTING_DEPTH, make_depth_error

# `<name>` alone is also a relative IRI, so a start tag needs an attribute or a known name.
_PREFIX_PATTERN = rb"""\s*<(?:\?xml|!--|!DOCTYPE|graphml>\s*<[gk]|[\w:.-]+\s+[\w:.-]+\s*=\s*["'])"""
_DECLARATION_PATTERN = rb"\A\s*<\?xml\s[^>]*>"


class XmlDocument(NamedTuple):
    """Well-formed UTF-8 XML without a DTD."""

    data: bytes
    root_name: str  # without its prefix
    root_attributes: dict[str, str]  # including namespace declarations


def is_xml(prefix: bytes) -> bool:
    """Whether a file with the first bytes `prefix` is XML."""
    return bool(re.match(_PREFIX_PATTERN, prefix))


def parse_xml(source_name: str, data: bytes) -> XmlDocument:
    """Check the syntax and nesting of UTF-8 `data`. External entities are an error.

    A document with a DTD is serialized again without it, so that only Expat, which limits their
    amplification, expands entities.
    """
    from xml.sax.saxutils import XMLGenerator
    from xml.sax.xmlreader import AttributesImpl

    data = re.sub(_DECLARATION_PATTERN, b"", data)  # it may name the encoding before transcoding
    has_dtd = b"<!DOCTYPE" in data
    output = io.StringIO()
    writer = XMLGenerator(output)
    parser = expat.ParserCreate()
    parser.buffer_text = parser.specified_attributes = True
    roots = []
    depth = 0

    def start_element(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if not depth:
            roots.append((name.rpartition(":")[2], attributes))
        depth += 1
        if depth > MAX_NESTING_DEPTH:
            raise make_depth_error(f"{source_name}, line {parser.CurrentLineNumber}")
        if has_dtd:
            writer.startElement(name, AttributesImpl(attributes))

    def end_element(name: str) -> None:
        nonlocal depth
        depth -= 1
        if has_dtd:
            writer.endElement(name)

    def reject_external_entity(*_: object) -> NoReturn:
        raise FactfillError(
            f"{source_name}, line {parser.CurrentLineNumber}: refers to an external XML entity, "
            "which is not fetched; replace the reference with its content"
        )

    parser.StartElementHandler = start_element
    parser.EndElementHandler = end_element
    parser.CharacterDataHandler = writer.characters if has_dtd else None
    parser.ExternalEntityRefHandler = parser.SkippedEntityHandler = reject_external_entity
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        raise _make_syntax_error(source_name, error) from None
    return XmlDocument(output.getvalue().encode() if has_dtd else data, *roots[0])


def _make_syntax_error(source_name: str, error: expat.ExpatError) -> FactfillError:
    location = f"{source_name}, line {error.lineno}"
    reason = expat.errors.messages[error.code]
    if reason == expat.errors.XML_ERROR_AMPLIFICATION_LIMIT_BREACH:
        return FactfillError(
            f"{location}: XML entities expand to more than the limit of 100 times the file's "
            "size; remove the nested entity declarations"
        )
    return FactfillError(f"{location}: is not well-formed XML ({reason}); fix it")
