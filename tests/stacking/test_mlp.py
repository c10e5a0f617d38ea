import numpy as np
import pytest
from mlp_samples import compute_naive_logits, make_matrix, make_training_set, make_xor_examples
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logsumexp, softmax

from factfill.stacking.mlp import MLPEnsemble
from factfill.stacking.mlp_layers import HIDDEN_SIZE
from factfill.stacking.mlp_training import TrainingSchedule


@pytest.fixture(scope="module")
def xor_examples():
    return make_xor_examples()


def predict_out_of_fold(examples, training_examples=None, threads=1, seed=0, feature_mask=None):
    schedule = TrainingSchedule(batch_size=32, epochs=12, max_steps=800)
    ensemble = MLPEnsemble.fit(
        training_examples or examples, 2, schedule, seed, threads, feature_mask
    )
    return ensemble.predict_logits(examples.features, examples.categories, examples.folds)


@pytest.mark.parametrize("feature_count", [1, 4, 7, 30])
def test_predict_logits_matches_formula_in_any_batch(feature_count):
    rng = np.random.default_rng(feature_count)
    shapes = [(2, feature_count), (feature_count + 1,), (3, feature_count, HIDDEN_SIZE)]
    shapes += [(3, 5, HIDDEN_SIZE)] * 2
    arrays = [rng.normal(0, 0.3, shape).astype(np.float32) for shape in shapes]
    features = make_matrix(5 * rng.standard_cauchy((50, feature_count)))  # some are clipped
    ensemble = MLPEnsemble(features.keys, *arrays)
    categories, folds = rng.integers(9, size=50), rng.integers(3, size=50)
    members = zip(ensemble.hidden_weights, ensemble.biases, ensemble.output_weights, strict=True)
    # An unseen category uses the last row.
    expected = np.array(
        [
            compute_naive_logits(ensemble, *member, features.values, categories.clip(0, 3))
            for member in members
        ]
    )

    def predict_rows(rows):
        return ensemble.predict_logits(make_matrix(features.values[rows]), categories[rows])

    batched = ensemble.predict_logits(features, categories)
    assert_allclose(batched, expected.mean(axis=0), atol=1e-4)
    by_fold = ensemble.predict_logits(features, categories, folds)
    assert_allclose(by_fold, expected[folds, range(50)], atol=1e-4)
    assert_array_equal(batched, [predict_rows([i])[0] for i in range(50)])
    assert predict_rows([]).shape == (0,)


def test_offsets_correct_subsampling_of_binary_examples():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200_000, 2))
    true_logits = values @ [1.5, -0.5] - 4
    sampling_rates = expit(values[:, 0] - 2)
    labels = rng.random(len(values)) < expit(true_logits)
    is_kept = labels | (rng.random(len(values)) < sampling_rates)

    def compute_mean_error(offsets):
        examples = make_training_set(
            values[is_kept], labels[is_kept], offsets=offsets, initial_logits=-2 - offsets
        )
        ensemble = MLPEnsemble.fit(examples, 1, TrainingSchedule(128, 6, 1500), seed=0, threads=1)
        logits = ensemble.predict_logits(examples.features, examples.categories)
        return np.abs(logits - true_logits[is_kept]).mean()

    assert compute_mean_error(-np.log(sampling_rates[is_kept])) < 0.2
    assert compute_mean_error(0) > 1


def test_offsets_correct_subsampling_within_groups():
    """As in the reranker, the answer is always kept, but has the offset of its rank."""
    rng = np.random.default_rng(0)
    group_count, group_size = shape = 6000, 40
    values = -np.sort(rng.normal(size=shape), axis=1)
    none_logits = np.zeros(group_count)  # of the "none of these" option
    true_logits = np.column_stack([values - 3, none_logits])
    answers = (true_logits + rng.gumbel(size=true_logits.shape)).argmax(axis=1)
    is_answer = answers[:, None] == np.arange(group_size)
    sampling_rates = np.broadcast_to(np.minimum(1, 3 / np.arange(1, group_size + 1)), shape)
    is_kept = is_answer | (rng.random(shape) < sampling_rates)

    def compute_kl_divergence(offsets):
        examples = make_training_set(
            values[is_kept, None], is_answer[is_kept], is_kept.sum(axis=1), offsets, -2
        )
        ensemble = MLPEnsemble.fit(examples, 1, TrainingSchedule(32, 6, 1500), seed=0, threads=1)
        features = make_matrix(values.reshape(-1, 1))
        logits = ensemble.predict_logits(features, np.zeros(values.size, int))
        logits = np.column_stack([logits.reshape(shape), none_logits])
        log_partition_ratios = logsumexp(true_logits, axis=1) - logsumexp(logits, axis=1)
        log_ratios = true_logits - logits - log_partition_ratios[:, None]
        return (softmax(true_logits, axis=1) * log_ratios).sum(axis=1).mean()

    assert compute_kl_divergence(-np.log(sampling_rates[is_kept])) < 0.01
    assert compute_kl_divergence(0) > 0.05


def test_ensemble_learns_nonlinear_function_per_category(xor_examples):
    assert np.mean((predict_out_of_fold(xor_examples) > 0) == xor_examples.targets) > 0.9


def test_out_of_fold_logits_do_not_depend_on_labels_of_their_fold(xor_examples):
    is_first_fold = xor_examples.folds == 0
    flipped = xor_examples._replace(targets=np.abs(xor_examples.targets - is_first_fold))
    is_unchanged = predict_out_of_fold(xor_examples) == predict_out_of_fold(xor_examples, flipped)
    assert_array_equal(is_unchanged, is_first_fold)


def test_fit_depends_on_seed_but_not_on_threads(xor_examples):
    logits = predict_out_of_fold(xor_examples)
    assert_array_equal(logits, predict_out_of_fold(xor_examples, threads=3))
    assert (logits != predict_out_of_fold(xor_examples, seed=1)).any()


def test_masked_or_constant_feature_has_no_effect(xor_examples):
    def replace_last_feature(column):
        values = xor_examples.features.values.copy()
        values[:, 2] = column
        return xor_examples._replace(features=make_matrix(values))

    with_masked_labels = predict_out_of_fold(
        replace_last_feature(xor_examples.targets), feature_mask=np.array([True, True, False])
    )
    with_constant = predict_out_of_fold(xor_examples, replace_last_feature(7))
    assert_array_equal(with_masked_labels, with_constant)
