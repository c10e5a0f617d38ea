import json
from dataclasses import replace

import numpy as np
import pytest
from calibration_samples import calibrate_geography, fit_calibration
from model_samples import make_random_triples

from factfill.calibration.pu_classifier import MIN_HELD_OUT_TRIPLES
from factfill.demo import geography
from factfill.errors import FactfillError
from factfill.graph.indexes import TripleSet
from factfill.graph.triples import to_triple_array
from factfill.inference.calibration_summary import format_calibration_summary
from factfill.scoring.metrics import compute_calibration_error


def make_random_facts(count, entity_count, relation_count):
    triples = make_random_triples(count, entity_count, relation_count)
    return [(f"e{h}", f"r{r}", f"e{t}") for h, r, t in triples]


def test_proposal_probabilities_match_rate_of_missing_triples(calibration, missing_triples):
    proposals = calibration.rank_proposals().head(2 * len(missing_triples))
    is_true = TripleSet.from_triples(missing_triples).contains(to_triple_array(proposals))
    assert is_true[:50].mean() >= 0.9
    assert compute_calibration_error(proposals["probability"].to_numpy(), is_true) < 0.06


def test_missing_share_estimate_is_unbiased(train_embedding):
    """On so small a graph, one estimate has a standard deviation of about 0.05."""
    calibrations = (calibrate_geography(train_embedding, seed=seed)[0] for seed in range(6))
    estimates = [each.calibrator.to_report()["missing_share"] for each in calibrations]
    assert np.mean(estimates) == pytest.approx(0.2, abs=0.05)


def test_predict_probabilities_matches_proposal_table_in_any_batch(calibration):
    proposals = calibration.rank_proposals(missing_share=0.1)
    triples, expected = to_triple_array(proposals), proposals["probability"].to_numpy()
    for rows in [slice(None), slice(None, None, -7), *(slice(i, i + 1) for i in range(0, 900, 30))]:
        actual = calibration.predict_probabilities(triples[rows], threads=2, missing_share=0.1)
        np.testing.assert_array_equal(actual, expected[rows])
    assert calibration.predict_probabilities(triples[:0]).shape == (0,)


def test_calibration_does_not_depend_on_threads(calibration):
    multithreaded = fit_calibration(calibration.embedding, calibration.split, threads=3)
    assert multithreaded.rank_proposals().equals(calibration.rank_proposals())


def test_probabilities_of_all_triples_sum_to_about_missing_count(calibration, missing_triples):
    entity_count, relation_count, _ = calibration.split.graph.shape
    bounds = entity_count, relation_count, entity_count
    triples = np.random.default_rng(0).integers(bounds, size=(200_000, 3))
    triples = triples[~calibration.split.positive_set.contains(triples)]
    total_probability = calibration.predict_probabilities(triples).mean() * np.prod(bounds)
    assert 0.5 < total_probability / len(missing_triples) < 1.5


def test_missing_share_scales_probabilities_and_is_reported(calibration):
    calibrator = calibration.calibrator
    low, high = (calibration.rank_proposals(share)["probability"][-1] for share in (0.2, 0.5))
    assert high / low == pytest.approx(4**1.1, rel=1e-3)  # odds ratio ** calibration exponent
    assert json.loads(json.dumps(calibrator.to_report()))["missing_share_from"] == "estimate"
    assert calibrator.to_report(0.5)["missing_share_from"] == "given"
    summary = format_calibration_summary(calibrator)
    assert "an estimate that takes the best candidates to be all true" in summary
    summary = format_calibration_summary(calibrator, 0.5)
    assert "50% of all true facts, as set by `missing_share`" in summary


@pytest.mark.parametrize("missing_share", [0, 1, 20, -0.1, float("nan"), "0.2", True])
def test_missing_share_outside_unit_interval_is_rejected(calibration, missing_share):
    with pytest.raises(FactfillError, match="above 0 and below 1"):
        calibration.rank_proposals(missing_share)


def test_inverse_rule_proposes_missing_inverse_of_symmetric_relation(train_embedding):
    facts = geography.load_triples()
    facts.remove(("France", "borders", "Spain"))
    calibration = fit_calibration(*train_embedding(facts, "transe"))
    top_proposal = calibration.rank_proposals().head(1)
    triples = to_triple_array(top_proposal)
    assert calibration.split.graph.decode_triples(triples).row(0) == ("France", "borders", "Spain")
    assert top_proposal.select("probability", "mirror").row(0) == (0.99, True)
    assert calibration.predict_probabilities(triples) == [0.99]


@pytest.mark.parametrize(("entity_count", "relation_count"), [(400, 5), (60, 2)])
def test_random_graph_has_no_probable_proposal(train_embedding, entity_count, relation_count):
    facts = make_random_facts(3600, entity_count, relation_count)
    calibration = fit_calibration(*train_embedding(facts))
    assert calibration.rank_proposals()["probability"].max() < 0.3
    assert "cautious default" in format_calibration_summary(calibration.calibrator)


def test_complete_graph_is_calibrated_and_has_no_proposals(train_embedding):
    calibration = fit_calibration(*train_embedding(make_random_facts(1600, 40, 1), epochs=2))
    assert calibration.calibrator.is_calibrated
    assert calibration.rank_proposals().is_empty()


def test_small_holdout_gives_ranking_without_probabilities(calibration, missing_triples):
    held_out = calibration.split.held_out
    is_kept = np.arange(len(held_out)) < MIN_HELD_OUT_TRIPLES - 1
    split = replace(calibration.split, held_out=held_out[is_kept])
    uncalibrated = fit_calibration(calibration.embedding, split)
    proposals = uncalibrated.rank_proposals()
    true_set = TripleSet.from_triples(missing_triples, held_out.triples)
    is_true = true_set.contains(to_triple_array(proposals))
    assert is_true[:200].mean() > 4 * is_true.mean()
    assert not uncalibrated.calibrator.is_calibrated
    assert proposals["probability"].is_null().all()
    assert np.isnan(uncalibrated.predict_probabilities(missing_triples)).all()
    summary = format_calibration_summary(uncalibrated.calibrator)
    assert f"takes {MIN_HELD_OUT_TRIPLES} held-out facts" in summary


@pytest.mark.parametrize("model_name", ["complex", "transe"])
@pytest.mark.parametrize(
    ("facts", "has_proposals"),
    [([("a", "r", "b"), ("b", "r", "c"), ("c", "s", "a")], True), ([("a", "r", "a")], False)],
)
def test_calibration_handles_graph_without_holdout(
    train_embedding, model_name, facts, has_proposals
):
    calibration = fit_calibration(*train_embedding(facts, model_name, epochs=1))
    assert calibration.rank_proposals().is_empty() != has_proposals
    assert calibration.calibrator.to_report()["pool_recall"] is None
