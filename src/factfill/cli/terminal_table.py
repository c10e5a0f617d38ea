"""Table layout for a terminal. Columns that do not fit are printed below their row."""

from collections.abc import Iterator

import polars as pl
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from factfill.graph.vocabulary import IRI_PATTERN
from factfill.inference.short_ids import shorten_iris
from factfill.results.cells import flatten_cells

_FREE_TEXT_COLUMNS = ("evidence", "sentence", "source", "mention", "description")
_NAME_COLUMNS = {"id": "name"} | {
    column: f"{column}_name"
    for column in ("head", "relation", "tail", "likelier_head", "likelier_tail", "attribute")
}
"""By id column."""
_SEPARATOR = "  "
_INDENT = "    "
_MIN_WRAPPED_WIDTH = 16
"""Columns move below their row before any text column is wrapped to less than this width."""
_ANSI_BOLD = 1
_ANSI_DIM = 2


def format_table(frame: pl.DataFrame, console: Console, control_pattern: str) -> Iterator[str]:
    """Yield the lines of the header and the rows. No line is wider than `console`.

    Characters that match the regular expression `control_pattern` are replaced with U+FFFD.
    """
    iri_columns = _find_iri_columns(frame)
    frame = _lead_with_names(frame, iri_columns)
    cells = _format_cells(frame).select(pl.all().str.replace_all(control_pattern, "\ufffd"))
    numeric_columns = {name for name, dtype in frame.schema.items() if dtype.is_numeric()}
    content_widths = {
        column.name: max(map(_measure_text, [column.name, *column.unique()])) for column in cells
    }
    widths = _fit_columns(content_widths, numeric_columns, iri_columns, console.width)
    overflow_columns = [name for name in cells.columns if name not in widths]

    def format_row(row: dict[str, str]) -> Iterator[str]:
        wrapped = {name: _wrap_text(row[name], width, console) for name, width in widths.items()}
        for i in range(max(map(len, wrapped.values()))):
            yield _SEPARATOR.join(
                _pad_text(lines[i] if i < len(lines) else "", widths[name], name in numeric_columns)
                for name, lines in wrapped.items()
            ).rstrip()

    for line in format_row({name: name for name in widths}):
        yield _apply_style(line, _ANSI_BOLD, console)
    yield ("-" if console.options.ascii_only else "─") * _measure_row(widths)
    overflow_cells: dict[str, str] = {}
    for row in cells.iter_rows(named=True):
        if overflow_cells:
            yield ""
        overflow_cells = {
            name: row[name] for name in overflow_columns if _is_informative(row, name)
        }
        yield from format_row(row)
        yield from _format_overflow(overflow_cells, console)


def _find_iri_columns(frame: pl.DataFrame) -> list[str]:
    """Return the id columns that contain an IRI."""
    return [
        column.name
        for column in frame
        if column.name in _NAME_COLUMNS and column.cast(pl.String).str.contains(IRI_PATTERN).any()
    ]


def _lead_with_names(frame: pl.DataFrame, iri_columns: list[str]) -> pl.DataFrame:
    """Move each of `iri_columns` to the end, and put the names or short ids at its position."""
    for id_column in iri_columns:
        name_column, ids = _NAME_COLUMNS[id_column], frame[id_column]
        names = ids.replace(shorten_iris(ids.drop_nulls()))
        if name_column in frame:
            names = frame[name_column].cast(pl.String).fill_null(names)
        frame = frame.drop(name_column, strict=False).with_columns(names.alias(id_column))
        frame = frame.rename({id_column: name_column}).with_columns(ids)
    return frame


def _is_informative(row: dict[str, str], column: str) -> bool:
    """Return false for an empty cell, and for a name that equals its id."""
    repeats_id = column.endswith("_name") and row[column] == row.get(column.removesuffix("_name"))
    return bool(row[column]) and not repeats_id


def _fit_columns(
    content_widths: dict[str, int],
    numeric_columns: set[str],
    iri_columns: list[str],
    max_row_width: int,
) -> dict[str, int]:
    """Return the widths of the columns that stay inline.

    Free text overflows first, then IRIs and the names of other ids, then the correction that an
    audit suggests. Then the widest text wraps, and as a last resort the rightmost columns overflow.
    """
    widths = dict(content_widths)

    def limit_widths(limit: int) -> dict[str, int]:
        return {
            name: width if name in numeric_columns else min(width, limit)
            for name, width in widths.items()
        }

    def fits_row(limit: int) -> bool:
        return _measure_row(limit_widths(limit)) <= max_row_width

    name_columns = {name for name in widths if name.endswith("_name")}
    name_columns -= {_NAME_COLUMNS[name] for name in iri_columns}
    suggestion_columns = [name for name in widths if name.startswith("likelier_")]
    for group in (_FREE_TEXT_COLUMNS, {*iri_columns, *name_columns}, suggestion_columns):
        if _measure_row(widths) > max_row_width:
            widths = {name: width for name, width in widths.items() if name not in group} or widths
    while len(widths) > 1 and not fits_row(_MIN_WRAPPED_WIDTH):
        widths.popitem()
    return limit_widths(next(filter(fits_row, range(max_row_width, 2, -1)), 2))


def _measure_row(widths: dict[str, int]) -> int:
    return sum(widths.values()) + len(_SEPARATOR) * (len(widths) - 1)


def _format_overflow(cells: dict[str, str], console: Console) -> Iterator[str]:
    """Yield indented "name: value" lines. Free text has its own lines; other cells share one."""
    available_width = console.width - len(_INDENT)
    fields: list[str] = []
    used_width = 0
    for name, text in cells.items():
        label = f"{name}: "
        width = _measure_text(label + text)
        if fields and (name in _FREE_TEXT_COLUMNS or used_width + width > available_width):
            yield _INDENT + _SEPARATOR.join(fields)
            fields.clear()
            used_width = 0
        first_line, *other_lines = _wrap_text(text, max(available_width - len(label), 2), console)
        fields.append(_apply_style(label, _ANSI_DIM, console) + first_line)
        used_width += width + len(_SEPARATOR)
        if other_lines or name in _FREE_TEXT_COLUMNS:
            yield _INDENT + _SEPARATOR.join(fields)
            yield from (_INDENT + " " * len(label) + line for line in other_lines)
            fields.clear()
            used_width = 0
    if fields:
        yield _INDENT + _SEPARATOR.join(fields)


def _measure_text(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def _wrap_text(text: str, width: int, console: Console) -> list[str]:
    if _measure_text(text) <= width:
        return [text]
    return [line.plain.rstrip() for line in Text(text).wrap(console, width)]


def _pad_text(text: str, width: int, align_right: bool) -> str:
    padding = " " * (width - _measure_text(text))
    return padding + text if align_right else text + padding


def _apply_style(text: str, ansi_code: int, console: Console) -> str:
    is_plain = console.color_system is None or console.legacy_windows
    return text if is_plain else f"\x1b[{ansi_code}m{text}\x1b[0m"


def _format_cells(frame: pl.DataFrame) -> pl.DataFrame:
    cells = pl.DataFrame(
        pl.Series(column.name, [_format_float(value) for value in column], pl.String)
        if column.dtype.is_float()
        else column.cast(pl.String).fill_null("")
        for column in flatten_cells(frame)
    )
    return cells.select(pl.all().str.replace_all("[\t\r\n]+", " "))


def _format_float(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.1e}" if 0 < abs(value) < 0.001 else f"{value:.3f}"
