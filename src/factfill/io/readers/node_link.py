"""Reader of JSON that lists nodes and edges: NetworkX, D3, KGX, Cytoscape, JGF and the like."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from factfill.errors import FactfillError
from factfill.io.readers.dataframes import read_rows
from factfill.io.readers.property_graph import Edge, build_node_table, build_property_graph_table
from factfill.io.tabular.raw_table import RawTable

FORMAT = "node-link JSON"
NODE_LIST_KEYS = ("nodes", "vertices", "entities")
EDGE_LIST_KEYS = ("edges", "links", "relationships", "relations", "triples", "facts")
WRAPPER_KEYS = ("graph", "graphs", "elements", "data")
ATTRIBUTE_OBJECT_KEYS = ("data", "attributes", "properties", "metadata")
NODE_ID_KEYS = ("id", "key", "_id", "identity")
NODE_NAME_KEYS = ("name", "label")
ENDPOINT_KEYS = [
    ("subject", "object"),
    ("head", "tail"),
    ("source", "target"),
    ("from", "to"),
    ("start", "end"),
    ("startNode", "endNode"),
    ("fromId", "toId"),
    ("outV", "inV"),
    ("_outV", "_inV"),
]

type Record = dict[str, Any]


class _Graph(NamedTuple):
    nodes: list[Any]
    edges: list[Any]
    options: Record  # the object that holds the lists


def is_node_link(document: Record) -> bool:
    """Whether `document` holds a graph, as opposed to being one record of a table."""
    if any(document.keys() >= set(keys) for keys in ENDPOINT_KEYS):
        return False
    return _is_cytoscape_element(document) or any(map(_is_graph, _iterate_graphs(document)))


def _is_graph(graph: _Graph) -> bool:
    """A record may have a list under a generic key such as `links` or `entities` too."""
    if graph.options.keys() & {"nodes", "edges", "triples"}:
        return True
    return any(
        isinstance(edge, list) or _find_endpoint_keys([_flatten_attributes(edge)], [])
        for edge in graph.edges[:1]
    )


def read_node_link(source_name: str, documents: list[Any]) -> RawTable:
    """Read the union of the graphs in `documents`, or a list of Cytoscape elements."""
    if _is_cytoscape_element(documents[0]):
        documents = [{"elements": documents}]
    nodes: list[tuple[Any, Record]] = []
    edges: list[Edge] = []
    records: list[Any] = []  # edges whose endpoints are left to column inference
    for number, document in enumerate(documents, 1):
        if not (graphs := list(_iterate_graphs(document))):
            raise FactfillError(
                f"{source_name}, record {number}: has no list of nodes or edges, unlike the "
                "first; fix it"
            )
        for graph in graphs:
            graph_nodes = _identify_nodes([_flatten_attributes(node) for node in graph.nodes])
            graph_records = [_flatten_attributes(edge) for edge in graph.edges]
            nodes += graph_nodes
            records += graph_records
            if keys := _find_endpoint_keys(graph_records, graph_nodes):
                edges += _build_edges(graph_records, keys, graph_nodes, graph.options)
    if len(edges) == len(records):
        return build_property_graph_table(source_name, FORMAT, nodes, edges)
    table = read_rows(records, source_name, "JSON")
    return replace(table, node_table=build_node_table(source_name, FORMAT, nodes))


def _is_cytoscape_element(value: Any) -> bool:
    if not isinstance(value, dict) or not isinstance(data := value.get("data"), dict):
        return False
    return ("id" in data or "source" in data) and not value.keys() & {"id", "elements", "nodes"}


def _iterate_graphs(value: Any) -> Iterator[_Graph]:
    if isinstance(value, list):
        if value and all(map(_is_cytoscape_element, value)):
            edges = [element for element in value if "target" in element["data"]]
            nodes = [element for element in value if "target" not in element["data"]]
            yield _Graph(nodes, edges, {})
        else:
            for item in value:
                yield from _iterate_graphs(item)
    elif isinstance(value, dict):
        nodes, edges = _list_items(value, NODE_LIST_KEYS), _list_items(value, EDGE_LIST_KEYS)
        for node, neighbors in zip(nodes, _list_items(value, ("adjacency",)), strict=False):
            edges += _list_adjacent_edges(node, neighbors)
        if any(isinstance(item, dict | list) for item in nodes[:1] + edges[:1]):
            yield _Graph(nodes, edges, value)
        else:
            yield from _iterate_graphs([value.get(key) for key in WRAPPER_KEYS])


def _list_items(graph: Record, keys: tuple[str, ...]) -> list[Any]:
    """Concatenate the lists under `keys`. An object lists its values, with their keys as ids."""
    items = []
    for value in map(graph.get, keys):
        if isinstance(value, list):
            items += value
        elif isinstance(value, dict):
            items += [{"id": key} | item for key, item in value.items() if isinstance(item, dict)]
    return items


def _list_adjacent_edges(node: Any, neighbors: Any) -> list[Any]:
    """Convert an entry of NetworkX's `adjacency_data`. A malformed one becomes an invalid edge."""
    if not isinstance(neighbors, list) or not all(isinstance(item, dict) for item in neighbors):
        return [{"source": node, "target": None}]
    return [neighbor | {"source": node, "target": neighbor} for neighbor in neighbors]


def _flatten_attributes(item: Any) -> Any:
    """Move nested attributes to the top level, whose own keys take precedence."""
    if not isinstance(item, dict):
        return item
    for key in ATTRIBUTE_OBJECT_KEYS:
        if isinstance(item.get(key), dict):
            item = item[key] | {name: value for name, value in item.items() if name != key}
    return item


def _identify_nodes(nodes: list[Any]) -> list[tuple[Any, Record]]:
    """Pair each node with its id: an id key, or else a unique name, or else its index."""
    records = [dict(node) if isinstance(node, dict) else {"id": node} for node in nodes]
    for record in records:
        if "labels" in record:  # Neo4j
            record.setdefault("type", record.pop("labels"))
    for key in NODE_ID_KEYS:
        if any(key in record for record in records):
            return [(record.pop(key, None), record) for record in records]
    for key in NODE_NAME_KEYS:
        if len({str(record[key]) for record in records if key in record}) == len(records):
            return [(record[key], record) for record in records]
    return [(str(index), record) for index, record in enumerate(records)]


def _find_endpoint_keys(
    records: list[Any], nodes: list[tuple[Any, Record]]
) -> tuple[str, str] | None:
    """Return the only pair of keys in `records`, or the only one whose values are node ids."""
    if not all(isinstance(record, dict) for record in records):
        return None
    keys = {key for record in records for key in record}
    pairs = [pair for pair in ENDPOINT_KEYS if keys.issuperset(pair)]
    if len(pairs) > 1:
        ids = {_format_id(node_id) for node_id, _ in nodes}
        pairs = [
            pair for pair in pairs if all(_format_id(records[0].get(key)) in ids for key in pair)
        ]
    return pairs[0] if len(pairs) == 1 else None


def _build_edges(
    records: list[Record], keys: tuple[str, str], nodes: list[tuple[Any, Record]], options: Record
) -> Iterator[Edge]:
    endpoints = [[_get_reference(record.get(key)) for key in keys] for record in records]
    node_ids = _build_node_lookup({_format_id(end) for pair in endpoints for end in pair}, nodes)
    is_directed = options.get("directed") is not False
    for record, pair in zip(records, endpoints, strict=True):
        attributes = {key: value for key, value in record.items() if key not in keys}
        is_edge_directed = attributes.pop("directed", is_directed) is not False
        if attributes.pop("undirected", False) is True:  # Graphology
            is_edge_directed = False
        key = str(attributes.pop("key", 0)) if options.get("multigraph") else "0"
        head, tail = pair if node_ids is None else (node_ids.get(_format_id(end)) for end in pair)
        yield Edge(head, tail, attributes, is_edge_directed, None if key.isdecimal() else key)


def _get_reference(endpoint: Any) -> Any:
    """An endpoint may be a copy of its node, as D3 leaves it after a simulation."""
    if isinstance(endpoint, dict):
        keys = (*NODE_ID_KEYS, "index", *NODE_NAME_KEYS)
        return next((endpoint[key] for key in keys if key in endpoint), None)
    return endpoint


def _build_node_lookup(references: set[str], nodes: list[tuple[Any, Record]]) -> Record | None:
    """Map names or indices to ids, if more `references` match those than match ids."""
    by_id = {_format_id(node_id): node_id for node_id, _ in nodes}
    by_name = {str(record["name"]): node_id for node_id, record in nodes if "name" in record}
    by_index = {str(index): node_id for index, (node_id, _) in enumerate(nodes)}
    lookup = max(by_id, by_name, by_index, key=lambda lookup: len(references & lookup.keys()))
    return None if lookup is by_id else lookup


def _format_id(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
