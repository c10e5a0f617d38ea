"""Parsing of dates as people write them. A time is dropped, and a missing month or day is 1."""

import calendar
import logging
from datetime import date

import polars as pl

from factfill.errors import FactfillError

logger = logging.getLogger("factfill")

DATE_ORDERS = ("dmy", "mdy")
UNKNOWN_DATE_PATTERN = r"(?i)^(?:unknown|undated|n\.d\.|nat|tb[ad]|\?+|[#0]{4}-[#0-]+)$"

_MONTH_NUMBERS = {month.name[:3].lower(): str(month.value) for month in calendar.Month}
_MONTH_NAMES = [*(month.name.lower() for month in calendar.Month), *_MONTH_NUMBERS, "sept"]
_MONTH = f"(?P<month>{'|'.join(_MONTH_NAMES)})"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_GAP = r"[-/.,\s]+"
_WEEKDAY_PATTERN = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,\s]+"
_TIME_PATTERN = r"(?:(?:t|,?\s+(?:at\s+)?)\d\d?:\d\d.*|z|[+-]\d\d:\d\d)$"
_UNAMBIGUOUS_PATTERNS = [
    r"\+?(?P<year>-?\d{4})(?:[-/.\s]+(?P<month>\d\d?)(?:[-/.\s]+(?P<day>\d\d?))?)?\.?",
    r"(?P<year>\d{4})[年년]\s*(?P<month>\d\d?)[月월]\s*(?:(?P<day>\d\d?)[日일])?",
    r"(?P<year>[12]\d{3})(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<month>\d\d?)[-/](?P<year>\d{4})",
    rf"{_DAY}(?: of)?{_GAP}{_MONTH}{_GAP}{_YEAR}",
    rf"{_MONTH}{_GAP}{_DAY}{_GAP}{_YEAR}",
    rf"{_MONTH}{_GAP}(?P<year>\d{{4}})",
    rf"(?P<year>\d{{4}}){_GAP}{_MONTH}(?:{_GAP}{_DAY})?",
]
_PATTERN_BY_ORDER = {
    "dmy": rf"(?P<day>\d\d?)[-/.] ?(?P<month>\d\d?)[-/.] ?{_YEAR}",
    "mdy": rf"(?P<month>\d\d?)[-/.] ?(?P<day>\d\d?)[-/.] ?{_YEAR}",
}
_CENTURY_PIVOT = 69  # as in POSIX, 68 is 2068 and 69 is 1969
_SERIAL_EPOCH = date(1899, 12, 30)
_LATEST_SERIAL_RANGE = (30_000, 60_000)  # 1982 to 2064, which excludes days since 1970


def parse_dates(cells: pl.Series, date_order: str | None, column_description: str) -> pl.Series:
    """Return the date in each of `cells`, or null if it has none.

    If `date_order` is None, it is the order under which more cells are valid, as 25/01/2020 is
    under "dmy". If neither is and they disagree, the error names `column_description`.
    """
    values = cells.drop_nulls().unique(maintain_order=True)
    if is_serial_column(values):
        logger.warning(f"{column_description} is read as a spreadsheet's serial dates")
        days = cells.cast(pl.Float64, strict=False).cast(pl.Int32, strict=False)
        return (days + (_SERIAL_EPOCH - date(1970, 1, 1)).days).cast(pl.Date)
    dates = _parse_in_each_order(values)
    if date_order is None:
        date_order = min(DATE_ORDERS, key=lambda order: dates[order].null_count())
        is_ambiguous = dates["dmy"] != dates["mdy"]
        if dates["dmy"].null_count() == dates["mdy"].null_count() and is_ambiguous.any():
            raise FactfillError(
                f"{column_description} has dates such as {values.filter(is_ambiguous)[0]!r}, in "
                "which the day and the month are ambiguous; pass `columns='date_order=dmy'` if "
                "the day is first, or `columns='date_order=mdy'`"
            )
    return cells.replace_strict(values, dates[date_order], default=None, return_dtype=pl.Date)


def is_date(cells: pl.Series) -> pl.Series:
    """Whether each of `cells` is a date in either order, and not merely a number such as 2020."""
    is_number = cells.str.contains(r"^[+-]?[\d,]*\.?\d*$")
    if not (~is_number & cells.str.contains(r"\d\d")).any():  # spares compiling the patterns
        return is_number & False
    dates = _parse_in_each_order(cells)
    return ~is_number & (dates["dmy"].is_not_null() | dates["mdy"].is_not_null())


def is_serial_column(values: pl.Series) -> bool:
    """Whether `values` could be a spreadsheet's day counts, such as 45123 for 2023-07-16."""
    if values.is_empty() or not values.str.contains(r"^\d{5}(?:\.\d+)?$").all():
        return False
    latest = pl.first().cast(pl.Float64, strict=False).max()
    return bool(values.to_frame().select(latest.is_between(*_LATEST_SERIAL_RANGE)).item())


def _parse_in_each_order(values: pl.Series) -> pl.DataFrame:
    text = (
        values.str.to_lowercase()
        .str.replace(_WEEKDAY_PATTERN, "")
        .str.replace(_TIME_PATTERN, "")
        .str.replace(r"^(\d{4})\.0$", "${1}")  # pandas writes integers as floats beside a null
        .str.replace(r"(-##|-00)+$", "")  # an unknown month or day, in YAGO and Wikidata
    )
    unix_seconds = text.str.extract(r"^(\d{9,10})(?:\d{3}|\.\d+)?$").cast(pl.Int64, strict=False)
    dates = pl.from_epoch(unix_seconds).dt.date()
    for pattern in _UNAMBIGUOUS_PATTERNS:
        if dates.has_nulls():
            dates = dates.fill_null(_extract_dates(text, pattern))
    return pl.DataFrame(
        {
            order: dates.fill_null(_extract_dates(text, pattern)) if dates.has_nulls() else dates
            for order, pattern in _PATTERN_BY_ORDER.items()
        }
    )


def _extract_dates(text: pl.Series, pattern: str) -> pl.Series:
    groups = text.str.extract_groups(f"^{pattern}$").struct.unnest()
    year = pl.col("year").cast(pl.Int32, strict=False)
    century = pl.when(year < _CENTURY_PIVOT).then(2000).otherwise(1900)
    full_year = pl.when(pl.col("year").str.len_chars() == 2).then(year + century)
    iso_text = pl.concat_str(
        pl.coalesce(full_year.cast(pl.String), "year"),
        pl.col("month").str.head(3).replace(_MONTH_NUMBERS).fill_null("1"),
        pl.col("day").fill_null("1") if "day" in groups else pl.lit("1"),
        separator="-",
    )
    return groups.select(iso_text.str.to_date("%Y-%m-%d", strict=False)).to_series()
