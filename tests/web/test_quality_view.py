"""The Quality view and the HTML report: trust, counts of held-out facts, and the phone layout."""

import pytest
from playwright.sync_api import expect

import factfill
from factfill.cli.training_summary import print_training_summary
from factfill.web.html_report import write_html_report
from factfill.web.quality_report import build_evaluation_quality, build_training_quality

PHONE_VIEWPORT = {"width": 360, "height": 740}
NAMESPACE = "http://example.org/geography#"
LONG_RELATION = f"{NAMESPACE}isACityOrTownThatLiesWhollyWithinTheInternationalBordersOf"


@pytest.fixture(scope="module")
def single_model(geography_splits, tmp_path_factory):
    facts = [(h, r.replace("city_in", LONG_RELATION), t) for h, r, t in geography_splits.train]
    directory = tmp_path_factory.mktemp("single") / "model"
    model = factfill.train(facts, out=directory, model="complex", dim=8, max_epochs=3, threads=1)
    return model, directory


def open_report(page, quality, tmp_path):
    write_html_report(quality, tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())


def assert_tables_fit_viewport(page):
    expect(page.get_by_role("table", name="By relation")).to_be_visible()
    overflows = page.locator("html, .scroll-container, th, td").evaluate_all(
        "elements => elements.map(element => element.scrollWidth - element.clientWidth)"
    )
    assert max(overflows) <= 0


def test_single_model_has_table_by_relation_that_fits_phone(page, single_model, start_server):
    model, directory = single_model
    page.set_viewport_size(PHONE_VIEWPORT)
    page.goto(f"{start_server(directory)}#/quality")
    by_relation = model.report["ranking"]["by_relation"]
    assert LONG_RELATION in by_relation
    short_ids = [id.removeprefix(NAMESPACE) for id in by_relation]
    expect(page.get_by_role("rowheader")).to_have_text(short_ids)
    expect(page.get_by_role("columnheader", name="MRR by frequency")).to_be_visible()
    expect(page.get_by_text("Embedding alone", exact=True)).to_have_count(0)
    assert_tables_fit_viewport(page)


def test_html_report_fits_phone_and_explains_counts(page, single_model, geography_splits, tmp_path):
    model, _ = single_model
    results = model.evaluate(geography_splits.test)
    page.set_viewport_size(PHONE_VIEWPORT)
    open_report(page, build_evaluation_quality(results, model.report, "test.tsv", str), tmp_path)
    assert_tables_fit_viewport(page)
    expect(page.locator(".page-header")).to_contain_text("200 facts of test.tsv")
    expect(page.locator(".notes")).to_contain_text(f"hold-out: {model.report['held_out']} facts")


def test_older_report_is_not_trusted_without_gain(page, single_model, tmp_path):
    by_relation = {
        name: {"fused": mrr, "frequency": 0.3, "facts": 50, "trusted": is_trusted}
        for name, mrr, is_trusted in [
            ("worse", 0.25, True),
            ("similar", 0.31, True),
            ("better", 0.6, True),
            ("untested", 0.6, None),
        ]
    }
    report = single_model[0].report | {"ranking": {"facts": 200, "by_relation": by_relation}}
    del report["usable_held_out"]
    open_report(page, build_training_quality(report, "Summary.", str), tmp_path)
    expect(page.locator("tbody td:last-child")).to_have_text(["No", "No", "Yes", "–"])
    expect(page.locator(".notes")).to_contain_text("with no significance test")
    expect(page.locator(".notes")).to_contain_text("the hold-out and any auxiliary splits")


def test_view_and_summary_explain_every_count(page, geography_splits, tmp_path, capsys):
    report = factfill.train(geography_splits.train[:600], dim=4, epochs=1, threads=1).report
    main_count, *auxiliary_counts = report["usable_held_out"]
    calibration_count = main_count + sum(auxiliary_counts)
    assert report["calibration"]["held_out"] == calibration_count > report["held_out"]
    print_training_summary(report)
    summary = capsys.readouterr().out
    open_report(page, build_training_quality(report, "Summary.", str), tmp_path)
    for expected in (
        f"The hold-out is {report['held_out']} facts",
        f"other random hold-outs, and add {sum(auxiliary_counts):,} facts",
        f"The MRR is measured on {report['ranking']['facts']:,} facts, sampled from the hold-out",
        f"Calibration uses all {calibration_count:,} usable facts of the hold-out and the aux",
    ):
        assert expected in summary
        expect(page.locator(".notes")).to_contain_text(expected)
