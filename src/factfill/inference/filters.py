"""Selection of stored triples and rules by relation or entity."""

import logging

import polars as pl

from factfill.errors import FactfillError
from factfill.features.path_rules import PathRuleFeatures
from factfill.graph.knowledge_graph import KnowledgeGraph
from factfill.graph.splits import DataSplit
from factfill.graph.triples import TRIPLE_COLUMNS, to_triple_array
from factfill.inference.explanations import format_rules
from factfill.inference.label_overlay import LabelOverlay
from factfill.inference.result_tables import build_name_columns
from factfill.pipeline.artifacts import ModelArtifacts

logger = logging.getLogger("factfill")


def filter_rows(
    graph: KnowledgeGraph,
    rows: pl.DataFrame,
    relation: str | int | None = None,
    entity: str | int | None = None,
) -> pl.DataFrame:
    """Keep the encoded `rows` that have `relation`, and `entity` on either side."""
    if relation is not None:
        rows = rows.filter(relation=graph.relations.resolve_index(str(relation), "relation"))
    if entity is not None:
        index = graph.entities.resolve_index(str(entity), "entity")
        rows = rows.filter((pl.col("head") == index) | (pl.col("tail") == index))
    return rows


def list_entity_triples(split: DataSplit, overlay: LabelOverlay, entity: str | int) -> pl.DataFrame:
    """Return the positive triples of `entity`, by relation, with ids and names."""
    graph = split.graph
    tables = graph.positives, split.held_out
    stored = pl.concat(filter_rows(graph, table.frame, entity=entity) for table in tables)
    stored = stored.join(overlay.changes, on=TRIPLE_COLUMNS, how="anti")
    accepted = filter_rows(graph, overlay.positives.frame, entity=entity)
    rows = pl.concat([stored, accepted], how="diagonal").sort("relation", "head", "tail")
    triples = to_triple_array(rows)
    annotations = rows["confidence", "date"] if split.has_dates else rows[["confidence"]]
    names = build_name_columns(graph, triples, always_name_entities=True)
    return graph.decode_triples(triples).hstack([*annotations, *names])


def list_top_rules(
    artifacts: ModelArtifacts, relation: str | int | None, count: int
) -> pl.DataFrame:
    """Return the `count` most confident graph and text rules, of `relation` if it is given."""
    if not artifacts.is_stacked:
        raise FactfillError(
            f"this model is {artifacts.name} alone, which has no rules; train one without `model`"
        )

    def select_top(rules: pl.DataFrame) -> pl.DataFrame:
        return rules.sort("confidence", descending=True, maintain_order=True).head(count)

    tables = [
        format_rules(each, select_top(filter_rows(artifacts.graph, each.rule_set.rules, relation)))
        for each in artifacts.base_models.features.get_extractors(PathRuleFeatures)
    ]
    rows = select_top(pl.concat(tables))
    if rows.is_empty():
        logger.warning("no path links the entities of two or more such facts, so there is no rule")
    return rows
