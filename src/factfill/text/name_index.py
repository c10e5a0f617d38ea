"""The index for entity linking: a trie of entity names, and the stems that disambiguate them."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from factfill.array_types import BoolArray, FloatArray, IntArray
from factfill.text.documents import batch_passages, iterate_entity_passages
from factfill.text.lexicon import NO_NODE, Lexicon, Tokens

MAX_NAME_TOKENS = 24
MAX_SENSES_PER_NAME = 50  # no context could disambiguate more
MAX_SIGNATURE_TOKENS = 100  # from the start of an entity's document


class NameIndex(NamedTuple):
    """A trie over the labels of `compute_trie_labels`, whose root is state 0.

    A sense is an entity that has the name which ends at a state. An entity's signature is the
    set of stems in its document, as in the Lesk algorithm.
    """

    edge_offsets: IntArray  # [states + 1]
    edge_labels: IntArray  # ascending within a state; edge k leads to state k + 1
    sense_offsets: IntArray  # [states + 1]
    sense_entities: IntArray
    min_capital_counts: IntArray  # per sense: with fewer, the tokens are probably common words
    requires_capitals: BoolArray  # per sense: no context score compensates for missing capitals
    signature_offsets: IntArray  # [entities + 1]
    signature_nodes: IntArray
    node_idf: FloatArray  # 1 for a stem in one signature, approaching 0 for a stem in all


def build_name_index(entity_documents: pl.DataFrame, lexicon: Lexicon) -> NameIndex:
    """Index the names and aliases of `entity_documents`, adding their words to `lexicon`."""
    signatures, common_word_ids = _compute_signatures(entity_documents, lexicon)
    names = entity_documents.with_row_index("entity").explode("names").drop_nulls("names")
    tokens = lexicon.encode_texts(names["names"])
    edge_parents, edge_labels, final_states = _build_trie(tokens, len(names))
    senses = _build_sense_table(
        names, tokens, final_states, np.isin(tokens.word_ids, common_word_ids)
    )
    states = np.arange(len(edge_labels) + 2)
    document_counts = np.bincount(signatures.indices, minlength=lexicon.node_count).clip(1)
    node_idf = 1 - np.log(document_counts) / np.log(len(entity_documents) + 1)
    return NameIndex(
        edge_offsets=np.searchsorted(edge_parents, states),
        edge_labels=edge_labels,
        sense_offsets=np.searchsorted(senses["state"].to_numpy(), states),
        sense_entities=senses["entity"].to_numpy(writable=True),
        min_capital_counts=senses["min_capital_count"].to_numpy(writable=True),
        requires_capitals=senses["requires_capitals"].to_numpy(writable=True),
        signature_offsets=signatures.indptr.astype(np.int64),
        signature_nodes=signatures.indices.astype(np.int32),
        node_idf=node_idf.astype(np.float32),
    )


def compute_trie_labels(tokens: Tokens) -> IntArray:
    """Return 2 × word id, plus 1 after a sentence terminator.

    A match therefore crosses a sentence boundary only if the name contains a terminator there.
    """
    return 2 * tokens.word_ids.astype(np.int64) + tokens.follows_sentence_end


def _build_trie(tokens: Tokens, name_count: int) -> tuple[IntArray, IntArray, IntArray]:
    """Return each edge's parent state and label, sorted, and each name's final state."""
    lengths = np.bincount(tokens.text_indices, minlength=name_count)
    starts = np.cumsum(lengths) - lengths
    labels = compute_trie_labels(tokens)
    states = np.zeros(name_count, np.int64)
    levels: list[IntArray] = []
    for depth in range(MAX_NAME_TOKENS):
        active = np.flatnonzero((depth < lengths) & (lengths <= MAX_NAME_TOKENS))
        transitions = states[active] << 32 | labels[starts[active] + depth]
        level, edge_indices = np.unique(transitions, return_inverse=True)
        states[active] = 1 + sum(map(len, levels)) + edge_indices
        levels.append(level)
    edges = np.concatenate(levels)
    return edges >> 32, edges & 0xFFFFFFFF, states


def _build_sense_table(
    names: pl.DataFrame, tokens: Tokens, final_states: IntArray, is_common_word: BoolArray
) -> pl.DataFrame:
    """Return the entities of each final state, with their capitalization requirements."""

    def sum_by_name(values: IntArray | BoolArray) -> IntArray:
        return np.bincount(tokens.text_indices, values, len(names)).astype(np.int32)

    content_counts = sum_by_name(tokens.nodes != NO_NODE)
    capital_counts = sum_by_name(tokens.capital_counts)
    is_number = sum_by_name(tokens.surface_forms.str.contains(r"\D").to_numpy()) == 0
    is_letter = names["names"].str.contains(r"^\W*[\p{Lu}\p{Ll}]\W*$").to_numpy()
    # A name of only stop words needs two capitals: "US" and "The Who", but not "Up".
    is_distinctive = (content_counts > 0) | (capital_counts > 1)
    is_indexed = (final_states > 0) & ~is_number & ~is_letter & is_distinctive
    # A name of one content word ("Heat") is case-sensitive if a description can override that.
    has_description = names["has_description"].to_numpy()
    is_case_sensitive = (content_counts == 0) | (content_counts == 1) & has_description
    # One capital is no evidence in a common word such as "Club", which occurs in many names.
    requires_context = (capital_counts == 1) & (sum_by_name(is_common_word) > 0)
    capital_counts[requires_context] = np.iinfo(np.int32).max
    senses = pl.DataFrame(
        {
            "state": final_states,
            "entity": names["entity"].cast(pl.Int32),
            "min_capital_count": np.where(is_case_sensitive, capital_counts, 0),
            "requires_capitals": content_counts == 0,
        }
    )
    return (
        senses.filter(is_indexed)
        .group_by("state", "entity")
        .min()
        .filter(pl.len().over("state") <= MAX_SENSES_PER_NAME)
        .sort("state", "entity")
    )


def _compute_signatures(
    entity_documents: pl.DataFrame, lexicon: Lexicon
) -> tuple[sparse.csr_array, IntArray]:
    """Return the [entities, nodes] signatures, and the words that are frequent in lower case."""
    pairs = [np.empty((2, 0), np.int32)]
    lowercase_word_ids = [np.empty(0, np.int32)]
    for passages in batch_passages(iterate_entity_passages(entity_documents)):
        tokens = lexicon.encode_texts(pl.Series([passage.text for passage in passages]))
        subjects = np.array([passage.subject for passage in passages], np.int32)
        text_starts = np.searchsorted(tokens.text_indices, tokens.text_indices)
        positions = np.arange(len(tokens)) - text_starts
        is_kept = (tokens.nodes != NO_NODE) & (positions < MAX_SIGNATURE_TOKENS)
        pairs.append(np.stack([subjects[tokens.text_indices[is_kept]], tokens.nodes[is_kept]]))
        lowercase_word_ids.append(tokens.word_ids[is_kept & (tokens.capital_counts == 0)])
    entities, nodes = np.concatenate(pairs, axis=1)
    shape = len(entity_documents), lexicon.node_count
    signatures = sparse.csr_array((np.ones(len(nodes), np.bool_), (entities, nodes)), shape=shape)
    min_count = max(5, len(entity_documents) // 3000)
    return signatures, np.flatnonzero(np.bincount(np.concatenate(lowercase_word_ids)) >= min_count)
