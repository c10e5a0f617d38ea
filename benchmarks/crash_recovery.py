"""Kill real training runs at random times, and check that no data is lost.

    python benchmarks/crash_recovery.py [--kills 50] [--seed 0]

Each round trains on the demo graph, into a directory that has an older model. It is stopped by
SIGKILL or SIGINT and restarted until it finishes. After each signal the directory must hold the old
model or the new one, and at the end exactly the model of an uninterrupted run.
"""

import argparse
import itertools
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from processes import FACTFILL_COMMAND

import factfill
from factfill.demo.experiment import write_sample_files
from factfill.storage.model_directory import StoredGroups, read_groups

TRAINING_OPTIONS = (
    "--dim 16 --epochs 150 --threads 2",
    "--model transr --dim 16 --epochs 60 --negatives 4 --threads 1 --no-probabilities",
    "--model pbe --dim 16 --epochs 150 --negatives 2 --threads 1 --no-probabilities",
)
MIN_SIGNAL_DELAY_SECONDS = 0.25
"""During interpreter startup, the program cannot yet handle SIGINT."""


class Scenario(NamedTuple):
    options: str
    old_directory: Path
    uninterrupted_seconds: float
    old_contents: StoredGroups
    new_contents: StoredGroups


def require_condition(condition: bool, message: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {message}")


def start_training(facts_file: Path, directory: Path, options: str) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [*FACTFILL_COMMAND, "train", facts_file, "--out", directory, *options.split()],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # as in a terminal
    )


def time_training(facts_file: Path, directory: Path, options: str) -> float:
    """Train without interruption, and return the elapsed seconds."""
    start = time.perf_counter()
    process = start_training(facts_file, directory, options)
    stderr = process.communicate()[1]
    require_condition(process.returncode == 0, stderr)
    return time.perf_counter() - start


def read_contents(directory: Path) -> StoredGroups:
    """Check that the model loads. Return all but its timings, in a form that supports `==`."""
    factfill.load(directory)
    groups = read_groups(directory).groups
    del groups["model"]["report"]["seconds"]
    for state in groups.values():
        for key, value in state.items():
            if isinstance(value, np.ndarray):
                state[key] = value.tobytes()
            elif isinstance(value, pl.DataFrame):
                state[key] = value.write_json()
    return groups


def prepare_scenario(facts_file: Path, directory: Path, options: str) -> Scenario:
    old_directory, new_directory = directory / "old", directory / "new"
    time_training(facts_file, old_directory, f"{options} --seed 1")  # also compiles the kernels
    seconds = time_training(facts_file, new_directory, options)
    return Scenario(
        options, old_directory, seconds, read_contents(old_directory), read_contents(new_directory)
    )


def run_rounds(temporary_directory: Path, kill_count: int, rng: random.Random) -> None:
    facts_file = write_sample_files(temporary_directory)[0]
    directory = temporary_directory / "model"
    scenarios = [
        prepare_scenario(facts_file, temporary_directory / str(i), options)
        for i, options in enumerate(TRAINING_OPTIONS)
    ]

    counts = Counter[str]()
    exit_latencies = []
    for options, old_directory, seconds, old_contents, new_contents in itertools.cycle(scenarios):
        if counts["kills"] == kill_count:
            break
        shutil.rmtree(directory, ignore_errors=True)
        shutil.copytree(old_directory, directory)
        while True:
            process = start_training(facts_file, directory, options)
            should_kill = counts["kills"] < kill_count
            delay = rng.uniform(MIN_SIGNAL_DELAY_SECONDS, seconds) if should_kill else None
            sent_signal = None
            try:
                stderr = process.communicate(timeout=delay)[1]
            except subprocess.TimeoutExpired:
                sent_signal = rng.choice([signal.SIGKILL, signal.SIGINT])
                signal_time = time.perf_counter()
                process.send_signal(sent_signal)
                stderr = process.communicate()[1]
                if sent_signal == signal.SIGINT:
                    exit_latencies.append(time.perf_counter() - signal_time)
            counts["runs that resumed"] += "resuming from" in stderr
            require_condition("Traceback" not in stderr and "checkpoint in" not in stderr, stderr)
            if process.returncode == 0:
                break
            if sent_signal is None or process.returncode not in (130, -sent_signal):
                sys.exit(f"FAILED: {stderr}")
            contents = read_contents(directory)
            require_condition(
                contents in (old_contents, new_contents),
                f"after {sent_signal.name}, the model is neither the old nor the new one",
            )
            version = "old" if contents == old_contents else "new"
            counts.update(
                ["kills", f"kills by {sent_signal.name}", f"kills that left the {version} model"]
            )
        require_condition(
            read_contents(directory) == new_contents, f"resuming {options} gave a different model"
        )
        require_condition(
            sum(path.is_dir() for path in directory.iterdir()) == 1,
            f"{directory} has a stale data or checkpoint directory",
        )
        counts["rounds that ended with exactly the uninterrupted model"] += 1

    for name, count in sorted(counts.items()):
        print(f"{count:4}  {name}")
    if exit_latencies:
        print(
            f"From SIGINT to exit: median {np.median(exit_latencies):.2f} s, "
            f"maximum {max(exit_latencies):.2f} s"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", dest="kill_count", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        run_rounds(Path(directory), options.kill_count, random.Random(options.seed))


if __name__ == "__main__":
    main()
