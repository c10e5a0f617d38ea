"""The entry points that train a new embedding model, and the choice of its training loop."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from factfill.array_types import IntArray
from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.models.base import EmbeddingModel, ModelInitContext
from factfill.embeddings.models.bilinear import BilinearModel
from factfill.embeddings.training.hogwild import HogwildLoop
from factfill.embeddings.training.loop import LocalLoop, TrainingTriples
from factfill.embeddings.training.memory_estimate import check_memory
from factfill.embeddings.training.negative_sampling import NegativeSampler, pair_with_positives
from factfill.embeddings.training.optimizers import DenseAdam
from factfill.embeddings.training.run import TrainingResult, TrainingRun
from factfill.embeddings.training.sampled_softmax import SampledSoftmaxLoop
from factfill.embeddings.training.validation import Validator
from factfill.graph.knowledge_graph import KnowledgeGraph
from factfill.graph.splits import DataSplit
from factfill.runtime.threads import ThreadPool
from factfill.storage.checkpoints import CheckpointStore

WARM_START_RATE_SCALE = 0.25
"""The factor on the learning rate of a model that has a `warm_start_model`."""


def train_embedding(
    model_class: type[EmbeddingModel],
    init_context: ModelInitContext,
    split: DataSplit,
    training_triples: TrainingTriples,
    threads: int,
    *,
    checkpoints: CheckpointStore | None = None,
) -> TrainingResult[EmbeddingModel]:
    """Train a new model for `hyperparameters.epochs`, or with early stopping if that is None.

    Args:
        split: supplies the validation triples and the labeled negatives.
        training_triples: `split.graph.triples`, with their confidences and mentions.
        checkpoints: stores progress, and resumes an interrupted call with the same arguments.
    """
    check_memory(model_class, init_context, threads)
    inputs = list_checkpoint_inputs(model_class, init_context, split, training_triples)
    checkpoint = checkpoints.get_checkpoint(inputs) if checkpoints else None
    model = model_class.from_init_context(init_context)
    hyperparameters = init_context.hyperparameters
    rng = init_context.rng
    warm_start = None
    if base_class := model_class.warm_start_model:
        warm_start = train_embedding(
            base_class, init_context, split, training_triples, threads, checkpoints=checkpoints
        )
        model.copy_parameters(warm_start.model)
        hyperparameters = replace(
            hyperparameters,
            learning_rate=hyperparameters.learning_rate * WARM_START_RATE_SCALE,
            max_epochs=math.ceil(hyperparameters.max_epochs / 2),
        )
    with ThreadPool(threads) as pool:
        loop = create_loop(model, hyperparameters, rng, pool, training_triples)
        validator = Validator(split, hyperparameters, rng, threads)
        on_epoch_end = None
        if len(negatives := select_trainable_negatives(split.graph)):
            pairs = pair_with_positives(negatives, split.graph.triples, rng)
            on_epoch_end = partial(loop.train_on_negatives, pairs)
        result = TrainingRun(loop, validator, on_epoch_end).run_epochs(checkpoint)
    if warm_start:
        result.seconds += warm_start.seconds
        result.resumed_seconds += warm_start.resumed_seconds
        result.warm_start_epochs = warm_start.epochs
    return result


def train_fixed_epochs(
    model_class: type[EmbeddingModel],
    hyperparameters: Hyperparameters,
    rng: np.random.Generator,
    threads: int,
    checkpoints: CheckpointStore | None,
    split: DataSplit,
) -> EmbeddingModel:
    """Train without text for `hyperparameters.epochs`, so that no held-out triple has an effect."""
    graph = split.graph
    init_context = ModelInitContext(graph.shape, graph.triples, hyperparameters, rng.spawn(1)[0])
    training_triples = TrainingTriples(graph.triples, graph.positives.confidence)
    return train_embedding(
        model_class, init_context, split, training_triples, threads, checkpoints=checkpoints
    ).model


def create_loop(
    model: EmbeddingModel,
    hyperparameters: Hyperparameters,
    rng: np.random.Generator,
    pool: ThreadPool,
    training_triples: TrainingTriples,
    *,
    sampler: NegativeSampler | None = None,
    dense_optimizer: DenseAdam | None = None,
) -> LocalLoop[EmbeddingModel]:
    """Create the loop for `hyperparameters.objective`. The softmax loop ignores the keywords.

    Args:
        sampler: replaces the default, which knows only the entities and triples of
            `training_triples`.
        dense_optimizer: replaces the default optimizer of the parameters that all triples share.
    """
    if hyperparameters.objective == "softmax":
        assert isinstance(model, BilinearModel)
        return SampledSoftmaxLoop(model, hyperparameters, rng, pool, training_triples)
    return HogwildLoop(
        model, hyperparameters, rng, pool, training_triples, sampler, dense_optimizer
    )


def select_trainable_negatives(graph: KnowledgeGraph) -> IntArray:
    """Return the labeled negatives whose entities and relation all have embeddings."""
    negatives = graph.negatives.triples
    return negatives[graph.shape.mask_covered(negatives)]


def list_checkpoint_inputs(
    model_class: type[EmbeddingModel],
    init_context: ModelInitContext,
    split: DataSplit,
    training_triples: TrainingTriples,
) -> list[object]:
    """List the values that determine the result of `train_embedding`."""
    triples = split.graph.triples, split.validation.triples, split.graph.negatives.triples
    return [model_class.name, init_context, triples, training_triples]
