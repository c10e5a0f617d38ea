import numpy as np
import pytest

from factfill.calibration.class_prior import DEFAULT_MISSING_SHARE, estimate_missing_share
from factfill.calibration.out_of_fold import OutOfFoldPredictions


def simulate_predictions(held_out_rates, held_out_weight, seed=0):
    """Return sorted rows, each of which is held out with its probability in `held_out_rates`."""
    row_count = len(held_out_rates)
    is_held_out = np.random.default_rng(seed).random(row_count) < held_out_rates
    weights = np.where(is_held_out, held_out_weight, 1.0)
    return OutOfFoldPredictions(-np.arange(row_count, dtype=float), is_held_out, weights)


@pytest.mark.parametrize("plateau_rate", [0.1, 0.5, 0.8])
def test_missing_share_is_estimated_from_plateau(plateau_rate):
    """4,000 of 60,000 known triples are held out: `plateau_rate` of those that training lacks."""
    rates = np.repeat([plateau_rate, 0.005], [int(1000 / plateau_rate), 200_000])
    missing_count = 4000 * (1 - plateau_rate) / plateau_rate
    results = [
        estimate_missing_share(simulate_predictions(rates, 15, seed), 4000) for seed in range(9)
    ]
    shares = [share for share, is_estimated in results if is_estimated]
    assert len(shares) >= 8
    assert np.median(shares) == pytest.approx(missing_count / (60_000 + missing_count), rel=0.15)


def test_missing_share_estimate_is_invariant_to_subsampling_of_unlabeled_rows():
    full = simulate_predictions(np.repeat([0.3, 0.005], [3000, 200_000]), 15)
    is_kept = full.is_held_out | (np.random.default_rng(1).random(len(full.weights)) < 0.5)
    weights = np.where(full.is_held_out, 15, 2.0)
    sample = OutOfFoldPredictions(
        full.log_odds[is_kept], full.is_held_out[is_kept], weights[is_kept]
    )
    share, is_estimated = estimate_missing_share(sample, 4000)
    assert is_estimated
    assert share == pytest.approx(estimate_missing_share(full, 4000)[0], rel=0.2)


@pytest.mark.parametrize(
    "rates",
    [0.8 / np.arange(1, 200_000) ** 0.5, np.full(20_000, 0.2), np.zeros(100), np.zeros(0)],
    ids=["decreasing", "constant", "no held-out rows", "empty pool"],
)
def test_missing_share_is_default_without_plateau(rates):
    result = estimate_missing_share(simulate_predictions(rates, 15), 4000)
    assert result == (DEFAULT_MISSING_SHARE, False)


def test_default_missing_share_is_capped_by_upper_bound():
    predictions = simulate_predictions(np.arange(1000) < 20, 10)
    assert estimate_missing_share(predictions, 100) == pytest.approx((1 / 201, False))
