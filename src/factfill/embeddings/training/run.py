"""The epochs of one model: parameter averaging, early stopping and checkpoints."""

import logging
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field

from factfill.embeddings.embedding import Embedding
from factfill.embeddings.training.loop import TrainingLoop
from factfill.embeddings.training.validation import Validator
from factfill.errors import FactfillError
from factfill.runtime.interrupts import defer_interrupt
from factfill.runtime.progress import ProgressCallback, show_progress
from factfill.storage.checkpoints import Checkpoint
from factfill.storage.model_directory import StoredGroups

logger = logging.getLogger("factfill")

_MAX_VALIDATIONS_WITHOUT_IMPROVEMENT = 3
_MIN_EARLY_STOPPING_EPOCH = 10
"""Earlier validations are too noisy to stop on."""
_INTERRUPT_TIMEOUT_SECONDS = 1.0
"""How long Ctrl-C waits for the end of an epoch, where a checkpoint can be written."""
_MAX_LOSS = 1e15
_MAX_PARAMETER_MAGNITUDE = 1e6


@dataclass
class TrainingResult[Model: Embedding]:
    """A trained model and the statistics of its training."""

    model: Model
    epochs: int = 0
    """The number of epochs run."""
    warm_start_epochs: int = 0
    """The epochs of the warm-start model. `seconds` includes them."""
    best_epoch: int = 0
    """The epoch that `model` is from."""
    seconds: float = 0.0
    """The time in epochs, excluding validation and checkpoints."""
    resumed_seconds: float = 0.0
    """The part of `seconds` that an interrupted run spent."""
    validation_mrr: dict[int, float] = field(default_factory=dict)
    """The filtered MRR, by epoch."""


class TrainingRun[Model: Embedding]:
    """Runs a loop for `hyperparameters.epochs`, or until the validation MRR stops improving.

    The result is a running average of the parameters, which cancels the noise of the steps and
    needs no learning-rate schedule with a fixed last epoch.
    """

    def __init__(
        self,
        loop: TrainingLoop[Model],
        validator: Validator,
        on_epoch_end: Callable[[], None] | None = None,
    ) -> None:
        """`on_epoch_end` may modify `loop.model`; it precedes the epoch's last average update."""
        self._loop = loop
        self._validator = validator
        self._on_epoch_end = on_epoch_end
        self._average = loop.model.snapshot()
        self._last_epoch = loop.hyperparameters.epochs or loop.hyperparameters.max_epochs
        self._result = TrainingResult(self._average)
        self._is_mid_epoch = False

    def run_epochs(self, checkpoint: Checkpoint | None) -> TrainingResult[Model]:
        """Run the epochs that remain after `checkpoint`, and keep it up to date."""
        result = self._result
        if checkpoint and (state := checkpoint.read()):
            self._load_state(state)
            if self._is_finished:
                return result
        initial_epochs = result.epochs
        remaining_epochs = self._last_epoch - initial_epochs
        try:
            with show_progress(f"training {self._average.name}", remaining_epochs) as advance:
                while not self._is_finished:
                    if self._is_validation_due:
                        self._run_validation()
                    else:
                        timeout = _INTERRUPT_TIMEOUT_SECONDS
                        with defer_interrupt(timeout) if checkpoint else nullcontext():
                            self._run_epoch(advance)
                    if checkpoint and (self._is_finished or checkpoint.is_due(self._get_state())):
                        self._write_checkpoint(checkpoint)
        except KeyboardInterrupt:
            has_progress = result.epochs > initial_epochs and not self._is_mid_epoch
            if checkpoint and has_progress and checkpoint.is_fast_to_write(self._get_state()):
                self._write_checkpoint(checkpoint)
            raise
        self._check_parameters(result.model)
        return result

    @property
    def _is_validation_due(self) -> bool:
        previous_epoch = max(self._result.validation_mrr, default=0)
        return self._validator.is_due(self._result.epochs, previous_epoch)

    @property
    def _is_finished(self) -> bool:
        result = self._result
        unimproved_epochs = [epoch for epoch in result.validation_mrr if epoch > result.best_epoch]
        has_plateaued = (
            len(unimproved_epochs) >= _MAX_VALIDATIONS_WITHOUT_IMPROVEMENT
            and unimproved_epochs[-1] >= _MIN_EARLY_STOPPING_EPOCH
        )
        return has_plateaued or (result.epochs == self._last_epoch and not self._is_validation_due)

    def _run_epoch(self, advance: ProgressCallback) -> None:
        self._is_mid_epoch = True
        start_time = time.perf_counter()
        result = self._result
        epoch = result.epochs + 1
        status = f"epoch {epoch}"
        if mrr := result.validation_mrr:
            status += f", held-out MRR {mrr[max(mrr)]:.3f}"
        update_count = self._loop.average_updates_per_epoch
        completed_fraction = 0.0
        for fraction, loss in self._loop.run_epoch():
            self._check_divergence(loss, _MAX_LOSS)
            advance(fraction, status)
            previous_update = int(completed_fraction * update_count)
            completed_fraction += fraction
            update = int(completed_fraction * update_count)
            if previous_update < update < update_count:
                self._average.update_average(self._loop.model, (epoch - 1) * update_count + update)
        if self._on_epoch_end:
            self._on_epoch_end()
        self._average.update_average(self._loop.model, epoch * update_count)
        result.seconds += time.perf_counter() - start_time
        result.epochs = epoch
        if not self._validator.is_enabled:
            result.best_epoch = epoch
        self._is_mid_epoch = False

    def _run_validation(self) -> None:
        """The MRR is recorded last, so that an interrupted validation is repeated."""
        result = self._result
        self._check_parameters(self._average)
        mrr = self._validator.compute_mrr(self._average)
        if mrr > max(result.validation_mrr.values(), default=0):
            # Release the previous best before copying the new one. The last epoch needs no copy.
            result.model = self._average
            result.best_epoch = result.epochs
            if result.epochs < self._last_epoch:
                result.model = self._average.snapshot()
        result.validation_mrr[result.epochs] = mrr

    def _write_checkpoint(self, checkpoint: Checkpoint) -> None:
        self._check_parameters(self._average)  # it diverges if the latest parameters do
        checkpoint.write(self._get_state())

    def _get_state(self) -> StoredGroups:
        result = self._result
        state: StoredGroups = {
            "run": {
                "epochs": result.epochs,
                "best_epoch": result.best_epoch,
                "seconds": result.seconds,
                "validation_mrr": list(result.validation_mrr.items()),
                "rng": self._loop.rng.bit_generator.state,
            }
        }
        if self._is_finished or result.model is not self._average:
            state["best"] = result.model.get_mutable_parameters()
        if not self._is_finished:
            state["latest"] = self._loop.model.get_mutable_parameters()
            state["average"] = self._average.get_mutable_parameters()
            state["loop"] = self._loop.get_state()
        return state

    def _load_state(self, state: StoredGroups) -> None:
        """Pops each group of arrays from `state`, so that it is freed once it is copied."""
        result = self._result
        run = state["run"]
        self._loop.rng.bit_generator.state = run["rng"]
        result.epochs = run["epochs"]
        result.best_epoch = run["best_epoch"]
        result.seconds = result.resumed_seconds = run["seconds"]
        result.validation_mrr = dict(run["validation_mrr"])
        name = self._average.name
        if self._is_finished:
            logger.info(f"resuming from a checkpoint: {name} is already trained")
        else:
            logger.info(
                f"resuming from a checkpoint: {name} continues after epoch {result.epochs:,}"
            )
            self._loop.load_state(state.pop("loop"))
            self._loop.model.load_parameters(state.pop("latest"))
            self._average.load_parameters(state.pop("average"))
            if "best" in state:
                result.model = self._average.snapshot()
        if "best" in state:
            result.model.load_parameters(state.pop("best"))

    def _check_parameters(self, model: Model) -> None:
        self._check_divergence(model.compute_max_magnitude(), _MAX_PARAMETER_MAGNITUDE)

    def _check_divergence(self, value: float, limit: float) -> None:
        if not abs(value) < limit:  # also true of NaN
            learning_rate = self._loop.hyperparameters.learning_rate
            raise FactfillError(
                f"training diverged; lower `learning_rate`, which is {learning_rate:g}"
            )
