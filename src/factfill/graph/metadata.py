"""What a model keeps about a graph without training on it: literals, and the text of relations."""

from dataclasses import dataclass, field, replace
from typing import Self

import polars as pl

from factfill.array_types import State
from factfill.graph.literals import LITERAL_SCHEMA
from factfill.graph.relation_attributes import RELATION_COLUMNS
from factfill.graph.vocabulary import UNKNOWN_INDEX, Vocabulary

_RELATION_SCHEMA = pl.Schema(dict.fromkeys(RELATION_COLUMNS, pl.String))
_LITERAL_KEY = ["id", "attribute"]


@dataclass(frozen=True, eq=False)
class GraphMetadata:
    """Both tables are keyed by id, so they stay valid when a vocabulary grows."""

    literals: pl.DataFrame = field(default_factory=LITERAL_SCHEMA.to_frame)
    """Distinct rows. An entity may have several values of one attribute."""
    relation_rows: pl.DataFrame = field(default_factory=_RELATION_SCHEMA.to_frame)
    """One row per id. It may also describe attributes, and relations that have no triple yet."""

    @classmethod
    def from_rows(cls, literals: pl.DataFrame | None, relation_rows: pl.DataFrame | None) -> Self:
        """Normalize the frames of `read_input`, so that the order of their rows never matters."""
        literals = LITERAL_SCHEMA.to_frame() if literals is None else literals
        relation_rows = _RELATION_SCHEMA.to_frame() if relation_rows is None else relation_rows
        return cls(literals.unique().sort(pl.all()), relation_rows.sort("id"))

    def get_state(self) -> State:
        return {"literals": self.literals, "relation_rows": self.relation_rows}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["literals"], state["relation_rows"])

    def __len__(self) -> int:
        return len(self.literals) + len(self.relation_rows)

    def filter_entities(self, entities: Vocabulary) -> Self:
        """Drop the literals whose id is not in `entities`."""
        is_known = entities.encode(self.literals["id"]) != UNKNOWN_INDEX
        return replace(self, literals=self.literals.filter(is_known))

    def apply_overrides(self, overrides: GraphMetadata) -> Self:
        """Replace each relation field, and each attribute of an entity, that `overrides` gives."""
        kept_literals = self.literals.join(overrides.literals, on=_LITERAL_KEY, how="anti")
        relation_rows = pl.concat([overrides.relation_rows, self.relation_rows])
        return self.from_rows(
            pl.concat([kept_literals, overrides.literals]),
            relation_rows.group_by("id").agg(pl.all().drop_nulls().first()),
        )

    def select_changes(self, overrides: GraphMetadata) -> Self:
        """Return the part of `overrides` that has an effect in `apply_overrides`."""
        replaced = self.literals.join(overrides.literals, on=_LITERAL_KEY, how="semi")
        differing = pl.concat([replaced, overrides.literals]).unique(keep="none")
        old_rows = overrides.relation_rows.select("id").join(
            self.relation_rows, on="id", how="left", maintain_order="left"
        )
        has_new_field = pl.any_horizontal(
            pl.col(name).is_not_null() & pl.col(name).ne_missing(old_rows[name])
            for name in RELATION_COLUMNS[1:]
        )
        return self.from_rows(
            overrides.literals.join(differing, on=_LITERAL_KEY, how="semi"),
            overrides.relation_rows.filter(has_new_field),
        )
