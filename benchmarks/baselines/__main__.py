"""Time factfill and baseline libraries on the same tasks, with the MRR beside each time.

    python benchmarks/baselines DATA [--python PYTHON] [--biggraph PYTHON] [--transx TRANSE TRANSH]
        [--only ROW ...] [--rounds N] [--json FILE] [--plot FILE.svg]

DATA has a directory fb15k-237. The first PYTHON has `pykeen` and `torchkge`, the second has
`torchbiggraph` 1.0.1, and TRANSE and TRANSH are the two executables of Fast-TransX. Each baseline
runs in a separate process, on as many threads as factfill, and is killed on timeout.

Times exclude startup, reading, compilation and evaluation. factfill's ranking evaluates the weights
of every system, and `settings.py` has the hyperparameters. factfill and Fast-TransX filter their
negative samples; the others do not. A virtual machine's speed drifts, so all tasks run in several
rounds, and each system's best round is reported.
"""

import argparse
import json
import logging
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

from common import print_header, print_row
from contest import TEST_TARGET_MRR, VALIDATION_TARGET_MRR, Comparison, Measurement
from data import Dataset
from systems import Baseline
from threadpoolctl import threadpool_info

from factfill.runtime.threads import resolve_thread_count

TASKS = {
    "transe": ("TransE epoch", lambda comparison: comparison.time_epoch("transe")),
    "transh": ("TransH epoch", lambda comparison: comparison.time_epoch("transh")),
    "low": (f"Time to validation MRR {VALIDATION_TARGET_MRR}", Comparison.time_validation_target),
    "high": (f"Time to test MRR {TEST_TARGET_MRR}", Comparison.time_test_target),
    "rank-complex": ("Test ranks, ComplEx", lambda comparison: comparison.time_ranking("complex")),
    "rank-l1": ("Test ranks, TransE with L1", lambda comparison: comparison.time_ranking("transe")),
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--set", default="fb15k-237", help="the directory within DATA")
    parser.add_argument("--python", default=sys.executable, help="has PyKEEN and TorchKGE")
    parser.add_argument("--biggraph", metavar="PYTHON", help="has PyTorch-BigGraph")
    parser.add_argument("--transx", nargs=2, metavar=("TRANSE", "TRANSH"))
    parser.add_argument("--only", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--without", nargs="+", default=[], metavar="BASELINE")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--limit", type=float, default=35, help="training seconds per curve")
    parser.add_argument("--epochs", type=int, default=10, help="to time in the rows of one epoch")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--json", type=Path)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    if options.plot and not {"low", "high"} & set(options.only):
        parser.error("--plot needs the row low or high")
    for file in filter(None, (options.json, options.plot)):
        if not file.parent.is_dir():
            parser.error(f"the directory {file.parent} does not exist")
    return options


def select_baselines(options: argparse.Namespace) -> list[Baseline]:
    baselines = [
        Baseline("PyKEEN", options.python, "with_pykeen.py"),
        Baseline("TorchKGE", options.python, "with_torchkge.py"),
    ]
    if options.transx:
        executables = dict(zip(("transe", "transh"), options.transx, strict=True))
        baselines.append(Baseline("Fast-TransX", sys.executable, "with_transx.py", executables))
    if options.biggraph:
        baselines.append(Baseline("PyTorch-BigGraph", options.biggraph, "with_biggraph.py"))
    return [baseline for baseline in baselines if baseline.name not in options.without]


def select_best_round(rounds: tuple[Measurement, ...]) -> Measurement:
    """Return the fastest round that reached its target, or else the one with the highest MRR."""
    completed = [each for each in rounds if each.seconds is not None]
    if successful := [each for each in completed if each.reached]:
        return min(successful, key=lambda each: each.seconds)
    return max(completed, key=lambda each: each.mrr, default=rounds[0])


def print_system_row(title: str, rounds: tuple[Measurement, ...], reference: Measurement) -> None:
    """Print the best of one system's `rounds`. `reference` is factfill's best round."""
    best = select_best_round(rounds)
    if best.seconds is None:
        print_row(title, best.system, None, None, None, None, best.note)
        return
    prefix = "" if best.reached else "over "
    ratio = best.seconds / reference.seconds
    has_ratio = reference.reached and best is not reference
    failure_count = sum(each.seconds is None for each in rounds)
    print_row(
        title,
        best.system,
        f"{prefix}{best.seconds:.3g}",
        f"{max(each.seconds or 0 for each in rounds):.3g}" if best.reached else None,
        f"{prefix}{ratio:.{int(ratio < 30)}f}" if has_ratio else None,
        f"{best.mrr:.4f}",
        best.note + f"; failed in {failure_count} of {len(rounds)} rounds" * bool(failure_count),
    )


def main() -> None:
    options = parse_options()
    start = time.perf_counter()
    if options.plot:
        from plot import plot_curves  # fails before any run if Matplotlib is missing
    logging.disable(logging.WARNING)
    dataset = Dataset(options.data / options.set, resolve_thread_count(options.threads))
    blas = sorted({pool.get("architecture") or pool["internal_api"] for pool in threadpool_info()})
    rounds_by_task: dict[str, list[list[Measurement]]] = {task: [] for task in options.only}
    for round_number in range(1, options.rounds + 1):
        comparison = Comparison(dataset, select_baselines(options), options.limit, options.epochs)
        for task, rounds in rounds_by_task.items():
            title, run_task = TASKS[task]
            print(f"round {round_number}: {title}", file=sys.stderr)
            rounds.append(list(run_task(comparison)))

    print_header(
        "Task", "System", "Seconds", "Slowest round", "Times factfill's", "MRR", "Settings"
    )
    for task, rounds in rounds_by_task.items():
        factfill_rounds, *baseline_rounds = zip(*rounds, strict=True)
        reference = select_best_round(factfill_rounds)
        print_system_row(TASKS[task][0], factfill_rounds, reference)
        for system_rounds in baseline_rounds:
            print_system_row("", system_rounds, reference)
    versions = "".join(f" {name} {text}." for name, text in comparison.versions.items() if text)
    print(f"\nThreads: {dataset.threads}. BLAS: {', '.join(blas)}.{versions}")
    print(f"The run took {time.perf_counter() - start:.0f} s.")

    curves = [curve.to_report() for curve in comparison.curves]  # of the last round
    if options.json:
        report = {
            "threads": dataset.threads,
            "blas": blas,
            "versions": comparison.versions,
            "rows": {
                task: [[each._asdict() for each in measurements] for measurements in rounds]
                for task, rounds in rounds_by_task.items()
            },
            "curves": curves,
        }
        options.json.write_text(json.dumps(report, indent=1) + "\n")
    if options.plot:
        plot_curves(curves, options.plot)


if __name__ == "__main__":
    main()
