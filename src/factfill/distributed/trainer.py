"""The entry point that trains an embedding model on a cluster, and retries after data loss."""

import copy
import logging
from dataclasses import dataclass, replace

from factfill.distributed.block_loop import BlockLoop
from factfill.distributed.partitioning import check_partition_count, choose_partition_count
from factfill.distributed.ray_client import Cluster
from factfill.distributed.sharded_model import SHARDABLE_MODELS, ShardedModel
from factfill.distributed.sharded_table import LazyShardedTable, ShardedTable
from factfill.embeddings.models.base import EmbeddingModel, ModelInitContext
from factfill.embeddings.training.loop import TrainingTriples
from factfill.embeddings.training.run import TrainingResult, TrainingRun
from factfill.embeddings.training.trainer import list_checkpoint_inputs, select_trainable_negatives
from factfill.embeddings.training.validation import Validator
from factfill.errors import ClusterDataLossError, FactfillError
from factfill.graph.splits import DataSplit
from factfill.storage.checkpoints import CheckpointStore
from factfill.storage.sharded_array import ShardedArray

logger = logging.getLogger("factfill")

_MAX_ATTEMPTS = 4


@dataclass(frozen=True)
class ClusterTrainer:
    """The distributed counterpart of `embeddings.training.trainer.train_embedding`."""

    cluster: Cluster
    partition_count: int | None
    """None chooses it from the graph and the cluster."""

    @classmethod
    def connect(
        cls, address: str | None, partitions: int | None, model_name: str, threads: int | None
    ) -> ClusterTrainer:
        """Validate the arguments and connect, so that errors precede the reading of any input."""
        if address is None:
            raise FactfillError(
                "`partitions` applies only to a cluster; pass `cluster`, or omit `partitions`"
            )
        if model_name not in SHARDABLE_MODELS:
            raise FactfillError(
                f"the {model_name} model does not train on a cluster; omit `cluster`, or set "
                f"`model` to {', '.join(SHARDABLE_MODELS[:-1])} or {SHARDABLE_MODELS[-1]}"
            )
        if partitions is not None:
            check_partition_count(partitions)
            partitions = int(partitions)
        cluster = Cluster(address, threads)
        logger.info(f"nodes in the cluster: {cluster.size.node_count:,}")
        return cls(cluster, partitions)

    def train_embedding(
        self,
        model_class: type[EmbeddingModel],
        init_context: ModelInitContext,
        split: DataSplit,
        training_triples: TrainingTriples,
        threads: int,
        *,
        checkpoints: CheckpointStore | None = None,
    ) -> TrainingResult[ShardedModel]:
        """Train a model that stays on the cluster, with one shard for each partition.

        `threads` is unused: each task has `cluster.threads_per_task`.
        """
        cluster = self.cluster
        partition_count = choose_partition_count(
            model_class, init_context, cluster.size, cluster.threads_per_task, self.partition_count
        )
        logger.info(f"training in {partition_count:,} partitions")
        inputs = list_checkpoint_inputs(model_class, init_context, split, training_triples)
        checkpoint = None
        if checkpoints:
            checkpoint = checkpoints.get_checkpoint(
                inputs, partition_count, load_shards=self._send_shards
            )
        negatives = select_trainable_negatives(split.graph)

        def run_attempt() -> TrainingResult[ShardedModel]:
            context = replace(init_context, rng=copy.deepcopy(init_context.rng))
            loop = BlockLoop(
                cluster, partition_count, model_class, context, training_triples, negatives
            )
            validator = Validator(split, context.hyperparameters, context.rng, threads=1)
            result = TrainingRun(loop, validator).run_epochs(checkpoint)
            entity_table = result.model.entity_table.merge_shards(partition_count)
            return replace(result, model=ShardedModel(result.model.local_model, entity_table))

        for _ in range(_MAX_ATTEMPTS - 1):
            try:
                return run_attempt()
            except ClusterDataLossError:
                logger.warning("the cluster lost some shards; training resumes from its checkpoint")
        return run_attempt()

    def _send_shards(self, source: ShardedArray) -> ShardedTable:
        """Send every shard now, because the next checkpoint deletes this one's files."""
        return LazyShardedTable(self.cluster, source).snapshot()
