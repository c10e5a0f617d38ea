"""The default model on difficult graphs: small ones, and a dense one with a rare relation.

    python benchmarks/shapes.py small DATA [--facts 200 2000] [--seeds 5]
    python benchmarks/shapes.py rare [--facts 2000000]

`small` trains on DATA's training triples among its highest-degree entities, and tests on 25% more.
`rare` generates a typed graph in which only 755 triples have the relation "treats".
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np
import polars as pl
from common import print_row, read_splits

import factfill
from factfill.graph.triples import HEAD, RELATION, SIDES, TAIL, TRIPLE_COLUMNS

ENTITY_COUNTS = {"gene": 12_000, "drug": 1500, "disease": 140, "process": 4000}
RELATIONS = [  # head type, relation, tail type, fraction of the triples
    ("gene", "interacts", "gene", 0.35),
    ("gene", "takes part in", "process", 0.4),
    ("drug", "binds", "gene", 0.15),
    ("drug", "alters", "process", 0.08),
    ("disease", "involves", "gene", 0.02),
]
RARE_RELATION = "treats"
RARE_TRIPLE_COUNT = 755
TOPIC_COUNT = 60


def select_dense_subgraph(triples: pl.DataFrame, triple_count: int, seed: int) -> pl.DataFrame:
    """Return `triple_count` triples among the highest-degree entities, shuffled."""
    degrees = pl.concat([triples["head"], triples["tail"]]).value_counts(name="degree")
    entities = degrees.sort("degree", "head", descending=True)["head"]
    ranks = (pl.col(side).replace_strict(entities, range(len(entities))) for side in SIDES)
    selected = triples.sort(pl.max_horizontal(ranks), maintain_order=True).head(triple_count)
    return selected.sample(fraction=1, shuffle=True, seed=seed)


def compute_frequency_mrr(train: pl.DataFrame, test: pl.DataFrame) -> float:
    """Rank by each entity's frequency in the relation, filtered, with ties at their mean rank."""
    known = set(train.rows() + test.rows())
    entities = {*train["head"], *train["tail"]}
    reciprocal_ranks = []
    for side_name, side in SIDES.items():
        groups = train.group_by("relation", side_name).len().rows()
        counts = {(relation, entity): count for relation, entity, count in groups}
        for triple in test.rows():
            relation = triple[RELATION]
            candidate_counts = [
                counts.get((relation, entity), 0)
                for entity in entities
                if (*triple[:side], entity, *triple[side + 1 :]) not in known
            ]
            margins = np.array(candidate_counts) - counts.get((relation, triple[side]), 0)
            rank = 1 + np.sum(margins > 0) + np.sum(margins == 0) / 2
            is_covered = {triple[HEAD], triple[TAIL]} <= entities
            reciprocal_ranks.append(1 / rank if is_covered else 2 / (len(entities) + 1))
    return float(np.mean(reciprocal_ranks))


def benchmark_small_graphs(options: argparse.Namespace) -> None:
    print_row("Facts", "Mean test MRR: frequency", "complex", "default", "Worst seed's gain")
    all_triples = read_splits(options.data)[0]
    for triple_count in options.facts or (200, 2000):
        mrrs_by_seed = []
        for seed in range(options.seeds):
            triples = select_dense_subgraph(all_triples, triple_count + triple_count // 4, seed)
            train, test = triples[:triple_count], triples[triple_count:]
            settings = {"seed": seed, "threads": options.threads, "probabilities": False}
            models = (factfill.train(train, model=name, **settings) for name in ("complex", None))
            mrrs = [model.evaluate(test)["filtered"]["mrr"] for model in models]
            mrrs_by_seed.append([compute_frequency_mrr(train, test), *mrrs])
        gains = [default_mrr - max(baselines) for *baselines, default_mrr in mrrs_by_seed]
        print_row(triple_count, *map(float, np.mean(mrrs_by_seed, axis=0)), min(gains))


def generate_typed_graph(triple_count: int, rng: np.random.Generator) -> pl.DataFrame:
    """Entities have topics and skewed degrees. Most triples link two entities of one topic."""

    def sample_triples(
        head_type: str, relation: str, tail_type: str, count: int, same_topic_rate: float
    ) -> pl.DataFrame:
        heads, tails = (
            (ENTITY_COUNTS[entity_type] * rng.random(count) ** 1.5).astype(int)
            for entity_type in (head_type, tail_type)
        )
        same_topic_tails = tails - tails % TOPIC_COUNT + heads % TOPIC_COUNT
        is_same_topic = rng.random(count) < same_topic_rate
        is_same_topic &= same_topic_tails < ENTITY_COUNTS[tail_type]
        tails = np.where(is_same_topic, same_topic_tails, tails)
        return pl.DataFrame({"head": heads, "tail": tails}).select(
            head=pl.format(head_type + "{}", "head"),
            relation=pl.lit(relation),
            tail=pl.format(tail_type + "{}", "tail"),
        )

    common = pl.concat(
        sample_triples(head_type, relation, tail_type, int(1.2 * fraction * triple_count), 0.5)
        for head_type, relation, tail_type, fraction in RELATIONS
    )
    common = common.filter(pl.col("head") != pl.col("tail")).unique(maintain_order=True)
    rare = sample_triples("drug", RARE_RELATION, "disease", 3 * RARE_TRIPLE_COUNT, 0.9)
    rare = rare.unique(maintain_order=True).head(RARE_TRIPLE_COUNT * 5 // 4)
    return pl.concat([common.sample(triple_count, seed=0), rare])


def benchmark_rare_relation(options: argparse.Namespace) -> None:
    (common_count,) = options.facts or (2_000_000,)
    triples = generate_typed_graph(common_count, np.random.default_rng(0))
    training_count = common_count + RARE_TRIPLE_COUNT
    train, test = triples[:training_count], triples[training_count:]
    entity_rows = [
        (f"{entity_type}{i}", entity_type)
        for entity_type, count in ENTITY_COUNTS.items()
        for i in range(count)
    ]
    entities = pl.DataFrame(entity_rows, schema=["id", "type"], orient="row")
    start = time.perf_counter()
    model = factfill.train(train, entities=entities, focus=RARE_RELATION, threads=options.threads)
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print_row("seconds, gigabytes", round(time.perf_counter() - start), f"{gigabytes:.1f}")
    metrics = model.report["ranking"]["by_relation"][RARE_RELATION]
    print_row(
        "held out, MRR, by frequency", metrics["facts"], metrics["fused"], metrics["frequency"]
    )
    print_row("test facts, MRR", len(test), model.evaluate(test)["filtered"]["mrr"])
    rows = model.populate(relation=RARE_RELATION, top=1000)
    is_well_typed = rows["head"].str.starts_with("drug") & rows["tail"].str.starts_with("disease")
    true_count = len(rows.join(test, on=TRIPLE_COLUMNS))
    print_row(
        "proposals, well typed, among the test facts", len(rows), is_well_typed.sum(), true_count
    )


def main() -> None:
    benchmarks = {"small": benchmark_small_graphs, "rare": benchmark_rare_relation}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shape", choices=benchmarks)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--facts", type=int, nargs="+")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    benchmarks[options.shape](options)


if __name__ == "__main__":
    main()
