"""The loss of one positive triple and its negatives, and its gradient in their scores."""

import math
from typing import NamedTuple

from factfill.array_types import FloatArray
from factfill.runtime.jit import Struct, inline, method
from factfill.runtime.vector_ops import ONE, ZERO, float32

MISSING_CONFIDENCE = float32(-1)
"""Replaces a NaN confidence, because fast-math kernels cannot test for NaN."""
MASKED_SCORE = float32(-1e9)
"""The score of a negative that could not be sampled. It contributes nothing to any loss."""


class ScoreBuffer(NamedTuple):
    """Scores, with the positive's at index 0, and the output gradient of the loss in each."""

    scores: FloatArray
    gradients: FloatArray


class Loss(Struct):
    """The base of the losses that `HogwildLoop` minimizes."""

    @method
    def compute_loss(
        self, triples: ScoreBuffer, mentions: ScoreBuffer, confidence: float32
    ) -> float32:
        """Return the loss, and write the gradients of both buffers.

        `mentions` holds F(r, m) for the first few triples, which differ only in relation.
        It is empty if the positive has no mention.
        """
        raise NotImplementedError


class MarginLoss(Loss):
    """Σ max(0, margin + negative − positive), weighted by the positive's confidence."""

    margin: float32

    @method
    def compute_loss(
        self, triples: ScoreBuffer, mentions: ScoreBuffer, confidence: float32
    ) -> float32:
        scores, gradients = triples
        for s in range(len(mentions.scores)):
            scores[s] += mentions.scores[s]
        weight = ONE if confidence == MISSING_CONFIDENCE else confidence
        loss = ZERO
        gradients[0] = ZERO
        for s in range(1, len(scores)):
            violation = self.margin + scores[s] - scores[0]
            gradients[s] = weight if violation > ZERO else ZERO
            gradients[0] -= gradients[s]
            loss += gradients[s] * violation
        for s in range(len(mentions.scores)):
            mentions.gradients[s] = gradients[s]
        return loss


class BeliefLoss(Loss):
    """PBE: −log Pr (equation 4) or, given a confidence c, ½ (log Pr − log c)² (equation 5).

    log Pr is a third of the sum of its factors, each by negative sampling (equations 13 to 18).
    """

    alpha: float32
    beta: float32

    @method
    def compute_loss(
        self, triples: ScoreBuffer, mentions: ScoreBuffer, confidence: float32
    ) -> float32:
        third = float32(1 / 3)
        # The triple is the positive of three factors: head, relation and tail.
        log_belief = third * _compute_log_likelihood(triples, self.alpha, float32(3))
        log_belief += third * _compute_log_likelihood(mentions, self.beta, ONE)
        if confidence == MISSING_CONFIDENCE:
            loss = -log_belief
            d_log_belief = -ONE
        else:
            d_log_belief = log_belief - float32(math.log(confidence))
            loss = float32(0.5) * d_log_belief * d_log_belief
        for buffer in (triples, mentions):
            for s in range(len(buffer.gradients)):
                buffer.gradients[s] *= third * d_log_belief
        return loss


@inline
def _compute_log_likelihood(
    buffer: ScoreBuffer, bias: float32, positive_weight: float32
) -> float32:
    """positive_weight · log σ(positive + bias) + Σ log σ(−negative − bias), and its gradients."""
    total = ZERO
    for s in range(len(buffer.scores)):
        sign, weight = (ONE, positive_weight) if s == 0 else (-ONE, ONE)
        logit = sign * (buffer.scores[s] + bias)
        exponential = float32(math.exp(-abs(logit)))
        total += weight * (min(logit, ZERO) - float32(math.log(ONE + exponential)))
        numerator = weight * sign * (exponential if logit > ZERO else ONE)
        buffer.gradients[s] = numerator / (ONE + exponential)
    return total
