"""The Review and Audit views, in a real browser."""

import subprocess
import sys
import time

import polars as pl
import pytest
from playwright.sync_api import expect

import factfill
from factfill.features.extractions import ExtractionFeatures
from factfill.graph.triples import TRIPLE_COLUMNS, to_triple_frame
from factfill.inference import review_service
from factfill.pipeline.serialization import load_artifacts
from factfill.storage.review_labels import LABEL_FILE


def list_triples(rows):
    return rows.select(TRIPLE_COLUMNS).rows()


def expect_selected(page, triple):
    expect(page.locator(".card h2")).to_have_text(" ".join(triple))


def press_keys(page, triples, keys):
    """Press one key per selected triple, and wait until the next triple is selected."""
    for triple, key in zip(triples, keys, strict=False):
        expect_selected(page, triple)
        page.keyboard.press(key)
    expect_selected(page, triples[len(keys)])


def test_labels_survive_restart_and_reach_update(
    page, model_directory, geography_model, precomputed_audit, start_server, serve_benchmark
):
    proposals, suspects = (
        list_triples(geography_model.populate()),
        list_triples(geography_model.audit()),
    )
    page.goto(f"{start_server(model_directory)}#/audit")  # in-process, for the precomputed audit
    press_keys(page, suspects, "ra")

    with serve_benchmark.Server(model_directory) as server:
        page.goto(server.address)
        press_keys(page, proposals, "ara")
        page.keyboard.press("u")
        expect_selected(page, proposals[2])
        expect(page.locator("#label-counts")).to_have_text("2 true2 false")

    page.keyboard.press("a")
    expect(page.locator("#toasts")).to_contain_text("Not saved: the server does not answer")
    expect_selected(page, proposals[2])

    with serve_benchmark.Server(model_directory, "--port", str(server.port)):
        press_keys(page, proposals[2:], "r")
        page.reload()
        expect_selected(page, proposals[3])
        expect(page.locator("#label-counts")).to_have_text("2 true3 false")
        labels = factfill.verdicts(model_directory)
        accepted = labels.filter(judged_true=True).select(TRIPLE_COLUMNS)
        rejected = labels.filter(judged_true=False).select(TRIPLE_COLUMNS)
        assert accepted.rows() == [suspects[1], proposals[0]]
        assert rejected.rows() == [suspects[0], proposals[1], proposals[2]]
        assert labels["origin"].to_list() == ["audit"] * 2 + ["populate"] * 3

        page.get_by_role("link", name="Verdicts").click()
        expect(page.locator(".update-hint")).to_contain_text("Not yet in the model: 5.")
        command = [sys.executable, "-m", "factfill", "update", model_directory, "--threads", "1"]
        assert "1 added" in subprocess.check_output(command, text=True)
        page.get_by_role("button", name="Show the new one").click()
        expect(page.locator(".update-hint")).to_contain_text("The model has them all.")
        expect(page.locator(".labeled > li")).to_have_count(5)

        updated = factfill.load(model_directory)
        statuses = updated.score(pl.concat([accepted, rejected]))["status"]
        assert statuses.to_list() == ["stored"] * 2 + ["false"] * 3
        page.get_by_role("link", name="Review").click()
        expect_selected(page, list_triples(updated.populate())[0])


def test_replaced_model_is_shown_only_on_request(
    page, model_directory, geography_model, mention_dataset, start_server
):
    proposals = list_triples(geography_model.populate())
    page.goto(start_server(model_directory))
    expect_selected(page, proposals[0])
    new_model = factfill.train(
        mention_dataset.train, out=model_directory, model="complex", dim=4, epochs=1, threads=1
    )
    page.keyboard.press("j")
    expect(page.locator("#model-replaced")).to_be_visible()
    expect_selected(page, proposals[1])
    page.get_by_role("button", name="Show the new one").click()
    expect_selected(page, list_triples(new_model.populate())[0])
    expect(page.locator(".metric")).to_have_text("#1no probability")


def test_keyboard_navigates_and_filters_queue(page, model_directory, geography_model, start_server):
    proposals = list_triples(geography_model.populate(top=100))
    page.goto(start_server(model_directory))
    press_keys(page, proposals, ["j", "ArrowDown"])
    page.keyboard.press("k")
    expect_selected(page, proposals[1])
    page.keyboard.press("End")
    expect(page.locator(".queue > ol > li")).to_have_count(100)
    press_keys(page, proposals[49:], "j")

    page.keyboard.press("/")
    page.keyboard.type("paraguay")  # contains shortcut keys
    page.keyboard.press("Enter")
    expect_selected(page, list_triples(geography_model.populate(entity="Paraguay"))[0])
    assert page.url.endswith("#/review?entity=Paraguay")
    assert not (model_directory / LABEL_FILE).exists()

    page.get_by_role("combobox", name="Relation").click()
    page.get_by_role("option").filter(has=page.locator("small"), has_text="borders").click()
    filtered_proposals = list_triples(
        geography_model.populate(entity="Paraguay", relation="borders")
    )
    stored = geography_model.facts(filtered_proposals[0][0]).filter(
        head=filtered_proposals[0][0], relation="borders"
    )
    expect_selected(page, filtered_proposals[0])
    expect(page.locator(".card .chip")).to_have_text(stored["tail"].to_list())
    for triple in filtered_proposals:
        expect_selected(page, triple)
        page.keyboard.press("r")
    expect(page.locator(".card")).to_contain_text("Nothing left to review")
    page.get_by_label("Show judged").check()
    expect(page.locator(".queue [data-label=false]")).to_have_count(len(filtered_proposals))


def test_shortcuts_never_label_undisplayed_triple(
    page, model_directory, geography_model, start_server
):
    proposals = list_triples(geography_model.populate())
    pending_routes = []
    # Interception starts asynchronously on a loaded page, and could miss the first request.
    page.route("**/api/verdicts?*", lambda route: pending_routes.append(route))
    page.goto(start_server(model_directory))
    expect_selected(page, proposals[0])
    page.keyboard.down("a")
    page.keyboard.press("r")  # while the first request is pending
    deadline = time.monotonic() + 60
    while not pending_routes and time.monotonic() < deadline:
        page.evaluate("new Promise(requestAnimationFrame)")  # dispatches Playwright's events
    expect(page.locator("#toasts")).to_contain_text("Saving")
    expect(page.locator("#label-counts")).to_have_text("0 true0 false")
    pending_routes[0].continue_()
    expect_selected(page, proposals[1])
    page.keyboard.down("a")  # an auto-repeat
    page.keyboard.press("Control+a")
    page.keyboard.press("?")
    page.get_by_label("Use these keys").uncheck()
    page.keyboard.press("Escape")
    page.keyboard.press("r")
    page.keyboard.press("ArrowDown")
    expect_selected(page, proposals[2])
    assert len(pending_routes) == 1


def select_displayed_paths(row):
    """Return the first path, and the best other one unless it is 10 times less confident."""
    first = row["paths"][:1]
    others = sorted(row["paths"][1:], key=lambda path: -path["confidence"])
    return first + [
        path for path in others[:1] if 10 * path["confidence"] >= first[0]["confidence"]
    ]


ARROWHEAD_TARGETS_SCRIPT = """(graph) => [...graph.querySelectorAll(".arrowhead")].map((arrow) => {
    const tip = new DOMPoint(6, 0).matrixTransform(arrow.getScreenCTM());
    return document.elementFromPoint(tip.x, tip.y).closest(".node")?.textContent;
})"""


@pytest.mark.parametrize("width", [1400, 390])
def test_arrowheads_point_at_triple_tails(page, model_directory, start_server, width):
    page.set_viewport_size({"width": width, "height": 1000})
    with page.expect_response("**/api/proposals?*") as response:
        page.goto(start_server(model_directory))
    rows = response.value.json()["rows"][:25]
    assert {len(path["steps"]) for row in rows for path in select_displayed_paths(row)} == {1, 2, 3}
    for row in rows:
        tails = [row["tail"]]
        for path in select_displayed_paths(row):
            nodes = [row["head"], *(step["entity"] for step in path["steps"])]
            tails += [nodes[i + (not step["backwards"])] for i, step in enumerate(path["steps"])]
        expect_selected(page, [row[column] for column in TRIPLE_COLUMNS])
        if row["paths"]:
            expect(page.locator(".arrowhead")).to_have_count(len(tails))
            assert (
                page.get_by_role("img", name=row["evidence"]).evaluate(ARROWHEAD_TARGETS_SCRIPT)
                == tails
            )
            head, tail = (page.locator(f".node.{side}").bounding_box() for side in ("head", "tail"))
            assert (tail["y"] > head["y"] + head["height"]) == (width < 600)
        page.keyboard.press("j")


def select_first_proposal(page, start_server, model_directory, predicate):
    """Select the first proposal that satisfies `predicate`, and return its row."""
    with page.expect_response("**/api/proposals?*") as response:
        page.goto(f"{start_server(model_directory)}#/review?mirrors=false")
    rows = response.value.json()["rows"]
    index = next(i for i, row in enumerate(rows) if predicate(row))
    page.locator(".queue > ol > li").nth(index).click()
    expect_selected(page, [rows[index][column] for column in TRIPLE_COLUMNS])
    return rows[index]


def test_sentence_highlights_entity_mentions(page, text_model_directory, start_server):
    row = select_first_proposal(
        page, start_server, text_model_directory, lambda row: "<b>" in (row["sentence"] or "")
    )
    expect(page.locator("blockquote")).to_have_text(row["sentence"])
    expect(page.locator("mark.head")).to_have_text(row["head"])
    expect(page.locator("mark.tail")).to_have_text(row["tail"])
    expect(page.locator(".sentence figcaption")).to_contain_text("corpus.txt:")


def test_audit_attributes_sentence_to_correction(
    page, text_model_directory, start_server, monkeypatch
):
    features = load_artifacts(text_model_directory).base_models.features
    (extractor,) = features.get_extractors(ExtractionFeatures)
    extracted_triples = extractor.index.propose_triples().triples
    has_sentence = extractor.index.get_provenance(extracted_triples)["sentence"].is_not_null()
    stated = to_triple_frame(extracted_triples).filter(has_sentence).head(1)
    suspect = stated.with_columns(
        tail="head", suspicion=1.0, likelier_head="head", likelier_tail="tail"
    )
    monkeypatch.setattr(review_service, "load_suspects", lambda *_: suspect)
    page.goto(f"{start_server(text_model_directory)}#/audit")
    expect(page.locator("section:has(> .sentence) h3")).to_contain_text("for the expected fact")


def test_text_edges_are_styled_differently(page, text_model_directory, start_server):
    def has_text_edge_in_second_path(row):
        steps = [step for path in select_displayed_paths(row)[1:] for step in path["steps"]]
        return row["evidence"] and any(step["by_text"] for step in steps)

    row = select_first_proposal(
        page, start_server, text_model_directory, has_text_edge_in_second_path
    )
    text_relations = [
        step["relation"] for step in select_displayed_paths(row)[1]["steps"] if step["by_text"]
    ]
    expect(page.locator(".path")).to_have_count(3)
    expect(page.locator(".path.second-path .text-edge")).to_have_text(text_relations)
    expect(page.locator(".edges .text-edge")).to_have_count(len(text_relations))
    expect(page.locator(".path-figure figcaption")).to_contain_text("not a fact")


def test_user_text_is_escaped_and_fits_narrow_viewport(
    page, geography_splits, tmp_path, start_server
):
    markup = '<u id="x">&amp;#?%/' + "long" * 20
    triples = pl.DataFrame(geography_splits.train, schema=TRIPLE_COLUMNS, orient="row").select(
        pl.all() + markup
    )
    model = factfill.train(triples, out=tmp_path / "markup", dim=8, epochs=2, threads=1)
    proposals = list_triples(model.populate())
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(start_server(tmp_path / "markup"))

    def expect_escaped(selector):
        expect(page.locator(selector).first).to_contain_text(markup)
        assert page.locator("u").count() == 0
        assert page.locator("html").evaluate("(root) => root.scrollWidth - root.clientWidth") == 0

    press_keys(page, proposals, "a")
    expect_escaped(".card h2")
    page.locator(".card h2 a.head").click()
    expect(page.locator("h1")).to_have_text(proposals[1][0])
    expect_escaped(".neighbors")
    page.locator(".triple-groups dt a").first.click()
    expect_escaped("h1 .relation")
    page.keyboard.press("/")
    page.keyboard.type("peru")
    expect_escaped("[role=option]")
    page.get_by_role("link", name="Verdicts").click()
    expect_escaped(".labeled")
