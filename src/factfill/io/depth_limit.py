"""A limit on nesting, which protects recursive parsers from stack overflow."""

import re

from factfill.errors import FactfillError

MAX_NESTING_DEPTH = 100


def check_nesting_depth(location: str, data: bytes, token_pattern: bytes) -> None:
    """Raise if `data` nests brackets deeper than `MAX_NESTING_DEPTH`.

    `token_pattern` matches brackets, as the groups `open` and `close`, and strings, to skip them.
    """
    depth = 0
    for token in re.finditer(token_pattern, data):
        depth += (token.lastgroup == "open") - (token.lastgroup == "close")
        if depth > MAX_NESTING_DEPTH:
            raise make_depth_error(location)


def make_depth_error(location: str) -> FactfillError:
    """Return the error for input at `location` that exceeds `MAX_NESTING_DEPTH`."""
    return FactfillError(
        f"{location}: nested deeper than the limit of {MAX_NESTING_DEPTH} levels; flatten it"
    )
