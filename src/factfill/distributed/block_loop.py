"""The driver's training loop, which submits rounds of blocks and merges their shared parameters."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from factfill.array_types import FloatArray, IntArray, State
from factfill.distributed.block_training import (
    BlockResult,
    RoundInputs,
    SamplerConfig,
    split_training_data,
    train_block,
)
from factfill.distributed.partitioning import SHARDS_PER_PARTITION, Block, schedule_rounds
from factfill.distributed.ray_client import Cluster, ObjectRef
from factfill.distributed.sharded_model import ShardedModel
from factfill.distributed.sharded_table import ShardedTable
from factfill.embeddings.models.base import EmbeddingModel, ModelInitContext
from factfill.embeddings.training.loop import TrainingLoop, TrainingTriples
from factfill.embeddings.training.negative_sampling import NegativeSampler
from factfill.embeddings.training.optimizers import RowOptimizer

_MAX_MERGE_GAIN = 2
"""With a margin loss, the mean of the blocks' updates is too small for relations, so it is
multiplied by the effective number of blocks that used the row. A factor above 2 could overshoot a
row that has converged in each block."""
_BASE_USE_COUNT = 1e-3
"""A row that no triple of a round uses may still have been updated, as a negative."""


class BlockLoop(TrainingLoop[ShardedModel]):
    """An epoch is a few rounds of blocks, which run in parallel and share no entity.

    Each block trains its own copy of the relations and words, and a round ends by averaging them.
    The blocks also train on the labeled `negatives`.
    """

    def __init__(
        self,
        cluster: Cluster,
        partition_count: int,
        model_class: type[EmbeddingModel],
        init_context: ModelInitContext,
        training_triples: TrainingTriples,
        negatives: IntArray,
    ) -> None:
        self._cluster = cluster
        self._partition_count = partition_count
        shard_count = partition_count * SHARDS_PER_PARTITION
        hyperparameters = init_context.hyperparameters
        model, self._accumulators = _initialize_model(
            cluster, model_class, init_context, shard_count
        )
        super().__init__(model, hyperparameters, init_context.rng)
        self._shared_state: State = {}

        sampler = None
        self._sampler_config = None
        if hyperparameters.objective != "softmax":
            sampler = NegativeSampler.from_triples(
                training_triples.triples, model_class.corrupted_slots, hyperparameters
            )
            self._sampler_config = SamplerConfig(sampler.slots, sampler.head_probabilities)
        shard_data = split_training_data(training_triples, negatives, sampler, shard_count)
        self._shard_data_refs = list(map(cluster.send_object, shard_data))
        self._triple_count = len(training_triples.triples)

    def run_epoch(self) -> Iterator[tuple[float, float]]:
        """Yield once for each block that has triples, after its round is merged."""
        hyperparameters = self.hyperparameters
        if hyperparameters.objective != "softmax":
            # These objectives regularize once per epoch, and a partition is in this many blocks.
            regularization = hyperparameters.regularization / (self._partition_count - 1)
            hyperparameters = replace(hyperparameters, regularization=regularization)
        inputs = RoundInputs(
            self.model.local_model, self._shared_state, hyperparameters, self._sampler_config
        )
        for blocks in schedule_rounds(self._partition_count, self.rng):
            inputs_ref = self._cluster.put_object(inputs)  # as the previous merge left them
            seeds = _sample_seeds(self.rng, len(blocks))
            refs = [
                self._submit_block(block, inputs_ref, seed)
                for block, seed in zip(blocks, seeds, strict=True)
            ]
            results = [result for result in self._cluster.get_objects(refs) if result]
            self._merge_results(results)
            for result in results:
                yield result.triple_count / self._triple_count, result.loss
        self._shared_state["mention_epoch"] = self._shared_state.get("mention_epoch", 0) + 1

    def get_state(self) -> State:
        """Return a local loop's keys. "entities" is a `ShardedTable`."""
        return self._shared_state | {"entities": self._accumulators}

    def load_state(self, state: State) -> None:
        """Restore a result of `get_state`."""
        self._shared_state = dict(state)
        self._accumulators = self._shared_state.pop("entities")

    def _submit_block(self, block: Block, inputs_ref: ObjectRef, seed: int) -> ObjectRef:
        """Replace the block's shards by its pending results, and return its `BlockResult` ref."""
        shard_indices = block.shards.ravel()
        threads = self._cluster.threads_per_task
        tables = self.model.entity_table, self._accumulators
        shards = [(table, i) for table in tables for i in shard_indices]
        *shard_refs, result_ref = self._cluster.submit_task(
            train_block,
            block,
            inputs_ref,
            seed,
            threads,
            *(table.refs[i] for table, i in shards),
            *(self._shard_data_refs[i] for i in shard_indices),
            result_count=len(shards) + 1,
            core_count=threads,
        )
        for (table, i), ref in zip(shards, shard_refs, strict=True):
            table.refs[i] = ref
        return result_ref

    def _merge_results(self, results: list[BlockResult]) -> None:
        """Average each row's updates, weighted by use count. Sum the accumulators' increments."""
        for name, table in self.model.local_model.get_mutable_parameters().items():
            if not (updates := [result for result in results if name in result.tables]):
                continue
            weights = np.array([result.use_counts[name] for result in updates]) + _BASE_USE_COUNT
            weights /= weights.sum(axis=0)
            if self.hyperparameters.objective == "margin":
                weights *= np.minimum(1 / (weights**2).sum(axis=0), _MAX_MERGE_GAIN)
            table += sum(
                weight[:, None] * (result.tables[name] - table)
                for weight, result in zip(weights, updates, strict=True)
            )
            previous = self._shared_state.get(name, 0)
            increment = sum(result.loop_state[name] - previous for result in updates)
            self._shared_state[name] = previous + increment


def _sample_seeds(rng: np.random.Generator, count: int) -> list[int]:
    return list(rng.integers(1 << 62, size=count).tolist())


def _initialize_model(
    cluster: Cluster,
    model_class: type[EmbeddingModel],
    init_context: ModelInitContext,
    shard_count: int,
) -> tuple[ShardedModel, ShardedTable]:
    """Return an untrained model and its entities' accumulators. Workers create the shards."""
    shape = init_context.shape
    local_context = replace(init_context, shape=shape._replace(entity_count=0))
    local_model = model_class.from_init_context(local_context)
    shard_context = replace(init_context, triples=init_context.triples[:1].copy(), word_count=0)
    ref_pairs = [
        cluster.submit_task(
            _initialize_shard,
            model_class,
            shard_context,
            math.ceil((shape.entity_count - shard_index) / shard_count),
            seed,
            result_count=2,
            spread=True,
        )
        for shard_index, seed in enumerate(_sample_seeds(init_context.rng, shard_count))
    ]
    table_shape = shape.entity_count, init_context.hyperparameters.dim
    entity_table, accumulators = (
        ShardedTable(cluster, table_shape, refs) for refs in zip(*ref_pairs, strict=True)
    )
    return ShardedModel(local_model, entity_table), accumulators


def _initialize_shard(
    model_class: type[EmbeddingModel], init_context: ModelInitContext, row_count: int, seed: int
) -> tuple[FloatArray, FloatArray]:
    """Return a shard's initial vectors and accumulators."""
    shape = init_context.shape._replace(entity_count=row_count)
    init_context = replace(init_context, shape=shape, rng=np.random.default_rng(seed))
    vectors = model_class.from_init_context(init_context).entities
    return vectors, RowOptimizer.from_table(vectors, init_context.hyperparameters).accumulators
