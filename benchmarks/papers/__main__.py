"""Reproduce the tables of the PBE and TEKE papers.

    python benchmarks/papers DATA RESULTS [--only 'wn11.*'] [--page docs/papers.md]

DATA has a directory for each data set. Each experiment writes a JSON file to RESULTS and is skipped
if that file exists, so the command is resumable. The tables are printed as Markdown, or written
between the markers in --page, with the plots in its `images` directory.
"""

import argparse
import json
import sys
import time
from fnmatch import fnmatch
from pathlib import Path

from experiments import list_experiments
from page import build_tables, plot_curves, update_page


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--only", nargs="+", default=["*"], metavar="PATTERN")
    parser.add_argument("--page", type=Path)
    options = parser.parse_args()
    options.results.mkdir(parents=True, exist_ok=True)

    for name, run_experiment in list_experiments().items():
        path = options.results / f"{name}.json"
        if path.exists() or not any(fnmatch(name, pattern) for pattern in options.only):
            continue
        start = time.perf_counter()
        partial_path = path.with_suffix(".partial")
        partial_path.write_text(json.dumps(run_experiment(options.data)))
        partial_path.replace(path)
        print(f"{name}: {time.perf_counter() - start:.0f} s", file=sys.stderr, flush=True)

    results = {path.stem: json.loads(path.read_text()) for path in options.results.glob("*.json")}
    tables = build_tables(results)
    plot_curves(results, options.page.parent / "images" if options.page else options.results)
    if options.page:
        update_page(options.page, tables)
    else:
        print(*(f"## {name}\n\n{table}\n" for name, table in tables.items()), sep="\n")


if __name__ == "__main__":
    main()
