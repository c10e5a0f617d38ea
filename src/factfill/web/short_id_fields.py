"""Short ids in responses: for namesakes, and for IRIs that have no name."""

import polars as pl

from factfill.graph.knowledge_graph import KnowledgeGraph
from factfill.graph.vocabulary import IRI_PATTERN, Vocabulary
from factfill.inference.label_listing import Row
from factfill.inference.short_ids import get_short_ids, mask_shared_names

_ENTITY_FIELDS = ("head", "tail", "likelier_head", "likelier_tail")


def attach_triple_short_ids(rows: list[Row], graph: KnowledgeGraph) -> list[Row]:
    """Add `short_ids` to each row: a mapping for the entities and relations in it and its paths."""
    entity_ids, relation_ids = [], []
    for row in rows:
        steps = [step for path in row.get("paths", ()) for step in path.steps]
        entities = [row[field] for field in _ENTITY_FIELDS if row.get(field)]
        entity_ids.append(entities + [step.entity for step in steps])
        relation_ids.append([row["relation"], *(step.relation for step in steps)])
    short_ids = _map_short_ids([id for ids in relation_ids for id in ids], graph.relations)
    short_ids |= _map_short_ids([id for ids in entity_ids for id in ids], graph.entities)
    return [
        row | {"short_ids": {id: short_ids[id] for id in entities + relations if id in short_ids}}
        for row, entities, relations in zip(rows, entity_ids, relation_ids, strict=True)
    ]


def set_short_ids(rows: list[Row], vocabulary: Vocabulary, id_field: str = "id") -> None:
    """Set `short_id` in each of `rows`. It is None unless the item needs one."""
    short_ids = _map_short_ids([row[id_field] for row in rows], vocabulary)
    for row in rows:
        row["short_id"] = short_ids.get(row[id_field])


def _map_short_ids(ids: list[str], vocabulary: Vocabulary) -> dict[str, str]:
    if not (ids and (vocabulary.has_names or any("://" in id for id in ids))):
        return {}
    distinct_ids = pl.Series(ids).unique()
    is_unnamed = vocabulary.get_names(distinct_ids).is_null()
    is_unnamed_iri = is_unnamed & distinct_ids.str.contains(IRI_PATTERN)
    selected = distinct_ids.filter(is_unnamed_iri | mask_shared_names(vocabulary, distinct_ids))
    return dict(zip(selected, get_short_ids(vocabulary, selected), strict=True))
