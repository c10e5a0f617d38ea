import numpy as np
import pytest
from feature_samples import index_by_key, make_context
from rule_samples import sample_triples

from factfill.features import single_hop_rules
from factfill.features.single_hop_rules import SingleHopRuleFeatures


def test_single_hop_rules_match_naive_counts():
    training, triples = sample_triples(150, 12, 3), sample_triples(600, 12, 3)
    triples = triples[[triple not in training.tolist() for triple in triples.tolist()]]
    pairs = [{(h, t) for h, r, t in training.tolist() if r == i and h != t} for i in range(3)]
    inverse_pairs = [{(t, h) for h, t in relation_pairs} for relation_pairs in pairs]
    extractor = SingleHopRuleFeatures(make_context(training, 12, 3), {})
    features = index_by_key(extractor.compute_features(triples))
    expected = {}
    for key, bodies in [("forward_confidence", pairs), ("backward_confidence", inverse_pairs)]:
        expected[key] = [
            max(
                (len(body & pairs[r]) / (len(body) + 5) for body in bodies if (h, t) in body),
                default=0,
            )
            for h, r, t in triples.tolist()
        ]
        assert features[key] == pytest.approx(expected[key])
    proposals = extractor.propose_triples().triples.tolist()
    is_proposed = np.array([triple in proposals for triple in triples.tolist()])
    assert (is_proposed == (np.max(list(expected.values()), axis=0) >= 0.05)).all()


def test_sampling_large_relation_preserves_rule_confidence(monkeypatch):
    # Every order is billed to an address, and four in five are shipped to the same address.
    orders = [[(i, 0, 9000 + i), (i, 1, 9000 + i + (i % 5 == 0))] for i in range(4000)]
    training = np.array(orders, np.int32).reshape(-1, 3)
    monkeypatch.setattr(single_hop_rules, "_MAX_COUNTED_TRIPLES", 2000)
    extractor = SingleHopRuleFeatures(make_context(training, 13_000, 2), {})
    features = index_by_key(extractor.compute_features(training[2:4]))
    assert features["forward_confidence"] == pytest.approx([0.8, 0.8], abs=0.03)


def test_propose_triples_drops_weakest_rules_beyond_budget(monkeypatch):
    training = sample_triples(6000, 90, 3)
    extractor = SingleHopRuleFeatures(make_context(training, 90, 3), {})
    unlimited = extractor.propose_triples()
    monkeypatch.setattr(single_hop_rules, "_BASE_CANDIDATE_COUNT", 0)
    limited = extractor.propose_triples()
    triple_count = len(training)
    assert 1.8 * triple_count < len(limited.triples) < 2.4 * triple_count < len(unlimited.triples)
    expected_scores = unlimited.scores[unlimited.scores >= limited.scores.min()]
    assert limited.scores.tolist() == expected_scores.tolist()
