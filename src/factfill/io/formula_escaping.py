"""The apostrophes that stop a spreadsheet from evaluating the text in a CSV file as formulas.

A spreadsheet whose separator is not the comma ignores the quotes around all cells but the first of
a row. It then starts a new cell after any semicolon, tab or line break, so those are escaped too.
"""

import polars as pl

_LEADING_FORMULA = r"'*\s*[=+\-@]"
_SEPARATOR = r"[;\t\r\n]"
_INNER_FORMULA = r"""['"\s--\t\r\n]*[=+\-@]"""


def escape_formulas(strings: pl.Expr) -> pl.Expr:
    """Insert an apostrophe wherever a formula could start."""
    escaped = strings.str.replace(f"^({_LEADING_FORMULA})", "'${1}")
    return escaped.str.replace_all(f"({_SEPARATOR})({_INNER_FORMULA})", "${1}'${2}")


def unescape_formulas(strings: pl.Expr) -> pl.Expr:
    """Invert `escape_formulas`."""
    unescaped = strings.str.replace_all(f"({_SEPARATOR})'({_INNER_FORMULA})", "${1}${2}")
    return unescaped.str.replace(f"^'({_LEADING_FORMULA})", "${1}")
