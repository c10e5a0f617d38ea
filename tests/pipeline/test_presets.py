from itertools import pairwise
from types import SimpleNamespace

import pytest

import factfill
from factfill import FactfillError
from factfill.graph.splits import get_default_holdout_rate
from factfill.graph.triples import GraphShape
from factfill.pipeline.presets import (
    MAX_AUXILIARY_HOLDOUT_RATE,
    PRESETS,
    choose_preset,
    estimate_training_seconds,
    parse_duration,
)

TRIPLE_COUNTS = [200, 2000, 20_000, 200_000, 2_000_000, 20_000_000]


def make_split_stub(triple_count, held_out_count):
    """Return the sizes of a split, with ten training triples per entity."""
    shape = GraphShape(triple_count // 10 + 2, 10, triple_count)
    graph = SimpleNamespace(shape=shape, positives=range(triple_count))
    return SimpleNamespace(graph=graph, leakage_free_validation=range(held_out_count))


def estimate_seconds(preset_name, triple_count, text_bytes=0, threads=2):
    """Estimate for a graph of `triple_count` triples, with the default hold-out."""
    held_out_count = round(triple_count * get_default_holdout_rate(triple_count))
    split = make_split_stub(triple_count - held_out_count, held_out_count)
    return estimate_training_seconds(PRESETS[preset_name], split, text_bytes, threads)


def is_increasing(values):
    return all(first < second for first, second in pairwise(values))


@pytest.mark.parametrize(
    ("duration", "expected_seconds"),
    [(90, 90), (0.5, 0.5), ("90", 90), ("90s", 90), (" 10 Min ", 600), ("1.5h", 5400), (".5m", 30)],
)
def test_parse_duration_accepts_numbers_and_units(duration, expected_seconds):
    assert parse_duration(duration) == expected_seconds


@pytest.mark.parametrize("duration", [0, -5, "0m", "", "soon", "10 days", "1h30m", float("nan")])
def test_parse_duration_rejects_other_values_with_examples(duration):
    with pytest.raises(FactfillError, match="such as 90s, 10m or 2h"):
        parse_duration(duration)


@pytest.mark.parametrize(
    ("preset_name", "triple_count", "measured_seconds"),
    [
        ("short", 5000, 2.1),
        ("short", 50_000, 4.6),
        ("short", 500_000, 17),
        ("short", 5_000_000, 106),
        ("short", 50_000_000, 616),
        ("quick", 5_000_000, 234),
        ("full", 500_000, 153),
    ],
)
def test_training_time_estimate_is_within_factor_of_measurement(
    preset_name, triple_count, measured_seconds
):
    """The times are from docs/speed.md: generated graphs without text, on two cores."""
    max_factor = 1.5
    ratio = estimate_seconds(preset_name, triple_count) / measured_seconds
    assert 1 / max_factor < ratio < max_factor


@pytest.mark.parametrize("triple_count", TRIPLE_COUNTS)
@pytest.mark.parametrize("text_bytes", [0, 10**6])
def test_training_time_estimate_orders_presets(triple_count, text_bytes):
    names = ("short", "quick", "full")
    assert is_increasing([estimate_seconds(name, triple_count, text_bytes) for name in names])


@pytest.mark.parametrize("preset_name", PRESETS)
def test_training_time_estimate_grows_with_graph_size(preset_name):
    assert is_increasing([estimate_seconds(preset_name, count) for count in TRIPLE_COUNTS])


@pytest.mark.parametrize("preset_name", PRESETS)
def test_training_time_estimate_grows_with_text_size(preset_name):
    sizes = (0, 10**4, 10**6, 10**8)
    assert is_increasing([estimate_seconds(preset_name, 20_000, size) for size in sizes])


@pytest.mark.parametrize("preset_name", PRESETS)
def test_training_time_estimate_falls_sublinearly_with_threads(preset_name):
    seconds = {count: estimate_seconds(preset_name, 10**6, threads=count) for count in (1, 2, 16)}
    assert seconds[1] > seconds[2] > seconds[16]
    assert is_increasing([count * value for count, value in seconds.items()])


@pytest.mark.parametrize(
    ("time_budget", "expected_name", "is_over_budget"),
    [("1h", "full", False), ("5m", "quick", False), ("150s", "short", False), (1, "short", True)],
)
def test_time_budget_selects_most_thorough_preset_that_fits(
    time_budget, expected_name, is_over_budget, caplog
):
    """On 5 million triples, "short" takes about 106 s and "quick" 234 s."""
    split = make_split_stub(4_850_000, 150_000)
    assert choose_preset(None, time_budget, split, 0, threads=2) is PRESETS[expected_name]
    assert ("over budget" in caplog.text) == is_over_budget


@pytest.mark.parametrize(
    ("triple_count", "expected_name"),
    [(2_000_000, "full"), (5_000_000, "quick"), (50_000_000, "short")],
)
def test_default_preset_depends_on_graph_size(triple_count, expected_name):
    split = make_split_stub(triple_count, 1000)
    assert choose_preset(None, None, split, 0, threads=2).name == expected_name
    assert choose_preset("full", None, split, 0, threads=2).name == "full"


@pytest.mark.parametrize("triple_count", [10, 3000, 50_000, 10**6])
def test_auxiliary_splits_supplement_only_small_holdout(triple_count):
    preset = PRESETS["full"]
    rates = preset.choose_auxiliary_rates(make_split_stub(triple_count, 5))
    assert 1 <= len(rates) <= preset.max_auxiliary_splits
    assert max(rates) <= MAX_AUXILIARY_HOLDOUT_RATE
    assert sum(rates) * triple_count <= 1.5 * preset.max_reranker_triples
    for held_out_count in (preset.max_reranker_triples, 0):
        assert preset.choose_auxiliary_rates(make_split_stub(triple_count, held_out_count)) == []


def test_preset_from_time_budget_is_saved_and_reproduces_model(geography_splits, tmp_path):
    facts = geography_splits.train[:400]
    options = {"dim": 8, "epochs": 2, "threads": 1}
    assert factfill.train(facts[:20], time_budget="1h", **options).report["plan"] == "full"
    factfill.train(facts, time_budget=1, out=tmp_path, **options)
    budgeted = factfill.load(tmp_path)
    assert budgeted.report["plan"] == "short"
    assert factfill.train(facts, plan="Short", **options).populate().equals(budgeted.populate())
