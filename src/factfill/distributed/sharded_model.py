"""An `Embedding` whose entity table is on a cluster."""

from typing import NoReturn, Self

import numpy as np

from factfill.array_types import FloatArray, State
from factfill.distributed.partial_models import attach_entities, drop_tables
from factfill.distributed.sharded_scorer import ShardedScorer
from factfill.embeddings.models import MODELS
from factfill.embeddings.models.base import EmbeddingModel, Parameters
from factfill.errors import FactfillError

SHARDABLE_MODELS = [name for name, model_class in MODELS.items() if model_class.supports_sharding]


class ShardedModel(ShardedScorer):
    """Adds training and storage to `ShardedScorer`. Pickling it raises `FactfillError`."""

    @property
    def name(self) -> str:
        return self.local_model.name

    def get_entity_vectors(self) -> NoReturn:
        """Raise `FactfillError`: the table may not fit in one process."""
        raise FactfillError(
            "this operation needs all entity vectors in one process; "
            "save the model, and load it without `cluster`"
        )

    def get_state(self) -> State:
        """Return the stored form, in which "entities" is a `ShardedArray`."""
        return self.local_model.get_state() | {"entities": self.entity_table}

    def snapshot(self) -> Self:
        """Return a copy that further training does not modify."""
        return type(self)(self.local_model.snapshot(), self.entity_table.snapshot())

    def update_average(self, latest: Self, step: int) -> None:
        """Update the shared parameters in this process, and each shard where it is stored."""
        self.local_model.update_average(latest.local_model, step)
        empty_model = drop_tables(self.local_model)
        self.entity_table.refs[:] = [
            self._cluster.submit_task(_update_shard_average, empty_model, *shard_refs, step)
            for shard_refs in zip(self.entity_table.refs, latest.entity_table.refs, strict=True)
        ]

    def get_mutable_parameters(self) -> Parameters:
        """Return the trainable tables without copying. "entities" is a `ShardedTable`."""
        return self.local_model.get_mutable_parameters() | {"entities": self.entity_table}

    def load_parameters(self, parameters: Parameters) -> None:
        """Overwrite the tables with a result of `get_mutable_parameters`."""
        self.local_model.load_parameters(parameters | {"entities": self.local_model.entities})
        self.entity_table.refs[:] = parameters["entities"].refs

    def compute_max_magnitude(self) -> float:
        """Return the largest absolute value of a trainable parameter, or NaN if one is NaN."""
        local_magnitude = self.local_model.compute_max_magnitude()
        return float(np.maximum(local_magnitude, self.entity_table.compute_max_magnitude()))


def _update_shard_average(
    empty_model: EmbeddingModel, average: FloatArray, latest: FloatArray, step: int
) -> FloatArray:
    model = attach_entities(empty_model, average)
    model.update_average(attach_entities(empty_model, latest), step)
    return model.entities
