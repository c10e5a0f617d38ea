from dataclasses import fields

import numpy as np
import pytest

from factfill.embeddings.hyperparameters import SGD_LEARNING_RATE, Hyperparameters
from factfill.errors import FactfillError


def test_apply_overrides_ignores_none():
    overridden = Hyperparameters(dim=8, margin=2).apply_overrides({"dim": None, "margin": 0})
    assert (overridden.dim, overridden.margin) == (8, 0)


def test_apply_overrides_maps_public_keywords_to_fields():
    overridden = Hyperparameters().apply_overrides({"optimiser": "sgd", "regularisation": 0.5})
    assert (overridden.optimizer, overridden.regularization) == ("sgd", 0.5)


@pytest.mark.parametrize(("learning_rate", "expected"), [(None, SGD_LEARNING_RATE), (0.5, 0.5)])
def test_apply_overrides_gives_sgd_its_own_default_learning_rate(learning_rate, expected):
    overrides = {"optimiser": "sgd", "learning_rate": learning_rate}
    assert Hyperparameters().apply_overrides(overrides).learning_rate == expected


def test_apply_overrides_converts_numpy_scalars():
    assert type(Hyperparameters().apply_overrides({"dim": np.int64(8)}).dim) is int


@pytest.mark.parametrize("keyword", ["objective", "optimizer"])
def test_apply_overrides_rejects_non_public_keyword(keyword):
    with pytest.raises(TypeError, match=keyword):
        Hyperparameters().apply_overrides({keyword: None})


@pytest.mark.parametrize(
    ("keyword", "value"),
    [
        ("dim", 0),
        ("dim", 2.5),
        ("dim", 10**9),
        ("epochs", 0),
        ("max_epochs", 0),
        ("negatives", -1),
        ("norm", "l3"),
        ("optimiser", "adam"),
        ("sampler", "gaussian"),
        ("margin", np.nan),
        ("regularisation", -1),
        ("learning_rate", 0),
        ("learning_rate", np.inf),
    ],
)
def test_invalid_hyperparameter_error_names_keyword_and_value(keyword, value):
    with pytest.raises(FactfillError, match=f"`{keyword}` must be .*, not {value!r}"):
        Hyperparameters().apply_overrides({keyword: value})


def test_report_round_trips_every_field_under_public_keys():
    report = {
        "dim": 6,
        "norm": "l1",
        "objective": "belief",
        "margin": 2.0,
        "negatives": 3,
        "sampler": "bernoulli",
        "optimiser": "sgd",
        "learning_rate": 0.5,
        "regularisation": 0.25,
        "relation_weight": 0.125,
        "max_epochs": 9,
        "epochs": 7,
    }
    assert list(Hyperparameters.from_report(report).to_report().items()) == list(report.items())
    assert len(report) == len(fields(Hyperparameters))
