"""Reader of GraphML.

NetworkX decodes the keys and data, including yEd's labels. Its graph builder is not used, because
it ignores default values, nested graphs and all graphs but the first, and rejects mixed edges.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from factfill.errors import FactfillError
from factfill.io.readers.property_graph import Edge, build_property_graph_table
from factfill.io.tabular.raw_table import RawTable

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_NAMESPACE = "{http://graphml.graphdrawing.org/xmlns}"
_ELEMENT_NAMES = {"key", "default", "graph", "node", "edge", "hyperedge", "data"}


def read_graphml(source_name: str, data: bytes) -> RawTable:
    """Read the nodes and edges of every graph in `data`, which is XML without a DTD."""
    from xml.etree.ElementTree import ParseError, fromstring

    from networkx import GraphMLReader, NetworkXError

    try:
        root = fromstring(data)
        _normalize_elements(root)
        reader = GraphMLReader()
        keys, defaults = reader.find_graphml_keys(root)

        def decode_attributes(element: Element, kind: str) -> dict[str, Any]:
            default_values = {
                keys[key]["name"]: value
                for key, value in defaults.items()
                if keys[key]["for"] in (kind, "all", None)
            }
            return default_values | dict(reader.decode_data_elements(keys, element))

        nodes = [
            (node.get("id"), _rename_node_labels(decode_attributes(node, "node")))
            for node in root.iter(f"{_NAMESPACE}node")
        ]
        edges = [
            _build_edge(edge, decode_attributes(edge, "edge"), is_directed)
            for edge, is_directed in _iterate_edges(root)
        ]
    except (ParseError, NetworkXError) as error:
        raise FactfillError(f"{source_name} is not valid GraphML ({error}); fix it") from None
    if root.find(f".//{_NAMESPACE}hyperedge") is not None:
        raise FactfillError(
            f"{source_name} is GraphML with hyperedges; replace each with a node and binary edges"
        )
    return build_property_graph_table(source_name, "GraphML", nodes, _use_ids_as_relations(edges))


def _normalize_elements(root: Element) -> None:
    """Add the namespace and key attributes that NetworkX requires, and keep values as text."""
    for element in root.iter():
        namespace, _, name = element.tag.rpartition("}")
        if name in _ELEMENT_NAMES and (not namespace or "graphdrawing" in namespace):
            element.tag = _NAMESPACE + name
    for key in root.iter(f"{_NAMESPACE}key"):
        key.set("attr.type", "string")
        key.attrib.setdefault("attr.name", key.get("id", ""))
        for default in key.findall(f"{_NAMESPACE}default"):
            if not default.text or len(default):
                key.remove(default)


def _iterate_edges(root: Element) -> Iterator[tuple[Element, bool]]:
    """Yield each edge, and whether it is directed."""
    for graph in root.iter(f"{_NAMESPACE}graph"):
        default = "false" if graph.get("edgedefault") == "undirected" else "true"
        for edge in graph.findall(f"{_NAMESPACE}edge"):
            yield edge, edge.get("directed", default) in ("true", "1")


def _build_edge(element: Element, attributes: dict[str, Any], is_directed: bool) -> Edge:
    relation = attributes.pop("labelE", None) or element.get("label")  # TinkerPop, Neo4j
    if edge_id := element.get("id"):
        attributes.setdefault("id", edge_id)
    return Edge(element.get("source"), element.get("target"), attributes, is_directed, relation)


def _use_ids_as_relations(edges: list[Edge]) -> list[Edge]:
    """NetworkX writes the keys of a multigraph as edge ids. Unlike true ids, they repeat."""
    ids = [edge.attributes.get("id", "") for edge in edges]
    if len(set(ids)) == len(ids) or not all(ids) or any(map(str.isdecimal, ids)):
        return edges
    return [
        edge._replace(default_relation=edge.default_relation or edge_id)
        for edge, edge_id in zip(edges, ids, strict=True)
    ]


def _rename_node_labels(attributes: dict[str, Any]) -> dict[str, Any]:
    """TinkerPop's `labelV` and Neo4j's `labels`, such as `:Person:Actor`, are the node's type."""
    if labels := attributes.pop("labelV", None) or attributes.pop("labels", None):
        attributes.setdefault("type", labels.strip(":").split(":"))
    return attributes
