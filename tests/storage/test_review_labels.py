import pickle
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from factfill.storage.review_labels import (
    LABEL_FILE,
    Label,
    LabelConflictError,
    LabelStoreError,
    ReviewLabelStore,
)

PERU = ("Peru", "borders", "Chile")
CHAD = ("Chad", "borders", "Peru")
RELEASED_FILE = Path(__file__).parents[1] / "released_models" / "fused_text" / LABEL_FILE


@pytest.fixture
def store(tmp_path):
    return ReviewLabelStore(tmp_path)


def list_labels(frame):
    return frame.select("head", "judged_true", "curator").rows()


def run_sql(directory, statement):
    with closing(sqlite3.connect(directory / LABEL_FILE, autocommit=True)) as connection:
        return connection.execute(statement).fetchall()


def test_store_creates_no_file_until_a_label_is_put(store, tmp_path):
    store.withdraw_labels(PERU, "ann")
    assert store.read_history().count_labels() == {"accepted": 0, "rejected": 0}
    assert not (tmp_path / LABEL_FILE).exists()


def test_latest_label_is_effective_and_earlier_ones_are_kept(store, tmp_path):
    store.put_label(Label(PERU, False, "populate", "ann", "see the map", 0.75, "a path"))
    store.put_label(Label(CHAD, False, "audit", "ann"))
    store.put_label(Label(PERU, True, "question", "bob"))
    history = ReviewLabelStore(tmp_path).read_history()
    assert history.events.equals(store.read_history().events)
    assert list_labels(history.effective) == [("Chad", False, "ann"), ("Peru", True, "bob")]
    assert list_labels(history.disagreements) == [("Peru", False, "ann"), ("Peru", True, "bob")]
    assert history.events.row(0)[-5:] == ("populate", "ann", "see the map", 0.75, "a path")
    assert history.count_labels() == {"accepted": 1, "rejected": 1}


def test_withdrawal_uncovers_the_previous_label(store, tmp_path):
    store.put_label(Label(PERU, True, "populate", "ann"))
    store.put_label(Label(PERU, False, "populate", "bob"))
    label_id = store.put_label(Label(PERU, True, "populate", "bob")).last_event_id
    assert list_labels(store.withdraw_labels(PERU, "bob", label_id).effective) == [
        ("Peru", False, "bob")
    ]
    history = store.withdraw_labels(PERU, "bob")
    assert list_labels(history.effective) == [("Peru", True, "ann")]
    assert history.events["withdrawn_id"].to_list() == [None, None, None, 3, 2]
    assert run_sql(tmp_path, "SELECT head, judged_true FROM verdicts") == [("Peru", 1)]


@pytest.mark.parametrize("curator", ["bob", None])
@pytest.mark.parametrize("label_id", [1, None])
def test_withdrawal_of_another_curators_label_is_refused(store, curator, label_id):
    history = store.put_label(Label(PERU, True, "populate", "ann"))
    with pytest.raises(LabelConflictError, match="only ann can withdraw"):
        store.withdraw_labels(PERU, curator, label_id)
    assert store.read_history() is history


def test_label_with_stale_version_is_refused(store, tmp_path):
    ReviewLabelStore(tmp_path).put_label(Label(PERU, True, "populate", "ann"), expected_version=0)
    with pytest.raises(LabelConflictError, match="ann judged it true"):
        store.put_label(Label(PERU, False, "populate", "bob"), expected_version=0)
    store.put_label(Label(CHAD, False, "populate", "bob"), expected_version=0)
    history = store.put_label(Label(PERU, False, "populate", "bob"), expected_version=1)
    assert len(history.events) == 3


def test_one_of_several_concurrent_writers_with_one_version_succeeds(tmp_path):
    def put_label(curator):
        ReviewLabelStore(tmp_path).put_label(Label(PERU, True, "populate", str(curator)), 0)

    with ThreadPoolExecutor(8) as executor:
        errors = [each.exception() for each in [executor.submit(put_label, i) for i in range(8)]]
    assert sorted(type(error).__name__ for error in errors) == [
        *["LabelConflictError"] * 7,
        "NoneType",
    ]


@pytest.mark.parametrize("statement", ["DELETE FROM history", "UPDATE history SET curator = 'x'"])
def test_history_table_is_append_only(store, tmp_path, statement):
    store.put_label(Label(PERU, True, "populate"))
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        run_sql(tmp_path, statement)


def test_store_preserves_ids_exactly(store, tmp_path):
    triples = [("007", "1e3", "7"), ("7", "1000", "7.0"), ("it's", '"; --', "a\tb\n𝄞")]
    for triple in triples:
        store.put_label(Label(triple, True, "question"))
    labels = ReviewLabelStore(tmp_path).read_history().effective
    assert labels.select("head", "relation", "tail").rows() == triples


def test_separate_stores_lose_no_concurrent_write(tmp_path):
    def put_label(triple):
        ReviewLabelStore(tmp_path).put_label(Label(triple, True, "question"))

    triples = [(str(i), "r", "t") for i in range(40)]
    with ThreadPoolExecutor(4) as executor:
        list(executor.map(put_label, triples))
    assert set(run_sql(tmp_path, "SELECT head, relation, tail FROM verdicts")) == set(triples)


def test_store_notices_a_restored_backup(store, tmp_path):
    store.put_label(Label(PERU, True, "populate", "ann"))
    backup = (tmp_path / LABEL_FILE).read_bytes()
    store.put_label(Label(CHAD, True, "populate", "ann"))
    (tmp_path / LABEL_FILE).write_bytes(backup)
    ReviewLabelStore(tmp_path).put_label(Label(CHAD, False, "populate", "bob"))
    expected = [("Peru", True, "ann"), ("Chad", False, "bob")]
    assert list_labels(store.read_history().effective) == expected
    assert list_labels(pickle.loads(pickle.dumps(store)).read_history().effective) == expected


def test_released_file_is_read_unchanged_and_migrated_by_the_first_write(store, tmp_path):
    shutil.copy(RELEASED_FILE, tmp_path)
    released_rows = run_sql(tmp_path, "SELECT * FROM verdicts")
    events = store.read_history().events
    assert len(events) == len(released_rows) == 4
    assert (tmp_path / LABEL_FILE).read_bytes() == RELEASED_FILE.read_bytes()
    store.put_label(Label(PERU, True, "populate", "ann"))
    assert ReviewLabelStore(tmp_path).read_history().events[:4].equals(events)
    assert run_sql(tmp_path, "SELECT * FROM verdicts")[:4] == released_rows


def test_store_error_names_a_corrupt_file(store, tmp_path):
    (tmp_path / LABEL_FILE).write_text("not a database, though long enough to have a header")
    with pytest.raises(LabelStoreError, match=r"verdicts.sqlite \(file is not a database\)"):
        store.read_history()


def test_store_refuses_a_newer_schema(store, tmp_path):
    run_sql(tmp_path, "PRAGMA user_version = 2")
    with pytest.raises(LabelStoreError, match="needs a newer factfill"):
        store.put_label(Label(PERU, True, "populate"))
