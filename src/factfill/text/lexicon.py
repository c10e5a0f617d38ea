"""Texts as token arrays, with word ids, stems, capitalization and sentence boundaries."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from factfill.array_types import BoolArray, IntArray
from factfill.text.tokenization import TOKEN_PATTERN, fold_case, normalize_unicode

NO_NODE = -1

_STOP_WORDS = """
    a about above after again against all also although am among an and another any are as at be
    because been before being below between both but by can co could d did do does doing down
    during each eg either especially etc even ever few for from had has have having he her here
    hers herself him himself his how however i ie if in into is it its itself just ll m many may
    me might more most much must my myself neither no nor not now of off often on once only onto
    or other others our ours out over own re s same shall she should since so some such t than
    that the their theirs them themselves then there these they this those though through thus to
    too under until up upon us usually ve very was we were what when where whether which while who
    whom whose why will with within without would yet you your yours
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

_SENTENCE_END = r"""[!?。।؟\n]|\.["'”’)\]]*\s"""
_ABBREVIATION = r"^(?:[\p{Lu}\p{Ll}]|Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|Inc|Co|Ltd|Bros|No|Fig|al|vs)$"


@dataclass(frozen=True)
class Tokens:
    """The concatenated tokens of several texts. Each array has one element per token."""

    spellings: pl.Series
    """The distinct tokens in their original case, and the distinct sentence terminators."""
    spelling_indices: IntArray
    text_indices: IntArray
    word_ids: IntArray
    """The id of the case-folded token."""
    nodes: IntArray
    """The node of the token's stem, or `NO_NODE` for a stop word."""
    capital_counts: IntArray
    """0 for "us", 1 for "Us", 2 for "US"."""
    follows_sentence_end: BoolArray
    """Whether a sentence of the same passage ends immediately before the token."""

    def __len__(self) -> int:
        return len(self.word_ids)

    @property
    def surface_forms(self) -> pl.Series:
        """Each token in its original case."""
        return self.spellings.gather(self.spelling_indices)


class Lexicon:
    """Assigns ids to words and stems in order of first occurrence.

    Entities and stems share one range of node ids, in which stems start at `entity_count`.
    """

    def __init__(self, entity_count: int) -> None:
        import Stemmer

        self._stem_word = Stemmer.Stemmer("english", 0).stemWord
        self._entity_count = entity_count
        self._max_word_count = sys.maxsize
        self._stem_nodes: dict[str, int] = {}
        self.word_ids = {"": 0}  # 0 is the id of every word first seen after the limit is reached
        self.word_nodes = np.array([NO_NODE], np.int32)

    @property
    def node_count(self) -> int:
        """The number of entities and stems."""
        return self._entity_count + len(self._stem_nodes)

    def limit_new_words(self, max_count: int) -> None:
        """Accept at most `max_count` more words. A word that first occurs after those is rare."""
        self._max_word_count = len(self.word_ids) + max_count

    def encode_texts(self, texts: pl.Series, text_passages: IntArray | None = None) -> Tokens:
        """Tokenize `texts` and register their words. Python code runs once per spelling.

        `text_passages` is the passage index of each text; by default each is its own passage.
        """
        match_lists = normalize_unicode(texts).str.extract_all(f"{TOKEN_PATTERN}|{_SENTENCE_END}")
        match_counts = match_lists.list.len().to_numpy()
        text_indices = np.repeat(np.arange(len(texts), dtype=np.int32), match_counts)
        matches = match_lists.explode(empty_as_null=False)
        spellings = matches.unique(maintain_order=True)
        rows = pl.int_range(len(spellings), dtype=pl.Int32, eager=True)
        spelling_indices = matches.replace_strict(spellings, rows).cast(pl.Int32).to_numpy()

        def match_spellings(pattern: str) -> BoolArray:
            return spellings.str.contains(pattern).to_numpy()

        is_terminator = match_spellings(_SENTENCE_END)
        is_token = ~is_terminator[spelling_indices]
        ends_sentence = ~is_token
        ends_sentence[1:] &= ~(
            match_spellings(r"^\.")[spelling_indices[1:]]
            & match_spellings(_ABBREVIATION)[spelling_indices[:-1]]
        )
        starts_sentence = np.diff(np.cumsum(ends_sentence)[is_token], prepend=0) > 0
        text_indices = text_indices[is_token]
        spelling_indices = spelling_indices[is_token]
        passage_indices = text_indices if text_passages is None else text_passages[text_indices]

        spelling_word_ids = np.zeros(len(spellings), np.int32)
        words = fold_case(spellings.filter(~is_terminator)).to_list()
        spelling_word_ids[~is_terminator] = self._register_words(words)
        capital_counts = match_spellings(r"\p{Lu}").astype(np.int8) + match_spellings(r".\p{Lu}")
        word_ids = spelling_word_ids[spelling_indices]
        return Tokens(
            spellings=spellings,
            spelling_indices=spelling_indices,
            text_indices=text_indices,
            word_ids=word_ids,
            nodes=self.word_nodes[word_ids],
            capital_counts=capital_counts[spelling_indices],
            follows_sentence_end=starts_sentence & (np.diff(passage_indices, prepend=-1) == 0),
        )

    def _register_words(self, words: Iterable[str]) -> list[int]:
        word_ids, new_nodes = [], []
        for word in words:
            word_id = self.word_ids.get(word, 0)
            if not word_id and len(self.word_ids) < self._max_word_count:
                word_id = self.word_ids[word] = len(self.word_ids)
                new_nodes.append(NO_NODE if word in STOP_WORDS else self._register_stem(word))
            word_ids.append(word_id)
        self.word_nodes = np.append(self.word_nodes, np.array(new_nodes, np.int32))
        return word_ids

    def _register_stem(self, word: str) -> int:
        return self._stem_nodes.setdefault(self._stem_word(word), self.node_count)
