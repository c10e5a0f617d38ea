"""The default model on generated graphs of increasing size, from the command line.

    python benchmarks/scale.py DIRECTORY [--facts 500000 5000000 50000000] [--plan NAME]

DIRECTORY keeps the graphs of graphs.py, with ten triples per entity, and their models.
"""

import argparse
import json
import os
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import graphs
import numpy as np
from common import print_row
from processes import FACTFILL_COMMAND, ProcessResult, run_process

from factfill.embeddings.models.bilinear import BilinearModel
from factfill.graph.triples import TAIL
from factfill.pipeline.serialization import load_artifacts
from factfill.runtime.ann import MAX_EXACT_SEARCH_SIZE, ApproximateIndex
from factfill.runtime.top_k import select_top_columns

TEST_SAMPLE_SIZE = 1000
PROPOSAL_COUNT = 100_000
RECALL_QUERY_COUNT = 200
EXACT_ANSWER_COUNT = 10
APPROXIMATE_ANSWER_COUNT = 16
TIMEOUT_SECONDS = 3 * 3600


def compute_index_recall(model_directory: Path) -> float | None:
    """Return the fraction of the exact top answers that the approximate index retrieves."""
    artifacts = load_artifacts(model_directory)
    model = artifacts.embedding.local_model
    assert isinstance(model, BilinearModel)
    if model.entity_count <= MAX_EXACT_SEARCH_SIZE:
        return None
    queries = np.random.default_rng(0).choice(artifacts.graph.triples, RECALL_QUERY_COUNT)
    tiles = (model.score_entities(TAIL, batch) for batch in np.array_split(queries, 10))
    exact = np.concatenate([select_top_columns(scores, EXACT_ANSWER_COUNT) for scores in tiles])
    approximate, _ = ApproximateIndex(model.entities).search(
        model.compute_query_vectors(TAIL, queries), APPROXIMATE_ANSWER_COUNT
    )
    return float((exact[:, :, None] == approximate[:, None]).any(axis=2).mean())


def call_in_subprocess[Result](function: Callable[..., Result], *arguments: object) -> Result:
    """Keep this process small, since a command inherits its peak memory."""
    with ProcessPoolExecutor(1) as executor:
        return executor.submit(function, *arguments).result()


def run_command(directory: Path, arguments: str) -> ProcessResult:
    command = [*FACTFILL_COMMAND, *arguments.split()]
    return run_process(command, directory, dict(os.environ), TIMEOUT_SECONDS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directory", type=Path)
    parser.add_argument("--facts", type=int, nargs="+", default=[500_000, 5_000_000, 50_000_000])
    parser.add_argument("--plan")
    options = parser.parse_args()

    print_row(
        "Facts",
        "Plan",
        "train, s",
        "evaluate, s",
        "populate, s",
        "Peak, GB",
        "Test MRR",
        "Held-out facts in the pool",
        "Index recall",
    )
    plan_option = f"--plan {options.plan}" if options.plan else ""
    for triple_count in options.facts:
        directory = options.directory / str(triple_count)
        call_in_subprocess(graphs.write_graph, directory, triple_count)
        results = [
            run_command(directory, f"train train.tsv --out model --json {plan_option}"),
            run_command(directory, f"evaluate model test.tsv --sample {TEST_SAMPLE_SIZE} --json"),
            run_command(directory, f"populate model --top {PROPOSAL_COUNT}"),
        ]
        training, evaluation = (json.loads(result.stdout) for result in results[:2])
        stage_seconds = {stage: round(seconds) for stage, seconds in training["seconds"].items()}
        print(stage_seconds, file=sys.stderr)
        print_row(
            f"{triple_count:,}",
            training["plan"],
            *(f"{result.seconds:.1f}" for result in results),
            f"{max(result.peak_megabytes for result in results) / 1000:.1f}",
            f"{evaluation['filtered']['mrr']:.3f} ± {evaluation['mrr_error']:.3f}",
            training["calibration"]["pool_recall"],
            call_in_subprocess(compute_index_recall, directory / "model"),
        )


if __name__ == "__main__":
    main()
