"""The time and peak memory of every command and API function, and of each model's epoch and ranks.

    python benchmarks/commands.py [--facts 5000 50000 500000] [--seed N] [--plan short]
    python benchmarks/commands.py --tables commands verbs --rows predict score
    python benchmarks/commands.py --model-directory MODEL --tables latency

The table `verbs` has the API functions. Every value is wall time in a separate process, on
generated graphs. A row first runs on the smallest graph with an empty kernel cache, which is its
cold time, and then warm on each graph. A row that times out is skipped on larger graphs. Python's
bytecode is cached throughout, as it is after `pip install`. Needs Linux or macOS.
"""

import argparse
import os
import secrets
import shutil
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

# A child inherits its parent's peak memory, so this process imports nothing large.
from processes import FACTFILL_COMMAND, IncompleteRunError, ProcessResult, run_process

JOB_COMMAND = [sys.executable, str(Path(__file__).with_name("command_calls.py"))]

COMMANDS = {
    "--help": "--help",
    "demo": "demo",
    "inspect": "inspect train.tsv --test test.tsv",
    "train": "train train.tsv --out model --plan {plan}",
    "populate": "populate model",
    "predict": "predict model --head {head} --relation {relation}",
    "score": "score model test.tsv",
    "evaluate": "evaluate model sample.tsv",
    "rules": "rules model",
    "neighbours": "neighbours model {head}",
    "export": "export model --out vectors.parquet",
    "verdicts": "verdicts model",
    "serve": "serve model --port 0",
    "update": "update copy updates.tsv",
    "audit": "audit model",
}
GRAPH_INDEPENDENT_ROWS = ("--help", "demo")
SLOW_FUNCTIONS = ("train", "update", "audit")
"""These repeat the work of their commands, so each runs only once: warm, on the smallest graph."""
TRAINING_TIMEOUT_FACTOR = 8
"""`train` gets a longer timeout, since the other rows need its model."""
LATENCY_RUN_COUNT = 7


@dataclass
class ResultTable:
    title: str
    rows: list[str]
    get_warm_seconds: Callable[[ProcessResult], list[float]]
    get_cold_seconds: Callable[[ProcessResult], float]
    cells: dict[tuple[str, int | None], str] = field(default_factory=dict)
    """By row and graph size. The size of the cold run is None."""


class BenchmarkRunner:
    def __init__(self, options: argparse.Namespace, root: Path) -> None:
        self.options = options
        self.root = root
        self.deadline = time.perf_counter() + 60 * options.minutes
        self.environment = os.environ | {"PYTHONPYCACHEPREFIX": str(root / "bytecode")}
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        self.environment.setdefault("NUMBA_CACHE_DIR", str(root / "kernels"))

    def run_job(self, *arguments: object) -> dict:
        """Return the report of a job of command_calls.py, without timing its process."""
        command = [*JOB_COMMAND, *map(str, arguments)]
        return run_process(command, self.root, self.environment, 3600).report

    def measure_latency(self, model_directory: Path) -> list[list[str]]:
        """Return the rows of the latency table."""
        report = self.run_job("latency", model_directory)
        query_options = [f"--{name}={value}" for name, value in report["query"].items()]
        first_pass, second_pass = report["seconds"]

        def time_command(*arguments: str) -> list[str]:
            command = [*FACTFILL_COMMAND, *arguments]
            _, *results = (
                run_process(command, self.root, self.environment, 600)
                for _ in range(LATENCY_RUN_COUNT + 1)
            )
            seconds = [result.seconds for result in results]
            memory = f"{results[0].peak_megabytes:,.0f} MB"
            return [format_duration(median(seconds)), format_duration(max(seconds)), memory]

        predict_arguments = "predict", str(model_directory), *query_options
        return [
            ["`--help`", *time_command("--help")],
            ["`predict` from the shell", *time_command(*predict_arguments)],
            ["queries to a model that was just loaded", *map(format_duration, first_pass), ""],
            ["the same queries again", *map(format_duration, second_pass), ""],
        ]

    def fill_tables(self, tables: dict[str, ResultTable]) -> None:
        """Go by increasing size, so that the deadline cuts off only the end of the last column."""
        for previous_size, size in pairwise([None, *self.options.facts]):
            if time.perf_counter() > self.deadline:
                return
            triple = self.run_job("graph", self.root / str(size), size, self.options.seed)
            for name, table in tables.items():
                for row in table.rows:
                    runs_once = name == "verbs" and row in SLOW_FUNCTIONS
                    if previous_size and (runs_once or row in GRAPH_INDEPENDENT_ROWS):
                        table.cells[row, size] = ""
                    elif previous_size and table.cells[row, previous_size].startswith("over"):
                        table.cells[row, size] = table.cells[row, previous_size]
                    else:
                        if runs_once:
                            table.cells[row, None] = ""
                        elif not previous_size and self.options.measure_cold:
                            self._fill_cell(name, table, row, None, triple)
                        self._fill_cell(name, table, row, size, triple)

    def _fill_cell(
        self, table_name: str, table: ResultTable, row: str, size: int | None, triple: dict
    ) -> None:
        directory = self.root / str(size or self.options.facts[0])
        try:
            result = self._measure_row(table_name, row, directory, triple, is_cold=size is None)
            seconds = table.get_warm_seconds(result) if size else [table.get_cold_seconds(result)]
            cell = f"{' / '.join(map(format_duration, seconds))}, {result.peak_megabytes:,.0f} MB"
        except IncompleteRunError as error:
            cell = str(error)
        table.cells[row, size] = cell
        print(table_name, row, size or "cold", cell, file=sys.stderr)

    def _measure_row(
        self, table_name: str, row: str, directory: Path, triple: dict, is_cold: bool
    ) -> ProcessResult:
        options = self.options
        if table_name == "commands":
            arguments = COMMANDS[row].format(plan=options.plan, **triple).split()
            command = [*FACTFILL_COMMAND, *arguments]
        else:
            command = [*JOB_COMMAND, table_name, row, options.plan]
        environment = dict(self.environment)
        if options.measure_cold:
            cache_name = "commands" if row in SLOW_FUNCTIONS else table_name
            environment["NUMBA_CACHE_DIR"] = str(self.root / f"kernels of {cache_name} {row}")
        rows_without_model = *GRAPH_INDEPENDENT_ROWS, "inspect", "train"
        needs_model = table_name != "models" and row not in rows_without_model
        if needs_model and not (directory / "model" / "factfill.json").exists():
            raise IncompleteRunError("no model")
        timeout_factor = TRAINING_TIMEOUT_FACTOR if row == "train" else 1 + is_cold

        def run_once() -> ProcessResult:
            if (remaining_seconds := self.deadline - time.perf_counter()) < 1:
                raise IncompleteRunError("not run")
            if row == "update":
                shutil.rmtree(directory / "copy", ignore_errors=True)
                shutil.copytree(directory / "model", directory / "copy")
            timeout_seconds = min(options.limit * timeout_factor, remaining_seconds)
            with TemporaryDirectory() as empty_cache:  # or `audit` would read its last result
                overrides = {"XDG_CACHE_HOME": empty_cache}
                return run_process(command, directory, environment | overrides, timeout_seconds)

        result = run_once()
        return run_once() if result.has_compiled and not is_cold else result


def select_tables(options: argparse.Namespace, catalog: dict) -> dict[str, ResultTable]:
    """Return the tables and rows that `options` select. `catalog` is the report of `prepare`."""
    tables = {
        "commands": ResultTable(
            "Command",
            list(COMMANDS),
            lambda result: [result.seconds],
            lambda result: result.seconds,
        ),
        "verbs": ResultTable(
            "API function: first call / later calls",
            catalog["functions"],
            lambda result: result.report["seconds"],
            lambda result: result.report["seconds"][0],
        ),
        "models": ResultTable(
            f"Model: an epoch / ranking {catalog['ranked_triple_count']} facts",
            catalog["models"],
            lambda result: result.report["seconds"],
            lambda result: result.report["warmup_seconds"],
        ),
    }
    if unknown := set(options.rows or ()).difference(*(table.rows for table in tables.values())):
        sys.exit(f"no table has these rows: {', '.join(unknown)}")
    for name, table in tables.items():
        selected_rows = (options.rows or table.rows) if name in options.tables else ()
        table.rows = [row for row in table.rows if row in selected_rows]
    commands = tables["commands"].rows
    if (commands or tables["verbs"].rows) and "train" not in commands:
        commands.insert(0, "train")
    return {name: table for name, table in tables.items() if table.rows}


def format_duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.0999 else f"{seconds:.3g} s"


def print_table(header: list[str], rows: list[list[str]]) -> None:
    from common import print_header, print_row  # deferred, since it imports Polars

    print()
    print_header(*header)
    for cells in rows:
        print_row(*cells)


def print_results(tables: dict[str, ResultTable], options: argparse.Namespace) -> None:
    print(f"\nSeed {options.seed}, plan {options.plan}.")
    sizes = [None] * options.measure_cold + options.facts
    titles = [f"{size:,} facts" if size else f"Cold, {options.facts[0]:,}" for size in sizes]
    for table in tables.values():
        rows = [
            [f"`{row}`", *(table.cells.get((row, size), "not run") for size in sizes)]
            for row in table.rows
        ]
        print_table([table.title, *titles], rows)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_option = parser.add_argument
    table_names = ["latency", "commands", "verbs", "models"]
    add_option("--facts", type=int, nargs="+", default=[5000, 50_000, 500_000], help="graph sizes")
    add_option("--seed", type=int, default=secrets.randbelow(10**6), help="default: random")
    add_option("--plan", default="short", help="for the default model")
    add_option("--model-directory", type=Path, help="the latency table's model")
    add_option("--tables", nargs="+", choices=table_names, default=table_names)
    add_option("--rows", nargs="+", help="only these commands, functions and models")
    add_option("--no-cold", dest="measure_cold", action="store_false", help="share NUMBA_CACHE_DIR")
    add_option("--limit", type=float, default=20, help="timeout in s; longer if cold or training")
    add_option("--minutes", type=float, default=9, help="the deadline for the whole benchmark")
    options = parser.parse_args()
    options.facts = sorted(set(options.facts))
    return options


def main() -> None:
    options = parse_options()
    latency_rows = []
    with TemporaryDirectory() as root:
        runner = BenchmarkRunner(options, Path(root))
        tables = select_tables(options, runner.run_job("prepare"))
        try:
            if options.model_directory and "latency" in options.tables:
                latency_rows = runner.measure_latency(options.model_directory.resolve())
            if tables:
                runner.fill_tables(tables)
        finally:
            if latency_rows:
                print_table(["Latency", "Median", "Slowest", "Peak memory"], latency_rows)
            if tables:
                print_results(tables, options)


if __name__ == "__main__":
    main()
