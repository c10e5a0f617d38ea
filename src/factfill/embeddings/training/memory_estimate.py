"""The memory that training needs, estimated before any of it is allocated."""

from dataclasses import replace

import numpy as np

from factfill.array_types import FloatArray
from factfill.embeddings.models.base import SCRATCH_ROW_COUNT, EmbeddingModel, ModelInitContext
from factfill.embeddings.training.query_batches import MAX_ANSWERS_PER_QUERY
from factfill.embeddings.training.sampled_softmax import compute_step_shape
from factfill.embeddings.training.validation import (
    compute_next_validation_epoch,
    compute_sample_size,
)
from factfill.errors import FactfillError
from factfill.runtime.resource_limits import get_memory_limit
from factfill.text.contexts import TextContexts


def check_memory(
    model_class: type[EmbeddingModel], init_context: ModelInitContext, threads: int
) -> None:
    """Raise `FactfillError` if training exceeds the memory limit, naming values that would fit."""
    required_bytes = estimate_training_bytes(model_class, init_context, threads)
    limit = get_memory_limit()
    if required_bytes <= limit:
        return
    hyperparameters = init_context.hyperparameters
    current = {
        "dim": hyperparameters.dim,
        "negatives": hyperparameters.negatives,
        "threads": threads,
    }

    def is_within_limit(dim: int, negatives: int, threads: int) -> bool:
        lowered = replace(hyperparameters, dim=dim, negatives=negatives)
        context = replace(init_context, hyperparameters=lowered)
        return estimate_training_bytes(model_class, context, threads) <= limit

    hints = []
    for name, minimum in (("dim", 2), ("negatives", 1), ("threads", 1)):
        for value in (2**power for power in reversed(range(17))):
            if minimum <= value < current[name] and is_within_limit(**current | {name: value}):
                hints.append(f"`{name}` to {value}")
                break
    raise FactfillError(
        f"training {model_class.name} on this graph needs about {required_bytes / 1e9:,.1f} GB of "
        f"memory, and the limit is {limit / 1e9:,.1f} GB; "
        f"lower {' or '.join(hints) or '`dim` and `negatives`'}, or use a larger machine"
    )


def estimate_training_bytes(
    model_class: type[EmbeddingModel], init_context: ModelInitContext, threads: int
) -> int:
    """Estimate the bytes of the parameters, their copies and the loop's buffers, not the graph."""
    hyperparameters = init_context.hyperparameters
    shape = init_context.shape
    dim = hyperparameters.dim
    relation_width = _get_relation_width(model_class, init_context)
    relation_row_count = shape.relation_count * model_class.rows_per_relation
    word_count = init_context.word_count if "words" in model_class.trainable_fields else 0
    node_count = 0
    if init_context.contexts and model_class.text_input == "contexts":
        node_count = len(init_context.contexts.vectors)
    vector_count = shape.entity_count + word_count + node_count
    parameter_count = vector_count * dim + relation_row_count * relation_width

    # Copies: the latest parameters, their average, Adagrad's accumulators and the best epoch's.
    first_validation_epoch = compute_next_validation_epoch(
        0, compute_sample_size(shape), shape, hyperparameters
    )
    keeps_best = (
        hyperparameters.epochs is None and first_validation_epoch < hyperparameters.max_epochs
    )
    float_count = parameter_count * (2 + (hyperparameters.optimizer == "adagrad") + keeps_best)
    if node_count:  # TEKE's pending gradients, and the temporaries of `update_shared_parameters`
        float_count += (3 * shape.entity_count + node_count) * dim
    if hyperparameters.objective == "softmax":
        float_count += _count_softmax_floats(init_context, relation_width, threads)
    else:
        slot_count = len(model_class.corrupted_slots)
        group_size = 1 + hyperparameters.negatives * (1 if slot_count == 2 else slot_count)
        float_count += threads * (group_size * SCRATCH_ROW_COUNT * dim + 2 * relation_width)
    return 4 * int(float_count)


def _count_softmax_floats(init_context: ModelInitContext, relation_width: int, threads: int) -> int:
    hyperparameters = init_context.hyperparameters
    shape = init_context.shape
    dim = hyperparameters.dim
    chunk_count, chunk_size = compute_step_shape(2 * shape.triple_count, shape.triple_count)
    negative_count = min(hyperparameters.negatives, shape.entity_count)
    answer_count = chunk_size * MAX_ANSWERS_PER_QUERY
    pair_count = answer_count if hyperparameters.relation_weight else 0
    segment_size = (chunk_size + answer_count + negative_count) * dim + chunk_size * relation_width
    workspace_size = negative_count * (dim + chunk_size) + 2 * (chunk_size + pair_count) * dim
    # Three values for each direction of a triple, if none shares a query, and two for an entity.
    index_size = 6 * shape.triple_count + 2 * shape.entity_count
    return chunk_count * segment_size + min(threads, chunk_count) * workspace_size + index_size


def _get_relation_width(model_class: type[EmbeddingModel], init_context: ModelInitContext) -> int:
    """Initialize the model with empty tables, which allocates nothing and leaves `rng` unused."""
    contexts = init_context.contexts
    empty_context = _EmptyInitContext(
        init_context.shape,
        init_context.triples[:1],
        init_context.hyperparameters,
        init_context.rng,
        0,
        contexts and TextContexts(contexts.vectors[:0], contexts.nodes[:0], contexts.counts[:0]),
    )
    return int(model_class.initialize_parameters(empty_context)["relations"].shape[1])


class _EmptyInitContext(ModelInitContext):
    """Creates tables of the requested width that have no rows."""

    def sample_uniform(
        self, row_count: int, width: int | None = None, bound: float = 1.0
    ) -> FloatArray:
        return np.empty((0, self.hyperparameters.dim if width is None else width), np.float32)

    def create_identity_matrices(self) -> FloatArray:
        return self.sample_uniform(0, self.hyperparameters.dim**2)
