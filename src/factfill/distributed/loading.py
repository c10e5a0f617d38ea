"""The entry point that loads a stored embedding model onto a cluster."""

from pathlib import Path

import numpy as np

from factfill.array_types import State
from factfill.distributed.ray_client import Cluster
from factfill.distributed.sharded_model import SHARDABLE_MODELS, ShardedModel
from factfill.distributed.sharded_table import InMemoryShards, LazyShardedTable, ShardedTable
from factfill.embeddings.models import get_model_class
from factfill.errors import FactfillError
from factfill.storage.sharded_array import ShardedArray


class ClusterLoader:
    """Reads no shard, and does not connect, until a query needs an entity vector."""

    def __init__(self, address: str, threads: int | None) -> None:
        self._cluster = Cluster(address, threads)

    def check_supported(self, model_name: str, directory: Path) -> None:
        """Raise `FactfillError` unless the model stored in `directory` can be sharded."""
        if model_name not in SHARDABLE_MODELS:
            raise FactfillError(
                f"the {model_name} model in {directory} does not run on a cluster; omit `cluster`"
            )

    def load_shards(self, source: ShardedArray) -> ShardedTable:
        """The `ShardLoader` for `read_groups`."""
        return LazyShardedTable(self._cluster, source)

    def load_embedding(self, model_name: str, state: State) -> ShardedModel:
        """Build a model from a `state` whose "entities" is an array or from `load_shards`."""
        entity_table = state["entities"]
        if not isinstance(entity_table, ShardedTable):
            entity_table = self.load_shards(InMemoryShards(entity_table))
        no_entities = np.empty((0, entity_table.shape[1]), np.float32)
        local_model = get_model_class(model_name).from_state(state | {"entities": no_entities})
        return ShardedModel(local_model, entity_table)
