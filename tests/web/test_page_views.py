"""The Explore, Verdicts, Quality and API views, and the HTML report, in a real browser."""

import json
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect

import factfill
from factfill.cli import main
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.pipeline.serialization import load_artifacts, save_artifacts
from factfill.storage.review_labels import LABEL_FILE, Label, ReviewLabelStore

TOKEN = "sixteen-letters-or-more"


def list_labeled(model_directory, label):
    return factfill.verdicts(model_directory).filter(judged_true=label).select(TRIPLE_COLUMNS)


def format_triples(rows):
    return [" ".join(triple) for triple in rows.select(TRIPLE_COLUMNS).rows()]


def test_search_opens_entity_page_with_label_toggles(
    page, model_directory, geography_model, start_server
):
    page.goto(f"{start_server(model_directory)}#/explore")
    page.get_by_role("combobox", name="Find an entity").press_sequentially("niger")
    expect(page.get_by_role("option").locator("bdi")).to_have_text(
        geography_model.search("niger")["id"].to_list()
    )
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Niger")
    proposals = geography_model.populate(entity="Niger", top=5)
    expect(page.locator(".triple-list .triple")).to_have_text(format_triples(proposals))
    expect(page.locator(".triple-groups .chip")).to_have_count(len(geography_model.facts("Niger")))
    expect(page.locator(".neighbors a")).to_have_text(
        geography_model.neighbours("Niger")["id"].to_list()
    )

    false_toggle = page.get_by_role("button", name="False").first
    false_toggle.click()
    expect(false_toggle).to_have_attribute("aria-pressed", "true")
    assert format_triples(list_labeled(model_directory, False)) == format_triples(proposals)[:1]
    false_toggle.click()
    expect(false_toggle).to_have_attribute("aria-pressed", "false")
    assert list_labeled(model_directory, False).is_empty()


def test_query_form_predicts_and_scores(page, model_directory, geography_model, start_server):
    page.goto(f"{start_server(model_directory)}#/explore")

    def submit_query(*values):
        for name, text in zip(("Head", "Relation", "Tail"), values, strict=True):
            page.get_by_role("combobox", name=name).fill(text)
        page.keyboard.press("Escape")
        page.get_by_role("button", name="Ask").click()

    submit_query("", "borders", "Peru")
    expected = geography_model.predict(relation="borders", tail="Peru")
    expect(page.locator(".triple-list .triple")).to_have_text(format_triples(expected))
    submit_query("Peru", "borders", "Japan")
    expect(page.locator(".triple-list .triple")).to_have_text(["Peru borders Japan"])
    submit_query("Perru", "", "Japan")
    expect(page.get_by_role("alert")).to_contain_text("did you mean 'Peru'")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Peru borders Japan")


def test_page_shows_relation_names_and_short_iris(page, tmp_path, start_server):
    oak, elm, wood, near, grows = (
        f"http://example.org/{id}" for id in ["oak", "elm", "wood", "near", "P1"]
    )
    factfill.train(
        [(oak, near, elm), (oak, grows, wood), (elm, near, wood)],
        out=tmp_path,
        relations=pl.DataFrame({"id": [grows], "name": ["grows in"]}),
        model="complex",
        dim=2,
        epochs=1,
    )
    url = start_server(tmp_path)
    page.goto(f"{url}#/explore?entity={oak}")
    expect(page.locator(".triple-groups dt")).to_have_text(["grows in", "near"])
    expect(page.locator(".triple-groups .chip")).to_have_text(["wood", "elm"])
    for relation, text in ((grows, "oak grows in elm"), (near, "oak near elm")):
        page.goto(f"{url}#/explore?head={oak}&relation={relation}&tail={elm}")
        expect(page.locator(".triple-list .triple")).to_have_text(text)


def test_token_authorizes_page_and_download(page, model_directory, start_server):
    ReviewLabelStore(model_directory).put_label(Label(("Peru", "borders", "Japan"), False, "audit"))
    url = start_server(model_directory, TOKEN)
    page.goto(f"{url}#token=wrong")
    expect(page.get_by_role("alert")).to_contain_text("That token is wrong")
    expect(page).to_have_title("Token · factfill")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator("#label-counts")).to_have_text("0 true1 false")

    page.evaluate("sessionStorage.clear()")
    page.goto(f"{url}#token={TOKEN}")
    expect(page).to_have_url(f"{url}#/review")
    page.get_by_role("link", name="Verdicts").click()
    expect(page.locator(".labeled li")).to_contain_text("Peru borders JapanAudit")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert pl.read_csv(download.value.path()).row(0)[:4] == ("Peru", "borders", "Japan", False)


def test_cross_origin_page_cannot_read_or_write(page, model_directory, start_server, tmp_path):
    url = start_server(model_directory)
    fetch_script = """async (api) => {
        const body = '{"head": "Peru", "relation": "borders", "tail": "Chad", "judged_true": true}';
        const headers = { "Content-Type": "application/json" };
        const variants = [{}, { mode: "no-cors" }, { method: "PUT", headers, body }];
        const requests = variants.map((options) => fetch(api, options));
        return (await Promise.allSettled(requests)).map(({ status }) => status);
    }"""
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as other_server:
        threading.Thread(target=other_server.handle_request).start()
        page.goto(f"http://127.0.0.1:{other_server.server_port}/")
        assert page.evaluate(fetch_script, f"{url}api/verdicts") == ["rejected"] * 3
    assert not (model_directory / LABEL_FILE).exists()
    page.goto(url)
    assert page.evaluate(fetch_script, f"{url}api/verdicts") == ["fulfilled"] * 3


def test_api_view_lists_operations_and_sends_request(page, model_directory, start_server):
    url = start_server(model_directory)
    paths = page.request.get(f"{url}openapi.json").json()["paths"]
    page.goto(f"{url}docs")
    expect(page.locator(".operation")).to_have_count(sum(map(len, paths.values())))
    search = page.locator(".operation", has_text="/api/search")
    search.locator("summary").click()
    search.locator("[name=text]").fill("peru")
    search.get_by_role("button", name="Send").click()
    expect(search.locator("pre")).to_contain_text('"id": "Peru"')
    expect(search.locator(".fields")).to_contain_text("Gives list of Match")


def test_quality_view_renders_recorded_sections_and_notes_absent_ones(
    page, model_directory, start_server
):
    artifacts = load_artifacts(model_directory)
    bins = [
        {"stated": 0.1, "observed": 0.2, "rows": 90},
        {"stated": 0.9, "observed": 0.8, "rows": 1},
    ]
    by_relation = {
        "borders": {"facts": 1200, "fused": 0.5, "frequency": 0.125, "trusted": True},
        "city_in": {"facts": 30, "fused": 0.75, "frequency": 1.0, "trusted": False},
    }
    fake_report = {
        "calibration": {"reliability": bins, "curve": {"precision": [1, 0.5], "recall": [0.3, 1]}},
        "ranking": {"by_relation": by_relation},
        "checks": [{"epoch": 1, "mrr": 0.4}, {"epoch": 2, "mrr": 0.4}],
    }
    save_artifacts(replace(artifacts, report=artifacts.report | fake_report), model_directory)
    page.goto(f"{start_server(model_directory)}#/quality")
    expect(page.locator("figure h2")).to_have_text(
        ["Reliability", "Precision and recall", "Training"]
    )
    expect(
        page.get_by_role("img", name="90 rows given 10%: 20% true; 1 row given 90%")
    ).to_be_visible()
    page.get_by_role("button", name="MRR", exact=True).click()
    cells = ["city_in", "30", "0.750", "1.000", "No", "borders", "1,200", "0.500", "0.125", "Yes"]
    expect(page.locator("tbody tr > *")).to_have_text(cells)
    expect(page.locator(".notes")).not_to_contain_text("recorded no")

    empty_report = {"calibration": None, "ranking": None, "checks": []}
    save_artifacts(replace(artifacts, report=artifacts.report | empty_report), model_directory)
    page.get_by_role("button", name="Show the new one").click()
    expect(page.get_by_text("Training recorded no")).to_have_count(4)
    expect(page.locator("figure")).to_have_count(0)


@pytest.fixture(scope="module")
def evaluation_arguments(mention_dataset, tmp_path_factory):
    """A model and a test file that suit every task, with markup in a relation's id."""
    directory = tmp_path_factory.mktemp("evaluation")
    train, test = (
        [
            (head, relation.replace("sued", "</script><u>sued"), *rest)
            for head, relation, *rest in rows
        ]
        for rows in (mention_dataset.train, mention_dataset.test)
    )
    factfill.train(
        train, out=directory / "model", model="complex", dim=4, max_epochs=3, probabilities=False
    )
    (directory / "test.tsv").write_text(
        "".join("\t".join(map(str, row[:4])) + "\n" for row in test)
    )
    return [str(directory / "model"), str(directory / "test.tsv")]


@pytest.mark.parametrize(
    ("task", "metric", "chart_count"),
    [
        ("entity", "mrr", 1),
        ("relation", "mrr", 1),
        ("classify", "accuracy", 3),
        ("confidence", "mse", 1),
    ],
)
def test_html_report_is_self_contained(
    page, evaluation_arguments, tmp_path, capsys, task, metric, chart_count
):
    report = tmp_path / "report.html"
    requests = []
    with pytest.raises(SystemExit, match="0"):
        main(["evaluate", *evaluation_arguments, "--task", task, "--json", "--report", str(report)])
    results = json.loads(capsys.readouterr().out)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    expect(page.locator(".metrics strong").first).to_have_text(
        f"{results.get('filtered', results)[metric]:.3f}"
    )
    expect(page.locator(".chart")).to_have_count(chart_count)
    for relation in results.get("by_relation", []):
        expect(page.get_by_role("rowheader", name=relation, exact=True)).to_be_visible()
    assert requests == [report.as_uri()]


@pytest.mark.parametrize(("sample_size", "is_sample"), [("5", True), ("60", False)])
def test_html_report_notes_sampling(evaluation_arguments, tmp_path, sample_size, is_sample):
    report = tmp_path / "report.html"
    with pytest.raises(SystemExit, match="0"):
        main(["evaluate", *evaluation_arguments, "--sample", sample_size, "--report", str(report)])
    text = report.read_text(encoding="utf-8")
    assert f"on {sample_size} facts" in text
    assert ("a random sample of the 60 test facts" in text) == is_sample
    assert "has a standard error of 0." in text
    assert "With --task classify" in text


def test_invalid_report_path_is_rejected_before_loading_model(tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["evaluate", "no model", "no test", "--report", str(tmp_path / "report.pdf")])
    assert ".html" in capsys.readouterr().err


def test_model_without_probabilities_shows_none(page, evaluation_arguments, start_server):
    page.goto(
        f"{start_server(Path(evaluation_arguments[0]))}#/explore?head=person0&relation=founded"
    )
    expect(page.locator(".results .page-header p")).to_contain_text("has no probability")
    expect(page.locator(".triple-list > li")).to_have_count(10)
    page.get_by_role("link", name="Review").click()
    expect(page.get_by_role("alert")).to_contain_text("--no-probabilities")
