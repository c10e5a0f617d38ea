import signal
import time

import pytest

from factfill.runtime.interrupts import defer_interrupt


def test_defer_interrupt_raises_after_its_timeout():
    original_handler = signal.getsignal(signal.SIGINT)
    sleep_count = 0
    with pytest.raises(KeyboardInterrupt), defer_interrupt(0.01):
        signal.raise_signal(signal.SIGINT)
        while (sleep_count := sleep_count + 1) < 3000:
            time.sleep(0.01)
    assert sleep_count < 3000
    assert signal.getsignal(signal.SIGINT) is original_handler
