import numpy as np
import pytest

from factfill.distributed.partitioning import (
    SHARDS_PER_PARTITION,
    choose_partition_count,
    schedule_rounds,
)
from factfill.distributed.ray_client import ClusterSize
from factfill.embeddings.models.base import ModelInitContext
from factfill.embeddings.models.complex import ComplEx
from factfill.errors import FactfillError
from factfill.graph.triples import HEAD, TAIL, GraphShape


@pytest.mark.parametrize("partition_count", [3, 4, 5, 8, 11])
def test_schedule_covers_each_triple_once_with_disjoint_blocks_per_round(partition_count):
    rng = np.random.default_rng(partition_count)
    shard_count = partition_count * SHARDS_PER_PARTITION
    triples = rng.integers(500, size=(4000, 3))
    scheduled_counts = np.zeros(len(triples), int)
    for blocks in schedule_rounds(partition_count, rng):
        shards = np.concatenate([block.shards.ravel() for block in blocks])
        assert len(set(shards)) == len(shards) == partition_count // 2 * 2 * SHARDS_PER_PARTITION
        for block in blocks:
            for shard_index in block.shards.ravel():
                rows = np.flatnonzero(triples[:, HEAD] % shard_count == shard_index)
                scheduled_rows = rows[block.mask_scheduled(triples[rows])]
                assert np.isin(triples[scheduled_rows, TAIL] % shard_count, block.shards).all()
                scheduled_counts[scheduled_rows] += 1
    assert (scheduled_counts == 1).all()


def test_schedule_reassigns_shards_to_partitions_each_epoch():
    rng = np.random.default_rng(0)
    first, second = (
        {frozenset(shards) for block in schedule_rounds(4, rng)[0] for shards in block.shards}
        for _ in range(2)
    )
    assert first != second


def count_partitions(entity_count, triple_count, node_count, gigabytes, requested_count=None):
    shape = GraphShape(entity_count, 10, triple_count)
    init_context = ModelInitContext(
        shape, np.zeros((1, 3), np.int32), ComplEx.get_defaults(shape), np.random.default_rng(0)
    )
    cluster_size = ClusterSize(node_count, 8, gigabytes * 10**9)
    return choose_partition_count(ComplEx, init_context, cluster_size, 8, requested_count)


def test_default_partition_count_follows_node_count_then_memory():
    assert count_partitions(10**6, 10**7, node_count=1, gigabytes=64) == 4
    assert count_partitions(10**6, 10**7, node_count=6, gigabytes=64) == 12
    assert count_partitions(15_000, 270_000, node_count=50, gigabytes=64) == 4
    count_at_64_gb, count_at_16_gb = (
        count_partitions(10**8, 10**9, node_count=2, gigabytes=gigabytes) for gigabytes in (64, 16)
    )
    assert 4 < count_at_64_gb < count_at_16_gb
    assert 2 / count_at_16_gb * 10**8 * 256 * 4 < 16e9


def test_infeasible_partition_count_is_rejected():
    with pytest.raises(FactfillError, match=r"raise `partitions` to \d+"):
        count_partitions(10**8, 10**9, node_count=2, gigabytes=16, requested_count=4)
    with pytest.raises(FactfillError, match="lower `dim`"):
        count_partitions(10**9, 10**9, node_count=2, gigabytes=1)
    with pytest.raises(FactfillError, match="too few for 8 partitions"):
        count_partitions(20, 100, node_count=2, gigabytes=16, requested_count=8)
