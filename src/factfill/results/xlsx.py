"""Writer of xlsx workbooks, in which a string never becomes a formula, a number or a hyperlink."""

import io
from tempfile import TemporaryDirectory
from typing import IO, Any

import polars as pl
import polars.selectors as cs

from factfill.errors import FactfillError
from factfill.results.cells import flatten_cells

MAX_ROW_COUNT = 1_048_575  # excluding the header
MAX_COLUMN_COUNT = 16_384
MAX_CELL_LENGTH = 32_767  # UTF-16 code units
MAX_DISPLAY_WIDTH = 60  # characters
NUMBER_DISPLAY_WIDTH = 9
# xlsx escapes control characters as _x001B_, and XlsxWriter corrupts two escapes that overlap.
_OVERLAPPING_ESCAPE_PATTERN = r"_x[[:xdigit:]]{4}(?:_x[[:xdigit:]]{4}_|[\x00-\x08\x0b-\x1f])"
_FORMAT_HINT = "write .parquet, .tsv or .csv instead"


def write_xlsx(frame: pl.DataFrame, file: IO[bytes]) -> None:
    """Write `frame` as one sheet. Raises if it exceeds a limit of Excel, instead of truncating."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    cells = flatten_cells(frame)
    _check_limits(cells)
    # Rows are spooled to disk. Only the archive is in memory, where closing it cannot fail.
    archive = io.BytesIO()
    with TemporaryDirectory(prefix="factfill-", ignore_cleanup_errors=True) as spool_directory:
        options = dict.fromkeys(("constant_memory", "nan_inf_to_errors", "use_zip64"), True)
        workbook = Workbook(archive, options | {"tmpdir": spool_directory})
        _write_sheet(workbook, cells)
        try:
            workbook.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the underlying OSError
    file.write(archive.getbuffer())


def _check_limits(cells: pl.DataFrame) -> None:
    if cells.height > MAX_ROW_COUNT:
        raise FactfillError(
            f"{cells.height:,} rows exceed Excel's limit of {MAX_ROW_COUNT:,}; "
            f"request fewer, or {_FORMAT_HINT}"
        )
    if cells.width > MAX_COLUMN_COUNT:
        raise FactfillError(
            f"{cells.width:,} columns exceed Excel's limit of {MAX_COLUMN_COUNT:,}; {_FORMAT_HINT}"
        )
    for column in cells.select(cs.string()):
        lengths = column.str.len_chars() + column.str.count_matches("[\U00010000-\U0010ffff]")
        is_too_long = lengths > MAX_CELL_LENGTH
        has_overlapping_escapes = column.str.contains(_OVERLAPPING_ESCAPE_PATTERN)
        for is_invalid, problem in (
            (is_too_long, f"is longer than Excel's limit of {MAX_CELL_LENGTH:,} characters"),
            (has_overlapping_escapes, "would be misread as escapes of the form _x001B_"),
        ):
            if len(row_indices := is_invalid.arg_true()):
                raise FactfillError(
                    f"the {column.name} of row {row_indices[0] + 1:,} {problem}; {_FORMAT_HINT}"
                )


def _write_sheet(workbook: Any, cells: pl.DataFrame) -> None:
    sheet = workbook.add_worksheet("results")
    header_format = workbook.add_format({"bold": True})
    text_format = workbook.add_format({"num_format": "@"})  # a cell stays text after an edit
    cell_writers = []
    for column_index, column in enumerate(cells):
        if column.dtype == pl.String:
            max_length = max(column.head(1000).str.len_chars().drop_nulls(), default=0)
            content_width = min(MAX_DISPLAY_WIDTH, max_length)
            cell_format = text_format
            cell_writers.append(sheet.write_string)
        else:
            content_width = NUMBER_DISPLAY_WIDTH
            cell_format = None
            is_boolean = column.dtype == pl.Boolean
            cell_writers.append(sheet.write_boolean if is_boolean else sheet.write_number)
        width = max(content_width, len(column.name) + 2) + 2
        sheet.set_column(column_index, column_index, width, cell_format)
        sheet.write_string(0, column_index, column.name, header_format)
    for row_index, values in enumerate(cells.iter_rows(), 1):
        for column_index, value in enumerate(values):
            if value is not None:
                cell_writers[column_index](row_index, column_index, value)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, cells.height, cells.width - 1)
    sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
