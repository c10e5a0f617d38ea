"""Progress bars and stage timing."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

ProgressCallback = Callable[[float, str], None]
"""Takes the amount of work completed since the last call, and a status to show beside the bar."""


@contextmanager
def show_progress(title: str, total: float) -> Iterator[ProgressCallback]:
    """Show a progress bar for `total` units of work, if standard error is a terminal."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda increment, status: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeRemainingColumn

    columns = (
        "{task.description}",
        BarColumn(bar_width=24),
        TimeRemainingColumn(compact=True),
        "left at most  {task.fields[status]}",
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task_id = progress.add_task(title, total=total, status="")
        yield lambda increment, status: progress.update(task_id, advance=increment, status=status)


class StageTimer:
    """Records the duration of each stage in `seconds`, and their sum under the key "total"."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self._start_time = self._stage_start_time = time.perf_counter()

    def record_stage(self, stage: str) -> None:
        """Add the time since the previous call, or since construction, to `stage`."""
        now = time.perf_counter()
        self.seconds[stage] = self.seconds.get(stage, 0) + now - self._stage_start_time
        self.seconds["total"] = now - self._start_time
        self._stage_start_time = now
