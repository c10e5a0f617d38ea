"""One streamed pass from entity descriptions and a corpus to contexts and mentions."""

import itertools
import logging
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from factfill.array_types import FloatArray, IntArray
from factfill.graph.vocabulary import UNKNOWN_INDEX, Vocabulary
from factfill.io.files import FilePath
from factfill.text.contexts import PADDING, TextContexts
from factfill.text.cooccurrence import (
    CooccurrenceCounter,
    compute_count_threshold,
    select_context_nodes,
)
from factfill.text.documents import (
    batch_passages,
    build_entity_documents,
    iterate_entity_passages,
    list_corpus_files,
    read_corpus_passages,
)
from factfill.text.entity_linking import AnnotatedBatch, EntityLinker
from factfill.text.mention_collector import MentionCollector
from factfill.text.node_sequence import NodeSequence
from factfill.text.skipgram import SkipGramTrainer
from factfill.text.word_vector_files import WordVectors

log = logging.getLogger("factfill")


@dataclass(frozen=True)
class TextCoverage:
    """How many of the graph's entities the text covers."""

    entity_count: int
    with_text_count: int
    """Entities that have a name or description, or that any text names."""
    named_in_corpus_count: int
    word_count: int

    def to_report(self) -> dict[str, int]:
        """Return the counts under their public JSON keys."""
        return {
            "entities": self.entity_count,
            "with_text": self.with_text_count,
            "named_in_corpus": self.named_in_corpus_count,
            "words": self.word_count,
        }


@dataclass(frozen=True)
class CorpusData:
    """The result of `process_corpus`.

    Stored fingerprints depend on its column names, and on the field order of it and its fields.
    """

    contexts: TextContexts | None
    mentions: pl.DataFrame | None
    """The columns of `mentions.MENTION_SCHEMA`."""
    sentences: pl.DataFrame | None
    """The `text`, `file` and `line` of each sentence that `mentions` references."""
    coverage: TextCoverage


def process_corpus(
    entities: Vocabulary,
    entity_table: pl.DataFrame | None,
    corpus: Sequence[FilePath],
    *,
    build_contexts: bool,
    extract_mentions: bool,
    dim: int,
    word_vectors: FilePath | None = None,
    seed: int,
    threads: int,
) -> CorpusData:
    """Link `entities` in the text of `entity_table` and `corpus`, and build the requested outputs.

    `entity_table` has the columns of `read_entities`. Context vectors come from the file
    `word_vectors`, whose dimension overrides `dim`, or else from skip-gram. Skip-gram is
    deterministic only with `threads=1`; everything else always is.
    """
    files = list_corpus_files(corpus)
    pretrained = WordVectors(word_vectors) if build_contexts and word_vectors else None
    documents = build_entity_documents(entities, entity_table)
    all_passages = itertools.chain(iterate_entity_passages(documents), read_corpus_passages(files))
    linker = EntityLinker(documents)
    lexicon = linker.lexicon
    coverage_counter = _CoverageCounter(len(entities))
    cooccurrences = CooccurrenceCounter(len(entities))
    collector = MentionCollector()

    with tempfile.TemporaryDirectory(prefix="factfill-") as directory:
        skip_gram = SkipGramTrainer(Path(directory, "nodes"))
        for passages in batch_passages(all_passages):
            batch = linker.annotate_passages(passages)
            coverage_counter.add_batch(batch)
            if extract_mentions:
                collector.add_batch(batch)
            if build_contexts:
                sequence = NodeSequence.from_batch(batch)
                cooccurrences.add_sequence(sequence, lexicon.node_count)
                if not pretrained:
                    skip_gram.add_sequence(sequence, lexicon.node_count)
        coverage = coverage_counter.compute_coverage()
        _log_coverage(coverage, linker.broken_link_count)

        contexts = None
        if build_contexts:
            counts = cooccurrences.compute_counts(compute_count_threshold(coverage.word_count))
            if pretrained:
                vectors = pretrained.compute_node_vectors(lexicon, documents["names"].list.first())
                nodes, counts = select_context_nodes(counts, np.abs(vectors).sum(1) > 0)
                vectors = vectors[_reindex_nodes(nodes)]
            else:
                nodes, counts = select_context_nodes(counts, np.ones(lexicon.node_count, np.bool_))
                vectors = skip_gram.train_vectors(_reindex_nodes(nodes), dim, seed, threads)
            contexts = TextContexts(_standardize_vectors(vectors), nodes, counts)
    mentions, sentences = collector.build_frames() if extract_mentions else (None, None)
    return CorpusData(contexts, mentions, sentences, coverage)


class _CoverageCounter:
    def __init__(self, entity_count: int) -> None:
        self._has_text = np.zeros(entity_count, np.bool_)
        self._is_in_corpus = np.zeros(entity_count, np.bool_)
        self._word_count = 0

    def add_batch(self, batch: AnnotatedBatch) -> None:
        subjects = batch.passage_subjects[batch.token_passages]
        self._has_text[subjects[subjects != UNKNOWN_INDEX]] = True
        self._has_text[batch.name_entities] = True
        self._is_in_corpus[batch.name_entities[subjects[batch.name_starts] == UNKNOWN_INDEX]] = True
        self._word_count += len(batch.tokens)

    def compute_coverage(self) -> TextCoverage:
        return TextCoverage(
            entity_count=len(self._has_text),
            with_text_count=int(self._has_text.sum()),
            named_in_corpus_count=int(self._is_in_corpus.sum()),
            word_count=self._word_count,
        )


def _log_coverage(coverage: TextCoverage, broken_link_count: int) -> None:
    log.info(
        f"{coverage.word_count:,} words of text cover {coverage.with_text_count:,} of "
        f"{coverage.entity_count:,} entities; the corpus names {coverage.named_in_corpus_count:,}"
    )
    if broken_link_count:
        log.warning(f"{broken_link_count:,} [[links]] match no entity id and were read as text")


def _reindex_nodes(nodes: IntArray) -> IntArray:
    """Replace `nodes` by dense indices, in place, and return the original node of each index."""
    is_node = nodes != PADDING
    original_nodes, nodes[is_node] = np.unique(nodes[is_node], return_inverse=True)
    return original_nodes


def _standardize_vectors(vectors: FloatArray) -> FloatArray:
    """Center `vectors`, and scale them to a mean norm of 1."""
    if len(vectors) > 1:
        vectors = vectors - vectors.mean(axis=0)
    mean_norm = np.linalg.norm(vectors, axis=1).sum() / max(len(vectors), 1)
    return np.asarray(vectors / (mean_norm or 1), np.float32)
