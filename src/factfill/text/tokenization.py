"""Vectorized normalization and tokenization of text in any script."""

import polars as pl

# Invisible marks, and the vowel points that Arabic and Hebrew usually omit.
_IGNORED_CHARACTERS = (
    r"[\p{Cf}\p{Variation_Selector}\u0640\u064b-\u065f\u0670[\u0591-\u05c7&&\p{M}]--\u200b]"
)
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_KATAKANA = r"\p{Katakana}ー"

# Scripts without spaces give one token per character, so that a name matches at any position.
TOKEN_PATTERN = "|".join(
    [
        rf"[\p{{L}}\p{{N}}--{_UNSPACED}{_KATAKANA}][\p{{L}}\p{{N}}\p{{M}}--{_UNSPACED}{_KATAKANA}]*",
        rf"[{_KATAKANA}]+",
        r"[เ-ไເ-ໄ]?[\p{L}&&\p{Thai}\p{Lao}]\p{M}*[ะาະາ]?",  # a consonant with its vowels
        rf"[\p{{L}}\p{{N}}&&{_UNSPACED}]\p{{M}}*",
    ]
)


def normalize_unicode(texts: pl.Series) -> pl.Series:
    """Remove invisible marks and apply NFKC. Case is preserved."""
    non_ascii_rows = (texts.str.len_bytes() > texts.str.len_chars()).arg_true()
    visible = texts.gather(non_ascii_rows).str.replace_all(_IGNORED_CHARACTERS, "")
    return texts.clone().scatter(non_ascii_rows, visible.str.normalize("NFKC"))


def fold_case(texts: pl.Series) -> pl.Series:
    """Convert to lower case, and apply the case foldings that lowercasing omits."""
    return texts.str.to_lowercase().str.replace_many({"ß": "ss", "ς": "σ", "i\u0307": "i"})


def tokenize(texts: pl.Series) -> pl.Series:
    """Return the list of case-folded tokens of each text; a null gives an empty list."""
    normalized = normalize_unicode(texts.cast(pl.String).fill_null(""))
    return fold_case(normalized).str.extract_all(TOKEN_PATTERN)
