"""Deterministic labels for blank nodes."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable

import polars as pl

from factfill.graph.triples import TRIPLE_COLUMNS

BLANK_NODE_HASH_DEPTH = 4  # the radius, in statements, that determines a blank node's label
_CANONICAL_LABEL_PATTERN = r"^_:c[0-9a-f]{16}n\d+$"


def relabel_blank_nodes(statements: pl.DataFrame) -> pl.DataFrame:
    """Replace the labels from the parser, which are random or local to one file."""
    if labels := _compute_blank_node_labels(statements):
        return statements.with_columns(pl.col("head", "tail").replace(labels))
    return statements


def _compute_blank_node_labels(cells: pl.DataFrame) -> dict[str, str]:
    """Label each blank node with a Weisfeiler-Lehman hash, and a counter to break ties.

    Unlike W3C canonical labels, which count from 0, these take linear time and do not collide
    between files. A label that already has this form, as in factfill's output, is kept.
    """
    has_blank_node = pl.any_horizontal(pl.col("head", "tail").str.starts_with("_:"))
    statements = cells.select(TRIPLE_COLUMNS).filter(has_blank_node).unique(maintain_order=True)
    edges_by_node: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for head, relation, tail in statements.iter_rows():
        for node, edge, neighbor in ((head, f">{relation}", tail), (tail, f"<{relation}", head)):
            if node.startswith("_:") and not re.match(_CANONICAL_LABEL_PATTERN, node):
                edges_by_node[node].append((edge, neighbor))
    digests = dict.fromkeys(edges_by_node, "")
    for _ in range(BLANK_NODE_HASH_DEPTH):
        digests = {
            node: _hash_lines(
                f"{edge} {digests.get(neighbor, neighbor)}" for edge, neighbor in edges
            )
            for node, edges in edges_by_node.items()
        }
    labels = {}
    digest_counts = Counter[str]()
    for node, digest in digests.items():
        labels[node] = f"_:c{digest}n{digest_counts[digest]}"
        digest_counts[digest] += 1
    return labels


def _hash_lines(lines: Iterable[str]) -> str:
    return hashlib.blake2b("\n".join(sorted(lines)).encode(), digest_size=8).hexdigest()
