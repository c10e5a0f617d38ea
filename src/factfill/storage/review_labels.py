"""Review labels, stored as an append-only history in the model directory.

A label says whether the triple itself is true, whichever list showed it. It is keyed by the
user's ids, and saving a model does not modify the file, so labels survive retraining.
"""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

import polars as pl

from factfill.errors import FactfillError
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.storage.label_database import (
    INSERT_EVENT,
    has_version_0_table,
    read_events,
    upgrade_schema,
)
from factfill.storage.label_history import EMPTY_HISTORY, EVENT_SCHEMA, LabelHistory, TripleIds

LABEL_FILE = "verdicts.sqlite"

LabelOrigin = Literal["populate", "audit", "question"]
"""The view in which a triple was labeled. Other events have "file", "undo" or "discard"."""

_BUSY_TIMEOUT_SECONDS = 30


class LabelStoreError(FactfillError):
    """The label file cannot be read or written."""


class LabelConflictError(FactfillError):
    """A write rests on a stale view of a triple, or would withdraw another curator's label."""


class Label(NamedTuple):
    triple: TripleIds
    judged_true: bool
    origin: LabelOrigin
    curator: str | None = None
    comment: str | None = None
    probability: float | None = None
    evidence: str | None = None
    """The probability and the evidence are those that the curator saw."""


class ReviewLabelStore:
    """The labels of one model directory. It is safe for concurrent threads and processes.

    Each write is durable when it returns, and returns the history as of that write.
    """

    def __init__(self, model_directory: Path) -> None:
        self.model_directory = model_directory.absolute()
        self._path = self.model_directory / LABEL_FILE
        self._lock = threading.Lock()  # SQLite's busy handler polls, and is not fair
        self._history = EMPTY_HISTORY

    def __reduce__(self) -> tuple[Any, ...]:
        return ReviewLabelStore, (self.model_directory,)

    def read_history(self) -> LabelHistory:
        """Return the present history: the same object as before, if it has not changed."""
        with self._open_transaction(is_write=False) as connection:
            return self._refresh_history(connection)

    def put_label(self, label: Label, expected_version: int | None = None) -> LabelHistory:
        """Append `label`, unless its triple's version differs from a given `expected_version`."""

        def build_events(history: LabelHistory) -> pl.DataFrame:
            history = history.select_triple(label.triple)
            if expected_version not in (None, history.last_event_id):
                raise LabelConflictError(
                    f"this fact has changed since it was shown: {_describe_label(history)}; "
                    "look at it again before you judge it"
                )
            row = dict(zip(TRIPLE_COLUMNS, label.triple, strict=True)) | label._asdict()
            del row["triple"]
            return pl.DataFrame([row])

        return self._append_events(build_events)

    def put_labels(self, labels: pl.DataFrame) -> LabelHistory:
        """Append all `labels` or none. They have the columns of `EVENT_SCHEMA` that apply."""
        return self._append_events(lambda history: labels)

    def withdraw_labels(
        self, triple: TripleIds, curator: str | None, label_id: int | None = None
    ) -> LabelHistory:
        """Withdraw the label `label_id` of `triple`, or else all that `curator` gave it.

        Labels without a curator may be withdrawn by anyone who has none of their own there.
        """

        def build_events(history: LabelHistory) -> pl.DataFrame:
            history = history.select_triple(triple)
            labels = history.standing if label_id is None else history.standing.filter(id=label_id)
            permitted = labels.filter(pl.col("curator").eq_missing(curator))
            if permitted.is_empty():
                permitted = labels.filter(pl.col("curator").is_null())
            if permitted.is_empty() and len(labels):
                raise LabelConflictError(
                    f"only {labels['curator'][-1]} can withdraw that verdict; "
                    "give a verdict of your own to overrule it"
                )
            return _build_withdrawals(permitted, "undo", curator)

        return self._append_events(build_events) if self._path.exists() else self.read_history()

    def discard_labels(self, max_id: int) -> LabelHistory:
        """Withdraw every standing label whose id is at most `max_id`."""
        return self._append_events(
            lambda history: _build_withdrawals(
                history.standing.filter(pl.col("id") <= max_id), "discard", None
            )
        )

    def copy_to(self, model_directory: Path) -> None:
        """Copy the history to `model_directory`, unless that has a label file."""
        path = model_directory / LABEL_FILE
        if self._path.exists() and not path.exists():
            with (
                self._open_transaction(is_write=False) as source,
                closing(sqlite3.connect(path)) as target,
            ):
                source.backup(target)

    def _append_events(self, build_events: Callable[[LabelHistory], pl.DataFrame]) -> LabelHistory:
        with self._open_transaction(is_write=True) as connection:
            history = self._refresh_history(connection)
            events = build_events(history).with_row_index("id", offset=history.last_event_id + 1)
            events = events.with_columns(timestamp=pl.lit(create_timestamp(history), pl.Int64))
            events = pl.concat([EVENT_SCHEMA.to_frame(), events], how="diagonal_relaxed")
            upgrade_schema(connection)
            connection.executemany(INSERT_EVENT, events.iter_rows())
            connection.execute("COMMIT")
            events = pl.concat([history.events, events], rechunk=True)
            self._history = LabelHistory(events, history.is_migrated)
            return self._history

    def _refresh_history(self, connection: sqlite3.Connection) -> LabelHistory:
        """Read the events after the cached ones, or all if the file has been replaced."""
        cached, is_migrated = self._history.events, has_version_0_table(connection)
        rows = read_events(connection, self._history.last_event_id)
        if len(cached) and rows[:1] == [cached.row(-1)]:
            rows = rows[1:]
            if not rows:
                return self._history
        elif len(cached):
            cached, rows = cached.clear(), read_events(connection, 0)
        elif not rows and is_migrated == self._history.is_migrated:
            return self._history
        events = pl.DataFrame(rows, schema=EVENT_SCHEMA, orient="row")
        self._history = LabelHistory(pl.concat([cached, events], rechunk=True), is_migrated)
        return self._history

    @contextmanager
    def _open_transaction(self, is_write: bool) -> Iterator[sqlite3.Connection]:
        """Only a write creates the file, so a read-only model can be browsed.

        There is no write-ahead log, so the single file holds every committed label.
        """
        database = self._path if is_write or self._path.exists() else ":memory:"
        options: dict[str, Any] = {"timeout": _BUSY_TIMEOUT_SECONDS, "autocommit": True}
        try:
            with self._lock, closing(sqlite3.connect(database, **options)) as connection:
                connection.execute("PRAGMA synchronous = EXTRA")
                connection.execute("BEGIN IMMEDIATE" if is_write else "BEGIN")
                yield connection
        except sqlite3.Error as error:
            raise LabelStoreError(
                f"cannot use {self._path} ({error}); check that its directory is writable "
                "and has free space, or restore a copy of the file"
            ) from error


def create_timestamp(history: LabelHistory) -> int:
    """Return the present time in microseconds, but later than every event of `history`."""
    last_timestamp = int(history.events["timestamp"][-1]) if len(history.events) else 0
    return max(time.time_ns() // 1000, last_timestamp + 1)


def _build_withdrawals(labels: pl.DataFrame, origin: str, curator: str | None) -> pl.DataFrame:
    return labels.select(*TRIPLE_COLUMNS, withdrawn_id="id").with_columns(
        origin=pl.lit(origin), curator=pl.lit(curator, pl.String)
    )


def _describe_label(history: LabelHistory) -> str:
    if history.effective.is_empty():
        return "its verdict was withdrawn"
    curator, judged_true = history.effective.select("curator", "judged_true").row(0)
    return f"{curator or 'another curator'} judged it {'true' if judged_true else 'false'}"
