"""The scale of probabilities under low confidences, a focus relation or a skewed hold-out."""

import numpy as np
import pytest

import factfill
from factfill.graph.triples import TRIPLE_COLUMNS

OPTIONS = {"plan": "short", "threads": 1}


def count_true_proposals(proposals, true_facts):
    return len(set(proposals.select(TRIPLE_COLUMNS).rows()) & set(true_facts))


def make_citizenship_facts(person_count, rng):
    """Citizenship follows from the birthplace. Return the stored facts and a missing fifth."""
    towns = rng.integers(40, size=person_count)
    facts = [(f"p{i}", "born in", f"town{town}") for i, town in enumerate(towns)]
    facts += [(f"town{i}", "lies in", f"land{i % 10}") for i in range(40)]
    implied = [(f"p{i}", "citizen of", f"land{town % 10}") for i, town in enumerate(towns)]
    return facts + implied[person_count // 5 :], implied[: person_count // 5]


def make_drug_facts(rng):
    """Half of the drugs that target a disease's gene treat it. "binds" is large and random."""
    causes, targets = rng.integers(300, size=300), rng.integers(300, size=1500)
    facts = [(f"gene{gene}", "causes", f"disease{i}") for i, gene in enumerate(causes)]
    facts += [(f"drug{i}", "targets", f"gene{gene}") for i, gene in enumerate(targets)]
    pairs = np.argwhere(targets[:, None] == causes)
    facts += [(f"drug{h}", "treats", f"disease{t}") for h, t in pairs if rng.random() < 0.5]
    pairs = np.argwhere(rng.random((300, 300)) < 0.12)
    return facts + [(f"gene{h}", "binds", f"gene{t}") for h, t in pairs]


def test_low_confidences_of_relation_lower_its_probabilities():
    facts, missing = make_citizenship_facts(1200, np.random.default_rng(0))

    def compute_mean_probability(confidence):
        rows = [(*fact, confidence if fact[1] == "citizen of" else 1) for fact in facts]
        model = factfill.train(rows, dim=16, epochs=6, **OPTIONS)
        return model.score(missing, missing_share=0.2)["probability"].mean()

    assert compute_mean_probability(1.0) > 0.75
    assert compute_mean_probability(0.3) == pytest.approx(0.3, abs=0.15)


def test_uniformly_low_confidences_cap_probabilities_and_preserve_ranking(geography_splits):
    rows = [(*fact, 0.01) for fact in geography_splits.train + geography_splits.valid]
    proposals = factfill.train(rows, **OPTIONS).populate(top=30, missing_share=0.058)
    assert proposals["probability"].max() <= 0.01
    assert count_true_proposals(proposals, geography_splits.test) >= 20


def test_small_focus_relation_is_held_out_reported_and_calibrated():
    rng = np.random.default_rng(0)
    true_facts = make_drug_facts(rng)
    facts = [fact for fact in true_facts if rng.random() < 0.8]
    model = factfill.train(facts, focus="treats", dim=16, epochs=2, **OPTIONS)

    assert model.report["focus"] == ["treats"]
    assert model.report["held_out"] < 0.12 * len(facts)
    metrics = model.report["ranking"]["by_relation"]["treats"]
    assert metrics["facts"] > 0.13 * sum(fact[1] == "treats" for fact in facts)
    assert metrics["fused"] > 5 * metrics["frequency"]
    proposals = model.populate(relation="treats", top=2000, missing_share=0.2)
    true_count = count_true_proposals(proposals, true_facts)
    assert true_count > 80
    assert proposals["probability"].sum() == pytest.approx(true_count, rel=0.4)


def test_single_relation_holdout_does_not_inflate_its_probabilities(geography_splits):
    facts = geography_splits.train + geography_splits.valid
    valid = [fact for fact in facts if fact[1] == "member_of"][:110]
    model = factfill.train([fact for fact in facts if fact not in valid], valid=valid, **OPTIONS)
    proposals = model.populate(relation="member_of", top=1000, missing_share=0.058)
    true_count = count_true_proposals(proposals, geography_splits.test)
    assert proposals["probability"].sum() == pytest.approx(true_count, rel=0.6)
