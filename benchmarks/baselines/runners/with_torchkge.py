"""TorchKGE, with the training loop of its manual. Its negative samples are not filtered."""

from collections.abc import Callable
from importlib.metadata import version

import numpy as np
import torch
from job import EpochTimer, Job
from torches import concatenate_columns, configure_torch, create_optimizer, split_complex_parts
from torchkge import KnowledgeGraph, LinkPredictionEvaluator, MarginLoss
from torchkge.models import ComplExModel, TransEModel, TransHModel
from torchkge.sampling import UniformNegativeSampler
from torchkge.utils import l1_dissimilarity


def build_graph(job: Job, triples: np.ndarray, **indexes: dict) -> KnowledgeGraph:
    heads, relations, tails = torch.from_numpy(triples.T.astype(np.int64, order="C"))
    return KnowledgeGraph(
        kg={"heads": heads, "tails": tails, "relations": relations},
        ent2ix={i: i for i in range(job.entity_count)},
        rel2ix={i: i for i in range(job.relation_count)},
        **indexes,
    )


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
    model_class = {"transe": TransEModel, "transh": TransHModel}[job.model_name]
    model = model_class(dim, job.entity_count, job.relation_count)
    model.dissimilarity = l1_dissimilarity
    triples = torch.from_numpy(job.train.astype(np.int64))
    sampler = UniformNegativeSampler(build_graph(job, job.train[:1]), n_neg=negatives)
    loss = MarginLoss(margin)
    torch_optimizer = create_optimizer(model, optimizer, learning_rate, sparse)

    def get_weights() -> dict:
        entities, *relations = model.get_embeddings()
        return {
            "entities": concatenate_columns(entities),
            "relations": concatenate_columns(*relations),
        }

    timer.start_epoch()
    while True:
        for batch in triples[torch.randperm(len(triples))].split(batch_size):
            heads, relations, tails = batch.T.contiguous()
            torch_optimizer.zero_grad()
            corruptions = sampler.corrupt_batch(heads, tails, relations)
            loss(*model(heads, tails, relations, *corruptions)).backward()
            torch_optimizer.step()
        model.normalize_parameters()
        timer.end_epoch(get_weights)


def create_ranker(job: Job, weights: dict) -> Callable:
    entities, relations = weights["entities"], weights["relations"][: job.relation_count]
    if job.model_name == "complex":
        model = ComplExModel(entities.shape[1] // 2, job.entity_count, job.relation_count)
        tables = model.re_ent_emb, model.im_ent_emb, model.re_rel_emb, model.im_rel_emb
        tensors = *split_complex_parts(entities), *split_complex_parts(relations)
    else:
        model = TransEModel(entities.shape[1], job.entity_count, job.relation_count, "L1")
        tables = model.ent_emb, model.rel_emb
        tensors = map(torch.tensor, (entities, relations))
    for table, tensor in zip(tables, tensors, strict=True):
        table.weight.data = tensor
    known = build_graph(job, np.concatenate([job.train, job.valid, job.test]))
    indexes = {name: index for name, index in vars(known).items() if name.startswith("dict_of_")}

    def prepare_ranking(triples: np.ndarray, batch_size: int) -> Callable[[], float]:
        evaluator = LinkPredictionEvaluator(model, build_graph(job, triples, **indexes))

        @torch.inference_mode()
        def compute_mrr() -> float:
            evaluator.evaluate(batch_size, verbose=False)
            return evaluator.mrr()[1]

        return compute_mrr

    return prepare_ranking


if __name__ == "__main__":
    job = Job()
    configure_torch(job.threads)
    versions = f"{version('torchkge')} on PyTorch {torch.__version__}"
    job.run_task(versions, train_model, create_ranker)
