"""Reader of xlsx workbooks."""

import io
import logging
import re
import zipfile
import zlib
from collections.abc import Callable
from functools import reduce
from typing import Any

import polars as pl

from factfill.errors import FactfillError
from factfill.io.tabular.raw_table import RawTable, check_table_size

logger = logging.getLogger("factfill")

FORMAT = "xlsx"
MAX_UNCOMPRESSED_BYTES = 2 << 30  # Excel's maximum row count, at about 40 columns
# A non-empty cell element. The groups are its column letters (to be filled in) and row number.
_CELL_PATTERN = rb'<(?:\w+:)?c r="(%s)(\d+)"[^>]*+(?<!/)>'


def read_xlsx(
    source_name: str,
    data: bytes,
    sheet_name: str | None,
    min_column_count: int,
    has_header: Callable[[RawTable], bool],
) -> RawTable:
    """Read the sheet `sheet_name` of the workbook `data`.

    If `sheet_name` is None, read the only visible sheet that has rows, or else the only one that
    satisfies `has_header`, or else the only one with `min_column_count` columns.
    """
    tables = _read_sheets(source_name, data, sheet_name)
    non_empty_tables = {name: table for name, table in tables.items() if table.rows.height}
    if len(non_empty_tables) < 2:
        return next(iter((non_empty_tables or tables).values()))
    candidates = [name for name, table in non_empty_tables.items() if has_header(table)] or [
        name for name, table in non_empty_tables.items() if table.width >= min_column_count
    ]
    if len(candidates) != 1:
        raise FactfillError(
            f"{source_name} has the sheets {', '.join(non_empty_tables)}; name each one to read, "
            f"as in '{source_name}#{(candidates or list(non_empty_tables))[0]}'"
        )
    table = non_empty_tables.pop(candidates[0])
    logger.warning(
        "%s is read, and not the other sheets: %s", table.source_name, ", ".join(non_empty_tables)
    )
    return table


def _read_sheets(source_name: str, data: bytes, sheet_name: str | None) -> dict[str, RawTable]:
    """Read every sheet, or only `sheet_name`, which is case-insensitive and may be hidden."""
    import fastexcel

    try:
        _check_archive(source_name, data)
        workbook = fastexcel.read_excel(data)
        names = workbook.sheet_names
        selected = [name for name in names if not sheet_name or name.lower() == sheet_name.lower()]
        if not selected:
            raise FactfillError(
                f"{source_name} has no sheet {sheet_name!r}; choose from {', '.join(names)}"
            )
        return {
            name: _read_sheet(workbook, name, source_name, include_hidden=bool(sheet_name))
            for name in selected
        }
    except zipfile.BadZipFile, zlib.error, RuntimeError, fastexcel.FastExcelError:
        raise FactfillError(
            f"{source_name} is truncated or corrupt; save it again as xlsx, or as CSV"
        ) from None


def _check_archive(source_name: str, data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise FactfillError(
                f"{source_name} is a zip archive or a workbook other than xlsx; extract it, or "
                "save it as xlsx"
            )
        if sum(member.file_size for member in archive.infolist()) > MAX_UNCOMPRESSED_BYTES:
            raise FactfillError(
                f"{source_name} expands to more than the limit of "
                f"{MAX_UNCOMPRESSED_BYTES >> 30} GB; save it as CSV"
            )
        for member_name in archive.namelist():
            if member_name.startswith("xl/worksheets/"):
                _check_sheet_xml(source_name, archive.read(member_name))


def _check_sheet_xml(source_name: str, xml: bytes) -> None:
    """A sheet is loaded as a dense rectangle, so one distant cell could exhaust the memory."""
    if error_count := xml.count(b' t="e"'):
        logger.warning(
            f"{source_name}: {error_count:,} cells contain errors such as #REF!, read as empty"
        )
    if not re.search(_CELL_PATTERN % rb"[A-Z]{2,3}", xml):  # 26 columns are always safe
        return
    row_count = 0
    last_column = (0, b"")  # ordered by letter count, then alphabetically
    for cell in re.finditer(_CELL_PATTERN % rb"[A-Z]{1,3}", xml):
        row_count = max(row_count, int(cell[2]))
        last_column = max(last_column, (len(cell[1]), cell[1]))
    column_count = reduce(lambda count, letter: 26 * count + letter - 64, last_column[1], 0)
    check_table_size(source_name, row_count, column_count, len(xml) // 100)


def _read_sheet(workbook: Any, name: str, source_name: str, include_hidden: bool) -> RawTable:
    """Read the cells as strings. A hidden sheet is empty unless `include_hidden` is true."""
    if len(workbook.sheet_names) > 1:
        source_name += f"#{name}"
    sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    cells = sheet.to_polars() if include_hidden or sheet.visible == "visible" else pl.DataFrame()
    # String conversion keeps nine decimals, which would turn a small probability into 0.
    if any(column.str.contains(r"^-?(0|\d+\.\d{9}|0\.\d+)$").any() for column in cells):
        numbers = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="float")
        cells = pl.DataFrame(map(_restore_precision, cells, numbers.to_polars(), strict=False))
    cells = cells.select(pl.all().str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}"))
    return RawTable.from_cells(source_name, FORMAT, "row", cells)


def _restore_precision(strings: pl.Series, numbers: pl.Series) -> pl.Series:
    is_rounded = (strings.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    restored = numbers.cast(pl.String).zip_with(is_rounded & numbers.is_finite(), strings)
    return restored.alias(strings.name)
