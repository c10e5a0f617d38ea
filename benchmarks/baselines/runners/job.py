"""The protocol of all runners. Each runs in its baseline's interpreter, which may lack factfill.

A runner gets a directory with `job.json`, `graph.npz` and, for ranking, `weights.npz`. It writes
`result.json` there, and the weights that it trained, in the layout of factfill's model.
"""

import json
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

TRIAL_EPOCHS = 2
TRIAL_TRIPLE_COUNT = 96
RANKING_BATCH_SIZES = (1, 2, 4, 16, 96)


class StopTraining(Exception):
    """Ends a baseline's training from inside its own loop."""


class SavedSnapshot(NamedTuple):
    epochs: float
    seconds: float
    file: str


class EpochTimer:
    """Times only the epochs, and saves some snapshots between them."""

    def __init__(self, job: "Job", max_epochs: float, saves_snapshots: bool) -> None:
        self.job = job
        self.max_epochs = max_epochs
        self.saves_snapshots = saves_snapshots
        self.epoch_seconds: list[float] = []
        self.snapshots: list[SavedSnapshot] = []
        self.start_epoch()

    def start_epoch(self) -> None:
        self._start_time = time.perf_counter()

    def end_epoch(self, get_weights: Callable[[], dict], epoch_fraction: float = 1) -> None:
        """Call after each epoch, or after each equal `epoch_fraction` of one."""
        self.epoch_seconds.append(time.perf_counter() - self._start_time)
        job = self.job
        epochs = len(self.epoch_seconds) * epoch_fraction
        seconds = sum(self.epoch_seconds)
        is_last = epochs >= self.max_epochs or seconds + self.epoch_seconds[-1] > job.max_seconds
        is_due = job.snapshot_ratio and (
            not self.snapshots or seconds >= job.snapshot_ratio * self.snapshots[-1].seconds
        )
        if self.saves_snapshots and (is_last or is_due):
            self.snapshots.append(job.save_snapshot(epochs, seconds, get_weights()))
        if is_last:
            raise StopTraining
        self.start_epoch()


class Job:
    def __init__(self) -> None:
        self.directory = Path(sys.argv[1])
        request = json.loads((self.directory / "job.json").read_text())
        self.task = request["task"]
        self.model_name = request["model_name"]
        self.threads = request["threads"]
        self.max_seconds = request["max_seconds"]
        self.max_epochs = request.get("max_epochs")
        self.snapshot_ratio = request.get("snapshot_ratio")
        """Weights are saved whenever the time has grown by this factor. With 0, only at the end."""
        self.candidate_settings = request.get("candidate_settings")
        """The fastest of these is used."""
        with np.load(self.directory / "graph.npz") as graph:
            self.train, self.valid, self.test = graph["train"], graph["valid"], graph["test"]
            self.entity_count, self.relation_count = graph["sizes"].tolist()

    def save_snapshot(self, epochs: float, seconds: float, weights: dict) -> SavedSnapshot:
        np.savez(self.directory / (file := f"{epochs}.npz"), **weights)
        return SavedSnapshot(epochs, seconds, file)

    def write_result(self, **result: object) -> None:
        (self.directory / "result.json").write_text(json.dumps(result))

    def run_task(
        self, version: str, train_model: Callable, create_ranker: Callable | None = None
    ) -> None:
        """Train or rank, and write the result.

        Args:
            train_model: takes the job, an `EpochTimer` and settings, and trains until it raises.
            create_ranker: takes the job and weights, and returns an untimed function of test
                triples and a batch size. That returns the timed function, which computes the MRR.
        """
        if self.task == "train":
            self.write_result(version=version, **self._time_training(train_model))
        else:
            prepare_ranking = create_ranker(self, dict(np.load(self.directory / "weights.npz")))
            self.write_result(version=version, **self._time_ranking(prepare_ranking))

    def _time_training(self, train_model: Callable) -> dict:
        def run_epochs(settings: dict, epochs: float, saves_snapshots: bool = False) -> EpochTimer:
            timer = EpochTimer(self, epochs, saves_snapshots)
            with suppress(StopTraining):
                train_model(self, timer, **settings)
            return timer

        settings, *alternatives = self.candidate_settings
        if alternatives:
            settings = min(
                self.candidate_settings,
                key=lambda candidate: min(run_epochs(candidate, TRIAL_EPOCHS).epoch_seconds),
            )
        timer = run_epochs(settings, self.max_epochs, saves_snapshots=True)
        return {
            "settings": settings,
            "epoch_seconds": timer.epoch_seconds,
            "snapshots": timer.snapshots,
        }

    def _time_ranking(self, prepare_ranking: Callable) -> dict:
        """Rank the longest prefix of the test triples that fits in `max_seconds`."""

        def time_prefix(triple_count: int, batch_size: int) -> tuple[float, float]:
            compute_mrr = prepare_ranking(self.test[:triple_count], batch_size)
            start = time.perf_counter()
            mrr = compute_mrr()
            return time.perf_counter() - start, float(mrr)

        time_prefix(1, 1)  # warmup
        trial_seconds, batch_size = min(
            (time_prefix(TRIAL_TRIPLE_COUNT, size)[0], size) for size in RANKING_BATCH_SIZES
        )
        estimated_count = int(TRIAL_TRIPLE_COUNT * self.max_seconds / trial_seconds)
        triple_count = min(max(estimated_count, TRIAL_TRIPLE_COUNT), len(self.test))
        seconds, mrr = time_prefix(triple_count, batch_size)
        return {
            "settings": {"batch_size": batch_size},
            "triple_count": triple_count,
            "seconds": seconds,
            "mrr": mrr,
        }
