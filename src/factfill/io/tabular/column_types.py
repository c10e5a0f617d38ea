"""Tests of what a column holds, on a sample of its values."""

import polars as pl

from factfill.io.tabular.cell_parsing import (
    has_value,
    parse_number,
    parse_truth,
    resembles_confidence,
)
from factfill.io.tabular.date_parsing import is_date

_CELL = pl.first()
_NUMERIC_DATE_PATTERN = r"^(?:(?:1\d{3}|20\d\d)(?:\.0)?|(?:19|20)\d{6}|1\d{9}(?:\d{3}|\.\d+)?)$"


def is_confidence_column(sample: pl.Series) -> bool:
    """Half of the values suffice, so that an invalid confidence is an error, not a mention."""
    values = _drop_missing(sample)
    return 2 * values.filter(resembles_confidence(_CELL)).height >= values.height


def is_probability_column(sample: pl.Series) -> bool:
    """Whether every value is a number from 0 to 1."""
    is_probability = parse_number(_CELL).is_between(0, 1).fill_null(False)
    return bool(_drop_missing(sample).select(is_probability.all()).item())


def is_truth_column(sample: pl.Series, min_fraction: float = 1.0) -> bool:
    """Whether there are values, and at least `min_fraction` of them are true or false."""
    values = _drop_missing(sample)
    truth_count = values.filter(parse_truth(_CELL).is_not_null()).height
    return truth_count >= max(1, min_fraction * values.height)


def is_date_column(sample: pl.Series, allow_numbers: bool = False) -> bool:
    """Whether half of the values are dates or, if `allow_numbers`, years or Unix times."""
    values = _drop_missing(sample).to_series()
    is_match = is_date(values)
    if allow_numbers:
        is_match |= values.str.contains(_NUMERIC_DATE_PATTERN)
    return len(values) > 0 and 2 * is_match.sum() >= len(values)


def is_fraction_column(sample: pl.Series) -> bool:
    """Whether the values are from 0 to 2, and some have decimals."""
    return sample.str.contains(r"^[01]([.,]\d+)?$").all() and sample.str.contains("[.,]").any()


def is_number_column(sample: pl.Series) -> bool:
    """Whether there are values, and all are numbers."""
    values = _drop_missing(sample)
    return values.height > 0 and values.select(parse_number(_CELL).is_not_null().all()).item()


def is_index_column(column: pl.Series) -> bool:
    """Whether `column` starts with consecutive integers."""
    differences = column.head(1000).cast(pl.Int64, strict=False).diff().slice(1)
    return len(differences) > 1 and bool(differences.eq_missing(1).all())


def _drop_missing(sample: pl.Series) -> pl.DataFrame:
    return sample.to_frame().filter(has_value(_CELL))
