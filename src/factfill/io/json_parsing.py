"""Parsing of JSON Lines and JSON documents, with a nesting limit. Integers are kept as text."""

import json
import re
from typing import Any

from factfill.errors import FactfillError
from factfill.io.depth_limit import MAX_NESTING_DEPTH, check_nesting_depth

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_TOKEN_PATTERN = rb'(?:"(?:[^"\\\n]++|\\.)*+"?|[^"\[\]{}]++)++|(?P<open>[\[{])|(?P<close>[\]}])'
_WHITESPACE_PATTERN = re.compile(r"\s*")
_DECODER = json.JSONDecoder(parse_int=str, strict=False)


def parse_json_line(location: str, line: str) -> Any:
    """Parse one line of JSON Lines. Raises `json.JSONDecodeError` if it is invalid."""
    if len(line) > MAX_NESTING_DEPTH and line.count("[") + line.count("{") > MAX_NESTING_DEPTH:
        check_nesting_depth(location, line.encode(), _TOKEN_PATTERN)
    return _DECODER.decode(line)


def parse_json_documents(source_name: str, data: bytes) -> list[Any]:
    """Return the concatenated JSON documents in `data`, with each top-level array unpacked."""
    check_nesting_depth(source_name, data, _TOKEN_PATTERN)
    text = data.decode()
    values = []
    offset = 0
    try:
        while (space := _WHITESPACE_PATTERN.match(text, offset)) and space.end() < len(text):
            value, offset = _DECODER.raw_decode(text, space.end())
            values += value if isinstance(value, list) else [value]
    except json.JSONDecodeError as error:
        raise FactfillError(
            f"{source_name}, line {error.lineno}: {format_json_error(error)}; fix it"
        ) from None
    return values


def format_json_error(error: json.JSONDecodeError) -> str:
    """Describe `error` as a predicate that follows a location."""
    return f"is not JSON at column {error.colno} ({error.msg.lower().removesuffix(' at')})"
