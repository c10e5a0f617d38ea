"""The files of a data directory, and Markdown table rows."""

import sys
from pathlib import Path

import polars as pl

from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.io.loading import read_triples

SPLIT_NAMES = ("train", "valid", "test")


def find_file(directory: Path, stem: str) -> Path | None:
    return next(directory.glob(f"{stem}.*"), None)


def require_file(directory: Path, stem: str) -> Path:
    return find_file(directory, stem) or sys.exit(f"{directory} has no {stem}.* file")


def read_splits(directory: Path) -> list[pl.DataFrame]:
    """Return the distinct training, validation and test triples."""
    files = [require_file(directory, name) for name in SPLIT_NAMES]
    return [read_triples(file).select(TRIPLE_COLUMNS).unique(maintain_order=True) for file in files]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(_format_cell, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    print_row(*titles)
    print_row(*["---"] * len(titles))


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return "" if value is None else str(value)
