from itertools import product

import numpy as np
import pytest

from factfill.stacking.mlp_layers import HIDDEN_SIZE, MLPParameters, write_logits


@pytest.mark.parametrize("feature_count", [16, 29, 46])
def test_write_logits_does_not_depend_on_scratch_address(feature_count):
    """A loop that both writes and sums is not vectorized if its arrays are close in memory."""
    rng = np.random.default_rng(0)

    def sample_array(*shape):
        return rng.normal(size=shape).astype(np.float32)

    parameters = MLPParameters(
        hidden_weights=sample_array(feature_count, HIDDEN_SIZE),
        biases=sample_array(2, HIDDEN_SIZE),
        output_weights=sample_array(2, HIDDEN_SIZE),
    )
    scaling = sample_array(2, feature_count)
    linear_weights = sample_array(feature_count + 1)
    features = sample_array(20, feature_count)
    category_rows, mask = np.ones(20, np.int64), np.ones(20, bool)
    results = set()
    for index, gap in product(range(3), (0, 4, 16, 999)):
        arrays = [scaling, linear_weights, features]
        array = arrays[index]
        buffer = np.resize(array, array.size + gap + feature_count)
        arrays[index] = buffer[: array.size].reshape(array.shape)
        scratch = buffer[-feature_count:], np.empty(HIDDEN_SIZE, np.float32)
        logits = np.empty(20, np.float32)
        write_logits(parameters, *arrays, category_rows, mask, *scratch, logits)
        results.add(logits.tobytes())
    assert len(results) == 1
