"""PyTorch-BigGraph's ComplEx with a softmax loss, as in its own FB15k example.

Its evaluation, the start delay of its second worker and its checkpoints are disabled. It still
swaps out the entity embeddings after each edge chunk.
"""

from importlib.metadata import version

import numpy as np
import torch
from job import EpochTimer, Job
from torchbiggraph.config import ConfigSchema, parse_config
from torchbiggraph.edgelist import EdgeList
from torchbiggraph.entitylist import EntityList
from torchbiggraph.graph_storages import EDGE_STORAGES, ENTITY_STORAGES, RELATION_TYPE_STORAGES
from torchbiggraph.train_cpu import TrainingCoordinator
from torches import concatenate_columns

CHUNKS_PER_EPOCH = 2
"""A snapshot can be saved after each edge chunk."""


class TimedCoordinator(TrainingCoordinator):
    def __init__(self, config: ConfigSchema, timer: EpochTimer) -> None:
        super().__init__(config)
        self.epoch_timer = timer
        self.pool.map(np.shape, [self.config.lr] * self.num_workers)  # waits for the workers

    def _maybe_write_checkpoint(self, *_: object) -> None:
        self.epoch_timer.end_epoch(self.get_weights, 1 / CHUNKS_PER_EPOCH)

    def get_weights(self) -> dict:
        operators = self.model.lhs_operators[0], self.model.rhs_operators[0]
        relations = [concatenate_columns(operator.real, operator.imag) for operator in operators]
        return {
            "entities": concatenate_columns(self.checkpoint_manager.read("all", 0)[0]),
            "relations": np.vstack(relations),
        }


def write_graph(job: Job, directory: str) -> None:
    registries = ENTITY_STORAGES, RELATION_TYPE_STORAGES, EDGE_STORAGES
    entity_storage, relation_storage, edge_storage = (
        registry.make_instance(directory) for registry in registries
    )
    entity_storage.save_count("all", 0, job.entity_count)
    relation_storage.save_count(job.relation_count)
    shuffled = np.random.default_rng(0).permutation(job.train)
    heads, relations, tails = torch.from_numpy(shuffled.T.astype(np.int64, order="C"))
    with edge_storage.save_edges_by_appending(0, 0) as appender:
        appender.append_edges(EdgeList(*map(EntityList.from_tensor, (heads, tails)), relations))


def train_model(job: Job, timer: EpochTimer, **settings: object) -> None:
    write_graph(job, directory := str(job.directory))
    config = {
        "entity_path": directory,
        "edge_paths": [directory],
        "checkpoint_path": str(job.directory / "checkpoints"),
        "entities": {"all": {"num_partitions": 1}},
        "relations": [{"name": "any", "lhs": "all", "rhs": "all", "operator": "complex_diagonal"}],
        "dynamic_relations": True,
        "global_emb": False,
        "comparator": "dot",
        "loss_fn": "softmax",
        "num_epochs": 10**6,
        "num_edge_chunks": CHUNKS_PER_EPOCH,
        "eval_fraction": 0,
        "workers": job.threads,
        "hogwild_delay": 0,
    }
    coordinator = TimedCoordinator(parse_config(config | settings), timer)
    try:
        timer.start_epoch()
        coordinator.train()
    finally:
        coordinator.close()


if __name__ == "__main__":
    Job().run_task(f"{version('torchbiggraph')} on PyTorch {torch.__version__}", train_model)
