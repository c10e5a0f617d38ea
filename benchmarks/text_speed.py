"""The CPU time of each stage of text processing, on one thread.

    POLARS_MAX_THREADS=1 python benchmarks/text_speed.py DATA [--recall]

DATA is a directory with an `entities.*` file and any number of `corpus*` files. The encoder is
timed on a sample of the entities. `--recall` encodes them all, which takes minutes the first time,
and compares the approximate nearest neighbors with the exact ones.
"""

import argparse
import itertools
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl
from common import print_header, print_row, require_file

from factfill.graph.vocabulary import Vocabulary
from factfill.io.loading import read_entities
from factfill.runtime.threads import ThreadPool
from factfill.text import decomposition
from factfill.text.cooccurrence import CooccurrenceCounter
from factfill.text.documents import (
    batch_passages,
    build_entity_documents,
    iterate_entity_passages,
    read_corpus_passages,
)
from factfill.text.entity_linking import EntityLinker
from factfill.text.entity_text_index import NEIGHBOR_COUNT, WORD_ENCODER, EntityTextIndex
from factfill.text.mention_collector import MentionCollector
from factfill.text.node_sequence import NodeSequence
from factfill.text.sentence_encoder import DEFAULT_ENCODER, SentenceEncoder

ENCODER_SAMPLE_SIZE = 1000
NAME_INDEX_STAGE = "Indexing names"
LINKING_STAGE = "Reading, entity linking and counting"
MENTION_STAGE = "Mentions"
TEXT_INDEX_STAGE = "Entity text index, with `--encoder words`"
ENCODER_STAGE = "Encoder"

stage_seconds = defaultdict[str, float](float)


@contextmanager
def time_stage(stage: str) -> Iterator[None]:
    start = time.process_time()
    yield
    stage_seconds[stage] += time.process_time() - start


def print_stage(stage: str, count: int, unit: str) -> None:
    seconds = stage_seconds[stage]
    print_row(stage, f"{count:,} {unit}", f"{seconds:.1f}", f"{count / seconds:,.0f}")


def process_text(documents: pl.DataFrame, corpus: list[Path]) -> int:
    """Link entities, count co-occurrences and extract mentions. Return the word count."""
    with time_stage(NAME_INDEX_STAGE):
        linker = EntityLinker(documents)
    cooccurrences = CooccurrenceCounter(len(documents))
    collector = MentionCollector()
    word_count = 0
    batches = batch_passages(
        itertools.chain(iterate_entity_passages(documents), read_corpus_passages(corpus))
    )
    while True:
        with time_stage(LINKING_STAGE):
            if not (passages := next(batches, None)):
                break
            batch = linker.annotate_passages(passages)
            cooccurrences.add_sequence(NodeSequence.from_batch(batch), linker.lexicon.node_count)
        with time_stage(MENTION_STAGE):
            collector.add_batch(batch)
        word_count += len(batch.tokens)
    with time_stage(MENTION_STAGE):
        collector.build_frames()
    return word_count


def compare_neighbor_searches(vectors: np.ndarray) -> None:
    def search_neighbors(stage: str, max_exact_count: int) -> np.ndarray:
        with (
            mock.patch.object(decomposition, "MAX_EXACT_NEIGHBOR_COUNT", max_exact_count),
            ThreadPool(1) as pool,
            time_stage(stage),
        ):
            neighbors = decomposition.find_nearest_neighbors(vectors, NEIGHBOR_COUNT, pool)
        print_stage(stage, len(vectors), "vectors")
        return neighbors

    exact = search_neighbors("Exact neighbors", len(vectors))
    approximate = search_neighbors("Approximate neighbors", 1)
    is_retrieved = (exact[:, :, None] == approximate[:, None]).any(axis=2)
    for count in (3, NEIGHBOR_COUNT):
        recall = is_retrieved[:, :count][exact[:, :count] != decomposition.NO_NEIGHBOR].mean()
        print_row(f"Recall of the nearest {count}", float(recall), None, None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a directory with entities.* and corpus* files")
    parser.add_argument("--recall", action="store_true")
    options = parser.parse_args()
    entities = read_entities(require_file(options.data, "entities"))
    documents = build_entity_documents(Vocabulary(entities["id"]), entities)
    texts = documents.select("names", text=entities["description"])
    process_text(documents.head(100), [])  # loads the kernels
    EntityTextIndex.from_texts(texts.head(100), WORD_ENCODER, threads=1)
    stage_seconds.clear()

    print_header("Stage", "Work", "CPU seconds", "Per second")
    word_count = process_text(documents, sorted(options.data.glob("corpus*")))
    print_stage(NAME_INDEX_STAGE, len(documents), "entities")
    print_stage(LINKING_STAGE, word_count, "words")
    print_stage(MENTION_STAGE, word_count, "words")
    with time_stage(TEXT_INDEX_STAGE):
        EntityTextIndex.from_texts(texts, WORD_ENCODER, threads=1)
    print_stage(TEXT_INDEX_STAGE, len(texts), "entities")

    encoder = SentenceEncoder(DEFAULT_ENCODER)
    encoder_inputs = texts.select(
        pl.concat_str(pl.col("names").list.first(), "text", separator=": ", ignore_nulls=True)
    ).to_series()
    sample = encoder_inputs.unique().sort()
    sample = sample.sample(min(ENCODER_SAMPLE_SIZE, len(sample)), seed=0)
    with (
        tempfile.TemporaryDirectory() as empty_cache,
        mock.patch("platformdirs.user_cache_dir", return_value=empty_cache),
        time_stage(ENCODER_STAGE),
    ):
        encoder.encode_texts(sample, threads=1)
    print_stage(ENCODER_STAGE, len(sample), "texts")
    if options.recall:
        vectors = encoder.encode_texts(encoder_inputs, threads=1)
        compare_neighbor_searches(decomposition.project_principal_components(vectors))


if __name__ == "__main__":
    main()
