"""Shared queues, single actions, paging, and the Verdicts and Explore views, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

import factfill
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.inference import review_service
from factfill.storage.review_labels import Label, ReviewLabelStore

NAMESPACE = "http://example.org/"


@pytest.fixture(scope="module")
def proposals(geography_model):
    rows = geography_model.populate(top=120).select(TRIPLE_COLUMNS).rows()
    return [" ".join(triple) for triple in rows]


def expect_selected(page, text):
    expect(page.locator(".card h2")).to_have_text(text)


def set_curator(page, name):
    page.get_by_label("Your name").fill(name)
    page.get_by_label("Your name").blur()


def test_two_curators_share_queue(open_page, model_directory, start_server, proposals):
    url = start_server(model_directory)
    ann, bob = pages = [open_page(), open_page()]
    for page in pages:
        page.goto(url)
        expect_selected(page, proposals[0])
    assert len({page.get_by_label("Your name").input_value() for page in pages} - {""}) == 2
    set_curator(ann, "Ann")
    set_curator(bob, "Bob")
    ann.reload()
    expect(ann.get_by_label("Your name")).to_have_value("Ann")

    expect_selected(ann, proposals[0])
    ann.keyboard.press("c")
    ann.keyboard.type("a rare case")  # contains shortcut keys
    ann.keyboard.press("Enter")
    for index in (1, 2):
        ann.keyboard.press("a")
        expect_selected(ann, proposals[index])

    expect(bob.locator(".queue [data-label=true]")).to_have_count(2)
    expect(bob.locator(".label-notice")).to_contain_text("Judged trueby Ann: “a rare case”")
    bob.keyboard.press("r")
    expect(bob.locator("#toasts")).to_contain_text("changed since it was shown: Ann judged it true")
    expect_selected(bob, proposals[0])
    bob.keyboard.press("r")
    expect_selected(bob, proposals[2])  # Ann has judged the one between

    ann.get_by_role("link", name="Verdicts").click()
    ann.get_by_label("Disagreements only").check()
    expect(ann.locator(".labeled > li")).to_have_text(
        [re.compile(f"{proposals[0]}.*Bob.*Disagreement: you judged it true")]
    )
    bob.keyboard.press("u")
    expect(bob.locator("#toasts")).to_contain_text("It is now judged true, by Ann.")
    expect(ann.get_by_text("No verdict fits these filters.")).to_be_visible()
    bob.keyboard.press("u")
    expect(bob.locator("#toasts")).to_contain_text("There is nothing to undo.")

    history = factfill.verdicts(model_directory, history=True)
    assert history.select("curator", "judged_true", "comment").rows() == [
        ("Ann", True, "a rare case"),
        ("Ann", True, None),
        ("Bob", False, None),
        ("Bob", None, None),
    ]
    assert 0 < history["probability"][0] <= 1 and "->" in history["evidence"][0]


def test_double_click_and_held_keys_make_one_label_each(
    page, model_directory, start_server, proposals
):
    page.goto(start_server(model_directory))
    expect_selected(page, proposals[0])
    accept_button = page.get_by_role("button", name="Accept as true")
    accept_button.click()
    expect_selected(page, proposals[1])
    accept_button.dispatch_event("click", {"detail": 2})  # a double-click that outlasts the save
    accept_button.focus()
    page.keyboard.down("Enter")
    expect_selected(page, proposals[2])
    page.keyboard.down("Enter")  # an auto-repeat
    page.keyboard.up("Enter")
    for _ in range(3):
        page.keyboard.down("Space")
    page.keyboard.up("Space")
    expect_selected(page, proposals[3])
    page.get_by_role("button", name="Reject as false").dblclick()
    expect_selected(page, proposals[4])
    expect(page.locator("#label-counts")).to_have_text("3 true1 false")


def test_queue_position_survives_back_and_replaced_model_skips_no_row(
    page, model_directory, start_server, proposals, monkeypatch
):
    page.goto(start_server(model_directory))
    expect_selected(page, proposals[0])
    page.keyboard.press("PageDown")
    page.keyboard.press("PageDown")
    page.locator(".card h2 a.head").click()
    expect(page.locator(".neighbors")).to_be_visible()
    page.go_back()
    expect_selected(page, proposals[20])
    expect(page.locator(".queue [aria-selected=true]")).to_be_in_viewport()

    list_proposals = review_service.list_proposals
    monkeypatch.setattr(
        review_service, "list_proposals", lambda *args: list_proposals(*args).head(70).reverse()
    )
    with (model_directory / "factfill.json").open("a") as manifest:
        manifest.write("\n")  # changes the revision
    expect(page.locator("#model-replaced")).to_be_visible()
    page.keyboard.press("End")
    expect(page.locator(".queue li .triple")).to_have_text(proposals[:50] + proposals[69:49:-1])
    page.get_by_role("button", name="Show the new one").click()
    expect_selected(page, proposals[69])


def test_label_removes_triple_from_explore_lists(
    page, model_directory, geography_model, start_server
):
    rows = geography_model.populate(entity="Niger", top=6).select(TRIPLE_COLUMNS).rows()
    texts = [" ".join(triple) for triple in rows]
    page.goto(f"{start_server(model_directory)}#/explore?entity=Niger")
    page.get_by_role("button", name="True").first.click()
    stored_count = len(geography_model.facts("Niger"))
    expect(page.locator(".triple-groups .chip")).to_have_count(stored_count + 1)
    expect(page.locator(".triple-list .triple")).to_have_text(texts[:5])
    page.reload()
    expect(page.locator(".triple-list .triple")).to_have_text(texts[1:])


def test_undo_after_update_restores_triple_and_reports_model_state(
    page, namesake_directory, start_server
):
    url = start_server(namesake_directory)
    overruled = (f"{NAMESPACE}T9", "near", f"{NAMESPACE}T8")
    ReviewLabelStore(namesake_directory).put_label(Label(overruled, False, "audit", "Ann"))
    page.goto(f"{url}#/explore?head=Town 5&relation=near&tail=Town 4")
    page.get_by_role("button", name="False").click()
    expect(page.locator("#label-counts")).to_have_text("0 true2 false")
    page.get_by_role("link", name="Verdicts").click()
    update_hint = page.locator(".update-hint")
    expect(update_hint).to_contain_text("Not yet in the model: 2.")

    factfill.update(namesake_directory, [overruled], threads=1)
    expect(update_hint).to_have_text(re.compile(r"^Overruled: 1\."))
    expect(page.locator(".labeled > li")).to_contain_text(["In the model", "Overruled by a file"])
    page.keyboard.press("u")
    expect(page.locator("#toasts")).to_contain_text("the next update reverts the model")
    expect(update_hint).to_contain_text("model: 1. That includes 1 withdrawn verdict.")
    page.goto(f"{url}#/explore?entity=Town 5")
    expect(page.locator(".triple-groups .chip", has_text="Town 4")).to_be_visible()


def test_verdicts_view_searches_and_filters(page, namesake_directory, start_server):
    store = ReviewLabelStore(namesake_directory)
    for tail, relation, judged_true, curator in [
        ("T2", "near", True, "Ann"),
        ("T3", "near", False, "Bob"),
        ("T4", "contains", False, "Ann"),
    ]:
        triple = (f"{NAMESPACE}T0", relation, f"{NAMESPACE}{tail}")
        store.put_label(Label(triple, judged_true, "question", curator, None, 0.25, "a path"))
    page.goto(f"{start_server(namesake_directory)}#/verdicts")
    tails = page.locator(".labeled .tail")
    expect(tails).to_have_text(["Town 4", "Town 3", "Łódź"])
    expect(page.locator(".labeled .head").first).to_have_text("Springfield (T0)")
    page.get_by_label("Search").fill("lodz")
    expect(tails).to_have_text(["Łódź"])
    page.get_by_label("Search").fill("")
    page.get_by_label("Verdict", exact=True).select_option("false")
    expect(tails).to_have_text(["Town 4", "Town 3"])
    page.get_by_label("Curator").select_option("Bob")
    expect(tails).to_have_text(["Town 3"])
    page.get_by_label("State").select_option("applied")
    expect(page.get_by_text("No verdict fits these filters.")).to_be_visible()

    page.get_by_role("link", name="Verdicts").click()
    page.get_by_role("button", name="False").first.click()
    expect(page.locator("#toasts")).to_contain_text("only Ann can withdraw")
    page.get_by_role("combobox", name="Relation").fill("cont")
    page.keyboard.press("Enter")
    expect(tails).to_have_text(["Town 4"])
    page.get_by_label("Full history").check()
    expect(page.locator(".labeled > li")).to_have_text([re.compile("#3.*Shown with 25% · a path")])


def test_explore_pages_triples_and_answers_with_short_ids(
    page, namesake_directory, namesake_model, start_server
):
    url = start_server(namesake_directory)
    page.goto(f"{url}#/explore?entity=Freedonia")
    expect(page).to_have_title("Freedonia · Explore · factfill")
    page.get_by_role("button", name="and 110 more").click()
    page.get_by_role("button", name="and 10 more").click()
    chips = page.locator(".triple-groups .chip")
    expect(chips).to_have_count(140)
    assert len(set(chips.all_text_contents())) == 140
    assert sorted(chips.filter(has_text="Springfield").all_text_contents()) == [
        "Springfield (T0)",
        "Springfield (T1)",
    ]

    page.goto(f"{url}#/explore?head={NAMESPACE}T1&relation=near")
    expect(page).to_have_title("Springfield (T1) near ? · Explore · factfill")
    page.get_by_role("group", name="Verdict on Springfield (T1)").first.get_by_text("False").click()
    expect(page.locator("[aria-pressed=true]")).to_have_count(1)
    page.get_by_role("button", name="More answers").click()
    tails = page.locator(".triple-list .triple .tail")
    expect(tails).to_have_count(21)
    expected = namesake_model.predict(head=f"{NAMESPACE}T1", relation="near", top=21)["tail"]
    assert tails.evaluate_all("(links) => links.map((link) => link.title)") == expected.to_list()


def test_ask_retries_failed_request_and_tab_takes_suggestion(
    page, namesake_directory, start_server
):
    page.route("**/api/predict?*", lambda route: route.abort(), times=1)
    page.goto(f"{start_server(namesake_directory)}#/explore")
    for name, text, expected in [("Head", "freed", "Freedonia"), ("Relation", "nea", "near")]:
        field = page.get_by_role("combobox", name=name)
        field.fill(text)
        expect(page.get_by_role("option", selected=True)).to_contain_text(expected)
        page.keyboard.press("Tab")
        expect(field).to_have_value(expected)
    expect(page.get_by_role("combobox", name="Tail")).to_be_focused()
    page.get_by_role("button", name="Ask").click()
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    page.get_by_role("button", name="Ask").click()
    expect(page.locator(".triple-list > li")).to_have_count(10)

    for view in ("Review", "Audit", "Explore", "Quality", "Verdicts", "API"):
        page.get_by_role("link", name=view, exact=True).click()
        expect(page).to_have_title(f"{view} · factfill")
