"""The latency of `factfill serve`, and the durability of its review labels under SIGKILL.

    python benchmarks/serve.py DIR [--queries 300] [--clients 16] [--verdicts 2000]

DIR is a model directory. A copy of it is served, without its review labels.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np

from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.pipeline.serialization import load_artifacts
from factfill.storage.review_labels import LABEL_FILE, TripleIds

LABEL_FIELDS = (*TRIPLE_COLUMNS, "judged_true")


class Server:
    """`factfill serve` in a subprocess."""

    def __init__(self, directory: Path, *options: str) -> None:
        command = [sys.executable, "-m", "factfill", "serve", str(directory), "--port", "0"]
        self._process = subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True)
        assert self._process.stdout
        with self._process.stdout as stdout:
            self.address = stdout.readline().strip()
        if not self.address:
            raise RuntimeError(f"the server exited with status {self._process.wait()}")
        self.port = urlsplit(self.address).port

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.kill()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def connect(self) -> closing[HTTPConnection]:
        return closing(HTTPConnection("127.0.0.1", self.port, timeout=120))


def send_request(connection: HTTPConnection, method: str, path: str, body: object = None) -> bytes:
    content = None if body is None else json.dumps(body).encode()
    connection.request(method, f"/api/{path}", content, {"Content-Type": "application/json"})
    response = connection.getresponse()
    response_body = response.read()
    if response.status != 200:
        raise RuntimeError(f"{method} {path} returned {response.status}: {response_body.decode()}")
    return response_body


def measure_latencies(directory: Path, triples: list[TripleIds]) -> dict[str, list[float]]:
    """Return the milliseconds of each request type for each triple, without a warmup."""
    latencies: dict[str, list[float]] = {}
    with Server(directory) as server, server.connect() as connection:
        send_request(connection, "GET", "model")
        for head, relation, tail in triples:
            for name, path, query in (
                ("predict a tail", "predict", {"head": head, "relation": relation}),
                ("predict a head", "predict", {"relation": relation, "tail": tail}),
                ("predict a relation", "predict", {"head": head, "tail": tail}),
                ("score", "score", {"head": tail, "relation": relation, "tail": head}),
                ("search", "search", {"text": head[:5]}),
                ("an entity's facts", "entity", {"entity": head}),
                ("neighbours", "neighbours", {"entity": head}),
                ("50 proposals", "proposals", {"relation": relation}),
            ):
                start = time.perf_counter()
                send_request(connection, "GET", f"{path}?{urlencode(query)}")
                latencies.setdefault(name, []).append(1000 * (time.perf_counter() - start))
    return latencies


def submit_labels_and_kill(
    directory: Path, triples: list[TripleIds], client_count: int
) -> tuple[set[tuple], set[tuple]]:
    """Label `triples` from concurrent clients, and kill the server when half are confirmed.

    Returns the labels that it confirmed, and those that a restarted server has.
    """
    labels = [(*triple, i % 3 > 0) for i, triple in enumerate(triples)]
    confirmed: set[tuple] = set()
    kill_event = threading.Event()

    def run_client(index: int) -> None:
        try:
            with suppress(ConnectionError, HTTPException), server.connect() as connection:
                for label in labels[index::client_count]:
                    body = dict(zip(LABEL_FIELDS, label, strict=True))
                    send_request(connection, "PUT", "verdicts", body)
                    confirmed.add(label)
                    if 2 * len(confirmed) >= len(labels):
                        kill_event.set()
        finally:
            kill_event.set()  # a failed client must not block the main thread

    with Server(directory) as server, ThreadPoolExecutor(client_count) as executor:
        results = executor.map(run_client, range(client_count))
        kill_event.wait()
        server.kill()
        list(results)
    with Server(directory) as restarted_server, restarted_server.connect() as connection:
        lines = send_request(connection, "GET", "verdicts/file?format=jsonl").splitlines()
    return confirmed, {tuple(row[key] for key in LABEL_FIELDS) for row in map(json.loads, lines)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directory", type=Path, help="a model directory")
    parser.add_argument("--queries", type=int, default=300, help="per request type")
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--verdicts", type=int, default=2000)
    options = parser.parse_args()
    split = load_artifacts(options.directory).split
    triples = split.graph.decode_triples(split.known_triples).rows()
    random.Random(0).shuffle(triples)

    with tempfile.TemporaryDirectory() as temporary_directory:
        copy = Path(temporary_directory, "model")
        shutil.copytree(options.directory, copy, ignore=shutil.ignore_patterns(f"{LABEL_FILE}*"))
        print(f"{'ms':20} {'median':>7} {'95%':>7} {'max':>7}")
        for name, latencies in measure_latencies(copy, triples[: options.queries]).items():
            print(f"{name:20}", *(f"{ms:7.1f}" for ms in np.percentile(latencies, [50, 95, 100])))
        labeled_triples = triples[: options.verdicts]
        confirmed, stored = submit_labels_and_kill(copy, labeled_triples, options.clients)
    print(
        f"{options.clients} clients had {len(confirmed):,} verdicts confirmed before the kill; "
        f"{len(confirmed - stored)} were lost, and {len(stored - confirmed)} more were stored"
    )
    sys.exit(bool(confirmed - stored))


if __name__ == "__main__":
    main()
