import numpy as np
import polars as pl

from factfill.text.lexicon import Lexicon
from factfill.text.token_spans import locate_tokens
from factfill.text.tokenization import normalize_unicode


def test_locate_tokens_returns_offsets_in_unnormalized_text():
    rng = np.random.default_rng(0)
    alphabet = [*"ab Z.,-7\n😀ﬁ東Ａ\u00a0", "e\u0301", "ｶﾞ", "x\u00ady"]
    texts = pl.Series(["".join(rng.choice(alphabet, rng.integers(12))) for _ in range(300)])
    tokens = Lexicon(0).encode_texts(texts)
    spans = zip(tokens.text_indices, *locate_tokens(tokens, texts), strict=True)
    substrings = pl.Series([texts[int(row)][start:end] for row, start, end in spans])
    assert normalize_unicode(substrings).to_list() == tokens.surface_forms.to_list()
