"""Shared-attribute features against rules with constants that are counted with sets."""

from types import SimpleNamespace

import numpy as np
import pytest
from feature_samples import index_by_key, make_context
from scipy import sparse

from factfill.features.shared_attributes import (
    MAX_ATTRIBUTES_PER_ENTITY,
    MAX_COUNTED_ANSWERS,
    AttributeIndex,
    SharedAttributeFeatures,
    SharedTermFeatures,
)


def compute_naive_statistics(attributes, entity, known_answers):
    """`attributes` has a set for each entity. `entity` is a candidate beside `known_answers`."""
    groups = [
        {other for other, values in enumerate(attributes) if attribute in values}
        for attribute in attributes[entity]
    ]
    groups = [group - {entity} for group in groups if len(group) > 1]
    counts = [(len(group), len(group & known_answers)) for group in groups]
    sizes, support = np.array(counts).reshape(-1, 2).T
    confidence = support / (sizes + 5)
    weights = (sizes + 5.0) ** -0.5
    highest, second = sorted([*confidence, 0, 0], reverse=True)[:2]
    mean = confidence.sum() / (len(sizes) or 1)
    weighted_mean = weights @ confidence / (weights.sum() or 1)
    expected_support = sizes * (len(known_answers) + 1) / len(attributes)
    log_lifts = np.log((support + 0.5) / (expected_support + 0.5))
    log_confidences = np.log(np.array([highest, second, mean, weighted_mean]) + 1e-3)
    return [*log_confidences, log_lifts.sum() / np.sqrt(len(sizes) + 1)]


@pytest.mark.parametrize("use_terms", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_shared_attribute_features_match_naive_counts(seed, use_terms):
    rng = np.random.default_rng(seed)
    all_triples = rng.permutation(np.argwhere(np.ones((20, 3, 20)))).astype(np.int32)
    training, triples = all_triples[: 40 + 60 * seed], all_triples[-100:]
    if use_terms:
        has_term = rng.random((20, 15)) < 0.2
        text_index = SimpleNamespace(term_matrix=sparse.csr_array(has_term))
        extractor = SharedTermFeatures(make_context(training, 20, 3, text_index=text_index), {})
        attributes = [*map(np.flatnonzero, has_term)]
    else:
        extractor = SharedAttributeFeatures(make_context(training, 20, 3), {})
        edges = [(h, ("to", r, t)) for h, r, t in training if h != t]
        edges += [(t, ("from", r, h)) for h, r, t in training if h != t]
        attributes = [{edge for source, edge in edges if source == i} for i in range(20)]
    rows = np.transpose(list(extractor.compute_features(triples).values()))
    for actual, (head, relation, tail) in zip(rows, triples, strict=True):
        heads = {h for h, r, t in training.tolist() if (r, t) == (relation, tail)}
        tails = {t for h, r, t in training.tolist() if (h, r) == (head, relation)}
        expected = compute_naive_statistics(attributes, head, heads)
        expected += compute_naive_statistics(attributes, tail, tails)
        assert actual == pytest.approx(expected, abs=1e-4)


def test_sampled_answers_of_hub_preserve_confidence():
    entity_count = 10 * MAX_COUNTED_ANSWERS
    people = np.arange(2, entity_count)
    speakers = people[np.random.default_rng(0).random(len(people)) < 0.6][1:]
    training = [(person, 0, 0) for person in people] + [(person, 1, 1) for person in speakers]
    extractor = SharedAttributeFeatures(make_context(training, entity_count, 2), {})
    triples = np.array([[min({*people} - {*speakers}), 1, 1]], np.int32)
    features = index_by_key(extractor.compute_features(triples))
    assert np.exp(features["log_max_confidence.head"]) == pytest.approx(0.6, abs=0.02)


def test_attribute_index_samples_long_lists_evenly():
    count = 2 * MAX_ATTRIBUTES_PER_ENTITY + 50
    index = AttributeIndex.from_terms(sparse.csr_array(np.arange(count) < [[count], [count], [3]]))
    assert index.attributes.tolist() == [*range(0, count, 3)] * 2 + [0, 1, 2]
