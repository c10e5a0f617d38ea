"""The per-triple SGD loop, for the margin and belief objectives."""

from collections.abc import Iterator
from functools import partial
from typing import cast

import numpy as np

from factfill.array_types import IntArray, State
from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.models.base import EmbeddingModel
from factfill.embeddings.models.mention import MentionModel
from factfill.embeddings.training.loop import LocalLoop, TrainingTriples
from factfill.embeddings.training.losses import MISSING_CONFIDENCE, BeliefLoss, MarginLoss
from factfill.embeddings.training.negative_sampling import (
    EpochOrder,
    NegativeSampler,
    sample_groups,
)
from factfill.embeddings.training.optimizers import DenseAdam, RowOptimizer
from factfill.embeddings.training.sgd_kernel import MentionInputs, SgdWorkspace, train_on_groups
from factfill.graph.triples import RELATION
from factfill.runtime.threads import ThreadPool
from factfill.runtime.vector_ops import ZERO, float32

_SAMPLING_BATCH_SIZE = 1 << 15
"""The triples, negatives included, that a thread samples at a time."""
_TRIPLES_PER_ROUND = 1 << 18
"""A round ends with an update of the shared parameters, which costs a pass over the entities."""
_DENSE_PREFIX = "dense-"


class HogwildLoop(LocalLoop[EmbeddingModel]):
    """Lock-free SGD (Niu et al. 2011). A run is reproducible only on one thread."""

    def __init__(
        self,
        model: EmbeddingModel,
        hyperparameters: Hyperparameters,
        rng: np.random.Generator,
        pool: ThreadPool,
        training_triples: TrainingTriples,
        sampler: NegativeSampler | None = None,
        dense_optimizer: DenseAdam | None = None,
    ) -> None:
        super().__init__(model, hyperparameters, rng, pool)
        permutation = rng.permutation(len(training_triples.triples))
        self.triples = training_triples.triples[permutation]
        self.confidence = np.nan_to_num(
            training_triples.confidence[permutation], nan=float(MISSING_CONFIDENCE)
        )
        self.mentions = self._index_mentions(training_triples, permutation)
        self.sampler = sampler or NegativeSampler.from_triples(
            self.triples, model.corrupted_slots, hyperparameters
        )
        self.dense_optimizer = dense_optimizer or DenseAdam()
        margin = float32(hyperparameters.margin)
        self.loss = (
            BeliefLoss(alpha=margin, beta=ZERO)
            if hyperparameters.objective == "belief"
            else MarginLoss(margin=margin)
        )
        self._is_interrupted = False
        # Compile here, so that the first epoch's time excludes compilation.
        self._train_on_positions(EpochOrder.from_rng(1, rng), range(0))

    def run_epoch(self) -> Iterator[tuple[float, float]]:
        """Yield once for each round, after the shared parameters are updated."""
        triple_count = len(self.triples)
        order = EpochOrder.from_rng(triple_count, self.rng)
        round_count = 1 + triple_count // max(_TRIPLES_PER_ROUND, 4 * len(self.model.entities))
        for positions in _split_range(range(triple_count), round_count):
            thread_ranges = _split_range(positions, self.pool.thread_count)
            try:
                losses = self.pool.map(partial(self._train_on_positions, order), thread_ranges)
            except KeyboardInterrupt:
                self._is_interrupted = True  # the pool joins its threads, which can take minutes
                raise
            self.model.update_shared_parameters(
                self.dense_optimizer.compute_update,
                self.hyperparameters.regularization / round_count,
            )
            yield len(positions) / triple_count, sum(losses)
        if self.mentions:
            self.mentions = self.mentions._replace(epoch=self.mentions.epoch + 1)

    def get_state(self) -> State:
        """Add the state of the dense optimizer and of the mentions."""
        state = super().get_state()
        state |= {_DENSE_PREFIX + key: value for key, value in self.dense_optimizer.state.items()}
        if self.mentions:
            state["words"] = self.mentions.optimizer.accumulators
            state["mention_epoch"] = self.mentions.epoch
        return state

    def load_state(self, state: State) -> None:
        """Also restore the dense optimizer and the mentions."""
        super().load_state(state)
        self.dense_optimizer.state = {
            key.removeprefix(_DENSE_PREFIX): value
            for key, value in state.items()
            if key.startswith(_DENSE_PREFIX)
        }
        if self.mentions:
            self.mentions.optimizer.accumulators[:] = state["words"]
            self.mentions = self.mentions._replace(epoch=state["mention_epoch"])

    def _index_mentions(
        self, training_triples: TrainingTriples, permutation: IntArray
    ) -> MentionInputs | None:
        if training_triples.mention_bags is None or not isinstance(self.model, MentionModel):
            return None
        triple_indices = np.argsort(permutation)[training_triples.mention_triple_indices]
        order = np.argsort(triple_indices, kind="stable")
        bags = training_triples.mention_bags[order]
        return MentionInputs(
            mention_offsets=np.searchsorted(triple_indices[order], np.arange(len(permutation) + 1)),
            word_offsets=bags.indptr.astype(np.int64),
            words=bags.indices.astype(np.int32),
            optimizer=RowOptimizer.from_table(self.model.words, self.hyperparameters),
            relation_negative_count=self.hyperparameters.negatives,
            epoch=0,
        )

    def _train_on_positions(self, order: EpochOrder, positions: range) -> float:
        model = cast(MentionModel, self.model)
        group_size = 1 + len(self.sampler.slots)
        workspace = SgdWorkspace.allocate(model, group_size)
        batch_count = 1 + len(positions) * group_size // _SAMPLING_BATCH_SIZE
        total_loss = 0.0
        for batch in _split_range(positions, batch_count):
            if self._is_interrupted:
                break
            triple_indices = np.empty(len(batch), np.int64)
            groups = np.empty((len(batch), group_size, 3), np.int32)
            sample_groups(self.sampler, self.triples, order, batch.start, triple_indices, groups)
            if model.relations.shape[1] > 2 * model.dim:
                # Sorting by relation keeps each relation's matrix in this core's cache.
                sort_keys = (groups[:, 0, RELATION] + batch.start) % len(model.relations)
                by_relation = np.argsort(sort_keys, kind="stable")
                triple_indices = triple_indices[by_relation]
                groups = groups[by_relation]
            total_loss += train_on_groups(
                model,
                self.loss,
                self.optimizers,
                groups,
                triple_indices,
                self.confidence,
                self.mentions,
                workspace,
            )
        return total_loss


def _split_range(positions: range, part_count: int) -> list[range]:
    size = len(positions)
    return [
        positions[size * i // part_count : size * (i + 1) // part_count] for i in range(part_count)
    ]
