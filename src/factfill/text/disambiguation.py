"""Longest-match search for names, and the choice of one entity for each match."""

import numpy as np

from factfill.array_types import IntArray
from factfill.graph.vocabulary import UNKNOWN_INDEX
from factfill.runtime.jit import inline, kernel
from factfill.text.lexicon import NO_NODE, Tokens
from factfill.text.name_index import NameIndex, compute_trie_labels

CONTEXT_RADIUS = 20  # tokens on each side of a name
MIN_CONTEXT_SCORE = 0.5  # for a name that lacks capitals: one stem shared by √E of E entities


def link_names(
    index: NameIndex,
    tokens: Tokens,
    token_passages: IntArray,
    passage_subjects: IntArray,
    entities: IntArray,
    name_ends: IntArray,
) -> None:
    """At the first token of each name, write its entity to `entities` and its end to `name_ends`.

    Spans that are already set in `entities` and `name_ends` are preserved.
    """
    _link_names(
        index,
        compute_trie_labels(tokens),
        tokens.text_indices,
        tokens.nodes,
        tokens.capital_counts,
        token_passages,
        passage_subjects,
        np.full(len(index.node_idf), -1, np.int32),
        entities,
        name_ends,
    )


@inline
def _follow_edge(index: NameIndex, state: int, label: int) -> int:
    """Return the child of `state` under `label`, or 0."""
    low, high = index.edge_offsets[state], index.edge_offsets[state + 1]
    while low < high:
        middle = (low + high) // 2
        if index.edge_labels[middle] == label:
            return int(middle + 1)
        if index.edge_labels[middle] < label:
            low = middle + 1
        else:
            high = middle
    return 0


@inline
def _mark_context(
    nodes: IntArray, token_passages: IntArray, start: int, end: int, context_marks: IntArray
) -> None:
    """Set `context_marks` to `start` for the stems around tokens [start, end), except their own."""
    for i in range(max(0, start - CONTEXT_RADIUS), min(len(nodes), end + CONTEXT_RADIUS)):
        if token_passages[i] == token_passages[start] and 0 <= nodes[i] < len(context_marks):
            context_marks[nodes[i]] = start
    for i in range(start, end):
        if nodes[i] != NO_NODE:
            context_marks[nodes[i]] = -1


@inline
def _select_by_context(
    index: NameIndex, state: int, capital_count: int, start: int, context_marks: IntArray
) -> int:
    """Return the entity whose signature overlaps the context most, or `UNKNOWN_INDEX` on a tie."""
    best_entity = UNKNOWN_INDEX
    best_score = 0.0
    for sense in range(index.sense_offsets[state], index.sense_offsets[state + 1]):
        entity = index.sense_entities[sense]
        score = 0.0
        for i in range(index.signature_offsets[entity], index.signature_offsets[entity + 1]):
            if context_marks[index.signature_nodes[i]] == start:
                score += index.node_idf[index.signature_nodes[i]]
        if capital_count < index.min_capital_counts[sense] and (
            index.requires_capitals[sense] or score < MIN_CONTEXT_SCORE
        ):
            continue
        if score >= best_score:
            best_entity = entity if score > best_score else UNKNOWN_INDEX
            best_score = score
    return best_entity


@inline
def _select_unambiguous(
    index: NameIndex, state: int, capital_count: int, subject: int
) -> tuple[int, int]:
    """Return the entity that needs no context, or `UNKNOWN_INDEX`, and the candidate count.

    The candidates are the passage's `subject` alone, or the senses that `capital_count` satisfies.
    """
    candidate_count = 0
    entity = UNKNOWN_INDEX
    for sense in range(index.sense_offsets[state], index.sense_offsets[state + 1]):
        if index.sense_entities[sense] == subject:
            return subject, 1
        if capital_count >= index.min_capital_counts[sense]:
            candidate_count += 1
            entity = index.sense_entities[sense]
    return entity if candidate_count == 1 else UNKNOWN_INDEX, candidate_count


@kernel
def _link_names(
    index: NameIndex,
    labels: IntArray,
    text_indices: IntArray,
    nodes: IntArray,
    capital_counts: IntArray,
    token_passages: IntArray,
    passage_subjects: IntArray,
    context_marks: IntArray,
    entities: IntArray,
    name_ends: IntArray,
) -> None:
    start = 0
    while start < len(labels):
        if entities[start] != UNKNOWN_INDEX:
            start = name_ends[start]
            continue
        state = _follow_edge(index, 0, labels[start] & ~1)
        capital_count = 0
        end = start
        next_start = start + 1
        while state:
            capital_count += capital_counts[end]
            end += 1
            if index.sense_offsets[state] < index.sense_offsets[state + 1]:
                subject = passage_subjects[token_passages[start]]
                entity, candidate_count = _select_unambiguous(index, state, capital_count, subject)
                if entity == UNKNOWN_INDEX:
                    _mark_context(nodes, token_passages, start, end, context_marks)
                    entity = _select_by_context(index, state, capital_count, start, context_marks)
                # A name that remains ambiguous still suppresses the shorter names inside it.
                if entity != UNKNOWN_INDEX or candidate_count:
                    entities[start] = entity
                    name_ends[start] = next_start = end
            if end == len(labels) or text_indices[end] != text_indices[start]:
                break
            state = _follow_edge(index, state, labels[end])
        start = next_start
