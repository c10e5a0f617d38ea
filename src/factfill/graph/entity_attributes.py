"""Tables of entity names, aliases, descriptions and types."""

from collections.abc import Sequence

import polars as pl

ENTITY_COLUMNS = ("id", "name", "aliases", "description", "type")
HAS_TEXT = pl.any_horizontal(pl.col("name", "description").is_not_null())

_ATTRIBUTE_SCHEMA = pl.Schema(
    {"aliases": pl.List(pl.String), "description": pl.String(), "type": pl.String()}
)


def merge_entity_rows(parts: Sequence[pl.LazyFrame]) -> pl.DataFrame:
    """Return one row per id in `parts`, with the first value of each column and every alias."""
    entities = pl.concat(parts).collect()
    if entities["id"].n_unique() < entities.height:
        entities = entities.group_by("id", maintain_order=True).agg(
            pl.col("name", "description", "type").drop_nulls().first(),
            pl.col("aliases").drop_nulls().explode(),
        )
    alias = pl.element().str.strip_chars()
    aliases = pl.col("aliases").list.eval(alias.filter(alias != ""))
    aliases = pl.when(aliases.list.len() > 0).then(aliases.list.unique(maintain_order=True))
    return entities.with_columns(aliases=aliases).select(ENTITY_COLUMNS)


def select_attributes(ids: pl.Series, entity_rows: pl.DataFrame | None) -> pl.DataFrame:
    """Return the `aliases`, `description` and `type` that `entity_rows` give each of `ids`."""
    if entity_rows is None:
        return pl.DataFrame(schema=_ATTRIBUTE_SCHEMA).clear(len(ids))
    joined = ids.to_frame().join(entity_rows, on="id", how="left", maintain_order="left")
    return joined.select(_ATTRIBUTE_SCHEMA.names())
