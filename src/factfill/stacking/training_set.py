"""Grouped training examples for an `MLPEnsemble`, and their cross-validation folds."""

from typing import NamedTuple

import numpy as np

from factfill.array_types import BoolArray, FloatArray, IntArray
from factfill.features.columns import FeatureMatrix
from factfill.graph.indexes import pack_keys
from factfill.graph.triples import HEAD, RELATION, TAIL, get_opposite_side
from factfill.runtime.sorted_arrays import compute_offsets

FOLD_COUNT = 4
IGNORED_OFFSET = np.float32(-50)
"""An offset that removes a row from the loss."""


class TrainingSet(NamedTuple):
    """Rows in consecutive groups. The last three fields have one item per group."""

    features: FeatureMatrix
    targets: FloatArray
    """The probability that the row is its group's answer. A group's targets sum to at most 1."""
    offsets: FloatArray
    """Added to each logit during training, to correct for how the rows were sampled."""
    initial_logits: FloatArray
    """Rough logits, to which the linear term is fitted."""
    group_sizes: IntArray
    categories: IntArray
    """A relation or a relation side, which has its own biases and output weights."""
    folds: IntArray

    @classmethod
    def from_triples(
        cls,
        features: FeatureMatrix,
        triples: IntArray,
        targets: BoolArray | FloatArray,
        offsets: FloatArray,
        initial_logits: FloatArray,
    ) -> TrainingSet:
        """Make each of `triples` its own group, for binary classification."""
        return cls(
            features,
            targets.astype(np.float32),
            offsets.astype(np.float32),
            initial_logits.astype(np.float32),
            group_sizes=np.ones(len(triples), np.int64),
            categories=triples[:, RELATION].astype(np.int64),
            folds=assign_pair_folds(triples),
        )

    @classmethod
    def concatenate(cls, parts: list[TrainingSet]) -> TrainingSet:
        """Join `parts`, emptying the list on the way so that no features are held twice."""
        columns = [np.concatenate(arrays) for arrays in list(zip(*parts, strict=True))[1:]]
        specs, stop = parts[0].features.specs, len(columns[0])
        values = np.empty((stop, len(specs)), np.float32)
        while parts:
            part = parts.pop().features.values
            values[stop - len(part) : stop] = part
            stop -= len(part)
        return cls(FeatureMatrix(specs, values), *columns)

    def select_rows(self, mask: BoolArray) -> TrainingSet:
        """Return the same groups with only the rows in `mask`."""
        group_offsets = compute_offsets(mask)[compute_offsets(self.group_sizes)]
        return self._replace(
            features=self.features._replace(values=self.features.values[mask]),
            targets=self.targets[mask],
            offsets=self.offsets[mask],
            initial_logits=self.initial_logits[mask],
            group_sizes=np.diff(group_offsets).astype(np.int64),
        )


def assign_pair_folds(triples: IntArray) -> IntArray:
    """Assign folds by unordered entity pair, since an inverse triple would leak the label."""
    return _hash_to_folds(pack_keys(*np.sort(triples[:, [HEAD, TAIL]], axis=1).T))


def assign_query_folds(queries: IntArray, side: int) -> IntArray:
    """Assign folds by the anchor entity of `queries`, which predict `side`."""
    return _hash_to_folds(queries[:, get_opposite_side(side)])


def _hash_to_folds(keys: IntArray) -> IntArray:
    hashes = keys.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return ((hashes >> np.uint64(40)) % np.uint64(FOLD_COUNT)).astype(np.int64)
