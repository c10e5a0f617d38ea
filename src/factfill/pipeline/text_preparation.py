"""Step 2 of training: the user's names, descriptions and corpus, in the form each model reads."""

import logging
from dataclasses import dataclass

import numpy as np
import polars as pl

from factfill.embeddings.training.loop import TrainingTriples
from factfill.errors import FactfillError
from factfill.graph.knowledge_graph import KnowledgeGraph
from factfill.graph.triples import TripleTable
from factfill.graph.vocabulary import Vocabulary
from factfill.io.files import FilePath
from factfill.pipeline.config import TrainingConfig
from factfill.runtime.extras import require_extra
from factfill.text.contexts import PADDING
from factfill.text.corpus_pipeline import CorpusData, process_corpus
from factfill.text.documents import list_corpus_files
from factfill.text.entity_text_index import (
    NO_ENCODER,
    WORD_ENCODER,
    EntityTextIndex,
    collect_entity_sentences,
)
from factfill.text.mention_encoding import MentionEncoder
from factfill.text.sentence_encoder import DEFAULT_ENCODER, SentenceEncoder

logger = logging.getLogger("factfill")

WORD_DIM = 100
_BUILT_IN_ENCODERS = (WORD_ENCODER, NO_ENCODER)


@dataclass(frozen=True)
class PreparedText:
    corpus: CorpusData | None
    text_index: EntityTextIndex | None
    """For the stacked model."""
    mention_encoder: MentionEncoder | None
    """For an embedding with word vectors."""
    training_triples: TrainingTriples
    """With their mentions, if there is a `mention_encoder`."""


def check_text_options(config: TrainingConfig, has_entity_rows: bool) -> None:
    """Raise if the model needs text and has none. Warn of text options that it ignores."""
    model_class, has_text = config.model_class, has_entity_rows or bool(config.corpus)
    if model_class.text_input == "contexts":
        if not has_text:
            raise FactfillError(
                f"{model_class.name} learns from text; give `entities`, `corpus` or both"
            )
    elif config.word_vectors is not None:
        logger.warning("this model reads no word vectors; the teke models do")
    if config.corpus and not config.is_stacked and model_class.text_input == "none":
        logger.warning("this model reads no corpus; the default, pbe, jrme and the teke models do")
    if config.encoder and not config.is_stacked:
        logger.warning("only the default model has a sentence encoder, so `encoder` is not used")
    elif config.encoder and not has_text:
        logger.warning("without `entities` or `corpus` there is no text, so `encoder` is not used")


def check_encoder_installed(name: str | None) -> None:
    """Raise if the encoder called `name` needs the text extra, and that is missing."""
    if (name or "").lower() not in _BUILT_IN_ENCODERS:
        require_extra("text", "the sentence encoder")


def estimate_text_bytes(graph: KnowledgeGraph, config: TrainingConfig) -> int:
    """Estimate the bytes that the encoder reads. The corpus is faster, and counts a twentieth."""
    if not _needs_text_index(graph, config):
        return 0
    lengths = pl.concat_str("name", "description", ignore_nulls=True).str.len_bytes()
    entity_bytes = graph.entity_table.select((lengths.clip(0, 600) + 60).sum()).item()
    corpus_bytes = sum(path.stat().st_size for path in list_corpus_files(config.corpus))
    return int(entity_bytes + corpus_bytes // 20)


def prepare_text(graph: KnowledgeGraph, config: TrainingConfig) -> PreparedText:
    """Build contexts for TEKE, mentions for PBE and JRME, and an index for the stacked model."""
    text_input = config.model_class.text_input
    encoder = load_encoder(config.encoder) if _needs_text_index(graph, config) else None
    corpus = None
    if text_input == "contexts":
        corpus = _build_contexts(graph, config)
    elif text_input == "mentions" or config.is_stacked:
        corpus = extract_mentions(graph, config.corpus, config.seed, config.threads)
    text_index = build_text_index(graph, corpus, encoder, config.threads) if encoder else None

    positives = graph.positives
    if text_input == "mentions":
        corpus_mentions = corpus.mentions if corpus else None
        mention_encoder, mentions = MentionEncoder.from_triples(positives, corpus_mentions)
        if len(mention_encoder.words):
            logger.info(f"{mentions['position'].n_unique():,} training facts have a mention")
            triples = attach_mentions(positives, mention_encoder, mentions)
            return PreparedText(corpus, text_index, mention_encoder, triples)
        if corpus:
            logger.warning("no sentence names both entities of a fact, so there are no mentions")
    triples = TrainingTriples(positives.triples, positives.confidence)
    return PreparedText(corpus, text_index, None, triples)


def load_encoder(name: str | None) -> str | SentenceEncoder:
    """Return the name of a built-in encoder as it is, and load any other."""
    if name and name.lower() in _BUILT_IN_ENCODERS:
        return name.lower()
    return SentenceEncoder(name or DEFAULT_ENCODER)


def extract_mentions(
    graph: KnowledgeGraph, corpus: list[FilePath], seed: int, threads: int
) -> CorpusData | None:
    """Find the entity pairs in `corpus` and in the descriptions. None if there is neither."""
    if not corpus and not graph.entity_table["description"].count():
        return None
    return _process_text(graph, corpus, seed, threads, build_contexts=False)


def build_text_index(
    graph: KnowledgeGraph, corpus: CorpusData | None, encoder: str | SentenceEncoder, threads: int
) -> EntityTextIndex:
    """Index each entity's text. Without a description, that is the sentences that mention it."""
    sentences = pl.lit(None, pl.String)
    if corpus and corpus.mentions is not None and corpus.sentences is not None:
        entity_count = graph.shape.entity_count
        sentences = pl.lit(
            collect_entity_sentences(corpus.mentions, corpus.sentences, entity_count)
        )
    texts = graph.entity_table.with_columns(text=pl.coalesce("description", sentences))
    is_id_readable = pl.col("text").is_not_null() & ~pl.col("id").str.contains(r"\d")
    name = pl.coalesce("name", pl.when(is_id_readable).then(pl.col("id").str.replace_all("_", " ")))
    names = pl.concat_list(name.alias("names"), pl.col("aliases").fill_null([]))
    return EntityTextIndex.from_texts(texts.select(names, "text"), encoder, threads)


def attach_mentions(
    positives: TripleTable, encoder: MentionEncoder, mentions: pl.DataFrame
) -> TrainingTriples:
    """Return `positives` with the bags of words of their `mentions`, from `collect_mentions`."""
    bags = encoder.encode_mentions(mentions["mention"])
    indices = mentions["position"].to_numpy()
    return TrainingTriples(positives.triples, positives.confidence, bags, indices)


def _needs_text_index(graph: KnowledgeGraph, config: TrainingConfig) -> bool:
    return config.is_stacked and bool(config.corpus or graph.has_text.any())


def _build_contexts(graph: KnowledgeGraph, config: TrainingConfig) -> CorpusData:
    corpus = _process_text(
        graph, config.corpus, config.seed, config.threads, True, config.word_vectors
    )
    if corpus.contexts and np.all(corpus.contexts.nodes[: graph.candidate_count, 0] == PADDING):
        raise FactfillError(
            f"the text mentions no entity of the facts, so {config.model_class.name} has nothing "
            "to add; give `entities` with the graph's ids and the names that the text uses"
        )
    return corpus


def _process_text(
    graph: KnowledgeGraph,
    corpus: list[FilePath],
    seed: int,
    threads: int,
    build_contexts: bool,
    word_vectors: FilePath | None = None,
) -> CorpusData:
    return process_corpus(
        Vocabulary.from_frame(graph.entity_table),
        graph.entity_table,
        corpus,
        build_contexts=build_contexts,
        extract_mentions=not build_contexts,
        dim=WORD_DIM,
        word_vectors=word_vectors,
        seed=seed,
        threads=threads,
    )
