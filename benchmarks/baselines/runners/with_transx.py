"""The executables of Fast-TransX, timed by the line that they print after each epoch."""

import os
import subprocess
import sys
import time
from itertools import pairwise
from statistics import fmean

import numpy as np
from job import TRIAL_EPOCHS, Job

RELATION_FILES = {"transe": ["relation2vec"], "transh": ["relation2vec", "A"]}


def write_graph(job: Job) -> None:
    (job.directory / "entity2id.txt").write_text(f"{job.entity_count}\n")
    (job.directory / "relation2id.txt").write_text(f"{job.relation_count}\n")
    rows = job.train[:, [0, 2, 1]]
    np.savetxt(job.directory / "train2id.txt", rows, "%d", header=str(len(rows)), comments="")


def time_epochs(job: Job, executable: str, epochs: int, settings: dict) -> list[float]:
    """Return the seconds of each epoch but the first, whose start is not observable."""
    paths = {"input": f"{job.directory}/", "output": f"{job.directory}/", "out-binary": 1}
    options = settings | paths | {"epochs": epochs, "thread": job.threads}
    arguments = [text for key, value in options.items() for text in (f"-{key}", str(value))]
    read_descriptor, write_descriptor = os.openpty()  # output to a pipe would be block-buffered
    with (
        subprocess.Popen([executable, *arguments], stdout=write_descriptor) as process,
        open(read_descriptor) as lines,  # noqa: PTH123
    ):
        os.close(write_descriptor)
        timestamps = [time.perf_counter() for _ in zip(range(epochs), lines, strict=False)]
        if process.wait():
            sys.exit(f"{executable} exited with status {process.returncode}")
    return [end - start for start, end in pairwise(timestamps)]


def read_weights(job: Job) -> dict:
    def read_table(name: str, row_count: int) -> np.ndarray:
        return np.fromfile(job.directory / f"{name}.bin", np.float32).reshape(row_count, -1)

    relations = [read_table(name, job.relation_count) for name in RELATION_FILES[job.model_name]]
    return {
        "entities": read_table("entity2vec", job.entity_count),
        "relations": np.hstack(relations),
    }


def main(job: Job, executable: str) -> None:
    """Fast-TransX writes its weights only at the end, so each snapshot needs a separate run."""
    write_graph(job)
    trials = [
        (min(time_epochs(job, executable, 1 + TRIAL_EPOCHS, settings)), settings)
        for settings in job.candidate_settings
    ]
    seconds_per_epoch, settings = min(trials, key=lambda trial: trial[0])
    epoch_counts = [max(min(job.max_epochs, int(job.max_seconds / seconds_per_epoch)), 2)]
    while job.snapshot_ratio and (epochs := int(epoch_counts[0] / job.snapshot_ratio)) >= 2:
        epoch_counts.insert(0, epochs)
    snapshots = []
    for epochs in epoch_counts:
        epoch_seconds = time_epochs(job, executable, epochs, settings)
        seconds = epochs * fmean(epoch_seconds)
        snapshots.append(job.save_snapshot(epochs, seconds, read_weights(job)))
    job.write_result(
        version="", settings=settings, epoch_seconds=epoch_seconds, snapshots=snapshots
    )


if __name__ == "__main__":
    main(Job(), sys.argv[2])
