"""Typed literals of entities: numbers, dates and categories."""

import polars as pl

LITERAL_SCHEMA = pl.Schema(
    {
        "id": pl.String(),
        "attribute": pl.String(),
        "number": pl.Float64(),  # exactly one of these three is not null
        "date": pl.Date(),
        "category": pl.String(),
    }
)
