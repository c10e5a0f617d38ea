"""Formats that are rejected by name, because a reader would misparse them."""

import re
from typing import NamedTuple

from factfill.errors import FactfillError
from factfill.io import files

_OWL_ADVICE = "save it as Turtle or RDF/XML in Protégé, or run: robot convert -i FILE -o out.ttl"
_NETWORKX_ADVICE = "convert it to GraphML: networkx.write_graphml(networkx.%s(FILE), 'out.graphml')"
_XML_PROLOG_PATTERN = rb"(?s:\s|<\?.*?>|<!--.*?-->)*+"
_COMMENTS_PATTERN = rb"(?:\s|(?:#|//|%).*\n)*+"


class UnsupportedFormat(NamedTuple):
    """A format, the advice for its users, and the three ways to recognize it."""

    name: str
    advice: str
    suffixes: tuple[str, ...] = ()
    prefix_pattern: bytes | None = None
    xml_root_name: str | None = None


UNSUPPORTED_FORMATS = [
    UnsupportedFormat(
        "a legacy or encrypted workbook",
        "use xlsx without a password",
        prefix_pattern=re.escape(files.OLE_MAGIC),
    ),
    UnsupportedFormat("Arrow", "use Parquet", (".arrow", ".feather")),
    UnsupportedFormat("a tar or 7z archive", "use the extracted files", (".tar", ".tgz", ".7z")),
    UnsupportedFormat("a SQLite database", "export a table as CSV", (".sqlite", ".sqlite3")),
    UnsupportedFormat("HDT", "convert it to N-Triples with hdt2rdf", (".hdt",)),
    UnsupportedFormat(
        "HTML",
        "if a download gave this page, download the raw file instead, or save its table as CSV",
        prefix_pattern=_XML_PROLOG_PATTERN + rb"<(?i:!doctype\s+html|(?:html|table)\b(?!>\t))",
    ),
    UnsupportedFormat("OWL/XML", _OWL_ADVICE, xml_root_name="Ontology"),
    UnsupportedFormat(
        "OWL functional syntax",
        _OWL_ADVICE,
        (".ofn",),
        _COMMENTS_PATTERN + rb"(?:Prefix\s*\(\s*\S*:\s*=|Ontology\s*\(\s*(?:<|\w+\())",
    ),
    UnsupportedFormat(
        "OWL Manchester syntax",
        _OWL_ADVICE,
        (".omn",),
        _COMMENTS_PATTERN + rb"(?:Prefix: +\S*: *<|Ontology:\s+(?:<|\w+: ))",
    ),
    UnsupportedFormat("TriX", "convert it with Jena: riot FILE > out.nq", xml_root_name="TriX"),
    UnsupportedFormat("GEXF", _NETWORKX_ADVICE % "read_gexf", xml_root_name="gexf"),
    UnsupportedFormat("XGMML", "export it from Cytoscape as GraphML", xml_root_name="graph"),
    UnsupportedFormat(
        "GML",
        _NETWORKX_ADVICE % "read_gml",
        prefix_pattern=_COMMENTS_PATTERN + rb"(?:(?:Creator|Version) .*\n)*\s*graph\s*\[\s",
    ),
    UnsupportedFormat(
        "Pajek",
        _NETWORKX_ADVICE % "read_pajek",
        prefix_pattern=_COMMENTS_PATTERN + rb"(?i:(?:\*network.*\n)?\*vertices\s+\d)",
    ),
    UnsupportedFormat(
        "Graphviz DOT",
        _NETWORKX_ADVICE % "nx_pydot.read_dot",
        prefix_pattern=_COMMENTS_PATTERN + rb'(?:strict )?(?:di)?graph(?: +\w+| +".*")?\s*\{',
    ),
    UnsupportedFormat(
        "a Cypher script",
        "run it in Neo4j, and export the graph with apoc.export.csv.all",
        (".cypher", ".cql"),
    ),
    UnsupportedFormat("YAML", "convert it to JSON", (".yaml", ".yml")),
]


def check_supported_format(source_name: str, suffix: str, prefix: bytes) -> None:
    """Raise if the extension `suffix` or the first bytes `prefix` show an unsupported format."""
    for name, advice, suffixes, prefix_pattern, _ in UNSUPPORTED_FORMATS:
        if suffix in suffixes or (prefix_pattern and re.match(prefix_pattern, prefix)):
            raise _make_error(source_name, name, advice)


def make_unsupported_xml_error(source_name: str, root_name: str) -> FactfillError:
    """Return the error for XML whose root element `root_name` has no reader."""
    for format in UNSUPPORTED_FORMATS:
        if format.xml_root_name == root_name:
            return _make_error(source_name, format.name, format.advice)
    advice = "export it as CSV, RDF/XML or GraphML"
    return _make_error(source_name, f"XML with the root element <{root_name}>", advice)


def _make_error(source_name: str, format_name: str, advice: str) -> FactfillError:
    return FactfillError(
        f"{source_name} looks like {format_name}, which factfill does not read; {advice}"
    )
