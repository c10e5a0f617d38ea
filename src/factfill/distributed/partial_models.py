"""Ordinary models that hold a subset of a sharded model's rows, for use in tasks."""

from collections.abc import Collection

import numpy as np

from factfill.array_types import FloatArray
from factfill.embeddings.models.base import EmbeddingModel


def attach_entities[Model: EmbeddingModel](model: Model, *tables: FloatArray) -> Model:
    """Return a copy of `model` whose entities are the concatenation of `tables`.

    It copies every array, since the object store's are read-only and kernels need writable ones.
    """
    copies = {
        name: value.copy()
        for name, value in model._asdict().items()
        if isinstance(value, np.ndarray)
    }
    return model._replace(**copies | {"entities": np.concatenate(tables)})


def drop_tables(model: EmbeddingModel, keep: Collection[str] = ()) -> EmbeddingModel:
    """Return `model` with no rows in its trainable tables, except those named in `keep`."""
    names = [name for name in model.trainable_fields if name not in keep]
    return model._replace(**{name: getattr(model, name)[:0].copy() for name in names})
