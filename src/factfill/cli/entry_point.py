"""Process setup, logging and exit statuses."""

import atexit
import gc
import logging
import sys

from factfill.cli.interrupts import InterruptHandler
from factfill.errors import FactfillError

EXIT_USER_ERROR = 2
_GC_THRESHOLD = 100_000


def main(arguments: list[str] | None = None) -> None:
    """Run a command. The exit status is 2 after a user error, and 130 after Ctrl-C.

    Args:
        arguments: the command line. If None, `sys.argv` is used, and the SIGINT handler and the
            garbage collector of the process are configured too.
    """
    interrupt_handler = InterruptHandler()
    try:
        if arguments is None:
            interrupt_handler.install()
            _configure_garbage_collector()
        _run_command(arguments)
    except BaseException as error:
        interrupt_handler.exit_if_interrupted(error)
        raise


def _configure_garbage_collector() -> None:
    """Imports create a few hundred thousand objects that live until exit, and little garbage.

    With its default settings, the collector would scan them repeatedly, and again at exit.
    """
    gc.set_threshold(_GC_THRESHOLD)
    atexit.register(gc.freeze)


def _run_command(arguments: list[str] | None) -> None:
    # Imported here, so that the SIGINT handler is installed while they load.
    from typer.main import get_command

    from factfill.cli.app import app
    from factfill.cli.messages import MessageFormatter, StderrHandler

    command = get_command(app)
    formatter = MessageFormatter(command)
    handler = StderrHandler(formatter)
    logger = logging.getLogger("factfill")
    previous_level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        # A command that shows library messages elsewhere finds the formatter in `Context.obj`.
        command(arguments, prog_name="factfill", obj=formatter)
    except FactfillError as error:
        handler.print_message(f"error: {error}")
        sys.exit(EXIT_USER_ERROR)
    except MemoryError:
        handler.print_message(
            "error: not enough memory; lower --dim or --negatives, or use a larger machine"
        )
        sys.exit(EXIT_USER_ERROR)
    finally:
        logger.removeHandler(handler)
        logger.setLevel(previous_level)
