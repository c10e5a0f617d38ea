"""The interface that local and sharded embedding models share."""

from typing import Protocol, Self

from factfill.array_types import FloatArray, State
from factfill.embeddings.models.base import EmbeddingModel, Parameters
from factfill.scoring.scorer import TripleScorer


class Embedding(TripleScorer, Protocol):
    """A trainable, storable `TripleScorer`. `EmbeddingModel` and `ShardedModel` implement it."""

    @property
    def name(self) -> str:
        """The key of the model class in `MODELS`."""

    @property
    def local_model(self) -> EmbeddingModel:
        """The parameters in this process. Its entity table has no rows if the model is sharded."""

    def get_entity_vectors(self) -> FloatArray:
        """Return the [entity_count, dim] table. Raises `FactfillError` if it is sharded."""

    def get_state(self) -> State:
        """Return the stored form, in which "entities" is an array or a `ShardedArray`."""

    def snapshot(self) -> Self:
        """Return a copy that further training does not modify."""

    def update_average(self, latest: Self, step: int) -> None:
        """Move this running average towards `latest`, in place. `step` counts updates from 1."""

    def get_mutable_parameters(self) -> Parameters:
        """Return, without copying, the trainable tables and any pending gradients."""

    def load_parameters(self, parameters: Parameters) -> None:
        """Overwrite tables in place with the result of `get_mutable_parameters`."""

    def compute_max_magnitude(self) -> float:
        """Return the largest absolute value of a trainable parameter, or NaN if one is NaN."""
