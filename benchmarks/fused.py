"""The default model's test metrics, training time and peak memory on a data set.

    python benchmarks/fused.py DATA [--entities FILE] [--seed N] [--out DIR]

DATA is a directory with `train.*`, `valid.*` and `test.*` files. Triple classification is evaluated
if it has `valid_negatives.*` and `test_negatives.*`, and confidence prediction if the triples have
confidences.
"""

import argparse
import resource
import time
from pathlib import Path

from common import SPLIT_NAMES, find_file, print_row, require_file

import factfill


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a directory with train.*, valid.* and test.*")
    parser.add_argument("--entities", type=Path)
    parser.add_argument("--encoder")
    parser.add_argument("--plan")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--out", type=Path, help="save the model in this directory")
    parser.add_argument("--no-probabilities", dest="probabilities", action="store_false")
    parser.add_argument("--no-ranks", dest="evaluate_ranks", action="store_false")
    options = vars(parser.parse_args())
    data_directory = options.pop("data")
    evaluate_ranks = options.pop("evaluate_ranks")
    train, valid, test = (require_file(data_directory, name) for name in SPLIT_NAMES)
    valid_negatives = find_file(data_directory, "valid_negatives")
    test_negatives = find_file(data_directory, "test_negatives")

    start = time.perf_counter()
    model = factfill.train(train, valid=valid, valid_false=valid_negatives, **options)
    seconds = time.perf_counter() - start
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print_row("seconds, gigabytes", round(seconds), f"{gigabytes:.1f}")
    ranking = model.report["ranking"]
    names = [name for name in ("frequency", "embedding", "graph", "fused") if name in ranking]
    print_row(f"held-out MRR: {', '.join(names)}", *(ranking[name] for name in names))
    if evaluate_ranks:
        start = time.perf_counter()
        metrics = model.evaluate(test)["filtered"]
        cells = (f"{metrics[name]:.4f}" for name in ("mrr", "hits_at_1", "hits_at_10"))
        print_row("test MRR, Hits@1, Hits@10, seconds", *cells, round(time.perf_counter() - start))
    if test_negatives:
        metrics = model.evaluate(test, task="classify", false=test_negatives)
        print_row("test accuracy, AUC", metrics["accuracy"], metrics["auc"])
    if model.report["with_confidence"]:
        metrics = model.evaluate(test, task="confidence")
        cells = (
            f"{mse:.4f}"
            for subset in (metrics, metrics["without_reverse"])
            for mse in (subset["mse"], subset["relation_mean"]["mse"])
        )
        print_row("test MSE, the relation mean's; both on rows with no reverse", *cells)


if __name__ == "__main__":
    main()
