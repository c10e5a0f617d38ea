"""PyKEEN, with its own training loop and evaluator. Its negative samples are not filtered."""

from collections.abc import Callable
from importlib.metadata import version

import numpy as np
import torch
from job import EpochTimer, Job
from pykeen.evaluation import RankBasedEvaluator
from pykeen.losses import MarginRankingLoss
from pykeen.models import ComplEx, TransE, TransH
from pykeen.training import SLCWATrainingLoop
from pykeen.training.callbacks import TrainingCallback
from pykeen.triples import CoreTriplesFactory
from torches import concatenate_columns, configure_torch, create_optimizer, split_complex_parts


class TimerCallback(TrainingCallback):
    def __init__(self, timer: EpochTimer) -> None:
        super().__init__()
        self.timer = timer
        self.has_started = False

    def pre_batch(self, **_: object) -> None:
        if not self.has_started:
            self.has_started = True
            self.timer.start_epoch()

    def post_epoch(self, epoch: int, epoch_loss: float, **_: object) -> None:
        self.timer.end_epoch(self.get_weights)

    def get_weights(self) -> dict:
        """PyKEEN's TransH has the normal vector first, and factfill's has it last."""
        tables = self.model.entity_representations, self.model.relation_representations
        entities, relations = ([table(indices=None) for table in each] for each in tables)
        return {
            "entities": concatenate_columns(*entities),
            "relations": concatenate_columns(*relations[::-1]),
        }


def create_triples_factory(job: Job) -> CoreTriplesFactory:
    return CoreTriplesFactory(torch.tensor(job.train).long(), job.entity_count, job.relation_count)


def train_model(
    job: Job,
    timer: EpochTimer,
    dim: int,
    margin: float,
    negatives: int,
    optimizer: str,
    learning_rate: float,
    batch_size: int,
    sparse: bool,
) -> None:
    factory = create_triples_factory(job)
    loss = MarginRankingLoss(margin, reduction="sum")
    options = {"triples_factory": factory, "embedding_dim": dim, "loss": loss, "random_seed": 0}
    if job.model_name == "transe":
        model = TransE(**options, scoring_fct_norm=1)
    else:
        model = TransH(**options, scoring_fct_norm=1, power_norm=False)
        del model.weight_regularizers[:]  # the other systems normalize the entities instead
        model.entity_representations[0].constrainer = torch.nn.functional.normalize
    loop = SLCWATrainingLoop(
        model=model,
        triples_factory=factory,
        optimizer=create_optimizer(model, optimizer, learning_rate, sparse),
        negative_sampler_kwargs={"num_negs_per_pos": negatives},
        automatic_memory_optimization=False,
    )
    callbacks = [TimerCallback(timer)]
    loop.train(factory, 10**6, batch_size, use_tqdm=False, callbacks=callbacks, pin_memory=False)


def create_ranker(job: Job, weights: dict) -> Callable:
    tables = weights["entities"], weights["relations"][: job.relation_count]
    options = {"triples_factory": create_triples_factory(job), "random_seed": 0}
    dim = tables[0].shape[1]
    if job.model_name == "complex":
        model = ComplEx(**options, embedding_dim=dim // 2, regularizer=None)
        tensors = [torch.stack(split_complex_parts(table), dim=2).flatten(1) for table in tables]
    else:
        model = TransE(**options, embedding_dim=dim, scoring_fct_norm=1)
        tensors = map(torch.tensor, tables)
    representations = *model.entity_representations, *model.relation_representations
    for representation, tensor in zip(representations, tensors, strict=True):
        next(representation.parameters()).data = tensor

    def prepare_ranking(triples: np.ndarray, batch_size: int) -> Callable[[], float]:
        queries = torch.tensor(triples).long()
        other_triples = np.concatenate([job.train, job.valid, job.test[len(triples) :]])
        filter_triples = [torch.tensor(other_triples).long()]
        evaluator = RankBasedEvaluator(metrics=["mrr"])
        return lambda: evaluator.evaluate(
            model, queries, batch_size, use_tqdm=False, additional_filter_triples=filter_triples
        ).get_metric("both.realistic.mrr")

    return prepare_ranking


if __name__ == "__main__":
    job = Job()
    configure_torch(job.threads)
    job.run_task(f"{version('pykeen')} on PyTorch {torch.__version__}", train_model, create_ranker)
