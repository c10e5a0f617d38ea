"""Polars expressions that parse numbers and Booleans from string cells."""

import polars as pl

MISSING_VALUES = ["na", "n/a", "#n/a", "nan", "null", "none", "\\n", "-"]
TRUE_VALUES = ["true", "t", "yes", "y", "1", "+1", "1.0", "wahr", "vrai", "verdadero"]
FALSE_VALUES = ["false", "f", "no", "n", "0", "0.0", "falsch", "faux", "falso"]
ASSERTIONS = ["accept", "accepted", "approved", "confirmed", "correct", "affirmed", "asserted"]
DENIALS = ["not", "negated", "reject", "rejected", "refuted", "retracted", "disproved", "incorrect"]
CONFIDENCE_LEVELS = ["very high", "high", "medium", "low", "very low", "true", "false", "yes", "no"]
# Without leading zeros, which mark a code such as 007.
NUMBER_PATTERN = r"[+-]?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
DECIMAL_MARKS = {"point": (".", ","), "comma": (",", ".")}  # with the thousands separator

_TRUTH_BY_WORD = {  # the words besides `ASSERTIONS` and `DENIALS` also have other meanings
    **dict.fromkeys([*ASSERTIONS, "positive", "pos", "present", "normal", "preferred"], True),
    **dict.fromkeys([*DENIALS, "negative", "neg", "absent", "deprecated", "wrong"], False),
}
_BOOLEAN_BY_WORD = dict.fromkeys(TRUE_VALUES, True) | dict.fromkeys(FALSE_VALUES, False)


def has_value(cell: pl.Expr) -> pl.Expr:
    """Whether a numeric or Boolean cell is neither null nor one of `MISSING_VALUES`."""
    return cell.is_not_null() & ~cell.str.to_lowercase().is_in(MISSING_VALUES)


def parse_number(cell: pl.Expr, is_percentage: bool = False) -> pl.Expr:
    """Parse `0.9`, `0,9` and `90%` as 0.9, and non-numbers as null.

    If `is_percentage` is true, a value without "%" is also divided by 100.
    """
    digits = cell.str.strip_suffix("%").str.strip_chars_end().str.replace(",", ".", literal=True)
    value = digits.cast(pl.Float64, strict=False).fill_nan(None)
    fraction = (value / 100).round(15)
    return pl.when(cell.str.ends_with("%") | is_percentage).then(fraction).otherwise(value)


def parse_quantity(cell: pl.Expr, decimal_mark: str) -> pl.Expr:
    """Parse a number that may have a currency sign and thousands separators, as in `$1,200.5`."""
    mark, separator = DECIMAL_MARKS[decimal_mark]
    text = (
        cell.str.normalize("NFKC").str.replace("\u2212", "-").str.replace_all(r"\s*\p{Sc}\s*", "")
    )
    is_grouped = text.str.contains(
        rf"^[+-]?[1-9]\d{{0,2}}([{separator}\s']\d{{3}})+([{mark}]\d+)?$"
    )
    text = pl.when(is_grouped).then(text.str.replace_all(rf"[{separator}\s']", "")).otherwise(text)
    is_number = text.str.replace(mark, ".", literal=True).str.contains(rf"^{NUMBER_PATTERN} ?%?$")
    return pl.when(is_number & ~text.str.contains(separator, literal=True)).then(parse_number(text))


def parse_any_quantity(cell: pl.Expr) -> pl.Expr:
    """Parse a quantity with the first of `DECIMAL_MARKS` under which it is valid."""
    return pl.coalesce(parse_quantity(cell, mark) for mark in DECIMAL_MARKS)


def resembles_confidence(cell: pl.Expr) -> pl.Expr:
    """Whether a cell is any number or one of `CONFIDENCE_LEVELS`, even if it is not valid."""
    return parse_number(cell).is_not_null() | cell.str.to_lowercase().is_in(CONFIDENCE_LEVELS)


def parse_truth(cell: pl.Expr) -> pl.Expr:
    """Parse whether a row is true, from a Boolean, a label of 1 or -1, or a word. Else null."""
    return _look_up_word(cell, _BOOLEAN_BY_WORD | _TRUTH_BY_WORD | {"-1": False, "-1.0": False})


def parse_negation(cell: pl.Expr) -> pl.Expr:
    """Parse whether a row is negated, from a Boolean or a word such as `NOT`. Else null."""
    negation_by_word = {word: not is_true for word, is_true in _TRUTH_BY_WORD.items()}
    word = cell.str.replace(r"(?i)^not\|.*", "not")  # as in GO's `NOT|enables`
    return _look_up_word(word, _BOOLEAN_BY_WORD | negation_by_word)


def _look_up_word(cell: pl.Expr, booleans: dict[str, bool]) -> pl.Expr:
    return cell.str.to_lowercase().replace_strict(booleans, default=None, return_dtype=pl.Boolean)
