"""Each hot kernel's utilization of this machine's limits, on one thread, and its vectorization.

    python benchmarks/kernels.py

To disable AVX-512, set NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES= OPENBLAS_CORETYPE=Haswell.

The hardware limits are measured in the same run. A kernel's cost is the minimum that its formula
needs, and it is bound by the limit with the highest utilization. Kernels are recompiled, since
cached ones cannot be inspected. The last column counts innermost loops over floats, without their
remainder loops. Rule grounding and attribute counting are inherently scalar, since each memory
access depends on the previous one.
"""

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any, NamedTuple

KERNEL_CACHE = TemporaryDirectory()
os.environ["NUMBA_CACHE_DIR"] = KERNEL_CACHE.name  # factfill reads it on import

# ruff: noqa: E402
import numba
import numpy as np
import polars as pl
from common import print_header, print_row
from graphs import generate_triples
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from vectorization import describe_vectorization, list_kernels

from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.models import MODELS, norms
from factfill.embeddings.models.base import ModelInitContext
from factfill.embeddings.training import sgd_kernel, softmax_gradients
from factfill.embeddings.training.hogwild import HogwildLoop
from factfill.embeddings.training.loop import TrainingTriples
from factfill.embeddings.training.optimizers import RowOptimizer
from factfill.embeddings.training.sampled_softmax import SampledSoftmaxLoop
from factfill.features import shared_attributes
from factfill.features.columns import FeatureMatrix, FeatureSpec
from factfill.features.context import FeatureContext
from factfill.graph.indexes import AnswerIndex
from factfill.graph.knowledge_graph import KnowledgeGraph
from factfill.graph.triples import HEAD, RELATION, TAIL, GraphShape, TripleTable
from factfill.graph.vocabulary import Vocabulary
from factfill.rules.grounding import MAX_GROUNDING_STEPS
from factfill.rules.mining import mine_rules
from factfill.rules.rule_set import RuleSet
from factfill.runtime import top_k
from factfill.runtime.jit import kernel
from factfill.runtime.threads import ThreadPool
from factfill.scoring import ranks, softmax
from factfill.scoring.tiling import TILE_SIZE
from factfill.stacking import mlp_layers
from factfill.stacking.mlp import MLPEnsemble

UNCACHED_FLOAT_COUNT = 1 << 26
"""Larger than any CPU cache."""
TRIPLE_COUNT = 100_000
ENTITY_COUNT = 10_000
FLOPS_PER_EXP = 18

rng = np.random.default_rng(0)


class HardwareLimit(NamedTuple):
    name: str
    rate: float
    unit: str


class Workload(NamedTuple):
    title: str
    run: Callable[[], object]
    item_count: float
    unit: str
    costs: dict[HardwareLimit, float]
    """Per item: floating-point operations, bytes or cache lines."""
    source: ModuleType | Callable | None
    """The kernel to inspect, or the module that defines several. None for BLAS."""


def time_call(call: Callable[[], object], repeat_count: int = 3) -> float:
    """Return the minimum CPU seconds, after one warmup call."""
    call()
    seconds = []
    for _ in range(repeat_count):
        start = time.thread_time()
        call()
        seconds.append(time.thread_time() - start)
    return min(seconds)


def sample_floats(*shape: int) -> np.ndarray:
    return rng.random(shape, np.float32)


def measure_peak_flops(vector_count: int, iteration_count: int = 4_000_000) -> float:
    """Iterate x ← x² + x on vectors of 16. They must fill the pipelines and fit in registers."""

    @intrinsic
    def iterate_fma(_, array):
        def generate_code(context, builder, signature, arguments):
            data = context.make_array(array)(context, builder, arguments[0]).data
            vectors = builder.bitcast(data, ir.VectorType(ir.FloatType(), 16).as_pointer())
            flags = ("contract",)
            with cgutils.for_range(builder, context.get_constant(numba.intp, iteration_count)):
                for i in range(vector_count):
                    pointer = builder.gep(vectors, [ir.IntType(32)(i)])
                    vector = builder.load(pointer, align=4)
                    square = builder.fmul(vector, vector, flags=flags)
                    builder.store(builder.fadd(square, vector, flags=flags), pointer, align=4)

        return numba.void(array), generate_code

    run_iterations = numba.njit(lambda array: iterate_fma(array))
    zeros = np.zeros(16 * vector_count, np.float32)
    return 2 * len(zeros) * iteration_count / time_call(lambda: run_iterations(zeros), 5)


def measure_bandwidth(name: str, element_count: int) -> HardwareLimit:
    table = np.ones(element_count, np.int32)
    return HardwareLimit(name, table.nbytes / time_call(table.max, 5), "bytes")


@kernel
def read_elements(table, indices):
    checksum = 0
    for index in indices:
        checksum ^= table[index]
    return checksum


def measure_random_access(*arrays: np.ndarray) -> HardwareLimit:
    """Measure independent reads at random indices, in a table of the total size of `arrays`."""
    table = np.ones(sum(array.nbytes for array in arrays) // 4, np.int32)
    indices = rng.integers(len(table), size=1 << 20, dtype=np.uint32)
    rate = len(indices) / time_call(lambda: read_elements(table, indices), 9)
    return HardwareLimit(f"random cache lines in {table.nbytes / 1e6:.3g} MB", rate, "lines")


FLOPS = HardwareLimit("arithmetic", max(map(measure_peak_flops, (6, 12))), "float32 operations")
MEMORY_BANDWIDTH = measure_bandwidth("reading memory", UNCACHED_FLOAT_COUNT)
TILE_BANDWIDTH = measure_bandwidth("reading a tile of scores", TILE_SIZE)


@kernel
def update_rows(optimizer, rows, gradient):
    for i in range(len(rows)):
        optimizer.prefetch_update(rows[min(i + 4, len(rows) - 1)])
        optimizer.update_row(rows[i], gradient)


def iterate_training_workloads(graph: KnowledgeGraph, pool: ThreadPool) -> Iterator[Workload]:
    def create_loop(loop_class: type, model_name: str, **overrides: Any):
        model_class = MODELS[model_name]
        hyperparameters = replace(model_class.get_defaults(graph.shape), **overrides)
        init_context = ModelInitContext(graph.shape, graph.triples, hyperparameters, rng)
        model = model_class.from_init_context(init_context)
        triples = TrainingTriples(graph.triples, np.full(TRIPLE_COUNT, np.nan, np.float32))
        loop = loop_class(model, hyperparameters, rng, pool, triples)
        return loop, lambda: list(loop.run_epoch())

    for negatives, optimizer_name in ((1, "sgd"), (32, "adagrad")):
        overrides = {"negatives": negatives, "optimizer": optimizer_name, "learning_rate": 0.003}
        loop, run_epoch = create_loop(HogwildLoop, "transe", dim=128, **overrides)
        score_count = 1 + negatives
        costs = {
            FLOPS: 4 * 128 * score_count,
            measure_random_access(loop.model.entities): 128 / 16 * (1 + score_count),
        }
        title = f"SGD step, TransE, 128 dimensions, negatives: {negatives}"
        yield Workload(title, run_epoch, TRIPLE_COUNT, "facts", costs, sgd_kernel)

    queries = sample_floats(128, 256)
    candidates = sample_floats(512, 256)
    d_logits = sample_floats(128, 512)
    yield Workload(
        "Softmax chunk: products",
        lambda: (queries @ candidates.T, d_logits.T @ queries, d_logits @ candidates),
        d_logits.size,
        "logits",
        {FLOPS: 6 * 256},
        None,
    )
    for title, dim in (("its softmax, in an epoch", 2), ("an epoch", 256)):
        loop, run_epoch = create_loop(
            SampledSoftmaxLoop, "complex", dim=dim, negatives=512, relation_weight=0
        )
        yield Workload(
            f"Softmax chunk: {title} of {dim} dimensions",
            run_epoch,
            512 * loop.queries.query_count,
            "logits",
            {FLOPS: 6 * dim + FLOPS_PER_EXP + 5},
            softmax_gradients,
        )

    table = np.ones((UNCACHED_FLOAT_COUNT // 512, 256), np.float32)
    gradient = sample_floats(256)
    optimizer = RowOptimizer.from_table(table, Hyperparameters())
    rows = rng.permutation(len(table))
    yield Workload(
        "Adagrad step, 256 dimensions",
        lambda: update_rows(optimizer, rows, gradient),
        len(rows),
        "rows",
        {FLOPS: 7 * 256, MEMORY_BANDWIDTH: 2 * 4 * 256},
        update_rows,
    )


def iterate_scoring_workloads(graph: KnowledgeGraph) -> Iterator[Workload]:
    candidates = sample_floats(ENTITY_COUNT, 100)
    queries = candidates[: TILE_SIZE // ENTITY_COUNT]
    yield Workload(
        "L1 distance, 100 dimensions",
        lambda: norms.compute_negative_distances(queries, candidates, norms.L1),
        len(queries) * ENTITY_COUNT,
        "pairs",
        {FLOPS: 2 * 100},
        norms,
    )

    scores = sample_floats(len(queries), ENTITY_COUNT)
    known = AnswerIndex(graph.triples, TAIL)
    triples = graph.triples[: len(scores)]
    rows = np.arange(len(scores))
    yield Workload(
        "Rank counting",
        lambda: ranks.compute_filtered_ranks(scores, rows, triples, known, ENTITY_COUNT),
        scores.size,
        "scores",
        {TILE_BANDWIDTH: 4},
        ranks,
    )

    tile = sample_floats(TILE_SIZE // 4096, 4096)
    yield Workload(
        "Top-k selection, 10 of 4,096",
        lambda: top_k.select_top_columns(tile, 10),
        tile.size,
        "scores",
        {TILE_BANDWIDTH: 4},
        top_k,
    )
    yield Workload(
        "Log-sum-exp of 4,096",
        lambda: softmax.compute_log_sum_exp(tile),
        tile.size,
        "scores",
        {TILE_BANDWIDTH: 4, FLOPS: FLOPS_PER_EXP + 4},
        softmax,
    )


def create_mlp_workload() -> Workload:
    specs = tuple(FeatureSpec(str(i)) for i in range(64))
    features = FeatureMatrix(specs, sample_floats(50_000, 64))
    zeros = np.zeros(len(features.values), np.int64)
    ensemble = MLPEnsemble(
        features.keys,
        sample_floats(2, 64),
        sample_floats(65),
        sample_floats(1, 64, mlp_layers.HIDDEN_SIZE),
        *sample_floats(2, 1, 3, mlp_layers.HIDDEN_SIZE),
    )
    return Workload(
        "MLP prediction, 64 features",
        lambda: ensemble.predict_logits(features, categories=zeros, folds=zeros),
        len(zeros),
        "rows",
        {FLOPS: 2 * 64 * mlp_layers.HIDDEN_SIZE},
        mlp_layers,
    )


@kernel
def ground_queries(grounder, triples):
    for i in range(len(triples)):
        grounder.ground_query(triples[i, HEAD], triples[i, RELATION])


@kernel
def count_grounding_steps(grounder, triples):
    """Count the edges that `ground_queries` traverses, and one lookup per rule."""
    total_count = 0
    for i in range(len(triples)):
        relation = triples[i, RELATION]
        edge_count = 0
        for rule in range(grounder.rule_offsets[relation], grounder.rule_offsets[relation + 1]):
            if edge_count < MAX_GROUNDING_STEPS:
                _, step_count = grounder.adjacency.enumerate_paths(
                    triples[i, HEAD], grounder.bodies[rule], grounder.path_buffer
                )
                edge_count += step_count
                total_count += 1
        total_count += edge_count
    return total_count


def iterate_feature_workloads(graph: KnowledgeGraph) -> Iterator[Workload]:
    yield create_mlp_workload()

    context = FeatureContext(graph)
    adjacency = context.adjacency
    triples = graph.triples[:10_000]
    rules = mine_rules(adjacency, graph.triples, graph.shape.relation_count, threads=1)
    grounder = RuleSet(rules, adjacency, np.bincount(graph.triples[:, RELATION])).create_grounder()
    arrays = (field for field in adjacency if isinstance(field, np.ndarray))
    yield Workload(
        "Rule grounding",
        lambda: ground_queries(grounder, triples),
        count_grounding_steps(grounder, triples),
        "steps",
        {measure_random_access(*arrays): 1},
        ground_queries,
    )

    extractor = shared_attributes.SharedAttributeFeatures(context, {})
    index = shared_attributes.AttributeIndex.from_adjacency(adjacency)
    attribute_counts = np.diff(index.offsets)
    access_count = 0
    for side, known in context.answers.items():
        for start, stop in set(zip(*known.find_spans(triples), strict=True)):
            stride = 1 + (stop - start) // shared_attributes.MAX_COUNTED_ANSWERS
            # Each counter is incremented, and later cleared.
            access_count += 2 * attribute_counts[known.answers[start:stop:stride]].sum()
        access_count += attribute_counts[triples[:, side]].sum()
    yield Workload(
        "Shared-attribute counts",
        lambda: extractor.compute_features(triples),
        access_count,
        "attributes",
        {measure_random_access(index.entity_counts): 1},
        shared_attributes,
    )


def generate_graph() -> KnowledgeGraph:
    positives = TripleTable(generate_triples(TRIPLE_COUNT, ENTITY_COUNT, rng).cast(pl.Int32))
    shape = GraphShape(ENTITY_COUNT, int(positives.triples[:, RELATION].max()) + 1, TRIPLE_COUNT)
    entities, relations = (
        Vocabulary(pl.Series(range(count)).cast(pl.String))
        for count in (shape.entity_count, shape.relation_count)
    )
    negatives = TripleTable(positives.frame.clear())
    return KnowledgeGraph(
        entities, relations, shape, positives, negatives, pl.DataFrame(), ENTITY_COUNT
    )


def print_workload(workload: Workload) -> None:
    rate = workload.item_count / time_call(workload.run)
    utilization, limit_name = max(
        (rate * cost / limit.rate, limit.name) for limit, cost in workload.costs.items()
    )
    print_row(
        workload.title,
        f"{rate / 1e6:,.1f} {workload.unit}",
        limit_name,
        f"{utilization:.0%}",
        describe_vectorization(list_kernels(workload.source)) if workload.source else "BLAS",
    )


def main() -> None:
    print_header("Hardware limit", "Billions per second")
    random_access = measure_random_access(np.empty(UNCACHED_FLOAT_COUNT, np.int32))
    for limit in (FLOPS, MEMORY_BANDWIDTH, TILE_BANDWIDTH, random_access):
        print_row(limit.name, f"{limit.rate / 1e9:.3g} {limit.unit}")

    graph = generate_graph()
    print()
    print_header("Kernel", "Millions per second", "Bound by", "Utilization", "Vectorized")
    with ThreadPool(1) as pool:
        for workloads in (
            iterate_training_workloads(graph, pool),
            iterate_scoring_workloads(graph),
            iterate_feature_workloads(graph),
        ):
            for workload in workloads:
                print_workload(workload)


if __name__ == "__main__":
    with KERNEL_CACHE:
        main()
