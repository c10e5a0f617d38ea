"""The sample texts are model-written."""

import numpy as np
import polars as pl
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax

from factfill.extraction import mention_classifier
from factfill.extraction.mention_classifier import MentionRelationClassifier
from factfill.graph.building import build_split
from factfill.io.loading import read_triples

MENTIONS = {"born": "was born in", "child": "is the child of", "parent": "has the child"}
ROWS = [
    (f"a{i}", relation, f"b{i}", None, mention)
    for i in range(8)
    for relation, mention in MENTIONS.items()
]


def fit_classifier(rows):
    validation_rows = read_triples([("a0", "born", "b1", 1, "hails")] * 2)
    graph = build_split(read_triples(rows), validation_rows=validation_rows).graph
    return MentionRelationClassifier.fit(graph.positives, None, graph.shape.relation_count)


def test_predict_logits_ranks_mentioned_relation_first():
    mentions = pl.Series(["BORN, she says, in", "a child of", "has a child"])
    logits = fit_classifier(ROWS).predict_logits(mentions)
    assert logits.argmax(axis=1).tolist() == [0, 1, 2]
    assert softmax(logits[0])[0] > 0.8


def test_predict_logits_is_zero_for_unknown_and_held_out_words():
    logits = fit_classifier(ROWS).predict_logits(pl.Series(["zebra", None, "", "hails"]))
    assert logits.shape == (4, 3)
    assert not logits.any()


def test_predict_logits_excludes_relation_prior():
    rows = [(f"a{i}", "common" if i % 10 else "rare", "b", None, "and") for i in range(2000)]
    common_logit, rare_logit = fit_classifier(rows).predict_logits(pl.Series(["and"]))[0]
    assert abs(common_logit - rare_logit) < np.log(9) / 3


def test_classifier_resize_appends_zero_logits():
    classifier, mentions = fit_classifier(ROWS), pl.Series(list(MENTIONS.values()))
    expected = np.pad(classifier.predict_logits(mentions), ((0, 0), (0, 2)))
    assert_array_equal(classifier.resize(5).predict_logits(mentions), expected)


def test_sparse_softmax_regression_matches_dense_adagrad(monkeypatch):
    monkeypatch.setattr(mention_classifier, "_MIN_STEP_COUNT", 12)
    rng = np.random.default_rng(0)
    features = (rng.random((40, 9)) < 0.2).astype(np.float32)
    labels = rng.integers(4, size=40)
    one_hot = np.eye(4)[labels]
    expected, accumulators = np.zeros((9, 4)), np.full((9, 4), 0.1)
    log_prior = np.log(one_hot.sum(axis=0) + 0.5)
    for batch in np.split(np.arange(40), 4) * 3:
        probabilities = softmax(features[batch] @ expected + log_prior, axis=1)
        gradients = features[batch].T @ (probabilities - one_hot[batch])
        gradients *= features.T @ one_hot > 0
        accumulators += gradients**2
        expected -= 0.3 * gradients / np.sqrt(accumulators)
    actual = mention_classifier._fit_softmax_regression(sparse.csr_array(features), labels, 4)
    assert_allclose(actual.toarray(), expected, atol=1e-5)
