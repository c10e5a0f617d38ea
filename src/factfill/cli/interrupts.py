"""Handling of SIGINT (Ctrl-C)."""

import os
import signal
import sys
from types import FrameType
from typing import Any

EXIT_INTERRUPTED = 130


class InterruptHandler:
    """Exits with a one-line message after SIGINT, even if a library hides the KeyboardInterrupt.

    An import may convert it to another exception, and a finalizer or a C callback may suppress it.
    """

    def __init__(self) -> None:
        self._is_interrupted = False

    def install(self) -> None:
        """Handle SIGINT and unraisable exceptions, unless SIGINT has a non-default handler."""
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, self._handle_signal)
            sys.unraisablehook = self._handle_unraisable

    def exit_if_interrupted(self, error: BaseException) -> None:
        """Exit with status 130 if SIGINT was received, or a KeyboardInterrupt caused `error`."""
        if isinstance(error, SystemExit) and not error.code:
            return  # a normal exit, which for `serve` follows SIGINT
        cause: BaseException | None = error
        while cause and not isinstance(cause, KeyboardInterrupt):
            cause = cause.__context__
        if self._is_interrupted:
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second SIGINT skips joining threads
        if cause or self._is_interrupted:
            print("; ".join(["interrupted", *getattr(cause, "__notes__", ())]), file=sys.stderr)
            sys.exit(EXIT_INTERRUPTED)

    def _handle_signal(self, signal_number: int, frame: FrameType | None) -> None:
        self._is_interrupted = True
        raise KeyboardInterrupt

    def _handle_unraisable(self, unraisable: Any) -> None:
        if self._is_interrupted:
            print("interrupted", file=sys.stderr, flush=True)
            os._exit(EXIT_INTERRUPTED)
        sys.__unraisablehook__(unraisable)
