"""The time of each stage from a TSV file to a split graph, on generated triples.

python benchmarks/reading.py DIRECTORY [--facts 10000000]
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import graphs
from common import print_row

from factfill.graph.building import build_split
from factfill.graph.encoding import EncodedTriples
from factfill.io.loading import read_input

REPEAT_COUNT = 3
STAGES: dict[str, Callable] = {
    "Reading and validating rows": lambda file: read_input(file).triples,
    "Encoding ids": EncodedTriples.from_rows,
    "Deduplication and hold-out": build_split,
}
"""Each stage takes the result of the previous one."""


def time_stages(file: Path) -> list[float]:
    value: object = file
    seconds = []
    for run_stage in STAGES.values():
        start = time.perf_counter()
        value = run_stage(value)
        seconds.append(time.perf_counter() - start)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directory", type=Path, help="caches the generated file")
    parser.add_argument("--facts", dest="triple_count", type=int, default=10_000_000)
    options = parser.parse_args()
    directory = options.directory / str(options.triple_count)
    file = graphs.write_graph(directory, options.triple_count) / "train.tsv"
    runs = [time_stages(file) for _ in range(REPEAT_COUNT)]
    for title, seconds in zip(STAGES, zip(*runs, strict=True), strict=True):
        print_row(title, f"{median(seconds):.2f}")


if __name__ == "__main__":
    main()
