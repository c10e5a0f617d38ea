"""The quality and CPU time of `update`, against retraining.

    python benchmarks/update.py facts DATA [--share 0.05]
    python benchmarks/update.py entities DATA ENTITIES [--count 500]

DATA is a directory with `train.*`, `valid.*` and `test.*` files. `facts` trains without a fraction
of `train`, adds it by `update`, and compares with training on all of it. `entities` trains without
some entities and their triples, adds them by text alone, and ranks both sides of those triples.
"""

import argparse
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
from common import print_header, print_row, require_file

import factfill
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.io.loading import read_entities, read_triples


def read_split(options: argparse.Namespace, name: str) -> pl.DataFrame:
    return read_triples(require_file(options.data, name)).select(TRIPLE_COLUMNS)


def time_training(
    options: argparse.Namespace,
    name: str,
    triples: pl.DataFrame,
    entities: pl.DataFrame | None = None,
) -> float:
    """Train the model `name`, unless an earlier run did. Return the CPU seconds."""
    timing_file = options.models_directory / f"{name}.seconds"
    if not timing_file.exists():
        start = time.process_time()
        factfill.train(
            triples,
            out=options.models_directory / name,
            entities=entities,
            plan=options.plan,
            seed=options.seed,
            threads=options.threads,
        )
        timing_file.write_text(str(time.process_time() - start))
    return float(timing_file.read_text())


def time_update(options: argparse.Namespace, **inputs: Any) -> float:
    """Update a copy of the model "before". Return the CPU seconds, with loading and saving."""
    directory = options.models_directory / "updated"
    shutil.rmtree(directory, ignore_errors=True)
    shutil.copytree(options.models_directory / "before", directory)
    start = time.process_time()
    factfill.update(directory, threads=options.threads, **inputs)
    return time.process_time() - start


def evaluate_model(options: argparse.Namespace, name: str, test: pl.DataFrame) -> list[float]:
    model = factfill.load(options.models_directory / name, threads=options.threads)
    metrics = model.evaluate(test)["filtered"]
    return [metrics[key] for key in ("mrr", "hits_at_1", "hits_at_10")]


def benchmark_new_triples(options: argparse.Namespace) -> None:
    triples = read_split(options, "train").sample(fraction=1, shuffle=True, seed=options.seed)
    new_count = round(options.share * len(triples))
    test = read_split(options, options.split)

    def print_result(name: str, seconds: float) -> None:
        print_row(name, *evaluate_model(options, name, test), round(seconds))

    print_result("before", time_training(options, "before", triples[new_count:]))
    print_result("updated", time_update(options, facts=triples[:new_count]))
    print_result("retrained", time_training(options, "retrained", triples))


def benchmark_new_entities(options: argparse.Namespace) -> None:
    triples = read_split(options, "train")
    ids = pl.concat([triples["head"], triples["tail"]]).unique().sort()
    entities = read_entities(options.entities).filter(pl.col("id").is_in(ids.implode()))
    entities = entities.with_columns(pl.col("aliases").list.join("|"))
    new_ids = ids.sample(options.count, seed=options.seed).implode()
    is_new_triple = pl.col("head").is_in(new_ids) | pl.col("tail").is_in(new_ids)
    is_new_entity = pl.col("id").is_in(new_ids)
    time_training(
        options, "before", triples.filter(~is_new_triple), entities.filter(~is_new_entity)
    )
    seconds = time_update(options, entities=entities.filter(is_new_entity))
    metrics = evaluate_model(options, "updated", triples.filter(is_new_triple))
    print_row("by text alone", *metrics, round(seconds))


def main() -> None:
    benchmarks = {"facts": benchmark_new_triples, "entities": benchmark_new_entities}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("data", type=Path, help="a directory with train.*, valid.* and test.*")
    parser.add_argument("entities", type=Path, nargs="?", help="their names and descriptions")
    parser.add_argument("--share", type=float, default=0.05, help="the fraction of new facts")
    parser.add_argument("--count", type=int, default=500, help="the number of new entities")
    parser.add_argument("--split", choices=("valid", "test"), default="test")
    parser.add_argument("--keep", dest="models_directory", type=Path, help="caches trained models")
    parser.add_argument("--plan")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    if options.benchmark == "entities" and not options.entities:
        parser.error("the benchmark `entities` needs the ENTITIES file")
    print_header("Model", "MRR", "Hits@1", "Hits@10", "CPU seconds")
    with TemporaryDirectory() as temporary_directory:
        options.models_directory = options.models_directory or Path(temporary_directory)
        benchmarks[options.benchmark](options)


if __name__ == "__main__":
    main()
