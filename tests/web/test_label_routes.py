"""The HTTP API for several curators: versions, withdrawals, changes, filters and names."""

import io
import random

import polars as pl
import pytest
from fastapi.testclient import TestClient

import factfill
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.web.app import create_app
from factfill.web.model_loader import ModelLoader

NAMESPACE = "http://example.org/"


def build_triple(head, tail, relation="near"):
    return {"head": f"{NAMESPACE}{head}", "relation": relation, "tail": f"{NAMESPACE}{tail}"}


@pytest.fixture
def client(namesake_directory):
    app = create_app(ModelLoader(namesake_directory, 1))
    with TestClient(app, base_url="http://localhost/api") as client:
        yield client


def put_label(client, triple, judged_true, **fields):
    return client.put("verdicts", json=triple | {"judged_true": judged_true} | fields)


def get_json(client, path, **query):
    return client.get(path, params=query).raise_for_status().json()


def test_stale_write_and_foreign_withdrawal_conflict(client, namesake_directory):
    triple = build_triple("T0", "T5")
    context = {"curator": "Ann", "comment": "on the map", "probability": 0.5, "evidence": "a path"}
    saved = put_label(client, triple, True, version=0, **context).json()
    assert (saved["id"], saved["fact"]["version"], saved["fact"]["state"]) == (1, 1, "waiting")
    assert factfill.verdicts(namesake_directory, history=True).select(*context).to_dicts() == [
        context
    ]

    stale = put_label(client, triple, False, curator="Bob", version=0)
    assert (stale.status_code, "Ann judged it true" in stale.json()["detail"]) == (409, True)
    for fields in ({"curator": "Bob"}, {"curator": "Bob", "id": 1}, {}):
        assert client.delete("verdicts", params=triple | fields).status_code == 409
    assert put_label(client, triple, False, curator="Bob", version=1).json()["id"] == 2
    fact = client.delete("verdicts", params=triple | {"curator": "Bob", "id": 2}).json()["fact"]
    assert (fact["judged_true"], fact["curator"], fact["version"]) == (True, "Ann", 3)


def test_requests_without_curator_return_only_counts(client):
    triple = build_triple("T0", "T5")
    assert put_label(client, triple, True).json() == {"accepted": 1, "rejected": 0}
    assert put_label(client, triple, False).json() == {"accepted": 0, "rejected": 1}
    assert client.delete("verdicts", params=triple).json() == {"accepted": 0, "rejected": 0}


def test_changes_and_filters_match_naive_history(client):
    rng = random.Random(0)
    standing = {tail: [] for tail in ("T3", "T4", "T5", "T6", "T7")}
    replica = {}
    cursor = 0
    for _ in range(30):
        tail = rng.choice(list(standing))
        curator = rng.choice(["Ann", "Bob"])
        triple = build_triple("T0", tail)
        if rng.random() < 0.7:
            judged_true = rng.random() < 0.5
            put_label(client, triple, judged_true, curator=curator).raise_for_status()
            standing[tail].append((curator, judged_true))
        else:
            client.delete("verdicts", params=triple | {"curator": curator})
            standing[tail] = [label for label in standing[tail] if label[0] != curator]
        if rng.random() < 0.3:
            changes = get_json(client, "verdicts/changes", after=cursor, top=2)
            replica |= {row["tail"]: row for row in changes["rows"]}
            cursor = changes["last_event_id"]
    changes = get_json(client, "verdicts/changes", after=cursor)
    replica |= {row["tail"]: row for row in changes["rows"]}
    standing = {f"{NAMESPACE}{tail}": labels for tail, labels in standing.items() if labels}
    assert {
        tail: (row["curator"], row["judged_true"])
        for tail, row in replica.items()
        if row["judged_true"] is not None
    } == {tail: labels[-1] for tail, labels in standing.items()}

    for query, predicate in [
        ({"judged_true": False}, lambda labels: not labels[-1][1]),
        ({"curator": "Ann"}, lambda labels: "Ann" in dict(labels)),
        ({"disagreements": True}, lambda labels: len(set(dict(labels).values())) > 1),
        ({"state": "waiting", "relation": "near", "text": "spring"}, lambda labels: True),
        ({"state": "applied"}, lambda labels: False),
        ({"text": "example"}, lambda labels: False),
    ]:
        rows = get_json(client, "verdicts", **query)
        assert {row["tail"]: len(row["other_verdicts"]) + 1 for row in rows} == {
            tail: len(dict(labels)) for tail, labels in standing.items() if predicate(labels)
        }
    event_ids = [row["id"] for row in get_json(client, "verdicts/history")]
    assert event_ids == list(range(changes["last_event_id"], 0, -1))


def test_empty_history_is_searchable(client):
    for path in ("verdicts", "verdicts/history"):
        assert get_json(client, path, text="town", curator="Ann", disagreements=True) == []
    assert get_json(client, "verdicts/changes") == {"rows": [], "last_event_id": 0}


def test_download_has_entity_names(client):
    put_label(client, build_triple("T0", "T2"), True)
    table = pl.read_csv(io.BytesIO(client.get("verdicts/file?format=csv").content))
    assert table.select("head_name", "tail_name").rows() == [("Springfield", "Łódź")]


def test_entity_pages_skip_no_triple_when_one_is_rejected(client):
    query = {"entity": "Freedonia", "relation": "contains", "top": 100}
    (first,) = get_json(client, "entity", **query)["groups"]
    rejected = (f"{NAMESPACE}C", "contains", first["others"][0]["id"])
    put_label(client, dict(zip(TRIPLE_COLUMNS, rejected, strict=True)), False)
    (second,) = get_json(client, "entity", after=first["others"][-1]["id"], **query)["groups"]
    assert [(group["facts"], group["remaining"]) for group in (first, second)] == [
        (140, 40),
        (139, 0),
    ]
    assert len({other["id"] for other in first["others"] + second["others"]}) == 140
