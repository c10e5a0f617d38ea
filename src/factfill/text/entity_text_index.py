"""Per-entity text embeddings, terms and name matches, for the features of the stacked model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from factfill.array_types import FloatArray, IntArray, State
from factfill.runtime.threads import ThreadPool
from factfill.text.decomposition import (
    NO_NEIGHBOR,
    compute_lsa_embeddings,
    find_nearest_neighbors,
    project_principal_components,
)
from factfill.text.lexicon import NO_NODE, Lexicon, Tokens
from factfill.text.name_matching import match_names
from factfill.text.sentence_encoder import SentenceEncoder

WORD_ENCODER = "words"
"""Learns embeddings from the texts themselves, with no download."""
NO_ENCODER = "none"
"""Computes no embeddings."""
NEIGHBOR_COUNT = 10
MAX_TEXT_CHARACTERS = 3200
"""About 400 words."""

_MAX_SENTENCES_PER_ENTITY = 5
_PAIR_BATCH_SIZE = 1 << 12


@dataclass(frozen=True, eq=False)
class EntityTextIndex:
    """The representations of each entity's name and description."""

    encoder: str
    """`WORD_ENCODER`, `NO_ENCODER`, or the source of a sentence encoder."""
    embeddings_float16: FloatArray
    nearest_neighbors: IntArray
    """[entities, NEIGHBOR_COUNT]: the entities with the most similar text, or `NO_NEIGHBOR`."""
    terms: pl.DataFrame
    """`entity`, `term` (a stem id), `in_name` and `in_text`, sorted by the first two."""
    name_matches: pl.DataFrame
    """`match_names` in the primary names, with `sense_rank` by descending embedding cosine."""
    text_matches: pl.DataFrame
    """The same in the descriptions."""

    @classmethod
    def from_texts(cls, texts: pl.DataFrame, encoder: str | SentenceEncoder, threads: int) -> Self:
        """Index `texts`, which has one row per entity: `names` (primary name first) and `text`."""
        lexicon = Lexicon(0)
        all_names = texts.with_row_index().explode("names").drop_nulls("names")
        all_name_tokens = lexicon.encode_texts(all_names["names"])
        name_entities = all_names["index"].cast(pl.Int32).to_numpy()
        primary_names = texts["names"].list.first()
        descriptions = texts["text"].str.head(MAX_TEXT_CHARACTERS)
        name_tokens = lexicon.encode_texts(primary_names.fill_null(""))
        text_tokens = lexicon.encode_texts(descriptions.fill_null(""))
        terms = _build_term_table(name_tokens, text_tokens)

        embeddings = np.zeros((len(texts), 0), np.float32)
        if isinstance(encoder, SentenceEncoder):
            embeddings = _encode_entities(encoder, primary_names, descriptions, threads)
        with ThreadPool(threads) as pool:
            if encoder == WORD_ENCODER:
                embeddings = compute_lsa_embeddings(_build_term_matrix(terms, len(texts)))
            embeddings_float16 = project_principal_components(embeddings).astype(np.float16)
            embeddings = embeddings_float16.astype(np.float32)
            nearest_neighbors = find_nearest_neighbors(embeddings, NEIGHBOR_COUNT, pool)
        name_matches, text_matches = (
            _rank_senses(match_names(tokens, all_name_tokens, name_entities), embeddings)
            for tokens in (name_tokens, text_tokens)
        )
        source = encoder.source if isinstance(encoder, SentenceEncoder) else encoder
        return cls(source, embeddings_float16, nearest_neighbors, terms, name_matches, text_matches)

    def get_state(self) -> State:
        """Return the values that a model directory stores."""
        return {
            "encoder": self.encoder,
            "embeddings_float16": self.embeddings_float16,
            "nearest_neighbors": self.nearest_neighbors,
            "terms": self.terms,
            "name_matches": self.name_matches,
            "text_matches": self.text_matches,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Restore an index from the result of `get_state`."""
        return cls(
            encoder=state["encoder"],
            embeddings_float16=state["embeddings_float16"],
            nearest_neighbors=state["nearest_neighbors"],
            terms=state["terms"],
            name_matches=state["name_matches"],
            text_matches=state["text_matches"],
        )

    def resize(self, entity_count: int) -> Self:
        """Return an index of `entity_count` entities, in which the appended ones have no text."""
        padding = (0, entity_count - len(self.embeddings_float16)), (0, 0)
        return replace(
            self,
            embeddings_float16=np.pad(self.embeddings_float16, padding),
            nearest_neighbors=np.pad(self.nearest_neighbors, padding, constant_values=NO_NEIGHBOR),
        )

    @cached_property
    def embeddings(self) -> FloatArray:
        """A float32 unit vector for each entity that has text, and zeros for the others."""
        return self.embeddings_float16.astype(np.float32)

    @cached_property
    def term_matrix(self) -> sparse.csr_array:
        """The [entities, terms] idf weights, whose entries align with the rows of `terms`."""
        return _build_term_matrix(self.terms, len(self.embeddings_float16))

    @cached_property
    def text_edges(self) -> dict[str, IntArray]:
        """The [edges, 2] entity pairs of each text edge type, by its label in explanations."""
        entities = np.arange(len(self.nearest_neighbors))[:, None]
        pairs = np.stack(np.broadcast_arrays(entities, self.nearest_neighbors), 2)
        neighbor_pairs = {"reads like": pairs[:, :3], "reads a little like": pairs[:, 3:]}
        position = pl.col("position")
        sense_rank = pl.col("sense_rank")
        outermost = self.text_matches.filter(~pl.col("is_nested"))
        matches = {
            "is named after": self.name_matches.filter(sense_rank <= 3),
            "is described as": outermost.filter(position < 3, sense_rank <= 2),
            "is described with": outermost.filter(position.is_between(3, 60), sense_rank == 1),
        }
        return {
            label: edges[edges[..., 1] != NO_NEIGHBOR] for label, edges in neighbor_pairs.items()
        } | {
            label: rows.select("entity", "named_entity").to_numpy()
            for label, rows in matches.items()
        }


def collect_entity_sentences(
    mentions: pl.DataFrame, sentences: pl.DataFrame, entity_count: int
) -> pl.Series:
    """Return, per entity, a few concatenated sentences from its `mentions`, or null.

    Corpus sentences are sampled at random, because the first may all concern old facts or all
    concern new ones. Sentences of descriptions take precedence.
    """
    random_keys = pl.Series(np.random.default_rng(0).random(len(sentences)))
    sort_keys = sentences["line"].is_not_null() * random_keys
    sample = (
        pl.concat(mentions.select("sentence", entity=column) for column in ("first", "second"))
        .unique()
        .sort("entity", pl.lit(sort_keys).gather(pl.col("sentence")), "sentence")
        .filter(pl.int_range(pl.len()).over("entity") < _MAX_SENTENCES_PER_ENTITY)
    )
    sample = sample.with_columns(text=sentences["text"].gather(sample["sentence"]))
    texts = sample.group_by("entity").agg(pl.col("text").str.join(" "))
    nulls = pl.repeat(None, entity_count, dtype=pl.String, eager=True)
    return nulls.scatter(texts["entity"], texts["text"])


def _encode_entities(
    encoder: SentenceEncoder, names: pl.Series, descriptions: pl.Series, threads: int
) -> FloatArray:
    """Encode "name: description" per entity; an entity that has neither gets zeros."""
    joined = pl.concat_str(names, descriptions, separator=": ", ignore_nulls=True)
    texts = pl.select(joined).to_series()
    has_text = texts != ""
    encoded = encoder.encode_texts(texts.filter(has_text), threads)
    embeddings = np.zeros((len(texts), encoded.shape[1]), np.float32)
    embeddings[has_text.to_numpy()] = encoded
    return embeddings


def _build_term_table(name_tokens: Tokens, text_tokens: Tokens) -> pl.DataFrame:
    occurrences = pl.concat(
        pl.DataFrame({"entity": tokens.text_indices, "term": tokens.nodes}).with_columns(
            in_name=tokens is name_tokens
        )
        for tokens in (name_tokens, text_tokens)
    )
    return (
        occurrences.filter(pl.col("term") != NO_NODE)
        .group_by("entity", "term")
        .agg(pl.any("in_name"), in_text=~pl.all("in_name"))
        .sort("entity", "term")
    )


def _build_term_matrix(terms: pl.DataFrame, entity_count: int) -> sparse.csr_array:
    term_ids = terms["term"].to_numpy(writable=True)
    document_counts = np.bincount(term_ids, minlength=1)
    offsets = np.searchsorted(terms["entity"].to_numpy(), np.arange(entity_count + 1))
    idf = np.log((entity_count + 1) / (document_counts[term_ids] + 0.5)).astype(np.float32)
    shape = entity_count, len(document_counts)
    return sparse.csr_array((idf, term_ids, offsets.astype(np.int32)), shape)


def _rank_senses(matches: pl.DataFrame, embeddings: FloatArray) -> pl.DataFrame:
    """Add `sense_rank`: the rank of `named_entity` among one span's senses, by cosine."""
    pairs = matches.select("entity", "named_entity").to_numpy()
    cosines = [
        np.einsum("ij,ij->i", embeddings[batch[:, 0]], embeddings[batch[:, 1]])
        for batch in np.array_split(pairs, 1 + len(pairs) // _PAIR_BATCH_SIZE)
    ]
    ranks = pl.col("cosine").rank("ordinal", descending=True).over("entity", "position", "length")
    return (
        matches.with_columns(cosine=np.concatenate(cosines))
        .with_columns(sense_rank=ranks.clip(1, 255).cast(pl.UInt8))
        .drop("cosine")
    )
