import numpy as np
import polars as pl
import pytest

from factfill.text import name_matching
from factfill.text.lexicon import Lexicon
from factfill.text.name_matching import match_names

STEMS = {"river": "river", "rivers": "river", "bank": "bank", "banks": "bank", "old": "old"}
STEMS |= {"oak": "oak", "of": "of", "the": "the"}
STOP_WORDS = {"of", "the"}


def match_strings(texts, names, name_entities=None):
    lexicon = Lexicon(0)
    name_tokens = lexicon.encode_texts(pl.Series(names, dtype=pl.String))
    text_tokens = lexicon.encode_texts(pl.Series(texts, dtype=pl.String))
    name_entities = np.array(name_entities or range(len(names)), np.int32)
    return match_names(text_tokens, name_tokens, name_entities)


def match_names_naively(texts, names, name_entities):
    """Each of `texts` and `names` is a list of words."""
    senses_by_stems = {}
    for name, entity in zip(names, name_entities, strict=True):
        if set(name) - STOP_WORDS:
            senses_by_stems.setdefault(tuple(map(STEMS.get, name)), {}).setdefault(entity, name)
    rows = []
    for entity, text in enumerate(texts):
        matches = {
            (start, end): senses
            for end in range(len(text) + 1)
            for start in range(end)
            if (senses := senses_by_stems.get(tuple(map(STEMS.get, text[start:end]))))
        }
        candidates = {}
        for (start, end), senses in matches.items():
            is_nested = any(i <= start and end <= j and j - i > end - start for i, j in matches)
            position = sum(word not in STOP_WORDS for word in text[:start])
            trailing_count = len(text) - end
            for named_entity, name in senses.items():
                counts = position, trailing_count, end - start, len(senses)
                row = (entity, named_entity, *counts, name == text[start:end], is_nested)
                sort_key = is_nested, position, trailing_count
                candidates.setdefault(named_entity, []).append((sort_key, row))
        rows += [min(candidates[other])[1] for other in sorted(candidates) if other != entity]
    return rows


@pytest.mark.parametrize("seed", range(10))
def test_match_names_matches_naive_search(seed):
    rng = np.random.default_rng(seed)
    texts, names = (
        [rng.choice(list(STEMS), rng.integers(length_limit)).tolist() for _ in range(count)]
        for count, length_limit in ((20, 15), (35, 4))
    )
    name_entities = [*range(20), *rng.integers(20, size=15).tolist()]
    expected = match_names_naively(texts, names, name_entities)
    assert len(expected) > 20
    strings = ([" ".join(words) for words in rows] for rows in (texts, names))
    assert match_strings(*strings, name_entities).rows() == expected


def test_match_names_does_not_cross_text_boundaries():
    assert match_strings(["an old", "oak tree", ""], ["x", "y", "old oak"]).is_empty()


def test_match_names_folds_case_in_non_latin_scripts():
    matches = match_strings(["", "", "Недалеко МОСКВА и Αθήνα."], ["Москва", "Αθήνα", "Тула"])
    assert matches["entity", "named_entity"].rows() == [(2, 0), (2, 1)]


def test_match_names_limits_length_senses_and_matches(monkeypatch):
    monkeypatch.setattr(name_matching, "MAX_SENSES_PER_NAME", 2)
    monkeypatch.setattr(name_matching, "MAX_MATCHES_PER_ENTITY", 2)
    long_name = "one two three four five six seven"
    names = ["x", long_name, "smith", "smith", "smith", "elm", "oak", "ash"]
    matches = match_strings([f"{long_name} smith ash oak elm"], names)
    assert matches["named_entity"].to_list() == [6, 7]
