"""The `RawTable` of a statement format."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.io.statements.blank_nodes import relabel_blank_nodes
from factfill.io.statements.scaffolding import list_declared_properties, remove_scaffolding
from factfill.io.tabular.raw_table import RawTable


def build_rdf_table(source_name: str, triples: pl.DataFrame) -> RawTable:
    """Convert encoded RDF `triples` to a table of facts and literals."""
    statements = relabel_blank_nodes(remove_scaffolding(source_name, triples))
    return build_statement_table(source_name, "RDF", statements, list_declared_properties(triples))


def build_statement_table(
    source_name: str, format: str, statements: pl.DataFrame, relation_ids: Collection[str]
) -> RawTable:
    """Wrap `statements`, without its annotation columns that have no value."""
    header = [
        column.name
        for column in statements
        if column.name in TRIPLE_COLUMNS or column.null_count() < len(column)
    ]
    table = RawTable.from_cells(source_name, format, "statement", statements[header], header=header)
    return replace(table, relation_ids=relation_ids)
