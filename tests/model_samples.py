"""Small graphs and models for tests of the embedding engine.

Arrays have the dtypes that training gives them, so that no kernel is compiled twice.
"""

from functools import cache
from itertools import permutations, product

import numpy as np
import polars as pl
from model_formulas import ReferenceModel

from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.models import MODELS
from factfill.embeddings.models.base import ModelInitContext
from factfill.embeddings.training.loop import TrainingTriples
from factfill.embeddings.training.losses import MISSING_CONFIDENCE
from factfill.embeddings.training.optimizers import RowOptimizer, TableOptimizers
from factfill.embeddings.training.sgd_kernel import SgdWorkspace, train_on_groups
from factfill.embeddings.training.trainer import train_embedding
from factfill.graph.building import build_split
from factfill.graph.triples import GraphShape
from factfill.text.contexts import PADDING, TextContexts

WORD_COUNT = 7

# Every value is explicit, so that tuning a default changes no test.
_HYPERPARAMETERS = {
    "dim": 16,
    "norm": "l2",
    "objective": "margin",
    "margin": 0.5,
    "negatives": 4,
    "sampler": "uniform",
    "optimizer": "adagrad",
    "learning_rate": 0.1,
    "regularization": 0.0,
    "max_epochs": 100,
    "epochs": 30,
}
_HYPERPARAMETERS_BY_MODEL = {
    "complex": {"objective": "softmax", "negatives": 32, "regularization": 0.01},
    "pbe": {"objective": "belief", "margin": 3.0, "learning_rate": 0.3},
}


def make_hyperparameters(name, **overrides):
    """`overrides` are by field name: `optimizer`, `regularization`."""
    return Hyperparameters(**_HYPERPARAMETERS | _HYPERPARAMETERS_BY_MODEL.get(name, {}) | overrides)


def make_rows(facts):
    """A frame like that of `read_triples`, from (head, relation, tail[, confidence[, mention]])."""
    id_columns = dict.fromkeys(["head", "relation", "tail"], pl.String)
    schema = id_columns | {"confidence": pl.Float64, "mention": pl.String}
    rows = pl.DataFrame([(*fact, None, None)[:5] for fact in facts], schema, orient="row")
    return rows.with_columns(date=pl.lit(None, pl.Date))


def make_random_triples(count, entity_count, relation_count, seed=0):
    """Distinct triples in random order."""
    shape = (entity_count, relation_count, entity_count)
    flat_indices = np.random.default_rng(seed).choice(np.prod(shape), count, replace=False)
    return np.stack(np.unravel_index(flat_indices, shape), axis=1).astype(np.int32)


def make_clustered_facts():
    """Six clusters, each with six entities of each of three types. A relation joins two types."""
    rng = np.random.default_rng(0)
    pairs = product(range(6), permutations("xyz", 2), range(6), range(6))
    return [
        (f"{cluster}{head_type}{i}", head_type + tail_type, f"{cluster}{tail_type}{j}")
        for cluster, (head_type, tail_type), i, j in pairs
        if rng.random() < 0.6
    ]


@cache
def get_clustered_split():
    return build_split(make_rows(make_clustered_facts()), seed=0)


def make_random_contexts(entity_count, rng, node_count=9, context_size=4, width=5):
    """Contexts of every length from 0 to `context_size`, many of which overlap."""
    nodes = np.full((entity_count, context_size), PADDING, np.int32)
    counts = np.zeros(nodes.shape, np.float32)
    for i in range(entity_count):
        length = (context_size - i) % (context_size + 1)
        nodes[i, :length] = np.sort(rng.choice(node_count, length, replace=False))
        counts[i, :length] = rng.integers(1, 6, length)
    vectors = rng.uniform(-0.2, 0.2, (node_count, width)).astype(np.float32)
    return TextContexts(vectors, nodes, counts)


def make_init_context(name, shape, triples, seed=0, **overrides):
    rng = np.random.default_rng(seed)
    contexts = make_random_contexts(shape.entity_count, rng)
    hyperparameters = make_hyperparameters(name, **overrides)
    return ModelInitContext(shape, triples, hyperparameters, rng, WORD_COUNT, contexts)


def make_random_model(name, entity_count=11, relation_count=3, **overrides):
    """A model with generic parameters, well inside its constraints, and its `ReferenceModel`."""
    triples = make_random_triples(3 * entity_count, entity_count, relation_count)
    shape = GraphShape(entity_count, relation_count, len(triples))
    init_context = make_init_context(name, shape, triples, **overrides)
    model = MODELS[name].from_init_context(init_context)
    model.entities[:] = init_context.sample_uniform(entity_count, bound=0.7)
    model.relations[:] = init_context.sample_uniform(*model.relations.shape)
    if name.startswith("teke"):
        model.update_shared_parameters(
            lambda _, gradient: init_context.sample_uniform(*gradient.shape, bound=0.5), 0.0
        )
    return model, ReferenceModel(model, init_context)


def train_model(name, split=None, training_triples=None, threads=1, seed=0, **overrides):
    """Return the `TrainingResult`. `split` defaults to the clustered graph."""
    split = split or get_clustered_split()
    graph = split.graph
    init_context = make_init_context(name, graph.shape, graph.triples, seed, **overrides)
    if training_triples is None:
        training_triples = TrainingTriples(graph.triples, graph.positives.confidence)
    return train_embedding(MODELS[name], init_context, split, training_triples, threads)


def apply_sgd_step(model, loss, group, learning_rate, confidence=None, mentions=None):
    """Run one compiled SGD step on `group`, a positive and its negatives. Return the loss."""
    optimizers = TableOptimizers(
        make_sgd_optimizer(model.entities, learning_rate),
        make_sgd_optimizer(model.relations, learning_rate),
    )
    groups = np.array([group], np.int32)
    triple_indices = np.zeros(1, np.int64)
    confidences = np.array([confidence or MISSING_CONFIDENCE], np.float32)
    workspace = SgdWorkspace.allocate(model, len(group))
    return train_on_groups(
        model, loss, optimizers, groups, triple_indices, confidences, mentions, workspace
    )


def make_sgd_optimizer(table, learning_rate):
    hyperparameters = Hyperparameters(optimizer="sgd", learning_rate=learning_rate)
    return RowOptimizer.from_table(table, hyperparameters)
