"""The precision of `audit` on injected errors, against a frequency baseline.

    python benchmarks/audit.py DATA [--entities FILE] [--percent 2]

DATA is a directory with `train.*`, `valid.*` and `test.*` files. That percentage of the training
triples get another tail, sampled by frequency within the relation, so that they are in no split.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import polars as pl
from common import read_splits

import factfill
from factfill.graph.triples import TRIPLE_COLUMNS

MAX_TAIL_SAMPLES = 100


def inject_errors(
    train: pl.DataFrame, true_triples: pl.DataFrame, percent: float, seed: int
) -> pl.DataFrame:
    """Corrupt the tails of `percent` of `train`, and mark those rows in the column `is_error`."""
    rng = np.random.default_rng(seed)
    triples = train.rows()
    excluded = set(true_triples.rows())
    tails_by_relation = dict(train.group_by("relation").agg("tail").rows())
    is_error = np.zeros(len(triples), bool)
    for i in rng.permutation(len(triples))[: round(len(triples) * percent / 100)]:
        head, relation, _ = triples[i]
        for tail in map(str, rng.choice(tails_by_relation[relation], MAX_TAIL_SAMPLES)):
            if tail != head and (head, relation, tail) not in excluded:
                triples[i] = head, relation, tail
                is_error[i] = True
                excluded.add(triples[i])
                break
    return pl.DataFrame(triples, TRIPLE_COLUMNS, orient="row").with_columns(is_error=is_error)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a directory with train.*, valid.* and test.*")
    parser.add_argument("--entities", type=Path)
    parser.add_argument("--percent", type=float, default=2)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    splits = read_splits(options.data)
    triples = inject_errors(splits[0], pl.concat(splits), options.percent, options.seed)
    error_count = int(triples["is_error"].sum())

    # An audit fits its own models, so the quality of this one is irrelevant.
    model = factfill.train(
        triples.select(TRIPLE_COLUMNS),
        entities=options.entities,
        plan="quick",
        dim=2,
        epochs=1,
        probabilities=False,
        seed=options.seed,
    )
    start = time.process_time()
    by_audit = model.audit(top=error_count).join(triples, on=TRIPLE_COLUMNS, maintain_order="left")
    seconds = time.process_time() - start
    print(f"{error_count} errors among {len(triples):,} facts; {seconds:.0f} CPU s")
    frequency = pl.len().over("relation", "tail") / pl.len().over("relation")
    shuffled = triples.sample(fraction=1, shuffle=True, seed=0)
    by_frequency = shuffled.sort(frequency, maintain_order=True)
    for name, rows in (("audit", by_audit), ("rarest tails", by_frequency)):
        at_tenth, at_all = (
            rows["is_error"].head(count).to_numpy().mean()
            for count in (error_count // 10, error_count)
        )
        print(f"{name}: precision {at_tenth:.3f} in the top N/10, and {at_all:.3f} in the top N")


if __name__ == "__main__":
    main()
