import numpy as np
from mlp_samples import compute_naive_logits, make_training_set
from model_formulas import compute_numerical_gradient
from numpy.testing import assert_allclose

from factfill.stacking import mlp_training
from factfill.stacking.mlp import MLPEnsemble
from factfill.stacking.mlp_layers import HIDDEN_SIZE, MLPParameters
from factfill.stacking.mlp_training import TrainingSchedule


def test_mlp_gradients_match_finite_differences(monkeypatch):
    rng = np.random.default_rng(0)
    group_sizes = np.array([3, 1, 0, 4, 2, 1])
    categories = np.array([0, 1, 1, 0, 1, 0])
    targets = [0, 1, 0, 0.7, 0, 0, 0, 0, 0.2, 0.5, 0]  # hard, soft and absent answers
    offsets, initial_logits = rng.normal(size=(2, 11))
    examples = make_training_set(
        rng.normal(size=(11, 5)), targets, group_sizes, offsets, initial_logits, categories
    )
    steps = []

    def record_and_randomize(parameters, gradients, *_):
        steps.append([[table.astype(float) for table in part] for part in (parameters, gradients)])
        for table in parameters:
            table[:] = rng.normal(0, 0.2, table.shape)

    monkeypatch.setattr(mlp_training, "_apply_adamw_step", record_and_randomize)
    schedule = TrainingSchedule(batch_size=6, epochs=2, max_steps=9)
    ensemble = MLPEnsemble.fit(examples, 1, schedule, seed=0, threads=1)
    _, (tables, gradients) = steps
    assert gradients[0].any(axis=1).all()

    def compute_loss():
        values, row_categories = examples.features.values, categories.repeat(group_sizes)
        logits = compute_naive_logits(ensemble, *tables, values, row_categories) + offsets
        groups = np.split(logits, group_sizes.cumsum()[:-1])
        log_partitions = [np.logaddexp.reduce([0, *group]) for group in groups]
        return (sum(log_partitions) - logits @ targets) / len(group_sizes)

    for name, table, gradient in zip(MLPParameters._fields, tables, gradients, strict=True):
        expected = compute_numerical_gradient(compute_loss, table)
        assert_allclose(gradient, expected, atol=1e-5, err_msg=name)


def test_adamw_step_matches_formula_with_category_epsilon():
    before = np.random.default_rng(0).normal(0, 0.1, (4, 3, 2, HIDDEN_SIZE)).astype(np.float32)
    before[3] **= 2
    after = before.copy()
    arguments = (
        MLPParameters(**dict(zip(MLPParameters._fields, tables, strict=True))) for tables in after
    )
    mlp_training._apply_adamw_step(*arguments, np.float32(0.01), np.float32(0.5))

    values, gradients, first_moments, second_moments = before
    first_moments = 0.9 * first_moments + 0.1 * gradients
    second_moments = 0.99 * second_moments + 0.01 * gradients**2
    epsilon = np.full((3, 2, 1), 1e-6)
    epsilon[1:, 1:] = mlp_training._CATEGORY_EPSILON
    step = first_moments / (np.sqrt(second_moments / 0.5) + epsilon)
    values = values - 0.01 * (step + mlp_training._WEIGHT_DECAY * values)
    assert_allclose(after, [values, gradients, first_moments, second_moments], atol=1e-6)
