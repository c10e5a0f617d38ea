"""A model directory per test, servers for it, and a browser."""

import os
import runpy
import shutil
import threading
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest
import uvicorn
from fastapi.testclient import TestClient
from playwright.sync_api import expect, sync_playwright
from typer.main import get_command

import factfill
from factfill.cli.app import app as cli_app
from factfill.cli.messages import MessageFormatter
from factfill.demo.experiment import write_sample_files
from factfill.inference import review_service
from factfill.pipeline.error_detection import find_triple_errors
from factfill.pipeline.serialization import load_artifacts
from factfill.web.app import create_app
from factfill.web.model_loader import ModelLoader
from factfill.web.server import SHUTDOWN_TIMEOUT_SECONDS, create_listener

ROOT = Path(__file__).parents[2]
NO_BROWSER_MESSAGE = (
    "these tests need Chromium; run: sudo apt-get install chromium, "
    "or set FACTFILL_CHROMIUM to the path of Chromium or Chrome"
)
TIMEOUT_MS = 60_000
FIREFOX_PREFERENCES = {  # no background connections; the tests use only IP addresses
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "dom.push.connection.enabled": False,
}


def create_cli_app(model_directory, token=None):
    """Create the application as `factfill serve` does."""
    return create_app(
        ModelLoader(model_directory, 1), token, MessageFormatter(get_command(cli_app))
    )


@pytest.fixture
def model_directory(geography_model, tmp_path):
    geography_model.save(tmp_path / "model")
    return tmp_path / "model"


@pytest.fixture(scope="session")
def serve_benchmark():
    """The names of benchmarks/serve.py, which runs `factfill serve` in a subprocess."""
    return SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks" / "serve.py")))


@pytest.fixture(scope="session")
def geography_suspects(geography_splits, geography_model):
    return find_triple_errors(load_artifacts(geography_splits.model_directory), threads=1)


@pytest.fixture
def precomputed_audit(geography_suspects, monkeypatch):
    """Share one real audit between the tests, for servers in this process."""
    monkeypatch.setattr(review_service, "load_suspects", lambda *_: geography_suspects)


@pytest.fixture(scope="session")
def text_model_directory(tmp_path_factory):
    """A model trained with descriptions, and a corpus whose lines start with markup."""
    directory = tmp_path_factory.mktemp("text")
    facts, entities, corpus = write_sample_files(directory)
    lines = corpus.read_text("utf-8").splitlines()
    corpus.write_text("".join(f"Note 𝄞 <b>é</b> {line}\n" for line in lines), "utf-8")
    factfill.train(
        pl.read_csv(facts, separator="\t").sample(fraction=0.8, seed=0),
        out=directory / "model",
        entities=entities,
        corpus=corpus,
        encoder="words",
        plan="quick",
        dim=16,
        epochs=4,
        threads=1,
    )
    return directory / "model"


@pytest.fixture(scope="session")
def namesake_model(tmp_path_factory):
    """A country that contains 140 towns, with IRIs as ids. Towns 0 and 1 are both Springfield."""
    towns = [f"http://example.org/T{i}" for i in range(140)]
    country = "http://example.org/C"
    names = ["Springfield", "Springfield", "Łódź", *(f"Town {i}" for i in range(3, 140))]
    return factfill.train(
        [(country, "contains", town) for town in towns]
        + [(town, "near", towns[i - 1]) for i, town in enumerate(towns)],
        out=tmp_path_factory.mktemp("namesakes") / "model",
        entities=pl.DataFrame({"id": [country, *towns], "name": ["Freedonia", *names]}),
        model="complex",
        dim=4,
        epochs=1,
        probabilities=False,
        threads=1,
    )


@pytest.fixture
def namesake_directory(namesake_model, tmp_path):
    namesake_model.save(tmp_path / "namesakes")
    return tmp_path / "namesakes"


@pytest.fixture
def client(model_directory):
    with TestClient(create_cli_app(model_directory), base_url="http://localhost:8765") as client:
        yield client


@pytest.fixture
def start_server():
    """Return a function that serves a model directory from a thread, and returns the URL."""
    servers = []

    def start_server(model_directory, token=None):
        app = create_cli_app(model_directory, token)
        config = uvicorn.Config(
            app, log_config=None, ws="none", timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS
        )
        listener = create_listener("127.0.0.1", 0)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        servers.append((server, thread))
        return f"http://127.0.0.1:{listener.getsockname()[1]}/"

    yield start_server
    for server, thread in servers:
        server.should_exit = True
        thread.join()


def launch_chromium(playwright):
    chromium = runpy.run_path(str(ROOT / "dev.py"))["find_chromium"]()
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(NO_BROWSER_MESSAGE)
    return playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


def launch_firefox(playwright):
    """Drive the installed Firefox through WebDriver BiDi."""
    return playwright.firefox.launch(
        channel="moz-firefox",
        executable_path=shutil.which("firefox-esr") or shutil.which("firefox"),
        firefox_user_prefs=FIREFOX_PREFERENCES,
    )


@pytest.fixture(scope="module")
def browser():
    """Chromium, or Firefox if FACTFILL_BROWSER is "firefox"."""
    launchers = {"chromium": launch_chromium, "firefox": launch_firefox}
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        yield launchers[os.environ.get("FACTFILL_BROWSER", "chromium")](playwright)


@pytest.fixture
def open_page(browser):
    """Return a function that opens a page with its own storage, as another curator would.

    A script error, a policy violation or a remote request fails the test.
    """
    pages = []
    errors = []

    def check_console_message(message):
        if "Security Policy" in message.text:
            errors.append(message.text)

    def check_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "file:", "blob:")):
            errors.append(request.url)

    def open_page():
        page = browser.new_page()
        page.set_default_timeout(TIMEOUT_MS)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", check_console_message)
        page.on("request", check_request)
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.context.close()
    assert errors == []


@pytest.fixture
def page(open_page):
    return open_page()
