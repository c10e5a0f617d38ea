"""The SQLite schema of the label history, and the migration from the released one."""

import sqlite3

from factfill.storage.label_history import EVENT_SCHEMA

SCHEMA_VERSION = 1
"""In `PRAGMA user_version`. Version 0 is an empty file, or has the table `verdicts` alone."""

_CREATE_HISTORY = """
CREATE TABLE history (
    id INTEGER PRIMARY KEY,
    head TEXT NOT NULL,
    relation TEXT NOT NULL,
    tail TEXT NOT NULL,
    judged_true INTEGER CHECK (judged_true IN (0, 1)),
    withdrawn_id INTEGER UNIQUE REFERENCES history,
    timestamp INTEGER NOT NULL,
    origin TEXT NOT NULL,
    curator TEXT,
    comment TEXT,
    probability REAL,
    evidence TEXT,
    CHECK ((judged_true IS NULL) != (withdrawn_id IS NULL))
)"""
_CREATE_TRIGGER = """
CREATE TRIGGER forbid_{0} BEFORE {0} ON history
BEGIN SELECT RAISE(ABORT, 'the history is append-only'); END"""
# The view also makes an older release fail, instead of writing to a table that nobody reads.
_CREATE_VIEW = """
CREATE VIEW verdicts AS
SELECT head, relation, tail, judged_true, origin,
    strftime('%Y-%m-%dT%H:%M:%SZ', timestamp / 1000000, 'unixepoch') AS judged_at
FROM history
WHERE id IN (
    SELECT max(id) FROM history
    WHERE withdrawn_id IS NULL
        AND id NOT IN (SELECT withdrawn_id FROM history WHERE withdrawn_id IS NOT NULL)
    GROUP BY head, relation, tail
)"""
_VERSION_0_EVENTS = """
SELECT rowid AS id, head, relation, tail, judged_true, NULL AS withdrawn_id,
    strftime('%s', judged_at) * 1000000 AS timestamp, origin,
    NULL AS curator, NULL AS comment, NULL AS probability, NULL AS evidence
FROM verdicts"""
_COLUMNS = ", ".join(EVENT_SCHEMA)
INSERT_EVENT = f"INSERT INTO history ({_COLUMNS}) VALUES ({', '.join('?' * len(EVENT_SCHEMA))})"


def read_events(connection: sqlite3.Connection, min_id: int) -> list[tuple[object, ...]]:
    """Return the events from `min_id` on. A version-0 file is read without being modified."""
    if _read_schema_version(connection):
        source = "history"
    elif has_version_0_table(connection):
        source = f"({_VERSION_0_EVENTS})"
    else:
        return []
    query = f"SELECT {_COLUMNS} FROM {source} WHERE id >= ? ORDER BY id"
    return connection.execute(query, [min_id]).fetchall()


def upgrade_schema(connection: sqlite3.Connection) -> None:
    """Create or migrate the schema, inside the caller's transaction."""
    if _read_schema_version(connection):
        return
    connection.execute(_CREATE_HISTORY)
    if has_version_0_table(connection):
        connection.execute(f"INSERT INTO history ({_COLUMNS}) {_VERSION_0_EVENTS}")
        connection.execute("ALTER TABLE verdicts RENAME TO verdicts_version_0")
    for operation in ("update", "delete"):
        connection.execute(_CREATE_TRIGGER.format(operation))
    connection.execute(_CREATE_VIEW)
    connection.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")


def _read_schema_version(connection: sqlite3.Connection) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > SCHEMA_VERSION:
        raise sqlite3.NotSupportedError(f"its version {version} needs a newer factfill")
    return version


def has_version_0_table(connection: sqlite3.Connection) -> bool:
    """Return whether the file has that table, which the migration keeps under another name."""
    query = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name GLOB 'verdicts*'"
    return connection.execute(query).fetchone() is not None
