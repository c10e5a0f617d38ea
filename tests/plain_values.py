"""Fitted components as values that `numpy.testing.assert_equal` can compare.

The conversion is by reflection, so it also covers a field that serialization omits.
"""

from dataclasses import fields, is_dataclass

import polars as pl
from scipy import sparse

from factfill.features.feature_set import FeatureSet
from factfill.graph.triples import TripleTable
from factfill.graph.vocabulary import Vocabulary


def to_plain_value(value):
    """Return every field of `value` at any depth, with its type."""
    if is_dataclass(value):
        return {field.name: to_plain_value(getattr(value, field.name)) for field in fields(value)}
    match value:
        case FeatureSet():
            return to_plain_value((value.context, tuple(value.states.items())))
        case Vocabulary() | pl.Series():
            return to_plain_value(value.to_frame())
        case TripleTable():
            return to_plain_value(value.frame)
        case pl.DataFrame():
            return str(value.schema), repr(value.rows())
        case sparse.csr_array():
            return to_plain_value(value.toarray())
        case dict():
            return {key: to_plain_value(item) for key, item in value.items()}
        case tuple():
            return type(value).__name__, [to_plain_value(item) for item in value]
    return (value.dtype.name, value) if getattr(value, "ndim", 0) else value
