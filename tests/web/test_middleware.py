"""Access control and size limits. Requests go directly to the application, with no socket."""

import pytest
from fastapi.testclient import TestClient

from factfill.errors import FactfillError
from factfill.storage.review_labels import LABEL_FILE
from factfill.web.app import create_app
from factfill.web.middleware import MAX_BODY_BYTES, MAX_QUERY_BYTES
from factfill.web.model_loader import ModelLoader
from factfill.web.server import resolve_token

LABEL = {"head": "Peru", "relation": "borders", "tail": "Japan", "judged_true": True}
TOKEN = "sixteen-letters-or-more"


def test_same_origin_request_is_accepted_for_loopback_hosts(client):
    for host in ("localhost", "LOCALHOST:9000", "127.0.0.1:8765", "[::1]:8765", "[::1]"):
        headers = {"host": host, "origin": f"http://{host}", "sec-fetch-site": "same-origin"}
        assert client.put("/api/verdicts", json=LABEL, headers=headers).status_code == 200


def test_cross_origin_request_is_rejected(client, model_directory):
    for headers, message in [
        ({"host": "other.example:8765"}, "not 'other.example:8765'; other hosts need --token"),
        ({"host": "localhost.other.example"}, "accepts localhost"),
        ({"host": "127.0.0.1.other.example:8765"}, "accepts localhost"),
        ({"origin": "http://other.example"}, "cross-origin"),
        ({"origin": "http://localhost:3000"}, "cross-origin"),
        ({"origin": "null"}, "cross-origin"),
        ({"sec-fetch-site": "cross-site"}, "cross-origin"),
        ({"sec-fetch-site": "same-site"}, "cross-origin"),
    ]:
        for method in ("GET", "PUT", "DELETE", "OPTIONS"):
            response = client.request(method, "/api/verdicts", json=LABEL, headers=headers)
            assert response.status_code == 403
            assert message in response.json()["detail"]
            assert "access-control-allow-origin" not in response.headers
    assert not (model_directory / LABEL_FILE).exists()


def test_token_is_required_by_every_operation(model_directory):
    client = TestClient(
        create_app(ModelLoader(model_directory, 1), TOKEN), base_url="http://lab.example"
    )
    assert client.get("/").status_code == 200
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method in methods:
            assert client.request(method, path).status_code == 401
    for authorization, status in [
        (f"Bearer {TOKEN}", 200),
        (f"bearer {TOKEN}", 200),
        (f"Bearer {TOKEN[:-1]}", 401),
        (TOKEN, 401),
        ("Bearer é", 401),
    ]:
        response = client.get("/api/model", headers={"authorization": authorization.encode()})
        assert response.status_code == status


def test_token_is_generated_for_non_loopback_host():
    assert [resolve_token(host, None) for host in ("127.0.0.1", "::1", "localhost")] == [None] * 3
    tokens = {
        resolve_token(host, None) for host in ("0.0.0.0", "::", "", "192.0.2.1", "lab.example")
    }
    assert len(tokens) == 5
    assert all(resolve_token("127.0.0.1", token) == token for token in tokens)
    for invalid_token in ("", "short", "long enough but with spaces"):
        with pytest.raises(FactfillError, match="16 or more"):
            resolve_token("0.0.0.0", invalid_token)


def test_oversized_request_is_rejected(client):
    for response, status, message in [
        (client.put("/api/verdicts", content=b" " * (MAX_BODY_BYTES + 1)), 413, "65,536 bytes"),
        (client.put("/api/verdicts", content=iter([b"{}"])), 411, "Content-Length"),
        (client.get("/api/search?text=" + "x" * MAX_QUERY_BYTES), 414, "32,768 bytes"),
    ]:
        assert response.status_code == status
        assert message in response.json()["detail"]


def test_every_response_has_content_security_policy(client):
    for path in ("/", "/static/main.js", "/api/model", "/api/score", "/nothing"):
        policy = client.get(path).headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
