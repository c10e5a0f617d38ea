"""Hashed lexical patterns of a mention, at several levels of generality."""

import numpy as np
import polars as pl

from factfill.array_types import IntArray
from factfill.text.lexicon import STOP_WORDS
from factfill.text.segmentation import NAME_TOKEN, SUBJECT_TOKEN

_TRAILING_LIST = rf"(?:^| )(?:{NAME_TOKEN} )+(?:,|and|or)(?: (?:{NAME_TOKEN}|,|and|or))*$"
# In "… of X, and Y is …", Y starts a clause and is not a list item.
_CLAUSE_VERB = r"^(?:is|are|was|were|has|have|had)\b"
_ONLY_LIST_BETWEEN = rf"\|(?:{NAME_TOKEN} )*(?:,|and|or)(?: (?:{NAME_TOKEN}|,|and|or|the))*\|"


def mark_list_mentions(patterns: pl.Expr) -> pl.Expr:
    """Return whether the two names of each "before|between|after" pattern are items of one list."""
    return patterns.str.contains(_ONLY_LIST_BETWEEN)


def hash_pattern_features(patterns: pl.Series) -> IntArray:
    """Return hashes [len(patterns), 7] of "before|between|after" `patterns`, one per template.

    The templates range from the last words between the names to all of them with a context word.
    """
    before, between, after = (pl.first().str.split("|").list.get(i) for i in range(3))
    # Articles are dropped, numbers become 0, and list items share the pattern of the first item.
    normalized = (
        between.str.replace_all(r"\b(?:the|an?)\b ?", "")
        .str.replace_all(r"\b\d+\b", "0")
        .str.strip_chars()
    )
    without_list = (
        pl.when(after.str.contains(_CLAUSE_VERB))
        .then(normalized)
        .otherwise(normalized.str.replace(_TRAILING_LIST, ""))
    )
    components = (
        patterns.to_frame()
        .lazy()
        .select(
            infix=without_list.str.replace_all(f"{NAME_TOKEN}(?: {NAME_TOKEN})+", NAME_TOKEN),
            starts_clause=before.is_in(["", "the", SUBJECT_TOKEN]),
            previous_word=before.str.extract(r"(\S*)$"),
            next_word=after.str.extract(r"^(\S*)"),
        )
    )
    infix = pl.col("infix")
    words = infix.str.split(" ")
    position = pl.format("{}{}", "starts_clause", infix.str.contains(NAME_TOKEN, literal=True))
    last_word, last_bigram, last_trigram = (
        words.list.tail(word_count).list.join(" ") for word_count in (1, 2, 3)
    )
    is_content_word = ~pl.element().is_in([*STOP_WORDS, NAME_TOKEN, ",", "0"])
    last_content_word = words.list.filter(is_content_word).list.last().fill_null("")
    templates = [
        [position, last_bigram],
        [position, last_trigram],
        [position, last_content_word, last_word],
        [pl.col("starts_clause"), last_word, pl.col("next_word")],
        [infix],
        [infix, pl.col("previous_word")],
        [infix, pl.col("next_word")],
    ]
    hashes = (
        pl.concat_str(template, separator="|").hash(i).alias(str(i))
        for i, template in enumerate(templates)
    )
    return components.select(hashes).collect(engine="streaming").to_numpy().view(np.int64)
