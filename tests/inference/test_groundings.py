import numpy as np

import factfill
from factfill.inference.groundings import ground_triples


def test_rules_top_is_a_prefix_of_all_rules(geography_model):
    assert geography_model.rules(top=9).equals(geography_model.rules(top=10**6).head(9))


def test_populate_evidence_is_independent_of_thread_count(geography_splits, geography_model):
    expected = geography_model.populate(top=2000)
    assert len(expected) == 2000
    assert expected["evidence"].n_unique() > 100
    model = factfill.load(geography_splits.model_directory, threads=3)
    assert model.populate(top=2000).equals(expected)


def test_grounded_triples_match_the_extractor_on_any_subset(geography_model):
    artifacts = geography_model._artifacts
    triples = np.random.default_rng(0).choice(artifacts.graph.triples, 1500)
    triples_with_unknown = np.insert(triples, 7, [-1, 0, 3], axis=0)
    (grounded,) = ground_triples(artifacts.base_models.features, triples_with_unknown, threads=2)
    expected = grounded.extractor.compute_features(triples[::7])
    np.testing.assert_equal(grounded.compute_features(triples[::7]), expected)
