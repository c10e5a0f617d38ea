"""The input of a training loop, and the interface that every loop implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Final, cast

import numpy as np
from scipy import sparse

from factfill.array_types import FloatArray, IntArray, State
from factfill.embeddings.embedding import Embedding
from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.models.base import EmbeddingModel
from factfill.embeddings.models.bilinear import BilinearModel
from factfill.embeddings.models.mention import MentionModel
from factfill.embeddings.training.losses import MISSING_CONFIDENCE, MarginLoss
from factfill.embeddings.training.optimizers import RowOptimizer, TableOptimizers
from factfill.embeddings.training.sgd_kernel import SgdWorkspace, train_on_groups
from factfill.graph.triples import HEAD, RELATION, TAIL
from factfill.runtime.threads import ThreadPool
from factfill.runtime.vector_ops import float32


@dataclass(frozen=True)
class TrainingTriples:
    """Positive triples, with their confidences and mentions."""

    triples: IntArray
    confidence: FloatArray
    """NaN where none was given."""
    mention_bags: sparse.csr_array | None = None
    """[mention_count, word_count]"""
    mention_triple_indices: IntArray = field(default_factory=lambda: np.arange(0))
    """For each mention, the index of its triple."""

    def select_rows(self, rows: IntArray) -> TrainingTriples:
        """Return the triples at `rows`, which may repeat, each with its mentions."""
        order = np.argsort(self.mention_triple_indices, kind="stable")
        sorted_indices = self.mention_triple_indices[order]
        starts = np.searchsorted(sorted_indices, rows, "left")
        ends = np.searchsorted(sorted_indices, rows, "right")
        triple_indices = np.repeat(np.arange(len(rows)), ends - starts)
        offsets = np.arange(len(triple_indices)) - np.searchsorted(triple_indices, triple_indices)
        bags = None
        if self.mention_bags is not None and len(triple_indices):
            bags = self.mention_bags[order[starts[triple_indices] + offsets]]
        return TrainingTriples(self.triples[rows], self.confidence[rows], bags, triple_indices)

    def count_row_uses(self, model: EmbeddingModel) -> dict[str, FloatArray]:
        """Count how often one epoch uses each row of each of `model`'s tables, by table name."""
        entities = self.triples[:, [HEAD, TAIL]].ravel()
        relation_counts = np.bincount(self.triples[:, RELATION], minlength=model.relation_count)
        use_counts = {
            "entities": np.bincount(entities, minlength=len(model.entities)),
            "relations": np.tile(relation_counts, model.rows_per_relation),
        }
        if self.mention_bags is not None:
            use_counts["words"] = self.mention_bags.sum(axis=0)
        return {name: counts.astype(np.float32) for name, counts in use_counts.items()}


class TrainingLoop[Model: Embedding](ABC):
    """Trains a model in place, one epoch at a time."""

    average_updates_per_epoch = 1
    """How often the running average is updated. One yield of `run_epoch` spans at most one."""

    def __init__(
        self, model: Model, hyperparameters: Hyperparameters, rng: np.random.Generator
    ) -> None:
        self.model: Final = model
        self.hyperparameters = hyperparameters
        self.rng = rng

    @abstractmethod
    def run_epoch(self) -> Iterator[tuple[float, float]]:
        """Train on each triple once, yielding each batch's epoch fraction and summed loss."""

    @abstractmethod
    def get_state(self) -> State:
        """Return, without copying, all state between epochs except `model` and `rng`."""

    @abstractmethod
    def load_state(self, state: State) -> None:
        """Restore the `state` of a loop that was constructed with the same arguments."""


class LocalLoop[Model: EmbeddingModel](TrainingLoop[Model]):
    """A loop whose parameters and optimizers are all in this process."""

    def __init__(
        self,
        model: Model,
        hyperparameters: Hyperparameters,
        rng: np.random.Generator,
        pool: ThreadPool,
    ) -> None:
        super().__init__(model, hyperparameters, rng)
        self.pool = pool
        self.optimizers = TableOptimizers(
            RowOptimizer.from_table(model.entities, hyperparameters),
            RowOptimizer.from_table(model.relations, hyperparameters),
        )

    def get_state(self) -> State:
        """Return each table's accumulators under the table's name."""
        return {
            "entities": self.optimizers.entities.accumulators,
            "relations": self.optimizers.relations.accumulators,
        }

    def load_state(self, state: State) -> None:
        """Overwrite the accumulators in place."""
        self.optimizers.entities.accumulators[:] = state["entities"]
        self.optimizers.relations.accumulators[:] = state["relations"]

    def train_on_negatives(self, pairs: IntArray) -> None:
        """Take a margin-loss step on each of the `pairs` from `pair_with_positives`."""
        if isinstance(self.model, BilinearModel):
            pairs = np.concatenate([pairs, self.model.to_reciprocal_triples(pairs)])
        train_on_groups(
            cast(MentionModel, self.model),
            MarginLoss(margin=float32(self.hyperparameters.margin)),
            self.optimizers,
            pairs,
            np.zeros(len(pairs), np.int64),
            np.array([MISSING_CONFIDENCE]),
            None,
            SgdWorkspace.allocate(self.model, group_size=2),
        )
