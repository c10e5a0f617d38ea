"""Reader of JSON records: JSON Lines, or the same records in one array or pretty-printed."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import polars as pl

from factfill.io.readers.dataframes import find_list_columns, stringify_records
from factfill.io.tabular.raw_table import RawTable, check_table_size

RECORD_BATCH_SIZE = 50_000  # bounds the number of records that exist as Python objects


def read_json_records(
    source_name: str,
    numbered_values: Iterator[tuple[int, Any]],
    row_unit: str,
    source_size: int,
    parse_errors: list[str],
) -> RawTable:
    """Read a row per record and a column per key. Nested objects give names like `start.id`.

    Values that are not records are appended to `parse_errors`.
    """
    frames: list[pl.DataFrame] = []
    row_numbers: list[int] = []
    column_names: set[str] = set()
    list_columns: set[str] = set()
    while batch := list(islice(numbered_values, RECORD_BATCH_SIZE)):
        records = []
        for row_number, value in batch:
            if isinstance(value, dict | list) and any(record := _flatten_record(value)):
                records.append(record)
                row_numbers.append(row_number)
            else:
                parse_errors.append(
                    f"{source_name}, {row_unit} {row_number}: is empty, or not an object or an "
                    "array"
                )
        frames.append(stringify_records(source_name, records))
        column_names.update(frames[-1].columns)
        list_columns |= find_list_columns(records)
        check_table_size(source_name, len(row_numbers), len(column_names), source_size)
    cells = pl.concat(frames, how="diagonal") if frames else pl.DataFrame()
    header = None if all(map(str.isdecimal, column_names)) else cells.columns
    table = RawTable.from_cells(
        source_name, "JSON", row_unit, cells, pl.Series(row_numbers, dtype=pl.UInt32), header=header
    )
    return replace(table, parse_errors=parse_errors, list_columns=list_columns)


def _flatten_record(record: dict[str, Any] | list[Any]) -> dict[str, Any]:
    """Key an array by position, or flatten one level of nested objects in place."""
    if isinstance(record, list):
        return {str(i): value for i, value in enumerate(record)}
    for key in [key for key, value in record.items() if type(value) is dict]:
        record |= {f"{key}.{nested_key}": value for nested_key, value in record.pop(key).items()}
    return record
