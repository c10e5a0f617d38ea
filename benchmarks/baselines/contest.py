"""The three types of task: one epoch, training to a target MRR, and ranking."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from statistics import median
from typing import NamedTuple

import numpy as np
from data import Dataset
from settings import (
    BASELINE_CURVE_SETTINGS,
    BASELINE_EPOCH_SETTINGS,
    FACTFILL_EPOCH_SETTINGS,
    FACTFILL_SMALL_SETTINGS,
    RANKING_SETTINGS,
)
from systems import Baseline, BaselineError, Snapshot, train_factfill

from factfill.embeddings.models.base import EmbeddingModel

VALIDATION_TARGET_MRR = 0.29
TEST_TARGET_MRR = 0.348
"""That of LibKGE's tuned ComplEx. Both targets are for FB15k-237."""
REPEAT_COUNT = 3
"""factfill's short timings are the median of this many."""
EPOCH_SCHEDULES = {"valid": range(1, 9), "test": (1, 2, 4, 7, 10, 13, 15, 17, 19, 22)}
"""The epoch counts of factfill's runs, by the split of their target. Each trains from scratch."""


class Measurement(NamedTuple):
    """One system's result on one task. The field names are keys of `--json`."""

    system: str
    seconds: float | None = None
    mrr: float | None = None
    reached: bool = True
    """If false, the target needs more than `seconds`, and `mrr` is the best that was observed."""
    note: str = ""


@dataclass
class LearningCurve:
    system: str
    note: str
    snapshots: list[Snapshot] = field(default_factory=list)
    validation_mrrs: list[float] = field(default_factory=list)

    def add_snapshot(self, dataset: Dataset, snapshot: Snapshot) -> None:
        self.snapshots.append(snapshot)
        self.validation_mrrs.append(dataset.compute_mrr(snapshot.model, "valid"))

    def to_report(self) -> dict:
        return {
            "system": self.system,
            "note": self.note,
            "epochs": [snapshot.epochs for snapshot in self.snapshots],
            "seconds": [snapshot.seconds for snapshot in self.snapshots],
            "valid": self.validation_mrrs,
        }

    def find_time_to_target(self, target: float, get_mrr: Callable[[int], float]) -> Measurement:
        """Step back from the best snapshot by validation MRR while `get_mrr` reaches `target`."""
        if not self.snapshots:
            return Measurement(self.system, note=self.note)
        index = int(np.argmax(self.validation_mrrs))
        if (mrr := get_mrr(index)) < target:
            return Measurement(self.system, self.snapshots[-1].seconds, mrr, False, self.note)
        while index and (previous_mrr := get_mrr(index - 1)) >= target:
            index -= 1
            mrr = previous_mrr
        epochs, seconds, _ = self.snapshots[index]
        return Measurement(self.system, seconds, mrr, note=f"{self.note}, epochs {epochs:g}")


@dataclass
class Comparison:
    """One round of tasks. Each `time_*` method yields factfill's measurement first."""

    dataset: Dataset
    baselines: list[Baseline]
    max_seconds: float
    """The training time per curve. A baseline ranks for a tenth of it."""
    epochs: int
    versions: dict[str, str] = field(default_factory=dict)
    curves: list[LearningCurve] = field(default_factory=list)
    """Those that have been computed so far."""

    def time_epoch(self, model_name: str) -> Iterator[Measurement]:
        """Time factfill's mean epoch and each baseline's median one. The MRR is on validation."""
        dataset, epochs = self.dataset, self.epochs
        snapshots = [
            train_factfill(dataset, epochs, model=model_name, **FACTFILL_EPOCH_SETTINGS)
            for _ in range(REPEAT_COUNT)
        ]
        seconds = median(snapshot.seconds for snapshot in snapshots) / epochs
        mrr = dataset.compute_mrr(snapshots[0].model, "valid")
        yield Measurement("factfill", seconds, mrr, note=f"epochs {epochs}")

        def measure_baseline(baseline: Baseline) -> Measurement:
            candidates = BASELINE_EPOCH_SETTINGS[baseline.name][model_name]
            result = baseline.train_model(dataset, model_name, candidates, self.max_seconds, epochs)
            self.versions[baseline.name] = result["version"]
            (snapshot,) = result["snapshots"]
            settings = {key: value for key, value in result["settings"].items() if "batch" in key}
            if result["settings"].get("sparse"):
                settings["updates"] = "sparse"
            return Measurement(
                baseline.name,
                median(result["epoch_seconds"]),
                dataset.compute_mrr(snapshot.model, "valid"),
                note=_format_settings(settings | {"epochs": snapshot.epochs}),
            )

        baselines = [each for each in self.baselines if each.name in BASELINE_EPOCH_SETTINGS]
        yield from _measure_baselines(measure_baseline, baselines)

    def time_validation_target(self) -> Iterator[Measurement]:
        target = VALIDATION_TARGET_MRR
        factfill_curve = self._compute_factfill_curve(target, "valid", FACTFILL_SMALL_SETTINGS)
        for curve in (factfill_curve, *self._baseline_curves):
            yield curve.find_time_to_target(target, curve.validation_mrrs.__getitem__)

    def time_test_target(self) -> Iterator[Measurement]:
        factfill_curve = self._compute_factfill_curve(TEST_TARGET_MRR, "test", {})
        for curve in (factfill_curve, *self._baseline_curves):
            yield curve.find_time_to_target(TEST_TARGET_MRR, partial(self._compute_test_mrr, curve))

    def time_ranking(self, model_name: str) -> Iterator[Measurement]:
        """Time the filtered ranks of both sides of each test triple, with the same weights."""
        model = train_factfill(self.dataset, model=model_name, **RANKING_SETTINGS[model_name]).model
        _tie_reciprocal_relations(model)
        timings = []
        for _ in range(REPEAT_COUNT):
            start = time.perf_counter()
            reciprocal_ranks = self.dataset.compute_reciprocal_ranks(model, "test")
            timings.append(time.perf_counter() - start)
        test_count = len(reciprocal_ranks)
        mrr = float(reciprocal_ranks.mean())
        yield Measurement("factfill", median(timings), mrr, note=f"all {test_count:,} facts")

        def measure_baseline(baseline: Baseline) -> Measurement:
            result = baseline.rank_triples(self.dataset, model, self.max_seconds / 10)
            self.versions[baseline.name] = result["version"]
            coverage = "all facts"
            if (ranked_count := result["triple_count"]) < test_count:
                coverage = (
                    f"extrapolated from {ranked_count:,} facts, "
                    f"where factfill's is {reciprocal_ranks[:ranked_count].mean():.4f}"
                )
            seconds = result["seconds"] * test_count / ranked_count
            note = f"{_format_settings(result['settings'])}; {coverage}"
            return Measurement(baseline.name, seconds, result["mrr"], note=note)

        baselines = [each for each in self.baselines if each.name in ("PyKEEN", "TorchKGE")]
        yield from _measure_baselines(measure_baseline, baselines)

    def _compute_test_mrr(self, curve: LearningCurve, index: int) -> float:
        return self.dataset.compute_mrr(curve.snapshots[index].model, "test")

    def _compute_factfill_curve(self, target: float, split: str, settings: dict) -> LearningCurve:
        curve = LearningCurve("factfill", f"complex, {_format_settings(settings) or 'defaults'}")
        self.curves.append(curve)
        for epochs in EPOCH_SCHEDULES[split]:
            snapshot = train_factfill(self.dataset, epochs, model="complex", **settings)
            curve.add_snapshot(self.dataset, snapshot)
            mrr = (
                self._compute_test_mrr(curve, -1) if split == "test" else curve.validation_mrrs[-1]
            )
            if mrr >= target or snapshot.seconds > self.max_seconds:
                break
        return curve

    @cached_property
    def _baseline_curves(self) -> list[LearningCurve]:
        curves = [self._compute_baseline_curve(baseline) for baseline in self.baselines]
        self.curves += curves
        return curves

    def _compute_baseline_curve(self, baseline: Baseline) -> LearningCurve:
        model_name, settings = BASELINE_CURVE_SETTINGS[baseline.name]
        # Fast-TransX trains from scratch for each snapshot. Only ComplEx comes near a target.
        max_seconds = self.max_seconds / 3 if baseline.executables else self.max_seconds
        ratio = 3 if baseline.executables else 1.1 if model_name == "complex" else 1.7
        try:
            result = baseline.train_model(
                self.dataset, model_name, [settings], max_seconds, snapshot_ratio=ratio
            )
        except BaselineError as error:
            return LearningCurve(baseline.name, f"failed: {error}")
        self.versions[baseline.name] = result["version"]
        curve = LearningCurve(baseline.name, f"{model_name}, {_format_settings(settings)}")
        for snapshot in result["snapshots"]:
            curve.add_snapshot(self.dataset, snapshot)
        return curve


def _measure_baselines(
    measure_baseline: Callable[[Baseline], Measurement], baselines: list[Baseline]
) -> Iterator[Measurement]:
    for baseline in baselines:
        try:
            yield measure_baseline(baseline)
        except BaselineError as error:
            yield Measurement(baseline.name, note=f"failed: {error}")


def _tie_reciprocal_relations(model: EmbeddingModel) -> None:
    """Set each reciprocal relation of ComplEx to the conjugate, as the baselines define it."""
    if model.name == "complex":
        forward, reciprocal = np.split(model.relations, 2)
        reciprocal[:] = forward * np.repeat([1, -1], model.dim // 2)


def _format_settings(settings: dict) -> str:
    return ", ".join(f"{name} {value}" for name, value in settings.items())
