"""Hyperparameters of an embedding model and of its training."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypedDict, get_args

import numpy as np

from factfill.errors import FactfillError

NormName = Literal["l1", "l2", "squared"]
ObjectiveName = Literal["margin", "belief", "softmax"]
OptimizerName = Literal["sgd", "adagrad"]
SamplerName = Literal["uniform", "bernoulli"]

SGD_LEARNING_RATE = 0.01
MAX_DIM = 4096
MAX_NEGATIVES = 65_536
MAX_EPOCHS = 10**6

_FIELDS_BY_PUBLIC_KEY = {
    "dim": "dim",
    "norm": "norm",
    "objective": "objective",
    "margin": "margin",
    "negatives": "negatives",
    "sampler": "sampler",
    "optimiser": "optimizer",
    "learning_rate": "learning_rate",
    "regularisation": "regularization",
    "relation_weight": "relation_weight",
    "max_epochs": "max_epochs",
    "epochs": "epochs",
}


class HyperparameterOverrides(TypedDict, total=False):
    """The hyperparameters that users may set, by public keyword. None keeps the default."""

    dim: int | None
    epochs: int | None
    max_epochs: int | None
    negatives: int | None
    learning_rate: float | None
    optimiser: OptimizerName | None
    sampler: SamplerName | None
    norm: NormName | None
    margin: float | None
    regularisation: float | None


@dataclass(frozen=True)
class Hyperparameters:
    """Validated hyperparameters. A model's `get_defaults` derives them from the graph's shape."""

    dim: int = 128
    """Number of floats in an entity embedding."""
    norm: NormName = "l2"
    objective: ObjectiveName = "margin"
    margin: float = 1.0
    """The margin of the margin objective, or PBE's bias α."""
    negatives: int = 8
    """Negative samples per triple (margin), per slot of a triple (belief) or chunk (softmax)."""
    sampler: SamplerName = "uniform"
    optimizer: OptimizerName = "adagrad"
    learning_rate: float = 0.1
    regularization: float = 0.0
    relation_weight: float = 0.0
    """Weight of relation prediction in the softmax objective. Tail prediction has weight 1."""
    max_epochs: int = 100
    """Epoch limit under early stopping."""
    epochs: int | None = None
    """If set, train for exactly this many epochs, without early stopping."""

    def __post_init__(self) -> None:
        _check_choice("norm", self.norm, get_args(NormName))
        _check_choice("optimiser", self.optimizer, get_args(OptimizerName))
        _check_choice("sampler", self.sampler, get_args(SamplerName))
        _check_count("dim", self.dim, MAX_DIM)
        _check_count("negatives", self.negatives, MAX_NEGATIVES)
        _check_count("max_epochs", self.max_epochs, MAX_EPOCHS)
        if self.epochs is not None:
            _check_count("epochs", self.epochs, MAX_EPOCHS)
        _check_nonnegative("margin", self.margin)
        _check_nonnegative("regularisation", self.regularization)
        if not 0 < self.learning_rate < 1e38:
            raise FactfillError(
                f"`learning_rate` must be above 0 and below 1e38, not {self.learning_rate}"
            )

    @classmethod
    def from_report(cls, report: Mapping[str, Any]) -> Self:
        """The inverse of `to_report`."""
        return cls(**_to_fields(report))

    def to_report(self) -> dict[str, Any]:
        """The values by public key, as `settings` in a training report."""
        return {key: getattr(self, field) for key, field in _FIELDS_BY_PUBLIC_KEY.items()}

    def apply_overrides(self, overrides: HyperparameterOverrides) -> Self:
        """Return a copy with every value of `overrides` that is not None."""
        if unknown_keys := overrides.keys() - HyperparameterOverrides.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {min(unknown_keys)!r}")
        values: dict[str, Any] = {
            key: value.item() if isinstance(value, np.generic) else value
            for key, value in overrides.items()
            if value is not None
        }
        if values.get("optimiser") == "sgd":
            values.setdefault("learning_rate", SGD_LEARNING_RATE)
        return replace(self, **_to_fields(values))


def _to_fields(values: Mapping[str, Any]) -> dict[str, Any]:
    return {_FIELDS_BY_PUBLIC_KEY[key]: value for key, value in values.items()}


def _check_choice(keyword: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise FactfillError(f"`{keyword}` must be {' or '.join(choices)}, not {value!r}")


def _check_count(keyword: str, value: int, max_value: int) -> None:
    if not (isinstance(value, int) and 1 <= value <= max_value):
        raise FactfillError(
            f"`{keyword}` must be an integer from 1 to {max_value:,}, not {value!r}"
        )


def _check_nonnegative(keyword: str, value: float) -> None:
    if not 0 <= value < math.inf:
        raise FactfillError(f"`{keyword}` must be finite and at least 0, not {value}")
