"""Training checkpoints, kept in the model directory so that the same command can resume."""

import logging
import shutil
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from factfill.errors import ClusterDataLossError, FactfillError
from factfill.runtime.fingerprint import compute_fingerprint
from factfill.storage.model_directory import (
    CHECKPOINT_DIRECTORY,
    FORMAT_VERSION,
    MANIFEST_FILE,
    StoredGroups,
    lock_for_writing,
    read_format_version,
    read_groups,
    write_groups,
)
from factfill.storage.sharded_array import ShardedArray, ShardLoader

logger = logging.getLogger("factfill")

_MAX_WRITE_TIME_FRACTION = 0.02
"""The fraction of training time that may be spent writing checkpoints."""
_MAX_INTERRUPT_WRITE_SECONDS = 3.0
"""How long a write may delay the response to SIGINT."""
# The cost model for a write, used until one has been timed.
_BASE_WRITE_SECONDS = 0.005
_WRITE_BYTES_PER_SECOND = 200e6


class CheckpointStore:
    """The checkpoints of one training run. If `model_directory` is None, there are none.

    It holds the directory's write lock from its first use to the end of the `with` block. Save the
    model inside the block: a normal exit removes every checkpoint in the directory. Checkpoints
    written under another `version` are not used.
    """

    def __init__(self, model_directory: Path | None, version: str = "") -> None:
        self._model_directory = model_directory
        self._version = version
        self._exit_stack = ExitStack()
        self._root: Path | None = None
        self._has_lookup = False
        self._has_write_failure = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        with self._exit_stack:
            if self._root and not (error and _has_checkpoints(self._root)):
                shutil.rmtree(self._root, ignore_errors=True)
            elif self._root and isinstance(error, KeyboardInterrupt):
                error.add_note("run the same command again to resume")

    def get_checkpoint(
        self, *inputs: object, load_shards: ShardLoader = ShardedArray.join
    ) -> Checkpoint | None:
        """Return the checkpoint of the computation whose result is determined by `inputs`."""
        if self._model_directory is None:
            return None
        if self._root is None:
            self._exit_stack.enter_context(lock_for_writing(self._model_directory))
            self._root = self._model_directory / CHECKPOINT_DIRECTORY
        directory = self._root / compute_fingerprint(self._version, inputs)
        return Checkpoint(directory, self, load_shards)

    def record_lookup(self, is_hit: bool) -> None:
        """Warn if the first lookup misses although checkpoints exist.

        A run checkpoints its first computation first, so the others belong to a different run.
        """
        if not (is_hit or self._has_lookup) and self._root and _has_checkpoints(self._root):
            logger.warning(
                f"the checkpoint in {self._model_directory} is of other data or settings, so "
                "training starts from scratch; it is removed once this model is saved"
            )
        self._has_lookup = True

    def record_write_failure(self, cause: BaseException) -> None:
        """Warn about the first failed write."""
        if not self._has_write_failure:
            self._has_write_failure = True
            logger.warning(
                f"cannot write a checkpoint in {self._model_directory} ({cause}); training "
                "continues, but the model will also need disk space there"
            )


class Checkpoint:
    """The latest state of one computation. It is stored as a model is, so writes are atomic."""

    def __init__(self, directory: Path, store: CheckpointStore, load_shards: ShardLoader) -> None:
        self._directory = directory
        self._store = store
        self._load_shards = load_shards
        self._last_write_time = time.perf_counter()
        self._last_write_seconds: float | None = None

    def read(self) -> StoredGroups | None:
        """Return the stored groups, or None if they are absent, corrupt or in another format."""
        exists = (self._directory / MANIFEST_FILE).exists()
        self._store.record_lookup(exists)
        try:
            if exists and read_format_version(self._directory) == FORMAT_VERSION:
                return read_groups(self._directory, self._load_shards).groups
        except FactfillError:
            logger.warning(f"the checkpoint {self._directory} is damaged, so it is recomputed")
        return None

    def write(self, groups: StoredGroups) -> None:
        """Replace the stored groups. An I/O failure is logged, so that training can continue."""
        start_time = time.perf_counter()
        try:
            write_groups(self._directory, groups)
        except ClusterDataLossError:
            raise
        except FactfillError as error:
            self._store.record_write_failure(error.__cause__ or error)
        self._last_write_time = time.perf_counter()
        self._last_write_seconds = self._last_write_time - start_time

    def is_due(self, groups: StoredGroups) -> bool:
        """Return whether writing `groups` now stays within the time budget for checkpoints."""
        elapsed_seconds = time.perf_counter() - self._last_write_time
        return self._estimate_write_seconds(groups) <= _MAX_WRITE_TIME_FRACTION * elapsed_seconds

    def is_fast_to_write(self, groups: StoredGroups) -> bool:
        """Return whether `groups` can be written between SIGINT and exit."""
        return self._estimate_write_seconds(groups) <= _MAX_INTERRUPT_WRITE_SECONDS

    def _estimate_write_seconds(self, groups: StoredGroups) -> float:
        byte_count = sum(
            getattr(value, "nbytes", 0) for state in groups.values() for value in state.values()
        )
        estimate = _BASE_WRITE_SECONDS + byte_count / _WRITE_BYTES_PER_SECOND
        return self._last_write_seconds or estimate


def _has_checkpoints(root: Path) -> bool:
    return any(root.glob(f"*/{MANIFEST_FILE}"))
