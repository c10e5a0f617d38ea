"""Reader of OpenKE directories: integer triples, and two vocabulary files that name them."""

import logging
import os
import re
from dataclasses import replace
from pathlib import Path

import polars as pl

from factfill.errors import FactfillError
from factfill.io.files import FilePath, read_file
from factfill.io.tabular.raw_table import ROW_NUMBER, RawTable, quote_cells

logger = logging.getLogger("factfill")

FORMAT = "OpenKE"
TRAINING_FILE = "train2id.txt"
ENTITY_FILE = "entity2id.txt"
RELATION_FILE = "relation2id.txt"
_FILE_NAME_PATTERN = r"(?i)(train|valid|test|triple|entity)2id\.txt"
_TRIPLE_PATTERN = r"^(\d+)[\s,;]+(\d+)[\s,;]+(\d+)$"
_VOCABULARY_ENTRY_PATTERN = r"^(.*\S)\s+(\d+)$"


def find_openke_file(path: FilePath) -> Path | None:
    """Return `path` if it is an OpenKE file, or the training file if it is an OpenKE directory."""
    path = Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser can raise)
    if os.access(path / TRAINING_FILE, os.F_OK):
        return path / TRAINING_FILE
    return path if re.fullmatch(_FILE_NAME_PATTERN, path.name) else None


def read_openke(path: Path) -> RawTable:
    """Read `path`, replacing numbers with names so that ids match the graph's other files."""
    if path.name.lower() == ENTITY_FILE:
        return _build_entity_table(path, _read_vocabulary(path))
    rows = _parse_lines(path, _TRIPLE_PATTERN, ["head", "tail", "relation"])
    node_table = None
    problem = "is not three numbers"
    for file_name, roles in ((ENTITY_FILE, ["head", "tail"]), (RELATION_FILE, ["relation"])):
        vocabulary_path = path.with_name(file_name)
        if not vocabulary_path.exists():
            logger.warning("there is no %s, so the ids are the numbers", vocabulary_path)
            continue
        vocabulary = _read_vocabulary(vocabulary_path)
        problem = f"is not three numbers from {ENTITY_FILE} and {RELATION_FILE}"
        rows = rows.with_columns(
            pl.col(roles).replace_strict(vocabulary["number"], vocabulary["id"], default=None)
        )
        if file_name == ENTITY_FILE:
            node_table = _build_entity_table(vocabulary_path, vocabulary)
    valid_rows = rows.drop_nulls()
    invalid_rows = rows.filter(pl.any_horizontal(pl.all().is_null()))
    cells = valid_rows.select("head", "tail", "relation").cast(pl.String)
    table = RawTable.from_cells(
        str(path), FORMAT, "line", cells, valid_rows[ROW_NUMBER], header=cells.columns
    )
    parse_errors = [
        f"{path}, line {line_number}: {quote_cells([text])} {problem}"
        for line_number, text in invalid_rows.select(ROW_NUMBER, "text").iter_rows()
    ]
    return replace(table, parse_errors=parse_errors, node_table=node_table)


def _build_entity_table(path: Path, vocabulary: pl.DataFrame) -> RawTable:
    return RawTable.from_cells(
        str(path), FORMAT, "line", vocabulary.select("id"), vocabulary[ROW_NUMBER], header=["id"]
    )


def _read_vocabulary(path: Path) -> pl.DataFrame:
    vocabulary = _parse_lines(path, _VOCABULARY_ENTRY_PATTERN, ["id", "number"])
    is_valid = pl.all_horizontal(
        pl.col("id", "number").is_first_distinct(), pl.col("id").is_not_null()
    )
    if not (invalid_rows := vocabulary.filter(~is_valid)).is_empty():
        raise FactfillError(
            f"{path}, line {invalid_rows[ROW_NUMBER][0]}: {quote_cells([invalid_rows['text'][0]])} "
            "is not a unique name and a unique number; fix it"
        )
    return vocabulary


def _parse_lines(path: Path, pattern: str, group_names: list[str]) -> pl.DataFrame:
    """Return the `text` and the groups of `pattern` for each line after the row count."""
    lines = pl.Series("text", [read_file(path).decode()]).str.split("\n").explode()
    rows = lines.str.strip_chars().to_frame().with_row_index(ROW_NUMBER, 1)
    rows = rows.filter(pl.col("text") != "")
    if rows.height and (declared_count := rows["text"][0]).isdecimal():
        rows = rows.slice(1)
        if declared_count != str(rows.height):
            logger.warning(
                f"{path} has {rows.height:,} rows but declares {declared_count}; "
                "check that it is complete"
            )
    groups = pl.col("text").str.extract_groups(pattern).struct.rename_fields(group_names)
    return rows.with_columns(groups.struct.unnest())
