"""Library messages as the command line shows them, with options in place of Python keywords."""

import logging
import re
import shlex
import sys
from typing import Any

from factfill.cli.output import sanitize_text

KEYWORD_PATTERN = re.compile(r"`(?P<keyword>[a-z][a-z0-9_]*)(?:=(?P<value>[^`]+))?`")
"""A Python keyword in backticks, with an optional value: `dim`, or `encoder='words'`."""


class MessageFormatter:
    """Rewrites each backticked keyword of a message as the option of the same name.

    `x` and `x=True` become --x, `x=False` becomes --no-x, and `x='v'` or `x=3` becomes --x v.
    Text that matches no option is unchanged. The options of all commands count, because a message
    of one command may name an option of another.
    """

    def __init__(self, root_command: Any) -> None:
        """`root_command` is the result of `typer.main.get_command`."""
        self._flags = {
            flag
            for command in root_command.commands.values()
            for parameter in command.params
            for flag in (*parameter.opts, *parameter.secondary_opts)
        }

    def __call__(self, message: str) -> str:
        return KEYWORD_PATTERN.sub(self._format_option, message)

    def _format_option(self, match: re.Match[str]) -> str:
        name = match["keyword"].replace("_", "-")
        value = match["value"]
        flag = f"--no-{name}" if value == "False" else f"--{name}"
        if flag not in self._flags:
            return match[0]
        if value in (None, "True", "False"):
            return flag
        is_string_literal = value[0] == value[-1] and value[0] in "'\""
        return f"{flag} {shlex.quote(value[1:-1]) if is_string_literal else value}"


class StderrHandler(logging.Handler):
    """Prints log records and errors to standard error, through a `MessageFormatter`."""

    def __init__(self, format_message: MessageFormatter) -> None:
        super().__init__()
        self._format_message = format_message

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        self.print_message(prefix + record.getMessage())

    def print_message(self, message: str) -> None:
        """Print `message` with its keywords rewritten and its control characters replaced."""
        if sys.stderr is not None:  # if it is closed, `print` would write among the results
            print(sanitize_text(self._format_message(message)), file=sys.stderr)
