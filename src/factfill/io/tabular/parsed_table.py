"""The result of parsing one table: its triples, attributes and row counts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from factfill.graph.entity_attributes import ENTITY_COLUMNS
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.io.tabular.column_assignment import ColumnAssignment
from factfill.io.tabular.raw_table import RawTable

TRIPLE_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(TRIPLE_COLUMNS, pl.String),
        "confidence": pl.Float64,
        "mention": pl.String,
        "date": pl.Date,
    }
)
ENTITY_SCHEMA = pl.Schema(
    {name: pl.List(pl.String) if name == "aliases" else pl.String() for name in ENTITY_COLUMNS}
)


@dataclass(frozen=True)
class ReadStatistics:
    """Row counts of one source. `row_count` is the sum of the other four counts."""

    source_name: str
    format: str
    dialect_name: str
    row_count: int  # excluding empty rows; see `with_triple_count`
    triple_count: int  # including duplicates
    entity_row_count: int
    skipped_row_count: int  # titles, headers, and the triples of a source passed as entities
    invalid_row_count: int
    column_roles: list[dict[str, str | None]]

    @classmethod
    def from_counts(
        cls,
        table: RawTable,
        columns: ColumnAssignment,
        triple_count: int,
        entity_row_count: int,
        invalid_row_count: int,
    ) -> ReadStatistics:
        """Count the other rows of `table` as skipped."""
        row_count = table.rows.height + len(table.parse_errors)
        return cls(
            source_name=table.source_name,
            format=table.format,
            dialect_name=columns.dialect.name,
            row_count=row_count,
            triple_count=triple_count,
            entity_row_count=entity_row_count,
            skipped_row_count=row_count - triple_count - entity_row_count - invalid_row_count,
            invalid_row_count=invalid_row_count,
            column_roles=columns.to_report(),
        )

    def with_triple_count(self, triple_count: int) -> ReadStatistics:
        """Count each added triple, as of a wide table or an undirected edge, as a further row."""
        row_count = self.row_count + triple_count - self.triple_count
        return replace(self, row_count=row_count, triple_count=triple_count)

    def to_report(self) -> dict[str, Any]:
        """Return the statistics under the public keys of an item of `sources`."""
        return {
            "source": self.source_name,
            "format": self.format,
            "layout": self.dialect_name,
            "rows": self.row_count,
            "facts": self.triple_count,
            "about_entities": self.entity_row_count,
            "passed_over": self.skipped_row_count,
            "refused": self.invalid_row_count,
            "columns": self.column_roles,
        }


@dataclass(frozen=True)
class ParsedTable:
    """The valid content of one table. Attributes are lazy, as some callers need only triples."""

    triples: pl.DataFrame
    statistics: ReadStatistics
    entity_frames: Sequence[pl.LazyFrame] = ()
    literal_frames: Sequence[pl.LazyFrame] = ()
    relation_ids: Collection[str] = ()  # as in `RawTable`
