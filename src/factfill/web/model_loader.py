"""Loads the model of a directory, and reloads it after training or an update replaces it."""

import logging
import threading
import zlib
from pathlib import Path
from typing import NamedTuple

from factfill.api.trained_model import TrainedModel
from factfill.errors import FactfillError
from factfill.graph.splits import DataSplit
from factfill.graph.vocabulary import Vocabulary
from factfill.inference.review_service import ReviewService
from factfill.pipeline.serialization import load_artifacts
from factfill.storage.model_directory import MANIFEST_FILE
from factfill.storage.review_labels import ReviewLabelStore

logger = logging.getLogger("factfill")


class LoadedModel(NamedTuple):
    """Two interfaces to the same artifacts, and a `revision` that identifies them."""

    service: ReviewService
    model: TrainedModel
    split: DataSplit
    revision: str

    @property
    def entities(self) -> Vocabulary:
        return self.split.graph.entities


class ModelLoader:
    """Provides the current model of `model_directory` and its label store, to any thread.

    `threads` is used for the warm-up and the audit. `missing_share` is as in `TrainedModel`.
    """

    def __init__(
        self, model_directory: Path, threads: int, missing_share: float | None = None
    ) -> None:
        self.model_directory = model_directory
        self.label_store = ReviewLabelStore(model_directory)
        self._threads = threads
        self._missing_share = missing_share
        self._lock = threading.Lock()
        self._load_thread: threading.Thread | None = None
        self._attempted_revision = self._read_revision()
        self._loaded = self._load_model(self._attempted_revision)

    @property
    def is_loading(self) -> bool:
        return self._load_thread is not None and self._load_thread.is_alive()

    def get_current(self) -> LoadedModel:
        """Return the loaded model at once. If the directory has another, start to load that."""
        with self._lock:
            if not self.is_loading and (
                (revision := self._read_revision()) != self._attempted_revision
            ):
                self._attempted_revision = revision
                thread = threading.Thread(target=self._replace_model, args=[revision], daemon=True)
                thread.start()
                self._load_thread = thread
            return self._loaded

    def _replace_model(self, revision: str) -> None:
        try:
            self._loaded = self._load_model(revision)
        except FactfillError as error:
            logger.warning(f"still serving the earlier model: {error}")

    def _load_model(self, revision: str) -> LoadedModel:
        artifacts = load_artifacts(self.model_directory)
        service = ReviewService(artifacts, self.label_store, self._threads, self._missing_share)
        service.warm_caches()  # raises at startup if the label file is corrupt
        model = TrainedModel(artifacts, 1, self.label_store)  # a query is too small to parallelize
        return LoadedModel(service, model, artifacts.split, revision)

    def _read_revision(self) -> str:
        """Return the checksum of the manifest, which each save replaces as its last step."""
        try:
            return f"{zlib.crc32((self.model_directory / MANIFEST_FILE).read_bytes()):08x}"
        except OSError:
            return ""
