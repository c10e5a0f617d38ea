"""The forward pass of one multilayer perceptron (MLP): a linear term plus one hidden layer."""

from factfill.array_types import BoolArray, FloatArray, IntArray
from factfill.runtime.jit import Struct, inline, kernel, method
from factfill.runtime.vector_ops import ZERO, add_scaled, dot, float32, unsigned_range

HIDDEN_SIZE = 64
"""Unit 0 is linear, and the others are ReLUs."""
MAX_Z_SCORE = float32(8)
"""Standardized features are clipped to this."""


class MLPParameters(Struct):
    """One MLP's parameters, their gradients, or their optimizer state."""

    hidden_weights: FloatArray
    """[features, HIDDEN_SIZE]"""
    biases: FloatArray
    """[1 + categories, HIDDEN_SIZE]: a shared row, and then what each category adds to it."""
    output_weights: FloatArray
    """As `biases`."""

    @method
    def compute_output(self, category_row: int, hidden: FloatArray) -> float32:
        """Activate `hidden`, the features times `hidden_weights`, in place. Return its logit."""
        linear_unit = hidden[0] + self.biases[0, 0] + self.biases[category_row, 0]
        shared, specific = self.biases[0], self.biases[category_row]
        for j in unsigned_range(HIDDEN_SIZE):
            hidden[j] = max(hidden[j] + shared[j] + specific[j], ZERO)
        hidden[0] = linear_unit
        shared, specific = self.output_weights[0], self.output_weights[category_row]
        logit = ZERO
        for j in unsigned_range(HIDDEN_SIZE):
            logit += hidden[j] * (shared[j] + specific[j])
        return logit


@inline
def standardize_row(
    features: FloatArray, scaling: FloatArray, linear_weights: FloatArray, out: FloatArray
) -> float32:
    """Write the standardized `features` to `out`, and return the linear term."""
    means, factors = scaling[0], scaling[1]
    for j in unsigned_range(len(out)):
        out[j] = min(max((features[j] - means[j]) * factors[j], -MAX_Z_SCORE), MAX_Z_SCORE)
    # A sum inside the loop above would be vectorized or not depending on the arrays' addresses.
    return float32(dot(out, linear_weights) + linear_weights[len(out)])


@kernel
def write_logits(
    parameters: MLPParameters,
    scaling: FloatArray,
    linear_weights: FloatArray,
    features: FloatArray,
    category_rows: IntArray,
    mask: BoolArray,
    inputs: FloatArray,
    hidden: FloatArray,
    out: FloatArray,
) -> None:
    """Write the logit of each row in `mask`. `inputs` and `hidden` are scratch vectors."""
    weights = parameters.hidden_weights
    for i in range(len(out)):
        if not mask[i]:
            continue
        linear_term = standardize_row(features[i], scaling, linear_weights, inputs)
        hidden[:] = 0
        unrolled_count = len(inputs) // 4 * 4
        for j in range(0, unrolled_count, 4):  # four rows at a time save stores of `hidden`
            w0, w1, w2, w3 = weights[j], weights[j + 1], weights[j + 2], weights[j + 3]
            x0, x1, x2, x3 = inputs[j], inputs[j + 1], inputs[j + 2], inputs[j + 3]
            for k in unsigned_range(len(hidden)):
                hidden[k] += x0 * w0[k] + x1 * w1[k] + x2 * w2[k] + x3 * w3[k]
        for j in range(unrolled_count, len(inputs)):
            add_scaled(hidden, inputs[j], weights[j])
        out[i] = linear_term + parameters.compute_output(category_rows[i], hidden)
