"""Training of one MLP with AdamW.

The loss is the cross-entropy of a softmax over a group's rows and a "none of these" option, whose
logit is 0. For groups of one row, that is logistic regression.
"""

import math
from typing import NamedTuple

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.runtime.jit import kernel
from factfill.runtime.vector_ops import ONE, ZERO, add_scaled, float32, unsigned_range
from factfill.stacking.mlp_layers import HIDDEN_SIZE, MLPParameters, standardize_row
from factfill.stacking.training_set import TrainingSet

_LEARNING_RATE = 0.005
_WARMUP_STEPS = 20
_WEIGHT_DECAY = 0.3
_BETA_1 = 0.9
_BETA_2 = 0.99
_EPSILON = 1e-6
_CATEGORY_EPSILON = 1e-2
"""For a category's own parameters, so that a category with few examples changes little."""


class TrainingSchedule(NamedTuple):
    """Train for `epochs`, with `batch_size` groups per step, but for at most `max_steps`."""

    batch_size: int
    epochs: int
    max_steps: int


class _KernelExamples(NamedTuple):
    """The arrays of a `TrainingSet`, and the first row of each group."""

    features: FloatArray
    targets: FloatArray
    offsets: FloatArray
    group_starts: IntArray
    group_sizes: IntArray
    categories: IntArray


def train_mlp(
    examples: TrainingSet,
    groups: IntArray,
    scaling: FloatArray,
    linear_weights: FloatArray,
    schedule: TrainingSchedule,
    rng: np.random.Generator,
) -> MLPParameters:
    """Train on these `groups` of `examples`, with a learning rate that decays linearly to 0."""
    feature_count, batch_size = len(examples.features.specs), schedule.batch_size
    # One shared row, one per category, and one of zeros for unseen categories.
    parameters = _initialize_parameters(feature_count, int(examples.categories.max()) + 3, rng)
    gradients, first_moments, second_moments = (
        MLPParameters(
            **{name: np.zeros_like(array) for name, array in parameters._asdict().items()}
        )
        for _ in range(3)
    )
    step_count = min(math.ceil(schedule.epochs * len(groups) / batch_size), schedule.max_steps)
    epochs = math.ceil(step_count * batch_size / max(len(groups), 1))
    order = np.concatenate([groups[:0], *(rng.permutation(groups) for _ in range(epochs))])
    arrays = _KernelExamples(
        examples.features.values,
        examples.targets,
        examples.offsets,
        np.cumsum(examples.group_sizes) - examples.group_sizes,
        examples.group_sizes,
        examples.categories,
    )
    capacity = batch_size * int(examples.group_sizes.max())
    inputs = np.empty((capacity, feature_count), np.float32)
    hidden = np.empty((capacity, HIDDEN_SIZE), np.float32)
    logits = np.empty(capacity, np.float32)
    for step in range(step_count):
        batch = order[step * batch_size : (step + 1) * batch_size]
        row_count = _gather_batch(arrays, batch, scaling, linear_weights, inputs, logits)
        np.matmul(inputs[:row_count], parameters.hidden_weights, out=hidden[:row_count])
        _backpropagate_batch(parameters, arrays, batch, hidden, logits, gradients)
        np.matmul(inputs[:row_count].T, hidden[:row_count], out=gradients.hidden_weights)
        rate = _LEARNING_RATE * (1 - step / step_count) * min(1, (step + 1) / _WARMUP_STEPS)
        bias_correction = float32(1 - _BETA_2 ** (step + 1))
        _apply_adamw_step(
            parameters, gradients, first_moments, second_moments, float32(rate), bias_correction
        )
    return parameters


def _initialize_parameters(
    feature_count: int, row_count: int, rng: np.random.Generator
) -> MLPParameters:
    hidden_weights = rng.normal(0, 0.7 / math.sqrt(feature_count), (feature_count, HIDDEN_SIZE))
    hidden_weights[:, 0] = 0
    output_weights = np.zeros((row_count, HIDDEN_SIZE), np.float32)
    output_weights[0] = rng.normal(0, 0.02, HIDDEN_SIZE)
    output_weights[0, 0] = 1
    return MLPParameters(
        hidden_weights=hidden_weights.astype(np.float32),
        biases=np.zeros_like(output_weights),
        output_weights=output_weights,
    )


@kernel
def _gather_batch(
    examples: _KernelExamples,
    batch: IntArray,
    scaling: FloatArray,
    linear_weights: FloatArray,
    inputs: FloatArray,
    logits: FloatArray,
) -> int:
    """Write the standardized rows of the groups in `batch` and their fixed logit terms."""
    row_count = 0
    for group in batch:
        start = examples.group_starts[group]
        for row in range(start, start + examples.group_sizes[group]):
            features = examples.features[row]
            linear_term = standardize_row(features, scaling, linear_weights, inputs[row_count])
            logits[row_count] = linear_term + examples.offsets[row]
            row_count += 1
    return row_count


@kernel
def _backpropagate_batch(
    parameters: MLPParameters,
    examples: _KernelExamples,
    batch: IntArray,
    hidden: FloatArray,
    logits: FloatArray,
    gradients: MLPParameters,
) -> None:
    """Write the mean loss's bias and output `gradients`, and replace `hidden` with its gradient."""
    gradients.biases[:] = 0
    gradients.output_weights[:] = 0
    start = 0
    for group in batch:
        category_row, size = examples.categories[group] + 1, examples.group_sizes[group]
        max_logit = ZERO
        for i in range(start, start + size):
            logits[i] += parameters.compute_output(category_row, hidden[i])
            max_logit = max(max_logit, logits[i])
        partition = np.exp(-max_logit)
        for i in range(start, start + size):
            logits[i] = np.exp(logits[i] - max_logit)
            partition += logits[i]
        shared, specific = parameters.output_weights[0], parameters.output_weights[category_row]
        for i in range(start, start + size):
            target = examples.targets[examples.group_starts[group] + i - start]
            d_logit = (logits[i] / partition - target) / float32(len(batch))
            row = hidden[i]
            add_scaled(gradients.output_weights[category_row], d_logit, row)
            for j in unsigned_range(HIDDEN_SIZE):
                row[j] = d_logit * (shared[j] + specific[j]) if row[j] > ZERO else ZERO
            row[0] = d_logit * (shared[0] + specific[0])
            add_scaled(gradients.biases[category_row], ONE, row)
        start += size
    for category_row in range(1, len(gradients.biases)):
        add_scaled(gradients.biases[0], ONE, gradients.biases[category_row])
        add_scaled(gradients.output_weights[0], ONE, gradients.output_weights[category_row])


@kernel
def _apply_adamw_step(
    parameters: MLPParameters,
    gradients: MLPParameters,
    first_moments: MLPParameters,
    second_moments: MLPParameters,
    learning_rate: float32,
    bias_correction: float32,
) -> None:
    for table in range(3):
        for row in range(len(parameters[table])):
            epsilon = float32(_CATEGORY_EPSILON if table and row else _EPSILON)
            values, gradient = parameters[table][row], gradients[table][row]
            first, second = first_moments[table][row], second_moments[table][row]
            for j in unsigned_range(HIDDEN_SIZE):
                # The tiny terms keep an unused category's moments from becoming denormal.
                first[j] += float32(1 - _BETA_1) * (gradient[j] + float32(1e-15) - first[j])
                second[j] += float32(1 - _BETA_2) * (gradient[j] ** 2 + float32(1e-20) - second[j])
                step = first[j] / (np.sqrt(second[j] / bias_correction) + epsilon)
                values[j] -= learning_rate * (step + float32(_WEIGHT_DECAY) * values[j])
