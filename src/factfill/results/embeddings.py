"""Lossless writers of embeddings: Parquet, TSV and the word2vec text format."""

import logging
import re
from collections.abc import Callable
from typing import IO
from urllib.parse import quote

import polars as pl

from factfill.io.files import FilePath
from factfill.results.atomic_file import check_output_path, open_atomic
from factfill.results.delimited import QuoteStyle, select_tsv_quote_style

logger = logging.getLogger("factfill")

VALUE_BATCH_SIZE = 1 << 22  # vector components that are formatted at a time
# Characters that would split a word2vec line, and "%" so that the encoding is injective.
_ESCAPED_CHARACTER_PATTERN = re.compile(r"[%\s\x00-\x1f]")


def write_vectors(frame: pl.DataFrame, path: FilePath) -> None:
    """Write the `id`, `name` and `vector` of `frame`, in the format of the extension of `path`."""
    format = check_output_path(path, VECTOR_FORMATS)
    with open_atomic(path) as file:
        VECTOR_FORMATS[format](frame, file)


def _write_tsv(frame: pl.DataFrame, file: IO[bytes]) -> None:
    labels = frame.drop("vector")
    file.write("\t".join([*labels.columns, *_get_dimension_names(frame)]).encode() + b"\n")
    # The placeholder column stands for the vector, since the quote style depends on whole rows.
    _write_rows(frame, file, "\t", select_tsv_quote_style(labels.with_columns(placeholder=0)))


def _write_word2vec(frame: pl.DataFrame, file: IO[bytes]) -> None:
    keys = pl.Series(
        [_ESCAPED_CHARACTER_PATTERN.sub(lambda match: quote(match[0]), id) for id in frame["id"]]
    )
    file.write(b"%d %d\n" % (frame.height, len(_get_dimension_names(frame))))
    _write_rows(frame.select(keys.alias("id"), "vector"), file, " ", "never")
    if len(escaped_keys := keys.filter(keys != frame["id"])):
        logger.info(
            f"word2vec keys cannot contain spaces, so {len(escaped_keys):,} of the ids are "
            f"percent-encoded, as in {escaped_keys[0]}; urllib.parse.unquote decodes them"
        )


def _get_dimension_names(frame: pl.DataFrame) -> list[str]:
    dtype = frame.schema["vector"]
    assert isinstance(dtype, pl.Array)
    return [f"v{i}" for i in range(dtype.size)]


def _write_rows(
    frame: pl.DataFrame, file: IO[bytes], separator: str, quote_style: QuoteStyle
) -> None:
    dimension_names = _get_dimension_names(frame)
    for batch in frame.iter_slices(max(VALUE_BATCH_SIZE // len(dimension_names), 1)):
        components = pl.from_numpy(batch["vector"].to_numpy(), dimension_names, orient="row")
        cells = batch.drop("vector").hstack(components)
        cells.write_csv(file, include_header=False, separator=separator, quote_style=quote_style)


VECTOR_FORMATS: dict[str, Callable[[pl.DataFrame, IO[bytes]], None]] = {  # by file extension
    "parquet": pl.DataFrame.write_parquet,
    "tsv": _write_tsv,
    "txt": _write_word2vec,
    "vec": _write_word2vec,
    "w2v": _write_word2vec,
}
