"""Runs factfill through its public `train`, and each baseline in a separate process."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from data import Dataset

import factfill
from factfill.embeddings.models.base import EmbeddingModel

RUNNER_DIRECTORY = Path(__file__).with_name("runners")
STARTUP_SECONDS = 60
"""A baseline is killed after this time plus twice its `max_seconds`."""
MALLOC_ENVIRONMENT = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "2000000000"}
"""Otherwise glibc may return PyTorch's temporary tensors to the OS, and page faults dominate."""


class Snapshot(NamedTuple):
    """A model, with the count and total time of the epochs that trained it."""

    epochs: float
    seconds: float
    model: EmbeddingModel


class BaselineError(Exception):
    """A baseline's process could not start, failed or timed out."""


def train_factfill(dataset: Dataset, epochs: int, **settings: Any) -> Snapshot:
    triples = dataset.frames["train"]
    model = factfill.train(
        triples,
        valid=triples.head(1),  # a training triple, so that none is held out
        epochs=epochs,
        probabilities=False,
        threads=dataset.threads,
        **settings,
    )
    return Snapshot(epochs, model.report["seconds"]["fit"], model._artifacts.embedding.local_model)


@dataclass
class Baseline:
    name: str
    python: str
    runner: str
    executables: dict[str, str] | None = None
    """The program that the runner starts, by model name."""

    def train_model(
        self,
        dataset: Dataset,
        model_name: str,
        candidate_settings: list[dict],
        max_seconds: float,
        max_epochs: int = 10**6,
        snapshot_ratio: float = 0,
    ) -> dict:
        """Train with the fastest of `candidate_settings`. `runners/job.py` documents the rest."""
        job = {
            "task": "train",
            "model_name": model_name,
            "candidate_settings": candidate_settings,
            "max_seconds": max_seconds,
            "max_epochs": max_epochs,
            "snapshot_ratio": snapshot_ratio,
        }
        return self._run_job(dataset, job)

    def rank_triples(self, dataset: Dataset, model: EmbeddingModel, max_seconds: float) -> dict:
        job = {"task": "rank", "model_name": model.name, "max_seconds": max_seconds}
        return self._run_job(dataset, job, model)

    def _run_job(self, dataset: Dataset, job: dict, model: EmbeddingModel | None = None) -> dict:
        model_name = job["model_name"]
        with TemporaryDirectory() as path:
            directory = Path(path)
            dataset.save_arrays(directory / "graph.npz")
            if model is not None:
                weight_file = directory / "weights.npz"
                np.savez(weight_file, entities=model.entities, relations=model.relations)
            (directory / "job.json").write_text(json.dumps(job | {"threads": dataset.threads}))
            executable = [self.executables[model_name]] if self.executables else []
            command = [self.python, RUNNER_DIRECTORY / self.runner, directory, *executable]
            _run_process(command, directory / "log", STARTUP_SECONDS + 2 * job["max_seconds"])
            result = json.loads((directory / "result.json").read_text())
            result["snapshots"] = [
                Snapshot(
                    epochs,
                    seconds,
                    dataset.build_model(model_name, dict(np.load(directory / file))),
                )
                for epochs, seconds, file in result.get("snapshots", [])
            ]
        return result


def _run_process(command: list, log_path: Path, timeout_seconds: float) -> None:
    if not shutil.which(command[0]):
        raise BaselineError(f"{command[0]} is not an executable")
    environment = os.environ | MALLOC_ENVIRONMENT
    with log_path.open("w") as log_file:
        process = subprocess.Popen(
            command, stdout=log_file, stderr=log_file, env=environment, start_new_session=True
        )
    try:
        if process.wait(timeout_seconds):
            raise BaselineError(["no message", *log_path.read_text().splitlines()][-1])
    except subprocess.TimeoutExpired:
        raise BaselineError(f"killed after {timeout_seconds:.0f} s") from None
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # includes its worker processes
        process.wait()
