"""Random sequences of verdicts, undos, updates, retraining and kills, against a reference model."""

import copy
import itertools
import random
import shutil
import sqlite3
import sys
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from datetime import date

import polars as pl
import pytest

import factfill
from factfill.pipeline.serialization import load_artifacts
from factfill.storage.review_labels import Label, LabelConflictError, ReviewLabelStore

CONFIDENCE, DATE = 0.75, date(2020, 2, 29)
FACTS = [(f"e{i}", f"r{i % 2}", f"e{(3 * i + k) % 12}") for i in range(12) for k in (1, 2, 5)]
FACTS += [("e0", "rare", "e1")]
FALSE_FACTS = [("e0", "r1", "e0")]
TRIPLES = [*FACTS[:2], FACTS[-1], *FALSE_FACTS, ("e1", "r0", "e1"), ("e2", "r1", "e2")]
CURATORS = ["ann", "bob", "cy"]
OPTIONS = {"model": "complex", "dim": 4, "epochs": 1, "probabilities": False, "threads": 1}
STATUSES = {True: "stored", False: "false", None: "new"}
ACTION_WEIGHTS = {"judge": 8, "undo": 5, "update": 3, "train": 2, "discard": 0.3}


@dataclass
class Reference:
    """A log of statements. The last one on a triple that was not withdrawn counts."""

    statements: list = field(default_factory=list)  # (triple, value, curator or None, label id)
    versions: dict = field(default_factory=dict)
    event_count: int = 0
    applied: list = field(default_factory=lambda: [get_file_value(triple) for triple in TRIPLES])

    def get_values(self):
        values = {triple: value for triple, value, _, _ in self.statements}
        return [values.get(triple, get_file_value(triple)) for triple in TRIPLES]

    def get_verdicts(self):
        return {
            triple: (value, curator) for triple, value, curator, _ in self.statements if curator
        }

    def record_event(self, triple):
        self.event_count += 1
        self.versions[triple] = self.event_count

    def withdraw_statements(self, statements):
        for statement in statements:
            self.statements.remove(statement)
            if statement[2]:
                self.record_event(statement[0])

    def observe_state(self):
        current, applied = (
            [STATUSES[v] for v in each] for each in (self.get_values(), self.applied)
        )
        return self.get_verdicts(), self.event_count, current, applied


def get_file_value(triple):
    return True if triple in FACTS else False if triple in FALSE_FACTS else None


def observe_directory(directory):
    rows = factfill.verdicts(directory).select("head", "relation", "tail", "judged_true", "curator")
    models = factfill.load(directory), factfill.TrainedModel(load_artifacts(directory), 1)
    # The second model has no label store. A relation without facts may be unknown to either.
    current, applied = (
        model.score(TRIPLES)["status"].replace("unknown relation", "new").to_list()
        for model in models
    )
    event_count = len(ReviewLabelStore(directory).read_history().events)
    return {row[:3]: row[3:] for row in rows.rows()}, event_count, current, applied


def train_model(directory, **options):
    rows = pl.DataFrame(FACTS, ["head", "relation", "tail"], orient="row")
    rows = rows.with_columns(confidence=CONFIDENCE, date=DATE)
    factfill.train(rows, false=FALSE_FACTS, out=directory, **OPTIONS, **options)


def apply_action(action, rng, directory, reference):
    """Apply `action` to `directory` and to `reference`."""
    store, curator, triple = ReviewLabelStore(directory), rng.choice(CURATORS), rng.choice(TRIPLES)
    if action == "judge":
        value, is_stale = rng.random() < 0.5, rng.random() < 0.15
        version = reference.versions.get(triple, 0) - is_stale
        with pytest.raises(LabelConflictError) if is_stale else nullcontext():
            store.put_label(Label(triple, value, "question", curator), version)
            reference.record_event(triple)
            reference.statements.append((triple, value, curator, reference.event_count))
    elif action == "undo":
        if labels := [statement for statement in reference.statements if statement[2]]:
            statement = triple, _, owner, label_id = rng.choice(labels[-3:])
            curator = owner if rng.random() < 0.8 else curator
            with pytest.raises(LabelConflictError) if curator != owner else nullcontext():
                store.withdraw_labels(triple, curator, label_id)
                reference.withdraw_statements([statement])
    else:
        if action == "update":
            value = rng.choice([True, False, None])
            files = {True: {"facts": [triple]}, False: {"false": [triple]}, None: {}}[value]
            factfill.update(directory, threads=1, **files)
            reference.statements += [(triple, value, None, None)] if files else []
        else:
            train_model(directory, discard_updates=action == "discard")
            reference.withdraw_statements(list(reference.statements) if action == "discard" else [])
        reference.applied = reference.get_values()


_kill_point_handlers = []
_FILE_EVENTS = {"open", "os.rename", "os.remove", "os.mkdir", "shutil.rmtree"}


def reach_kill_point(*details):
    if _kill_point_handlers:
        _kill_point_handlers[0]()


@pytest.fixture(scope="module", autouse=True)
def audit_hook():
    sys.addaudithook(lambda event, arguments: event in _FILE_EVENTS and reach_kill_point())


@contextmanager
def snapshot_at_kill_point(directory, snapshot, index):
    """Copy `directory` before file operation or SQL statement number `index`.

    The copy is what SIGKILL would leave there: no cleanup handler has run.
    """
    counter, connect = itertools.count(), sqlite3.connect

    def count_point():
        if next(counter) == index:
            _kill_point_handlers.clear()
            shutil.copytree(directory, snapshot)

    def connect_with_trace(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(reach_kill_point)
        return connection

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sqlite3, "connect", connect_with_trace)
        _kill_point_handlers.append(count_point)
        try:
            yield
        finally:
            _kill_point_handlers.clear()


@pytest.mark.parametrize("seed", range(4))
def test_random_curation_sequence_loses_nothing(seed, tmp_path):
    rng, reference = random.Random(seed), Reference()
    directory, snapshot = tmp_path / "model", tmp_path / "snapshot"
    train_model(directory)
    kill_count = 0
    for step in range(50):
        (action,) = rng.choices(list(ACTION_WEIGHTS), list(ACTION_WEIGHTS.values()))
        index = rng.randrange(10 if action in ("judge", "undo") else 120)
        is_killed = action != "discard" and rng.random() < 0.3
        earlier = copy.deepcopy(reference)
        with snapshot_at_kill_point(directory, snapshot, index if is_killed else -1):
            apply_action(action, rng, directory, reference)
        if snapshot.exists():  # a killed action has happened wholly or not at all
            manifests = [(path / "factfill.json").read_bytes() for path in (directory, snapshot)]
            event_count = len(ReviewLabelStore(snapshot).read_history().events)
            if manifests[0] != manifests[1] or event_count != reference.event_count:
                reference = earlier
            shutil.rmtree(directory)
            snapshot.rename(directory)
            kill_count += 1
        assert observe_directory(directory) == reference.observe_state(), f"step {step}: {action}"

        # Unless an update's file has it, a fact keeps its annotations through rejection and undo.
        touched = {statement[0] for statement in reference.statements if not statement[2]}
        for *triple, confidence, fact_date in factfill.load(directory).facts("e0")[:, :5].rows():
            if tuple(triple) in set(FACTS) - touched:
                assert (confidence, fact_date) == (CONFIDENCE, DATE), f"step {step}: {action}"
    assert kill_count
