"""Incremental training: new triples, mixed with a replay of old ones to prevent forgetting."""

from dataclasses import replace

import numpy as np

from factfill.array_types import BoolArray, FloatArray, IntArray
from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.models.base import EmbeddingModel, ModelInitContext
from factfill.embeddings.training.loop import LocalLoop, TrainingTriples
from factfill.embeddings.training.memory_estimate import check_memory
from factfill.embeddings.training.negative_sampling import NegativeSampler, pair_with_positives
from factfill.embeddings.training.optimizers import DenseAdam
from factfill.embeddings.training.trainer import WARM_START_RATE_SCALE, create_loop
from factfill.graph.triples import HEAD, RELATION, TAIL
from factfill.runtime.progress import show_progress
from factfill.runtime.threads import ThreadPool

_STEPS_PER_TRIPLE = 4
"""For each new triple and each labeled negative, and at most for each old triple."""
_STEPS_PER_COLD_START_TRIPLE = 24
"""For a new triple with an entity or a relation that no old triple has."""
_REPLAYS_PER_STEP = 2
_MIN_REPLAY_COUNT = 2000
_MAX_PROBE_TRIPLES = 5000
_BASE_USE_COUNT = 0.1
"""Keeps the accumulators of unused rows above zero."""


def resize_model(
    model: EmbeddingModel, init_context: ModelInitContext, entity_indices: IntArray, threads: int
) -> EmbeddingModel:
    """Return a copy of `model` with `init_context.shape`, whose additional rows are untrained.

    `entity_indices` has the new index of each old entity.
    """
    init_context = model.resize_init_context(init_context, entity_indices)
    model_class = type(model)
    check_memory(model_class, init_context, threads)
    resized = model_class.from_init_context(init_context)
    resized.copy_parameters(model._replace(entities=model.entities[:0]))
    resized.entities[entity_indices] = model.entities
    return resized


def fine_tune_model(
    model: EmbeddingModel,
    init_context: ModelInitContext,
    training_triples: TrainingTriples,
    is_new: BoolArray,
    negatives: IntArray,
    trained_epochs: int,
    threads: int,
) -> None:
    """Train `model` in place, at a cost proportional to the number of new triples.

    Args:
        training_triples: all old and new triples.
        is_new: the mask of the new ones.
        negatives: new labeled negative triples.
        trained_epochs: the epochs that `model` has already been trained for.
    """
    rng = init_context.rng
    hyperparameters = init_context.hyperparameters
    triples = training_triples.triples
    if model.warm_start_model:
        learning_rate = hyperparameters.learning_rate * WARM_START_RATE_SCALE
        hyperparameters = replace(hyperparameters, learning_rate=learning_rate)
    old_rows = np.flatnonzero(~is_new)
    use_counts = training_triples.select_rows(old_rows).count_row_uses(model)
    new_rows = _repeat_new_rows(triples, np.flatnonzero(is_new), use_counts)
    replay_count = max(_REPLAYS_PER_STEP * len(new_rows), _MIN_REPLAY_COUNT)
    replay_count = min(replay_count, _STEPS_PER_TRIPLE * len(old_rows))
    replayed_rows = np.resize(rng.permutation(old_rows), replay_count)
    rows = rng.permutation(np.concatenate([new_rows, replayed_rows]))

    with ThreadPool(threads) as pool, show_progress(f"updating {model.name}", 1) as advance:
        sampler = None
        if hyperparameters.objective != "softmax":
            sampler = NegativeSampler.from_triples(triples, model.corrupted_slots, hyperparameters)
            # These objectives regularize once per epoch; softmax regularizes each triple.
            epoch_fraction = min(1, replay_count / len(triples))
            regularization = hyperparameters.regularization * epoch_fraction
            hyperparameters = replace(hyperparameters, regularization=regularization)

        def create_partial_loop(
            subset: TrainingTriples, hyperparameters: Hyperparameters
        ) -> LocalLoop[EmbeddingModel]:
            # A few triples must not move the parameters that all triples share.
            frozen = DenseAdam(learning_rate=0)
            return create_loop(
                model, hyperparameters, rng, pool, subset, sampler=sampler, dense_optimizer=frozen
            )

        # Adagrad's accumulators are not stored, and from zero its first steps would destroy the
        # model. They are estimated from an epoch that measures gradients but changes nothing.
        probe_triples = training_triples.select_rows(rows[:_MAX_PROBE_TRIPLES])
        probe_hyperparameters = replace(hyperparameters, learning_rate=1e-30, regularization=0)
        mean_squares = _measure_squared_gradients(
            create_partial_loop(probe_triples, probe_hyperparameters), probe_triples
        )
        loop = create_partial_loop(training_triples.select_rows(rows), hyperparameters)
        state = loop.get_state()
        for name in mean_squares.keys() & use_counts.keys() & state.keys():
            step_counts = trained_epochs * (use_counts[name] + _BASE_USE_COUNT)
            np.outer(step_counts, mean_squares[name], out=state[name])
        for fraction, _ in loop.run_epoch():
            advance(fraction, "")
        for _ in range(_STEPS_PER_TRIPLE if len(negatives) else 0):
            loop.train_on_negatives(pair_with_positives(negatives, triples, rng))


def _repeat_new_rows(
    triples: IntArray, new_rows: IntArray, use_counts: dict[str, FloatArray]
) -> IntArray:
    """Repeat each of `new_rows` once for each step that it gets."""
    new_triples = triples[new_rows]
    has_new_entity = (use_counts["entities"][new_triples[:, [HEAD, TAIL]]] == 0).any(axis=1)
    is_cold_start = has_new_entity | (use_counts["relations"][new_triples[:, RELATION]] == 0)
    return new_rows.repeat(np.where(is_cold_start, _STEPS_PER_COLD_START_TRIPLE, _STEPS_PER_TRIPLE))


def _measure_squared_gradients(
    loop: LocalLoop[EmbeddingModel], training_triples: TrainingTriples
) -> dict[str, FloatArray]:
    """Run one epoch. For each Adagrad table, return each column's mean squared gradient per use."""
    list(loop.run_epoch())
    state = loop.get_state()
    return {
        name: state[name].sum(axis=0) / counts.sum()
        for name, counts in training_triples.count_row_uses(loop.model).items()
        if len(state.get(name, ()))
    }
