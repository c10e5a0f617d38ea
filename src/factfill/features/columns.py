"""Named feature columns, and the matrices that stacked models read."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from factfill.array_types import FloatArray
from factfill.errors import FactfillError
from factfill.graph.triples import TRIPLE_COLUMNS, get_opposite_side


class FeatureSpec(NamedTuple):
    name: str
    side: int | None = None
    """`HEAD` or `TAIL`, for a feature that is computed for each of a triple's entities."""
    uses_text: bool = False

    @property
    def key(self) -> str:
        """The name under which a model stores this feature, such as "degrees.log_degree.head"."""
        return self.name if self.side is None else f"{self.name}.{TRIPLE_COLUMNS[self.side]}"


type Features = dict[FeatureSpec, NDArray[Any]]
"""One finite number per triple for each feature, on a scale that suits a sum of log-odds."""


def build_features(side: int | None = None, /, **columns: NDArray[Any]) -> Features:
    """Name each of `columns` by its keyword. They describe the entity at `side`, if given."""
    return {FeatureSpec(name, side): values for name, values in columns.items()}


def qualify_features(prefix: str, features: Features, uses_text: bool = False) -> Features:
    """Put `prefix` before each name, so that names need be unique only within their extractor."""
    return {
        FeatureSpec(f"{prefix}.{spec.name}", spec.side, uses_text): values
        for spec, values in features.items()
    }


def swap_sides(features: Features) -> Features:
    """Exchange the values of each head feature and its tail counterpart."""
    return {
        spec: values
        if spec.side is None
        else features[FeatureSpec(spec.name, get_opposite_side(spec.side), spec.uses_text)]
        for spec, values in features.items()
    }


class FeatureMatrix(NamedTuple):
    specs: tuple[FeatureSpec, ...]
    values: FloatArray
    """float32 [triples, features]"""

    @classmethod
    def from_features(cls, features: Features) -> FeatureMatrix:
        values = np.ascontiguousarray(np.array(list(features.values()), np.float32).T)
        return cls(tuple(features), values)

    @property
    def keys(self) -> list[str]:
        return [spec.key for spec in self.specs]

    def select_columns(self, keys: Sequence[str]) -> FloatArray:
        """Return the columns named by `keys`, in that order."""
        if (own_keys := self.keys) == keys:
            return self.values
        indices = {key: index for index, key in enumerate(own_keys)}
        if missing := [key for key in keys if key not in indices]:
            raise FactfillError(
                f"the model needs the feature {missing[0]!r}, which this version of factfill does "
                "not compute; upgrade factfill, or train the model again"
            )
        return self.values[:, [indices[key] for key in keys]]
