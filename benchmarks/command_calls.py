"""The jobs that benchmarks/commands.py runs in a separate process. Each prints JSON.

python benchmarks/command_calls.py JOB [ARGUMENTS]
"""

import json
import logging
import pkgutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import median

import graphs
import numpy as np
import polars as pl

import factfill
from factfill.embeddings.models import MODELS
from factfill.graph.triples import TRIPLE_COLUMNS

EVALUATED_TRIPLE_COUNT = 500
RANKED_TRIPLE_COUNT = 100
UPDATE_TRIPLE_COUNT = 50
LATENCY_QUERY_COUNT = 200
MAX_CORPUS_SENTENCES = 20_000
MAX_REPEAT_COUNT = 20
MAX_REPEAT_SECONDS = 0.3

MODEL_CALLS: dict[str, Callable[[factfill.TrainedModel, tuple], object]] = {
    "load": lambda model, triple: factfill.load("model"),
    "populate": lambda model, triple: model.populate(),
    "predict": lambda model, triple: model.predict(head=triple[0], relation=triple[1]),
    "score": lambda model, triple: model.score("test.tsv"),
    "evaluate": lambda model, triple: model.evaluate("sample.tsv"),
    "rules": lambda model, triple: model.rules(),
    "neighbours": lambda model, triple: model.neighbours(triple[0]),
    "search": lambda model, triple: model.search(triple[0]),
    "facts": lambda model, triple: model.facts(triple[0]),
    "vectors": lambda model, triple: model.vectors(),
    "export": lambda model, triple: model.export("vectors.parquet"),
    "save": lambda model, triple: model.save("saved"),
    "audit": lambda model, triple: model.audit(),
}
"""Each call gets a different triple."""
CALL_FACTORIES: dict[str, Callable[[str], Callable[[], object]]] = {
    "inspect": lambda plan: partial(factfill.inspect, "train.tsv", test="test.tsv"),
    "write": lambda plan: partial(factfill.write, read_tsv("train.tsv"), "written.csv"),
    "verdicts": lambda plan: partial(factfill.verdicts, "model"),
    "train": lambda plan: partial(factfill.train, "train.tsv", plan=plan),
    "update": lambda plan: partial(factfill.update, "copy", "updates.tsv"),
}
"""For the functions that need no loaded model. Only the returned call is timed."""
UNREPEATED_FUNCTIONS = ("train", "update")
"""A second call would take as long as the first, or be a no-op."""


def read_tsv(path: Path | str, row_count: int | None = None) -> pl.DataFrame:
    return pl.read_csv(
        path, separator="\t", has_header=False, new_columns=TRIPLE_COLUMNS, n_rows=row_count
    )


def time_call(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def prepare_benchmark() -> dict:
    """Cache the bytecode of factfill, its libraries and Numba's compiler, and list the rows."""
    for module in pkgutil.walk_packages(factfill.__path__, "factfill."):
        if module.name != "factfill.__main__":
            with suppress(ImportError):  # an extra is not installed
                import_module(module.name)
    import_module("numba").njit(lambda: 0)()
    import_module("typer.rich_utils")
    return {
        "functions": [*MODEL_CALLS, *CALL_FACTORIES],
        "models": list(MODELS),
        "ranked_triple_count": RANKED_TRIPLE_COUNT,
    }


def write_inputs(path: str, triple_count: str, seed: str) -> dict:
    """Write the input files of all rows, and return one training triple to query."""
    directory = graphs.write_graph(Path(path), int(triple_count), seed=int(seed))
    train = read_tsv(directory / "train.tsv", min(MAX_CORPUS_SENTENCES, int(triple_count) // 5))
    train.write_csv(directory / "corpus.txt", separator=" ", include_header=False)
    for name, row_count in (("sample", EVALUATED_TRIPLE_COUNT), ("updates", UPDATE_TRIPLE_COUNT)):
        rows = read_tsv(directory / "test.tsv", row_count)
        rows.write_csv(directory / f"{name}.tsv", separator="\t", include_header=False)
    return train.row(0, named=True)


def time_function(name: str, plan: str) -> dict:
    """Return the seconds of the first call, and the median of the repeats."""
    if name in CALL_FACTORIES:
        repeat_count = 0 if name in UNREPEATED_FUNCTIONS else MAX_REPEAT_COUNT
        calls = [CALL_FACTORIES[name](plan)] * (1 + repeat_count)
    else:
        load_model = factfill.load  # imports the API before any timing
        triples = read_tsv("train.tsv", 1 + MAX_REPEAT_COUNT).rows()
        model = None if name == "load" else load_model("model")
        calls = [partial(MODEL_CALLS[name], model, triple) for triple in triples]
    first_seconds = time_call(calls[0])
    repeat_seconds: list[float] = []
    for call in calls[1:]:
        if sum(repeat_seconds) < MAX_REPEAT_SECONDS:
            repeat_seconds.append(time_call(call))
    medians = [median(repeat_seconds)] if repeat_seconds else []
    return {"seconds": [first_seconds, *medians]}


def time_model(name: str, plan: str) -> dict:
    """Time one epoch with default hyperparameters, and the ranking of both sides of some triples.

    The warmup does the same on a few triples, which compiles or loads the kernels.
    """
    model_class = MODELS[name]
    model_class.warm_start_model = None  # or its epoch would be timed too
    train = read_tsv("train.tsv")
    test = read_tsv("test.tsv", RANKED_TRIPLE_COUNT)
    corpus = [] if model_class.text_input == "none" else ["corpus.txt"]

    def train_model(triples: pl.DataFrame) -> factfill.TrainedModel:
        model = factfill.train(
            triples,
            valid=triples.head(1),  # a training triple, so that none is held out
            model=name,
            corpus=corpus,
            epochs=1,
            probabilities=False,
        )
        model.evaluate(triples.head(1))
        return model

    warmup_seconds = time_call(lambda: train_model(train.head(500)))
    model = train_model(train)
    seconds = [model.report["seconds"]["fit"], time_call(lambda: model.evaluate(test))]
    return {"warmup_seconds": warmup_seconds, "seconds": seconds}


def time_queries(model_directory: str) -> dict:
    """Time head and tail queries of random triples, in two passes.

    The first pass includes the per-relation state that is fitted on first use. No answer is cached.
    """
    model = factfill.load(model_directory)
    graph = model._artifacts.graph
    triples = np.random.default_rng(0).choice(graph.triples, LATENCY_QUERY_COUNT + 2)
    queries = [
        {"head": head, "relation": relation} if i % 2 else {"relation": relation, "tail": tail}
        for i, (head, relation, tail) in enumerate(graph.decode_triples(triples).rows())
    ]
    calls = [partial(model.predict, **query) for query in queries]
    passes = ([time_call(call) for call in calls][2:] for _ in range(2))
    return {"query": queries[1], "seconds": [[median(each), max(each)] for each in passes]}


JOBS: dict[str, Callable[..., dict]] = {
    "prepare": prepare_benchmark,
    "graph": write_inputs,
    "verbs": time_function,
    "models": time_model,
    "latency": time_queries,
}

if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO)  # `run_process` detects compilation from the log
    print(json.dumps(JOBS[sys.argv[1]](*sys.argv[2:])))
