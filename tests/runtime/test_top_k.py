import numpy as np
import pytest

from factfill.runtime.top_k import select_top_columns, select_top_indices


@pytest.mark.parametrize("seed", range(30))
def test_select_top_columns_matches_stable_sort(seed):
    rng = np.random.default_rng(seed)
    width = rng.choice([0, 1, 5, 63, 64, 65, 300])
    count = rng.choice([1, 3, 70])
    scores = rng.integers(-9, 9, (4, width))  # with many ties
    min_score = rng.choice([-99, 0, 7])
    top_columns = select_top_columns(scores, count, min_score).tolist()
    for row, actual in zip(scores, top_columns, strict=True):
        expected = [column for column in np.argsort(-row, kind="stable") if row[column] > min_score]
        assert actual == [*expected, *[-1] * count][:count]


def test_select_top_columns_skips_masked_scores():
    assert select_top_columns(np.array([[-1e30, -5, -np.inf]]), 2).tolist() == [[1, -1]]


@pytest.mark.parametrize("count", [1, 5, 15, 16, 31, 60, 200])
def test_select_top_columns_threshold_drops_no_top_score_of_long_rows(count):
    noise = np.random.default_rng(count).normal(size=4111)
    ramp = np.arange(4111)
    rows = [noise, noise.round(), ramp, -ramp, ramp % 32, noise + 9 * (ramp % 32 == 3), 0 * ramp]
    scores = np.array([*rows, np.where(noise > 2.5, noise, -np.inf)], np.float32)
    order = np.argsort(-scores, kind="stable")[:, :count]
    expected = np.where(np.take_along_axis(scores, order, 1) > -np.inf, order, -1)
    assert select_top_columns(scores, count).tolist() == expected.tolist()


@pytest.mark.parametrize("count", [1, 7, 49, 50, 1000])
@pytest.mark.parametrize("mask_density", [0, 0.1, 1])
def test_select_top_indices_matches_stable_sort(count, mask_density):
    rng = np.random.default_rng(count)
    values = rng.integers(-5, 5, 50).astype(np.float32)
    mask = rng.random(50) < mask_density
    expected = sorted(np.flatnonzero(mask), key=lambda index: -values[index])[:count]
    assert select_top_indices(values, count, mask).tolist() == expected
