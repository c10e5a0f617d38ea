"""The precision and calibration of the proposals of `populate`.

    python benchmarks/populate.py DATA [--entities FILE] [--hide 5 20 40 | --recut 20 80]

DATA is a directory with `train.*`, `valid.*` and `test.*` files. The model trains with `valid`, and
a proposal counts as true if it is in `test`. With --hide, the three files are the ground truth:
that percentage of it is held out at random, and factfill draws its own hold-out from the rest.
DATA may be `demo`, the built-in graph, with --hide. With --recut, `valid` and `test` are
shuffled together, and that percentage becomes `valid`.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from common import print_header, print_row, read_splits

import factfill
from factfill.demo import geography
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.scoring.metrics import compute_calibration_error

HEADER = (
    "Missing",
    "N",
    "True in top N/10",
    "top N",
    "Without mirrors: N/10",
    "N",
    "Calibration error: top 2N",
    "above .5",
    "Pool recall",
    "Missing share: used",
    "real",
    "from",
)


def label_proposals(model: factfill.TrainedModel, missing_triples: pl.DataFrame) -> pl.DataFrame:
    """Return every proposal, in order, with the column `is_true`."""
    labels = missing_triples.with_columns(is_true=True)
    rows = model.populate(min_probability=0)
    rows = rows.join(labels, on=TRIPLE_COLUMNS, how="left", maintain_order="left")
    return rows.with_columns(pl.col("is_true").fill_null(False))


def measure_calibration(rows: pl.DataFrame) -> float | None:
    if rows.is_empty():
        return None
    return compute_calibration_error(rows["probability"].to_numpy(), rows["is_true"].to_numpy())


def print_metrics(
    title: str, model: factfill.TrainedModel, missing_triples: pl.DataFrame, known_count: int
) -> None:
    rows = label_proposals(model, missing_triples)
    missing_count = len(missing_triples)
    calibration = model.report["calibration"]
    precisions = [
        subset["is_true"].head(count).mean()
        for subset in (rows, rows.filter(~pl.col("mirror")))
        for count in (missing_count // 10, missing_count)
    ]
    print_row(
        title,
        f"{missing_count:,}",
        *precisions,
        measure_calibration(rows.head(2 * missing_count)),
        measure_calibration(rows.filter(pl.col("probability") > 0.5)),
        calibration["pool_recall"],
        calibration["missing_share"],
        missing_count / (missing_count + known_count),
        calibration["missing_share_from"],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", help="a directory with train.*, valid.* and test.*, or demo")
    parser.add_argument("--hide", type=int, nargs="+", metavar="PERCENT")
    parser.add_argument("--recut", type=int, nargs="+", metavar="PERCENT")
    parser.add_argument("--trained", type=Path, help="a model that was trained with valid")
    parser.add_argument("--entities", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    if options.data == "demo" and options.hide:
        splits = [pl.DataFrame(geography.load_triples(), TRIPLE_COLUMNS, orient="row")]
    else:
        splits = read_splits(Path(options.data))
    settings = {name: getattr(options, name) for name in ("model", "entities", "seed", "threads")}

    print_header(*HEADER)
    if not (options.hide or options.recut):
        train, valid, test = splits
        if options.trained:
            model = factfill.load(options.trained)
        else:
            model = factfill.train(train, valid=valid, **settings)
        print_metrics("test split", model, test, len(train) + len(valid))
    for percent in options.recut or ():
        train = splits[0]
        held_out = pl.concat(splits[1:]).sample(fraction=1, shuffle=True, seed=options.seed)
        valid_count = len(held_out) * percent // 100
        model = factfill.train(train, valid=held_out[:valid_count], **settings)
        title = f"resplit {percent}:{100 - percent}"
        print_metrics(title, model, held_out[valid_count:], len(train) + valid_count)
    true_triples = pl.concat(splits).unique(maintain_order=True)
    for percent in options.hide or ():
        rng = np.random.default_rng([options.seed, percent])
        is_held_out = rng.random(len(true_triples)) < percent / 100
        train = true_triples.filter(~is_held_out)
        model = factfill.train(train, **settings)
        print_metrics(f"{percent}% held out", model, true_triples.filter(is_held_out), len(train))


if __name__ == "__main__":
    main()
