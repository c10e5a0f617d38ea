"""Passages to tokens, annotated with the entities that they name."""

import functools
import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from factfill.array_types import BoolArray, IntArray
from factfill.graph.vocabulary import UNKNOWN_INDEX
from factfill.text.disambiguation import link_names
from factfill.text.documents import Passage
from factfill.text.lexicon import Lexicon, Tokens
from factfill.text.name_index import build_name_index
from factfill.text.token_spans import locate_tokens

MAX_CORPUS_VOCABULARY_SIZE = 2_000_000
_LINK_PATTERN = re.compile(r"\[\[([^\[\]|]+)(?:\|([^\[\]]*))?\]\]")
_SEGMENT_SCHEMA = pl.Schema(
    {"text": pl.String()}
    | dict.fromkeys(("passage", "entity", "offset", "link_length"), pl.Int32())
)
"""A link's anchor text, or the text between links, with its character offset in the passage."""


@dataclass(frozen=True)
class AnnotatedBatch:
    """A batch of passages. Its names are token spans [start, end), sorted and disjoint."""

    passages: list[Passage]
    passage_subjects: IntArray
    segments: pl.DataFrame
    """The texts of `tokens`, with the columns of `_SEGMENT_SCHEMA`."""
    tokens: Tokens
    token_passages: IntArray
    name_entities: IntArray
    name_starts: IntArray
    name_ends: IntArray

    def compute_character_spans(self) -> tuple[IntArray, IntArray]:
        """Return each token's span [start, end) in its passage; a link's tokens span the link."""
        starts, ends = locate_tokens(self.tokens, self.segments["text"])
        segment_bounds = self.segments["offset", "link_length"].to_numpy().T
        offsets, link_lengths = segment_bounds[:, self.tokens.text_indices]
        return (
            offsets + np.where(link_lengths, 0, starts),
            offsets + np.where(link_lengths, link_lengths, ends),
        )

    def mask_name_tokens(self) -> BoolArray:
        """Return whether each token is part of a name."""
        depth_changes = np.zeros(len(self.tokens) + 1, np.int8)
        depth_changes[self.name_starts] += 1
        depth_changes[self.name_ends] -= 1
        return np.cumsum(depth_changes[:-1]) > 0


class EntityLinker:
    """Resolves the `[[id]]` and `[[id|words]]` links of a text, and matches names in the rest."""

    def __init__(self, entity_documents: pl.DataFrame) -> None:
        self._entity_documents = entity_documents
        self.lexicon = Lexicon(len(entity_documents))
        self._name_index = build_name_index(entity_documents, self.lexicon)
        self.lexicon.limit_new_words(MAX_CORPUS_VOCABULARY_SIZE)
        self.broken_link_count = 0

    def annotate_passages(self, passages: list[Passage]) -> AnnotatedBatch:
        """Tokenize `passages` and link their names, adding their words to `lexicon`."""
        segment_rows = [
            segment
            for passage_index, passage in enumerate(passages)
            for segment in self._split_at_links(passage_index, passage.text)
        ]
        segments = pl.DataFrame(segment_rows, _SEGMENT_SCHEMA, orient="row")
        segment_passages = segments["passage"].to_numpy()
        tokens = self.lexicon.encode_texts(segments["text"], segment_passages)
        token_passages = segment_passages[tokens.text_indices]
        passage_subjects = np.array([passage.subject for passage in passages], np.int32)

        entities, name_ends = np.full((2, len(tokens)), UNKNOWN_INDEX, np.int32)
        first_tokens = np.flatnonzero(np.diff(tokens.text_indices, prepend=-1))
        entities[first_tokens] = segments["entity"].to_numpy()[tokens.text_indices[first_tokens]]
        name_ends[first_tokens] = np.append(first_tokens[1:], len(tokens))
        link_names(self._name_index, tokens, token_passages, passage_subjects, entities, name_ends)
        name_starts = np.flatnonzero(entities != UNKNOWN_INDEX)
        return AnnotatedBatch(
            passages=passages,
            passage_subjects=passage_subjects,
            segments=segments,
            tokens=tokens,
            token_passages=token_passages,
            name_entities=entities[name_starts],
            name_starts=name_starts,
            name_ends=name_ends[name_starts],
        )

    @functools.cached_property
    def _link_targets(self) -> dict[str, tuple[int, str]]:
        """The index and primary name of each entity id."""
        rows = self._entity_documents.select("id", pl.col("names").list.first()).iter_rows()
        return {entity_id: (entity, name) for entity, (entity_id, name) in enumerate(rows)}

    def _split_at_links(
        self, passage_index: int, text: str
    ) -> list[tuple[str, int, int, int, int]]:
        """Return the segments of `text` as rows of `_SEGMENT_SCHEMA`.

        Plain tuples are faster to create than named tuples, and the garbage collector skips them.
        """
        segments = []
        offset = 0
        for link in _LINK_PATTERN.finditer(text) if "[[" in text else ():
            target, anchor_text = link.groups()
            entity, name = self._link_targets.get(target.strip(), (UNKNOWN_INDEX, target))
            self.broken_link_count += entity == UNKNOWN_INDEX
            segments.append((text[offset : link.start()], passage_index, UNKNOWN_INDEX, offset, 0))
            segments.append(
                (anchor_text or name, passage_index, entity, link.start(), len(link[0]))
            )
            offset = link.end()
        return [*segments, (text[offset:], passage_index, UNKNOWN_INDEX, offset, 0)]
