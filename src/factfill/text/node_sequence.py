"""Annotated text as a sequence of nodes, the input of co-occurrence counting and skip-gram."""

from typing import NamedTuple, Self

import numpy as np

from factfill.array_types import IntArray
from factfill.graph.vocabulary import UNKNOWN_INDEX
from factfill.text.entity_linking import AnnotatedBatch
from factfill.text.lexicon import NO_NODE

WINDOW_RADIUS = 5
"""The number of nodes on each side of a node that count as its context."""


class NodeSequence(NamedTuple):
    """Entities and stems in text order, without stop words. Each array has one element per node."""

    nodes: IntArray
    passage_indices: IntArray
    subjects: IntArray
    """The entity that the node's passage describes, or `UNKNOWN_INDEX`."""

    @classmethod
    def from_batch(cls, batch: AnnotatedBatch) -> Self:
        """Replace each name by its entity, followed by those of its stems that are informative.

        They are the stems of lowercase tokens, and all stems in an entity's document.
        """
        tokens = batch.tokens
        is_corpus = batch.passage_subjects[batch.token_passages] == UNKNOWN_INDEX
        is_replaced = batch.mask_name_tokens() & (tokens.capital_counts > 0) & is_corpus
        stems = np.where(is_replaced, NO_NODE, tokens.nodes)
        nodes = np.insert(stems, batch.name_starts, batch.name_entities)
        name_passages = batch.token_passages[batch.name_starts]
        is_kept = nodes != NO_NODE
        passage_indices = np.insert(batch.token_passages, batch.name_starts, name_passages)[is_kept]
        return cls(nodes[is_kept], passage_indices, batch.passage_subjects[passage_indices])
