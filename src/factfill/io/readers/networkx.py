"""Reader of NetworkX graphs."""

from typing import Any, Protocol, runtime_checkable

from factfill.io.readers.property_graph import Edge, build_property_graph_table
from factfill.io.tabular.raw_table import RawTable


@runtime_checkable
class NetworkXGraph(Protocol):
    """The structural type of `networkx.Graph`, which spares the import of NetworkX."""

    def is_directed(self) -> bool: ...
    def is_multigraph(self) -> bool: ...


def read_networkx(graph: Any) -> RawTable:
    """Read the edges and nodes of `graph`. The key of an edge, if text, is its default relation."""
    items = graph.edges(data=True, keys=True) if graph.is_multigraph() else graph.edges(data=True)
    edges = []
    for head, tail, *key, attributes in items:
        relation = key[0] if key and isinstance(key[0], str) else None
        edges.append(Edge(head, tail, attributes, graph.is_directed(), relation))
    return build_property_graph_table("the graph", "NetworkX", graph.nodes(data=True), edges)
