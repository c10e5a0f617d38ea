"""Deferred handling of SIGINT."""

import _thread
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def defer_interrupt(timeout_seconds: float) -> Iterator[None]:
    """Defer SIGINT until the block ends, `timeout_seconds` pass, or a second SIGINT arrives."""
    previous_handler = signal.getsignal(signal.SIGINT)
    if not callable(previous_handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    timer = threading.Timer(timeout_seconds, _thread.interrupt_main)
    signal_count = 0

    def handle_signal(signal_number: int, frame: FrameType | None) -> None:
        nonlocal signal_count
        signal_count += 1
        if signal_count == 1:
            timer.start()
        else:
            previous_handler(signal_number, frame)

    signal.signal(signal.SIGINT, handle_signal)
    try:
        yield
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous_handler)
    if signal_count:
        previous_handler(signal.SIGINT, None)
