"""Backticked keywords in library messages, and their rewriting as options."""

import ast
import inspect
import re
import shlex
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.main import get_command

import factfill
from factfill.cli.app import app
from factfill.cli.messages import KEYWORD_PATTERN, MessageFormatter

SOURCE_ROOT = Path(factfill.__file__).parent
INTERPOLATION = "1"
"""Replaces each interpolated expression of an f-string."""

format_message = MessageFormatter(get_command(app))


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("lower `dim` or `learning_rate`", "lower --dim or --learning-rate"),
        ("pass `skip_bad_rows=True`", "pass --skip-bad-rows"),
        ("`probabilities=False`", "--no-probabilities"),
        ("`encoder='words'`", "--encoder words"),
        ("`port=0`", "--port 0"),
        ("`columns='head=Drug,tail=Gene'`", "--columns head=Drug,tail=Gene"),
        ("`columns='head=Drug name'`", "--columns 'head=Drug name'"),
    ],
)
def test_formatter_rewrites_keywords_as_options(message, expected):
    assert format_message(message) == expected


@pytest.mark.parametrize(
    "message", ["`frame`", "`facts`", "`known=False`", "`ray start --head`", "a ` and dim", "``"]
)
def test_formatter_keeps_text_that_is_not_an_option(message):
    assert format_message(message) == message


@settings(derandomize=True, database=None, deadline=None)
@given(st.text('ab ,=:-$é"', min_size=1))
def test_formatted_string_value_round_trips_through_shell(value):
    assert shlex.split(format_message(f"`columns={value!r}`")) == ["--columns", value]


def list_string_literals(node):
    """Yield the line number and text of each string literal that is not a docstring."""
    match node:
        case ast.Expr(ast.Constant()):
            return
        case ast.Constant(str(text)):
            yield node.lineno, text
        case ast.JoinedStr(parts):
            texts = (p.value if isinstance(p, ast.Constant) else INTERPOLATION for p in parts)
            yield node.lineno, "".join(texts)
            children = [part for part in parts if not isinstance(part, ast.Constant)]
            for child in children:
                yield from list_string_literals(child)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from list_string_literals(child)


@pytest.fixture(scope="module")
def library_strings():
    """The location and text of every string literal outside the cli package."""
    return [
        (f"{path.relative_to(SOURCE_ROOT)}:{line_number}", text)
        for path in SOURCE_ROOT.rglob("*.py")
        if not path.is_relative_to(SOURCE_ROOT / "cli")
        for line_number, text in list_string_literals(ast.parse(path.read_bytes()))
    ]


def list_public_keywords():
    exports = [getattr(factfill, name) for name in factfill.__all__]
    methods = [value for name, value in vars(factfill.TrainedModel).items() if name[0] != "_"]
    functions = filter(inspect.isfunction, exports + methods)
    return {name for function in functions for name in inspect.signature(function).parameters}


def test_backticked_keywords_are_options_or_public_keywords(library_strings):
    public_keywords = list_public_keywords()

    def is_valid(span):
        match = KEYWORD_PATTERN.fullmatch(span)
        return match and (format_message(span) != span or match["keyword"] in public_keywords)

    spans = [
        (location, span)
        for location, text in library_strings
        for span in re.findall("`[^`]+`", text)
        if not span.startswith(f"`{INTERPOLATION}")  # the keyword is computed at run time
        and span != "`usecols`"  # part of a NumPy message that a reader removes
    ]
    assert len(spans) > 50
    assert [(location, span) for location, span in spans if not is_valid(span)] == []


def test_library_messages_name_no_option(library_strings):
    def contains_option(text):
        keywords = (f"`{name.replace('-', '_')}`" for name in re.findall(r"--([a-z-]+)", text))
        return "--no-" in text or any(format_message(span) != span for span in keywords)

    # Ray's own command has a --head option, as predict does.
    strings = [
        (location, text.replace("ray start --head", "")) for location, text in library_strings
    ]
    assert [location for location, text in strings if contains_option(text)] == []
