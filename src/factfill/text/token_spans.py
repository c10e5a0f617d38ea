"""Character offsets of tokens in the original, unnormalized text."""

import numpy as np
import polars as pl

from factfill.array_types import IntArray
from factfill.runtime.sorted_arrays import compute_offsets
from factfill.text.lexicon import Tokens
from factfill.text.tokenization import TOKEN_PATTERN, normalize_unicode

# A character and all that normalization may merge into it: marks, Hangul vowels, voicing signs.
_GRAPHEME_CLUSTER = r"(?s).[\p{M}\p{Cf}\u1160-\u11ff\uff9e\uff9f]*"


def locate_tokens(tokens: Tokens, texts: pl.Series) -> tuple[IntArray, IntArray]:
    """Return each token's character span [start, end) in the `texts` that it was encoded from."""
    normalized = normalize_unicode(texts)
    # Each match is a token and the gap before it.
    text_indices, _, ends = _flatten_strings(
        normalized.str.extract_all(f"(?s).*?(?:{TOKEN_PATTERN})")
    )
    starts = ends - tokens.spellings.str.len_chars().to_numpy()[tokens.spelling_indices]

    # Where normalization changed a text, map the offsets back through its grapheme clusters.
    is_changed = (normalized != texts).to_numpy()
    cluster_rows, clusters, cluster_ends = _flatten_strings(
        texts.filter(is_changed).str.extract_all(_GRAPHEME_CLUSTER)
    )
    cluster_rows = np.flatnonzero(is_changed)[cluster_rows]
    keys = cluster_rows << 32 | _accumulate_lengths(normalize_unicode(clusters), cluster_rows)
    shifted = np.flatnonzero(is_changed[text_indices])
    rows = text_indices[shifted]
    max_cluster = np.searchsorted(cluster_rows, rows, "right") - 1
    first = np.searchsorted(keys, rows << 32 | starts[shifted], "right").clip(max=max_cluster)
    last = np.searchsorted(keys, rows << 32 | ends[shifted]).clip(max=max_cluster)
    starts[shifted] = (cluster_ends - clusters.str.len_chars().to_numpy())[first]
    ends[shifted] = cluster_ends[last]
    return starts, ends


def _flatten_strings(lists: pl.Series) -> tuple[IntArray, pl.Series, IntArray]:
    """Return the row, the value and the end offset within its row of each string in `lists`."""
    rows = np.repeat(np.arange(len(lists)), lists.list.len().to_numpy())
    strings = lists.explode(empty_as_null=False)
    return rows, strings, _accumulate_lengths(strings, rows)


def _accumulate_lengths(strings: pl.Series, rows: IntArray) -> IntArray:
    """Return the cumulative character count of `strings`, restarting at each new row."""
    ends = np.append(0, np.cumsum(strings.str.len_chars().to_numpy(), dtype=np.int64))
    return np.asarray(ends[1:] - ends[compute_offsets(np.bincount(rows))[rows]])
