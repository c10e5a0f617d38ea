"""The losses, and whole SGD steps, against the papers' equations and finite differences."""

import numpy as np
import pytest
from model_formulas import compute_belief_loss, compute_margin_loss, compute_numerical_gradient
from model_samples import apply_sgd_step, make_random_model, make_sgd_optimizer
from numpy.testing import assert_allclose

from factfill.embeddings.training.losses import (
    MISSING_CONFIDENCE,
    BeliefLoss,
    MarginLoss,
    ScoreBuffer,
)
from factfill.embeddings.training.negative_sampling import NO_TRIPLE
from factfill.embeddings.training.sgd_kernel import MentionInputs

MARGIN = 0.5
ALPHA = 1.5
BETA = -0.25
LEARNING_RATE = 0.01
LOSSES = {
    "jrme": MarginLoss(margin=np.float32(MARGIN)),
    "pbe": BeliefLoss(alpha=np.float32(ALPHA), beta=np.float32(BETA)),
}
# A positive, then two negatives each for its relation, its head and its tail.
GROUP = [(0, 1, 5), (0, 0, 5), (0, 2, 5), (3, 1, 5), (6, 1, 5), (0, 1, 4), (0, 1, 7)]

parametrize_loss = pytest.mark.parametrize("name", LOSSES)
parametrize_confidence = pytest.mark.parametrize("confidence", [None, 0.6])


def compute_naive_loss(name, scores, mention_scores, confidence):
    """`scores` are of `GROUP`. `mention_scores` has F(r, m) for its first three, or is empty."""
    if name == "jrme":
        padded = np.pad(mention_scores, (0, len(scores) - len(mention_scores)))
        return compute_margin_loss(scores + padded, MARGIN, confidence)
    factors = [ALPHA + scores[[0, start, start + 1]] for start in (1, 3, 5)]
    if len(mention_scores):
        factors.append(BETA + mention_scores)
    return compute_belief_loss(factors, confidence)


def make_score_buffer(scores):
    return ScoreBuffer(np.array(scores, np.float32), np.full(len(scores), np.nan, np.float32))


def make_mention_inputs(model, words):
    return MentionInputs(
        mention_offsets=np.array([0, 1 if words else 0]),
        word_offsets=np.array([0, len(words)]),
        words=np.array(words, np.int32),
        optimizer=make_sgd_optimizer(model.words, LEARNING_RATE),
        relation_negative_count=2,
        epoch=0,
    )


@parametrize_loss
@parametrize_confidence
@pytest.mark.parametrize("mention_score_count", [0, 3], ids=["no_mention", "mention"])
def test_loss_value_and_gradients_match_equations(name, confidence, mention_score_count):
    rng = np.random.default_rng(0)
    for scale in (0.5, 2, 2, 2, 200):  # the last would overflow a naive sigmoid
        scores = rng.normal(-1, scale, len(GROUP))
        mention_scores = rng.normal(0, scale, mention_score_count)

        def compute_loss(scores=scores, mention_scores=mention_scores):
            return compute_naive_loss(name, scores, mention_scores, confidence)

        buffers = make_score_buffer(scores), make_score_buffer(mention_scores)
        loss = LOSSES[name].compute_loss(*buffers, np.float32(confidence or MISSING_CONFIDENCE))
        assert loss == pytest.approx(compute_loss(), rel=1e-4)
        for buffer, values in zip(buffers, (scores, mention_scores), strict=True):
            expected = compute_numerical_gradient(compute_loss, values)
            assert_allclose(buffer.gradients, expected, rtol=1e-4, atol=1e-4)


@parametrize_loss
@parametrize_confidence
@pytest.mark.parametrize("words", [[], [1, 4, 6]], ids=["no_mention", "mention"])
def test_sgd_step_with_mention_inputs_matches_finite_differences(name, confidence, words):
    model, reference = make_random_model(name, dim=6)

    def compute_loss():
        scores = np.array([reference.score_triple(*triple) for triple in GROUP])
        mention_scores = [reference.score_mention(r, words) for _, r, _ in GROUP[:3] if words]
        return compute_naive_loss(name, scores, np.array(mention_scores), confidence)

    mentions = make_mention_inputs(model, words)
    loss = apply_sgd_step(model, LOSSES[name], GROUP, LEARNING_RATE, confidence, mentions)
    assert loss == pytest.approx(compute_loss(), rel=1e-4)
    assert loss > 0
    for field, table in reference.tables.items():
        expected = table - LEARNING_RATE * compute_numerical_gradient(compute_loss, table)
        assert_allclose(getattr(model, field), expected, atol=1e-6, err_msg=field)


@parametrize_loss
def test_sgd_step_ignores_unsampled_negatives(name):
    expected_model, _ = make_random_model(name)
    mentions = make_mention_inputs(expected_model, [2, 3])
    expected_loss = apply_sgd_step(
        expected_model, LOSSES[name], GROUP, LEARNING_RATE, mentions=mentions
    )

    model, _ = make_random_model(name)
    mentions = make_mention_inputs(model, [2, 3])._replace(relation_negative_count=3)
    unsampled = (NO_TRIPLE, 2, 5)
    group = [GROUP[0], unsampled, *GROUP[1:], unsampled]
    loss = apply_sgd_step(model, LOSSES[name], group, LEARNING_RATE, mentions=mentions)
    assert loss == pytest.approx(expected_loss)
    for field in model.trainable_fields:
        assert_allclose(getattr(model, field), getattr(expected_model, field), atol=1e-7)
