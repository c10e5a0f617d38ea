"""The wall time and peak memory of a child process. Needs Linux or macOS.

A child inherits its parent's peak memory, so this module imports only the standard library.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

FACTFILL_COMMAND = [sys.executable, "-m", "factfill"]


class ProcessResult(NamedTuple):
    seconds: float
    peak_megabytes: float
    stdout: str
    has_compiled: bool
    """Whether the process compiled a kernel."""

    @property
    def report(self) -> dict:
        """`stdout`, parsed as JSON."""
        return json.loads(self.stdout)


class IncompleteRunError(Exception):
    """A run failed, timed out or was skipped. The message is short enough for a table cell."""


def run_process(
    command: list[str], directory: Path, environment: dict[str, str], timeout_seconds: float
) -> ProcessResult:
    """Run `command` until it exits, or `factfill serve` until it prints its address."""
    with TemporaryFile("w+") as stderr_file:
        start = time.perf_counter()
        child = subprocess.Popen(
            command,
            cwd=directory,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=stderr_file,
            text=True,
        )
        assert child.stdout
        timer = threading.Timer(timeout_seconds, os.kill, [child.pid, signal.SIGKILL])
        timer.daemon = True
        timer.start()
        is_server = command[: len(FACTFILL_COMMAND) + 1] == [*FACTFILL_COMMAND, "serve"]
        with child.stdout:
            stdout = child.stdout.readline() if is_server else child.stdout.read()
        if is_listening := is_server and bool(stdout):
            os.kill(child.pid, signal.SIGTERM)
        timer.cancel()
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = status
        stderr_file.seek(0)
        stderr = stderr_file.read()
    if status and not is_listening:
        if seconds >= timeout_seconds:
            raise IncompleteRunError(f"over {timeout_seconds:.0f} s")
        print(*command, "failed:\n", stderr, file=sys.stderr)
        raise IncompleteRunError("failed")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return ProcessResult(seconds, megabytes, stdout, "compiling for this machine" in stderr)
