"""Generate a graph with skewed degrees and community structure, as train.tsv and test.tsv.

    python benchmarks/graphs.py FACTS DIRECTORY [--facts-an-entity 10] [--seed 0]

Entities have a type and a community. A relation links two types, and 80% of its triples lie within
a community; the others link to popular entities in any community. One relation is mostly the
inverse of another, and one is mostly the composition of two others.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

TYPE_COUNT = 4
COMMUNITY_SIZE = 200
RELATION_COUNT = 20
"""Excludes the inverse and the composed relation."""
TEST_FRACTION = 0.02
MAX_TEST_TRIPLES = 20_000


def generate_triples(
    triple_count: int, entity_count: int, rng: np.random.Generator
) -> pl.DataFrame:
    """Return distinct triples in random order.

    Entity e has type `e % TYPE_COUNT` and community `e // COMMUNITY_SIZE`.
    """
    community_count = max(entity_count // COMMUNITY_SIZE, 1)

    def sample_skewed(limit: int, count: int, exponent: float) -> np.ndarray:
        return (limit * rng.random(count) ** exponent).astype(np.int32)

    def sample_entities(communities: np.ndarray, entity_type: int, exponent: float) -> np.ndarray:
        members = sample_skewed(COMMUNITY_SIZE // TYPE_COUNT, len(communities), exponent)
        return communities * COMMUNITY_SIZE + members * TYPE_COUNT + entity_type

    def sample_pairs(relation: int, count: int) -> pl.DataFrame:
        head_communities = sample_skewed(community_count, count, 1.3)
        is_local = rng.random(count) < 0.8
        popular_communities = sample_skewed(community_count, count, 6)
        tail_communities = np.where(is_local, head_communities, popular_communities)
        heads = sample_entities(head_communities, relation % TYPE_COUNT, 1.5)
        tails = sample_entities(tail_communities, relation // TYPE_COUNT % TYPE_COUNT, 3)
        return pl.DataFrame({"head": heads, "tail": tails})

    weights = 1 / np.arange(2, RELATION_COUNT + 2)
    counts = (1.15 * triple_count * weights / weights.sum()).astype(int)
    pairs = [sample_pairs(relation, count) for relation, count in enumerate(counts)]
    inverted = pairs[6].select(head="tail", tail="head")
    second_hop = pairs[9].unique("head", keep="first").rename({"head": "tail", "tail": "end"})
    paths = pairs[4].join(second_hop, on="tail", maintain_order="left")
    composed = paths.select("head", tail="end")
    pairs += [derived.head(len(derived) * 7 // 10) for derived in (inverted, composed)]
    triples = pl.concat(
        relation_pairs.unique(maintain_order=True).select(
            "head", pl.lit(r, pl.Int32).alias("relation"), "tail"
        )
        for r, relation_pairs in enumerate(pairs)
    ).filter(pl.col("head") != pl.col("tail"))
    return triples[rng.permutation(len(triples))[:triple_count]]


def write_graph(
    directory: Path, triple_count: int, triples_per_entity: int = 10, seed: int = 0
) -> Path:
    """Write train.tsv and test.tsv, unless `directory` already has them. Return `directory`."""
    if not (directory / "test.tsv").exists():
        directory.mkdir(parents=True, exist_ok=True)
        test_count = min(round(TEST_FRACTION * triple_count), MAX_TEST_TRIPLES)
        rng = np.random.default_rng(seed)
        entity_count = triple_count // triples_per_entity
        triples = generate_triples(triple_count + test_count, entity_count, rng)
        prefixes = {"head": "e", "relation": "r", "tail": "e"}
        ids = [pl.format(prefix + "{}", name).alias(name) for name, prefix in prefixes.items()]
        for name, split in (("train", triples[test_count:]), ("test", triples[:test_count])):
            split.lazy().select(ids).sink_csv(
                directory / f"{name}.tsv", separator="\t", include_header=False
            )
    return directory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("triple_count", type=int, metavar="FACTS")
    parser.add_argument("directory", type=Path)
    parser.add_argument("--facts-an-entity", dest="triples_per_entity", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    write_graph(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
