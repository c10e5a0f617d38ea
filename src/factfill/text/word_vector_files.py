"""Pretrained word vectors from word2vec and GloVe files."""

import codecs
import itertools
import re
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl
from scipy import sparse

from factfill.array_types import FloatArray
from factfill.errors import FactfillError
from factfill.io.files import FilePath
from factfill.text.lexicon import NO_NODE, Lexicon
from factfill.text.tokenization import fold_case, normalize_unicode, tokenize

_MAX_WORD_BYTES = 10_000
_MAX_DIM = 1 << 16
_HEADER_PATTERN = re.compile(rb"\s*(\d{1,18})\s+(\d{1,18})\s*")
_WORD_PATTERN = re.compile(rb"(.*?) (?=[-+]?(?:\.?\d|nan|inf))")
"""A word extends to the first number, because some GloVe words contain spaces."""


class WordVectors:
    """The contents of a file in word2vec text, word2vec binary (.bin) or GloVe format."""

    def __init__(self, path: FilePath) -> None:
        from xopen import xopen

        self._path = path = Path(path).expanduser().absolute()
        read_vectors = _read_binary_format if ".bin" in path.suffixes else _read_text_format
        try:
            with xopen(path, "rb", threads=0) as file:
                words, self._vectors = read_vectors(file)
        except Exception as error:  # the decompressors' exceptions share no base class
            cause = str(error).partition("; use `usecols`")[0]
            raise FactfillError(
                f"cannot read word vectors from {path} ({cause}); set `word_vectors` to a "
                "word2vec or GloVe text file in UTF-8, or a word2vec binary file named *.bin"
            ) from error
        if not np.isfinite(self._vectors).all():
            raise FactfillError(
                f"`word_vectors` {path} contains values that are not finite; remove those words"
            )
        folded = fold_case(normalize_unicode(pl.Series("word", words, pl.String)))
        # Files are sorted by frequency, so the first spelling of a word is the most frequent.
        self._word_rows = folded.to_frame().with_row_index("row").unique("word", keep="first")

    def compute_node_vectors(self, lexicon: Lexicon, entity_names: pl.Series) -> FloatArray:
        """Return, per node, the mean vector of a stem's words or an entity's name, or zeros."""
        stem_words = pl.DataFrame({"word": list(lexicon.word_ids), "node": lexicon.word_nodes})
        name_words = pl.DataFrame(
            {"word": tokenize(entity_names), "node": np.arange(len(entity_names), dtype=np.int32)}
        )
        words = pl.concat(
            [stem_words.filter(pl.col("node") != NO_NODE), name_words.explode("word")]
        )
        matches = words.join(self._word_rows, on="word")
        if len(words) and matches.is_empty():
            raise FactfillError(
                f"`word_vectors` {self._path} contains none of the text's words; "
                "pass vectors for the language of the text"
            )
        nodes = matches["node"].to_numpy()
        weights = (1 / np.bincount(nodes)[nodes]).astype(np.float32)
        shape = lexicon.node_count, len(self._vectors)
        averaging = sparse.csr_array((weights, (nodes, matches["row"].to_numpy())), shape)
        return np.asarray(averaging @ self._vectors)


def _read_text_format(file: IO[bytes]) -> tuple[list[str], FloatArray]:
    """Read one word and its vector per line. word2vec adds a header: word count and dimension."""
    lines = filter(None, map(bytes.rstrip, file))
    first_line = next(lines, b"").removeprefix(codecs.BOM_UTF8)
    header = _HEADER_PATTERN.fullmatch(first_line)
    words: list[str] = []

    def consume_word(line: bytes) -> bytes:
        if not (match := _WORD_PATTERN.match(line)):
            raise ValueError(f"row {len(words) + 1:,} is not a word, a space and numbers")
        words.append(match[1].decode())
        return line[match.end() :]

    all_rows = itertools.chain([next(lines, b"") if header else first_line], lines)
    shape = tuple(map(int, header.groups())) if header else None
    rows = itertools.islice(all_rows, max(shape[0], 1) if shape else None)
    vectors = np.loadtxt(map(consume_word, rows), np.float32, comments=None, ndmin=2)
    if shape and shape != vectors.shape:
        raise ValueError("the header declares {} × {}, not {} × {}".format(*shape, *vectors.shape))
    return words, vectors


def _read_binary_format(file: IO[bytes]) -> tuple[list[str], FloatArray]:
    """Read the header line, then each word, a space and its float32 vector."""
    if not (header := _HEADER_PATTERN.fullmatch(file.readline(_MAX_WORD_BYTES))):
        raise ValueError("the first line is not a word count and a dimension")
    word_count, dim = map(int, header.groups())
    if not 0 < dim <= _MAX_DIM:
        raise ValueError(f"the header declares dimension {dim:,}, not 1 to {_MAX_DIM:,}")
    words = []
    buffer = bytearray()
    for _ in range(word_count):
        word_bytes = itertools.islice(iter(lambda: file.read(1), b" "), _MAX_WORD_BYTES)
        words.append(b"".join(word_bytes).lstrip(b"\n").decode())
        buffer += file.read(4 * dim)
        if len(buffer) < 4 * dim * len(words):
            raise EOFError(f"the file ends in word {len(words):,} of {word_count:,}")
    return words, np.frombuffer(buffer, "<f4").reshape(-1, dim)
