"""Sentence and clause boundaries, and the lexical patterns that they delimit."""

import sys

import numpy as np
import polars as pl

from factfill.array_types import BoolArray, IntArray
from factfill.text.entity_linking import AnnotatedBatch
from factfill.text.tokenization import TOKEN_PATTERN, fold_case, normalize_unicode

NAME_TOKEN = "@"
"""Replaces a name in a pattern."""
SUBJECT_TOKEN = "*"
"""Replaces a pattern's left context when its first entity is the subject of the passage."""
PATTERN_CONTEXT_SIZE = 2
"""The number of tokens in a pattern before its first name, and after its second."""

_NEGATIONS = "not no never neither nor none cannot unlike except without instead false denied"
_CLAUSE_CONNECTIVES = "but although though while whereas because which who"
_IS_CLAUSE_DELIMITER = np.zeros(sys.maxunicode + 1, np.bool_)
_IS_CLAUSE_DELIMITER[[ord(character) for character in ",;:()—，、；：（）"]] = True


class Segmentation:
    """The sentences and clauses of a batch. Each public array has one element per token."""

    def __init__(self, batch: AnnotatedBatch) -> None:
        self._batch = batch
        self.character_starts, self.character_ends = batch.compute_character_spans()
        starts_passage = np.diff(batch.token_passages, prepend=-1) != 0
        starts_sentence = batch.tokens.follows_sentence_end | starts_passage
        self.sentence_starts, self.sentence_ends = _compute_run_bounds(starts_sentence)

        self._is_name = batch.mask_name_tokens()
        self._continues_name = self._is_name.copy()
        self._continues_name[batch.name_starts] = False
        self._folded_spellings = fold_case(batch.tokens.spellings)

        texts = [f"{passage.text} " for passage in batch.passages]
        code_points = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
        passage_offsets = np.cumsum([0, *map(len, texts)])[batch.token_passages]
        starts = passage_offsets + self.character_starts
        ends = passage_offsets + self.character_ends
        delimiter_counts = np.searchsorted(
            np.flatnonzero(_IS_CLAUSE_DELIMITER[code_points]), starts
        )
        self._follows_delimiter = (
            (np.diff(delimiter_counts, prepend=0) > 0) & ~starts_sentence & ~self._continues_name
        )
        self._clause_starts, self._clause_ends = _compute_run_bounds(
            starts_sentence | self._follows_delimiter | self._mask_words(_CLAUSE_CONNECTIVES)
        )
        self._is_question = (code_points[ends] == ord("?"))[self.sentence_ends - 1]
        follows_apostrophe = np.isin(code_points[starts - 1], [ord("'"), ord("’")])
        is_negation = self._mask_words(_NEGATIONS) | self._mask_words("t") & follows_apostrophe
        precedes_only = np.roll(self._mask_words("only"), -1)
        self._negation_offsets = np.append(0, np.cumsum(is_negation & ~precedes_only))

    def build_patterns(
        self,
        first_starts: IntArray,
        mention_starts: IntArray,
        second_names: IntArray,
        is_subject: BoolArray,
    ) -> pl.Series:
        """Return "left|between|right" per mention: case-folded tokens, commas and `NAME_TOKEN`.

        The first name is the tokens [first_starts, mention_starts), and `second_names` indexes
        the batch's names. A pattern is null in a negated clause or a question.
        """
        second_starts = self._batch.name_starts[second_names]
        second_ends = self._batch.name_ends[second_names]
        words = (self._folded_spellings + " ").gather(self._batch.tokens.spelling_indices)
        words = words.set(pl.Series(self._is_name), f"{NAME_TOKEN} ")
        commas = pl.Series(["", ", "]).gather(np.append(self._follows_delimiter[1:], 0))
        tokens = words.set(pl.Series(self._continues_name), "") + commas
        clause_starts = self._clause_starts[first_starts]
        clause_ends = self._clause_ends[second_ends - 1]

        left_starts = np.maximum(clause_starts, first_starts - PATTERN_CONTEXT_SIZE)
        left = join_token_spans(tokens, left_starts, first_starts)
        left = left.set(pl.Series(is_subject), SUBJECT_TOKEN)
        between = commas.gather(mention_starts - 1)
        between = between.set(pl.Series(first_starts == mention_starts), "")
        between = between + join_token_spans(tokens, mention_starts, second_starts)
        right_ends = np.minimum(clause_ends, second_ends + PATTERN_CONTEXT_SIZE)
        right = join_token_spans(tokens, second_ends, right_ends)

        patterns = left + "|" + between.str.strip_chars_end() + "|" + right
        is_negated = self._negation_offsets[clause_ends] > self._negation_offsets[clause_starts]
        return patterns.set(pl.Series(is_negated | self._is_question[second_starts]), None)

    def _mask_words(self, words: str) -> BoolArray:
        """Return whether each token is outside names and among the space-separated `words`."""
        is_listed = self._folded_spellings.is_in(words.split()).to_numpy()
        return np.asarray(is_listed[self._batch.tokens.spelling_indices] & ~self._is_name)


def build_pattern(mentions: pl.Series) -> pl.Series:
    """Return the pattern of each mention that has no sentence, or null if it is negated."""
    folded = fold_case(normalize_unicode(mentions))
    is_negated = folded.str.contains(rf"\b(?:{_NEGATIONS.replace(' ', '|')})\b|n['’]t\b")
    between = folded.str.extract_all(f"{TOKEN_PATTERN}|,").list.join(" ")
    return ("|" + between + "|").set(is_negated, None)


def join_token_spans(tokens: pl.Series, starts: IntArray, ends: IntArray) -> pl.Series:
    """Concatenate each span [start, end) of space-terminated `tokens`, less the final space."""
    # Slicing one string at known offsets is much faster than one join per span.
    offsets = np.append(0, tokens.str.len_bytes().cum_sum().to_numpy())
    joined = pl.lit(tokens.str.join("").cast(pl.Binary)).first()
    lengths = (offsets[ends] - offsets[starts] - 1).clip(0)
    spans = joined.bin.slice(pl.lit(offsets[starts]), pl.lit(lengths))
    return pl.select(spans.cast(pl.String)).to_series()


def _compute_run_bounds(starts_run: BoolArray) -> tuple[IntArray, IntArray]:
    """Return the span [start, end) of the run that contains each element."""
    bounds = np.append(np.flatnonzero(starts_run), len(starts_run))
    run_numbers = np.cumsum(starts_run)
    return bounds[run_numbers - 1], bounds[run_numbers]
