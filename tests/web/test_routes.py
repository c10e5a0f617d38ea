"""The HTTP API returns the same results as the Python API."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor

import anyio
import polars as pl
import pytest
from fastapi.testclient import TestClient

import factfill
from factfill.features.text_embeddings import TextEmbeddingFeatures
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.inference import review_service
from factfill.runtime.threads import limit_blas_threads
from factfill.storage.review_labels import LABEL_FILE, Label, ReviewLabelStore
from factfill.web import model_loader
from factfill.web.app import create_app
from factfill.web.model_loader import ModelLoader

PERU_JAPAN = {"head": "Peru", "relation": "borders", "tail": "Japan"}
JSON_HEADERS = {"content-type": "application/json"}
FAST_OPTIONS = {"model": "complex", "dim": 4, "epochs": 1, "probabilities": False}


def get_json(client, path, **query):
    response = client.get(f"/api/{path}", params=query)
    assert response.status_code == 200, response.text
    return response.json()


def put_label(client, row, judged_true):
    body = {column: row[column] for column in TRIPLE_COLUMNS} | {"judged_true": judged_true}
    return client.put("/api/verdicts", json=body).raise_for_status().json()


def reload_model(client):
    """Start to load a replaced model, and wait until that has ended."""
    get_json(client, "model")
    client.app.state.loader._load_thread.join()


def list_labeled(model_directory, label):
    return factfill.verdicts(model_directory).filter(judged_true=label).select(TRIPLE_COLUMNS)


def assert_rows_equal(rows, frame):
    assert len(frame) > 0
    assert [{key: row[key] for key in frame.columns} for row in rows] == frame.to_dicts()


@pytest.mark.parametrize(
    "filters", [{}, {"relation": "borders"}, {"entity": "Peru"}, {"mirrors": False}]
)
def test_proposals_match_populate(client, geography_model, filters):
    rows = get_json(client, "proposals", top=20, **filters)["rows"]
    assert_rows_equal(rows, geography_model.populate(top=20, **filters))


def test_labeled_rows_leave_queue_without_shifting_pages(client):
    first_page = get_json(client, "proposals", top=6)
    rows = first_page["rows"]
    put_label(client, rows[0], True)
    assert put_label(client, rows[3], False) == {"accepted": 1, "rejected": 1}
    next_page = get_json(client, "proposals", after=rows[1]["place"], top=3)
    assert next_page == {"rows": [rows[2], rows[4], rows[5]], "remaining": first_page["remaining"]}
    all_rows = get_json(client, "proposals", top=4, judged=True)["rows"]
    assert [row["judged_true"] for row in all_rows] == [True, None, None, False]
    client.delete("/api/verdicts", params={column: rows[0][column] for column in TRIPLE_COLUMNS})
    assert get_json(client, "proposals", top=1)["rows"] == [rows[0] | {"version": 3}]
    assert get_json(client, "proposals", after=10**6) == {"rows": [], "remaining": 0}


def test_suspects_match_audit_with_paths_to_correction(client, geography_model, precomputed_audit):
    rows = get_json(client, "suspects", top=200)["rows"]
    assert_rows_equal(rows, geography_model.audit(top=200))
    assert any(row["paths"] for row in rows)
    for row in rows:
        assert len(row["paths"]) == len(row["evidence"].split("; ") if row["evidence"] else [])
        assert all(path["steps"][-1]["entity"] == row["likelier_tail"] for path in row["paths"])
    filtered_rows = get_json(client, "suspects", relation="borders", entity="Peru")["rows"]
    assert {(row["relation"], "Peru" in row.values()) for row in filtered_rows} == {
        ("borders", True)
    }
    assert get_json(client, "suspects", after=10**6) == {"rows": [], "remaining": 0}


@pytest.mark.parametrize("missing_column", TRIPLE_COLUMNS)
def test_predict_matches_library(client, geography_model, missing_column):
    query = {column: value for column, value in PERU_JAPAN.items() if column != missing_column}
    expected = geography_model.predict(**query, known=True, top=10**6).drop("score").head(10)
    assert_rows_equal(get_json(client, "predict", **query, known=True), expected)


def test_score_search_and_neighbours_match_library(client, geography_model):
    scored = get_json(client, "score", **PERU_JAPAN)
    assert_rows_equal([scored], geography_model.score([tuple(PERU_JAPAN.values())]).drop("score"))
    put_label(client, PERU_JAPAN, False)
    rescored = get_json(client, "score", **PERU_JAPAN)
    assert (rescored["judged_true"], rescored["status"]) == (False, "false")
    assert_rows_equal(get_json(client, "search", text="guinea"), geography_model.search("guinea"))
    assert_rows_equal(
        get_json(client, "neighbours", entity="Peru", top=3),
        geography_model.neighbours("Peru", top=3),
    )


def test_entity_groups_its_stored_triples(client, geography_splits):
    stored = {
        triple for triple in geography_splits.train + geography_splits.valid if "Peru" in triple
    }
    entity = get_json(client, "entity", entity="Peru", top=100)
    actual = {
        ("Peru", group["relation"], other["id"])[:: -1 if group["backwards"] else 1]
        for group in entity["groups"]
        for other in group["others"]
    }
    assert (actual, entity["facts"]) == (stored, len(stored))
    truncated_groups = get_json(client, "entity", entity="Peru", top=1)["groups"]
    assert {len(group["others"]) for group in truncated_groups} == {1}
    assert sum(group["facts"] for group in truncated_groups) == len(stored)


def test_sentence_segments_mark_entity_mentions(text_model_directory):
    with TestClient(
        create_app(ModelLoader(text_model_directory, 1)), base_url="http://localhost"
    ) as client:
        rows = [row for row in get_json(client, "proposals", top=200)["rows"] if row["sentence"]]
    mentions = [
        (segment["text"], row[segment["names"]])
        for row in rows
        for segment in row["sentence_pieces"]
        if segment["names"]
    ]
    assert any("𝄞" in row["sentence"] for row in rows) and len(mentions) > len(rows)
    assert all(text.lower() == name.lower() for text, name in mentions)
    for row in rows:
        assert "".join(segment["text"] for segment in row["sentence_pieces"]) == row["sentence"]


def test_labels_download_as_file(client):
    put_label(client, PERU_JAPAN, False)
    response = client.get("/api/verdicts/file", params={"format": "parquet"})
    assert response.headers["content-disposition"] == 'attachment; filename="verdicts.parquet"'
    table = pl.read_parquet(io.BytesIO(response.content))
    assert table.select(*TRIPLE_COLUMNS, "judged_true").to_dicts() == [
        PERU_JAPAN | {"judged_true": False}
    ]


def test_ntriples_download_omits_rejected_triples(client, model_directory):
    ReviewLabelStore(model_directory).put_label(
        Label(("urn:a", "urn:r", "urn:true"), True, "populate")
    )
    ReviewLabelStore(model_directory).put_label(
        Label(("urn:a", "urn:r", "urn:false"), False, "populate")
    )
    response = client.get("/api/verdicts/file", params={"format": "nt"})
    assert response.text == "<urn:a> <urn:r> <urn:true> .\n"


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("predict?head=Perru&relation=borders", 400, "did you mean 'Peru'"),
        ("predict?head=Peru", 400, "give two of head, relation and tail"),
        ("predict?head=Peru&relation=borders&top=0", 422, "top: Input should be greater"),
        ("proposals?top=1001", 422, "less than or equal to 1000"),
        ("proposals?realtion=borders", 422, "realtion: Extra inputs"),
        ("proposals?after=99999999999999999999", 422, "after: Input should be less"),
        ("score?head=Peru&relation=borders", 422, "tail: Field required"),
        ("entity?entity=%00", 400, "has no entity"),
        ("entity?entity=%20", 400, "has no entity"),
        ("search?text=" + "x" * 5000, 422, "at most 4096 characters"),
        ("populate", 404, "no GET /api/populate; the API has /api/proposals, "),
        ("verdicts/file?format=pdf", 400, "there is no format 'pdf'"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_invalid_query_reports_cause(client, path, status, message):
    response = client.get(f"/api/{path}")
    assert (response.status_code, message in response.json()["detail"]) == (status, True), (
        response.text
    )


@pytest.mark.parametrize(
    ("request_options", "status", "message"),
    [
        ({"json": PERU_JAPAN}, 422, "judged_true: Field required"),
        ({"json": PERU_JAPAN | {"judged_true": "no"}}, 422, "valid boolean"),
        (
            {"json": PERU_JAPAN | {"judged_true": True, "tail": "Jappan"}},
            400,
            "did you mean 'Japan'",
        ),
        ({"content": "{'head': 1}", "headers": JSON_HEADERS}, 422, "double quotes, after 1 char"),
        ({"content": '{"head": "Bogotá"}'.encode("cp1252"), "headers": JSON_HEADERS}, 400, "UTF-8"),
        ({"content": r'{"head": "\ud800"}', "headers": JSON_HEADERS}, 422, "head"),
        ({"data": PERU_JAPAN}, 415, "application/json"),
    ],
)
def test_invalid_label_reports_cause_and_is_not_stored(
    client, model_directory, request_options, status, message
):
    response = client.put("/api/verdicts", **request_options)
    assert (response.status_code, message in response.json()["detail"]) == (status, True), (
        response.text
    )
    assert not (model_directory / LABEL_FILE).exists()


def test_label_store_failure_returns_503(client, model_directory):
    (model_directory / LABEL_FILE).mkdir()
    response = client.put("/api/verdicts", json=PERU_JAPAN | {"judged_true": True})
    assert response.status_code == 503
    assert LABEL_FILE in response.json()["detail"]


def test_replaced_model_is_reloaded_and_labels_persist(
    client, model_directory, geography_splits, mention_dataset
):
    put_label(client, PERU_JAPAN, True)
    before = client.get("/api/model")
    names = pl.DataFrame({"id": ["person0"], "name": ["Ada"]})
    triples = geography_splits.train + [row[:3] for row in mention_dataset.train]
    factfill.train(triples, out=model_directory, entities=names, **FAST_OPTIONS)
    reload_model(client)
    after = client.get("/api/model")
    assert (before.json()["model"], after.json()["model"]) == ("fused", "complex")
    assert before.headers["factfill-model"] != after.headers["factfill-model"]
    assert "--no-probabilities" in client.get("/api/proposals").json()["detail"]
    assert "--no-probabilities" in after.json()["note"]
    assert "--no-probabilities" in get_json(client, "quality")["notes"][0]
    assert get_json(client, "predict", head="Ada", relation="sued")[0]["paths"] == []
    assert (
        "Training recorded no reliability diagram for this model."
        in get_json(client, "quality")["notes"]
    )

    put_label(client, {"head": "Ada", "relation": "sued", "tail": "firm1"}, True)
    assert list_labeled(model_directory, True)["head"].to_list() == ["Peru", "person0"]
    assert [row["head_name"] for row in get_json(client, "verdicts")] == ["Ada", None]


@pytest.mark.parametrize("model_name", ["fused", "transe"])
def test_graph_without_holdout_is_served(client, model_directory, model_name):
    factfill.train(
        [("a", "r", "b"), ("b", "r", "a")], out=model_directory, model=model_name, dim=2, epochs=1
    )
    reload_model(client)
    assert get_json(client, "proposals")["rows"] == []
    assert get_json(client, "predict", head="a", relation="r") == []
    assert get_json(client, "quality")["figures"] == []
    (neighbor,) = get_json(client, "neighbours", entity="a")
    assert (neighbor["id"], neighbor["distance"] is None) == ("b", model_name == "fused")
    assert "500 facts or more" in client.get("/api/suspects").json()["detail"]


def test_requests_do_not_wait_while_model_loads(client, model_directory, monkeypatch):
    load_released = threading.Event()
    load_artifacts = model_loader.load_artifacts

    def load_after_release(directory):
        assert load_released.wait(60), "a request waited for the model"
        return load_artifacts(directory)

    monkeypatch.setattr(model_loader, "load_artifacts", load_after_release)
    old_revision = client.get("/api/model").headers["factfill-model"]
    with (model_directory / "factfill.json").open("a") as manifest:
        manifest.write("\n")
    assert get_json(client, "model")["loading"]
    assert len(get_json(client, "proposals", after=5, top=1, revision=old_revision)["rows"]) == 1
    assert put_label(client, PERU_JAPAN, True) == {"accepted": 1, "rejected": 0}
    load_released.set()
    reload_model(client)
    assert not get_json(client, "model")["loading"]
    stale_page = client.get("/api/proposals", params={"after": 5, "revision": old_revision})
    assert stale_page.status_code == 409
    assert stale_page.headers["factfill-model"] != old_revision


def test_corrupt_replacement_keeps_previous_model(client, model_directory, caplog):
    (model_directory / "factfill.json").write_text("{")
    reload_model(client)
    assert get_json(client, "model")["model"] == get_json(client, "model")["model"] == "fused"
    assert caplog.text.count("still serving the earlier model") == 1


def test_unsupported_method_lists_allowed_methods(client):
    response = client.post("/api/verdicts", json=PERU_JAPAN | {"judged_true": True})
    assert (response.status_code, response.headers["allow"]) == (405, "PUT, DELETE, GET")
    assert "use PUT, DELETE, GET" in response.json()["detail"]


def test_label_is_deleted_by_entity_name(client, model_directory):
    names = pl.DataFrame({"id": ["7"], "name": ["Ada"]})
    factfill.train(
        [("7", "r", "8"), ("8", "r", "9")], out=model_directory, entities=names, **FAST_OPTIONS
    )
    reload_model(client)
    triple = {"head": "Ada", "relation": "r", "tail": 9}
    put_label(client, triple, True)
    assert list_labeled(model_directory, True).rows() == [("7", "r", "9")]
    misspelled = client.delete("/api/verdicts", params=triple | {"head": "Adda"})
    assert "did you mean 'Ada'" in misspelled.json()["detail"]
    assert client.delete("/api/verdicts", params=triple).json() == {"accepted": 0, "rejected": 0}


def test_label_with_unknown_ids_is_editable(client, model_directory):
    unknown_triple = {"head": "Prussia", "relation": "borders", "tail": "Peru"}
    ReviewLabelStore(model_directory).put_label(
        Label(tuple(unknown_triple.values()), True, "populate")
    )
    assert put_label(client, unknown_triple, False) == {"accepted": 0, "rejected": 1}
    assert client.delete("/api/verdicts", params=unknown_triple).json() == {
        "accepted": 0,
        "rejected": 0,
    }


def test_csv_download_escapes_formulas(client, model_directory):
    ReviewLabelStore(model_directory).put_label(
        Label(("=1+1", "borders", "Peru"), True, "populate")
    )
    assert "\n'=1+1," in client.get("/api/verdicts/file", params={"format": "csv"}).text


def test_pending_audit_requests_do_not_block_labels(client, geography_suspects, monkeypatch):
    audit_started = threading.Event()
    audit_released = threading.Event()

    def run_blocking_audit(artifacts, threads):
        assert not audit_started.is_set(), "a second audit began"
        audit_started.set()
        assert audit_released.wait(30), "the label request waited for the audit"
        return geography_suspects

    async def limit_worker_threads():
        anyio.to_thread.current_default_thread_limiter().total_tokens = 2

    monkeypatch.setattr(review_service, "load_suspects", run_blocking_audit)
    client.portal.call(limit_worker_threads)
    with ThreadPoolExecutor(6) as pool:
        pages = pool.map(lambda _: get_json(client, "suspects", top=1), range(6))
        assert audit_started.wait(30)
        for judged_true in (True, False) * 5:
            put_label(client, PERU_JAPAN, judged_true)
        audit_released.set()
        assert [len(page["rows"]) for page in pages] == [1] * 6


def test_concurrent_queries_match_library_and_fit_no_projection(text_model_directory, monkeypatch):
    fit_calls = []
    fit_projection = TextEmbeddingFeatures._fit_projection
    monkeypatch.setattr(
        TextEmbeddingFeatures,
        "_fit_projection",
        lambda *args: fit_calls.append(args) or fit_projection(*args),
    )
    model = factfill.load(text_model_directory, threads=1)
    queries = [
        {side: "Peru", "relation": relation}
        for relation in model.relation_ids
        for side in TRIPLE_COLUMNS[::2]
    ]
    expected = [model.predict(**query).drop("score") for query in queries]
    with TestClient(
        create_app(ModelLoader(text_model_directory, 1)), base_url="http://localhost"
    ) as client:
        assert fit_calls
        fit_calls.clear()
        with limit_blas_threads(), ThreadPoolExecutor(8) as pool:  # as in `run_server`
            responses = list(pool.map(lambda query: get_json(client, "predict", **query), queries))
    assert not fit_calls
    for rows, frame in zip(responses, expected, strict=True):
        assert_rows_equal(rows, frame)


def test_quality_reports_evaluated_triple_count(client, model_directory, geography_splits):
    report = factfill.train(
        geography_splits.train[:300], out=model_directory, dim=4, epochs=1, threads=1
    ).report
    reload_model(client)
    assert report["ranking"]["facts"] > report["held_out"]
    quality = get_json(client, "quality")
    assert f" {report['ranking']['facts']} facts " in quality["summary"]
    assert any("trusted if its MRR reaches" in note for note in quality["notes"])
