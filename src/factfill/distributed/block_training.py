"""The worker task: one epoch of a local loop on one block, with local row indices."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from factfill.array_types import FloatArray, IntArray, State
from factfill.distributed.partial_models import attach_entities
from factfill.distributed.partitioning import Block
from factfill.distributed.sharded_table import group_by_shard
from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.models.base import EmbeddingModel, Parameters
from factfill.embeddings.training.loop import TrainingTriples
from factfill.embeddings.training.negative_sampling import (
    BloomFilteredTripleSet,
    NegativeSampler,
    pair_with_positives,
)
from factfill.embeddings.training.trainer import create_loop
from factfill.graph.triples import HEAD, RELATION, TAIL
from factfill.runtime.threads import ThreadPool


class ShardData(NamedTuple):
    """The training data of one shard. A triple belongs to the shard of its head."""

    positives: TrainingTriples
    negatives: IntArray
    """The labeled negative triples."""
    heads: IntArray
    """The shard's part of `NegativeSampler.heads`; likewise `tails`."""
    tails: IntArray


class SamplerConfig(NamedTuple):
    """The fields of the whole graph's `NegativeSampler` that are the same in every block."""

    slots: IntArray
    head_probabilities: FloatArray


class RoundInputs(NamedTuple):
    """The inputs that all blocks of a round share."""

    shared_model: EmbeddingModel
    loop_state: State
    """Excludes the entities' accumulators."""
    hyperparameters: Hyperparameters
    sampler_config: SamplerConfig | None
    """None for the softmax objective."""


class BlockResult(NamedTuple):
    """A block's results, other than its new shards."""

    tables: Parameters
    """The block's trained copies of the shared tables."""
    use_counts: dict[str, FloatArray]
    """How often the block used each row of those tables."""
    loop_state: State
    triple_count: int
    loss: float


def split_training_data(
    positives: TrainingTriples,
    negatives: IntArray,
    sampler: NegativeSampler | None,
    shard_count: int,
) -> Iterator[ShardData]:
    """Yield the data of each shard in turn. `sampler` is None for the softmax objective."""
    heads, tails = (sampler.heads, sampler.tails) if sampler else np.empty((2, 0), np.int32)
    groups = (
        group_by_shard(entities, shard_count)
        for entities in (positives.triples[:, HEAD], negatives[:, HEAD], heads, tails)
    )
    for positive_rows, negative_rows, head_rows, tail_rows in zip(*groups, strict=True):
        yield ShardData(
            positives.select_rows(positive_rows),
            negatives[negative_rows],
            heads[head_rows],
            tails[tail_rows],
        )


def train_block(
    block: Block, inputs: RoundInputs, seed: int, threads: int, *shard_values: Any
) -> list[Any]:
    """Train on `block` for one epoch. No argument is modified, so the task can be retried.

    Args:
        shard_values: the vectors of each of the block's shards, then the accumulators of each,
            then the `ShardData` of each. Ray resolves only top-level references.

    Returns:
        The new vectors of each shard, the new accumulators of each, and a `BlockResult`, which is
        None if the block has no triples.
    """
    shard_count = block.shards.size
    vectors = shard_values[:shard_count]
    accumulators = shard_values[shard_count : 2 * shard_count]
    shard_data = shard_values[2 * shard_count :]
    rng = np.random.default_rng(seed)
    hyperparameters = inputs.hyperparameters
    row_map = _RowMap(block, vectors)
    positives = _select_scheduled_triples([data.positives for data in shard_data], block)
    positives = replace(positives, triples=row_map.map_triples(positives.triples))
    model = attach_entities(inputs.shared_model, *vectors)
    if not len(positives.triples):
        # Weight decay still applies.
        model.update_shared_parameters(lambda _, gradient: gradient, hyperparameters.regularization)
        return [*_split_into_shards(model.entities, vectors), *accumulators, None]

    sampler = None
    if inputs.sampler_config:
        sampler = _create_block_sampler(inputs.sampler_config, block, shard_data, row_map)
    with ThreadPool(threads) as pool:
        loop = create_loop(model, hyperparameters, rng, pool, positives, sampler=sampler)
        state = loop.get_state()
        np.concatenate(accumulators, out=state["entities"])
        loop.load_state(state | inputs.loop_state)
        loss = sum(batch_loss for _, batch_loss in loop.run_epoch())
        negatives = np.concatenate(
            [data.negatives[block.mask_scheduled(data.negatives)] for data in shard_data]
        )
        if len(negatives):
            pairs = pair_with_positives(row_map.map_triples(negatives), positives.triples, rng)
            loop.train_on_negatives(pairs)

    state = loop.get_state()
    new_accumulators = _split_into_shards(state.pop("entities"), accumulators)
    use_counts = positives.count_row_uses(model)
    del use_counts["entities"]
    tables = {name: getattr(model, name) for name in use_counts}
    result = BlockResult(tables, use_counts, state, len(positives.triples), loss)
    return [*_split_into_shards(model.entities, vectors), *new_accumulators, result]


class _RowMap:
    """Maps entity indices to rows of a block's table, which concatenates the block's shards."""

    def __init__(self, block: Block, shards: Sequence[FloatArray]) -> None:
        self._offsets = np.zeros(block.table_shard_count, np.int32)
        self._offsets[block.shards.ravel()[1:]] = np.cumsum([len(shard) for shard in shards[:-1]])

    def map_entities(self, entities: IntArray) -> IntArray:
        shard_rows, shard_indices = np.divmod(entities, len(self._offsets))
        return np.asarray(self._offsets[shard_indices] + shard_rows, np.int32)

    def map_triples(self, triples: IntArray) -> IntArray:
        heads, tails = (self.map_entities(triples[:, side]) for side in (HEAD, TAIL))
        return np.column_stack([heads, triples[:, RELATION], tails])


def _select_scheduled_triples(shards: list[TrainingTriples], block: Block) -> TrainingTriples:
    parts = [
        shard.select_rows(np.flatnonzero(block.mask_scheduled(shard.triples))) for shard in shards
    ]
    offsets = np.cumsum([0, *(len(part.triples) for part in parts[:-1])])
    bags = [part.mention_bags for part in parts if part.mention_bags is not None]
    mention_triple_indices = [
        part.mention_triple_indices + offset for part, offset in zip(parts, offsets, strict=True)
    ]
    return TrainingTriples(
        np.concatenate([part.triples for part in parts]),
        np.concatenate([part.confidence for part in parts]),
        sparse.vstack(bags, format="csr") if bags else None,
        np.concatenate(mention_triple_indices),
    )


def _create_block_sampler(
    config: SamplerConfig, block: Block, shard_data: Sequence[ShardData], row_map: _RowMap
) -> NegativeSampler:
    """Sample from all of the block's entities, and filter against every triple among them."""
    shard_triples = (data.positives.triples for data in shard_data)
    known = np.concatenate([triples[block.mask_contained(triples)] for triples in shard_triples])
    return NegativeSampler(
        known=BloomFilteredTripleSet.from_triples(row_map.map_triples(known)),
        slots=config.slots.copy(),  # kernels need writable arrays
        heads=row_map.map_entities(np.concatenate([data.heads for data in shard_data])),
        relations=np.arange(len(config.head_probabilities), dtype=np.int32),
        tails=row_map.map_entities(np.concatenate([data.tails for data in shard_data])),
        head_probabilities=config.head_probabilities.copy(),
    )


def _split_into_shards(table: FloatArray, shards: Sequence[FloatArray]) -> list[FloatArray]:
    """Split `table` into parts with the lengths of `shards`."""
    return np.split(table, np.cumsum([len(shard) for shard in shards[:-1]]))
