"""Input text as a stream of passages: corpus lines and entity documents."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from factfill.errors import FactfillError
from factfill.graph.vocabulary import UNKNOWN_INDEX, Vocabulary
from factfill.io.files import FilePath, get_format_suffix, open_text, read_file
from factfill.io.json_parsing import JSON_SUFFIXES, parse_json_documents, parse_json_line

log = logging.getLogger("factfill")

CHARACTER_BATCH_SIZE = 3_000_000
_PASSAGE_OVERHEAD = 20  # characters; even a short passage occupies a row
_LINE_CHUNK = re.compile(r".{1,100000}(?:\s|\Z)|.{1,100000}", re.DOTALL)  # splits very long lines
_JSON_DOCUMENT_START = re.compile(r"\s*(?:\[|\{\s*$|\{.*[\[{,]\s*$)")  # the first line
_TEXT_SUFFIXES = {"", ".txt", ".text", ".md", ".rst", *JSON_SUFFIXES}


class Passage(NamedTuple):
    """A unit of text whose boundaries no context window or sentence crosses."""

    text: str
    file: str
    line: int | None
    subject: int = UNKNOWN_INDEX
    """The entity that the passage describes, if any."""


def batch_passages(passages: Iterable[Passage]) -> Iterator[list[Passage]]:
    """Group `passages` into lists of about `CHARACTER_BATCH_SIZE` characters, to bound memory."""
    batch: list[Passage] = []
    character_count = 0
    for passage in passages:
        batch.append(passage)
        character_count += len(passage.text) + _PASSAGE_OVERHEAD
        if character_count >= CHARACTER_BATCH_SIZE:
            yield batch
            batch = []
            character_count = 0
    if batch:
        yield batch


def build_entity_documents(entities: Vocabulary, entity_table: pl.DataFrame | None) -> pl.DataFrame:
    """Return one row per entity: `id`, `names` (primary name first), `text`, `has_description`.

    `entity_table` has the columns of `read_entities`.
    """
    if entity_table is None:
        schema = dict.fromkeys(["id", "name", "description", "type"], pl.String)
        entity_table = pl.DataFrame(schema=schema | {"aliases": pl.List(pl.String)})
    attributes = pl.DataFrame([entities.ids, entities.names.alias("label")]).join(
        entity_table.unique("id", keep="first"), on="id", how="left", maintain_order="left"
    )
    name = pl.coalesce("name", "label")
    aliases = pl.col("aliases").fill_null([])
    # An id serves as a fallback name, but does not describe its entity, so `text` omits it.
    fallback_name = pl.col("id").str.replace_all("_", " ").str.strip_chars()
    text_fields = [name, aliases.list.join("\n"), pl.col("type"), pl.col("description")]
    return attributes.select(
        "id",
        names=pl.concat_list(name.fill_null(fallback_name), aliases),
        text=pl.concat_str(text_fields, separator="\n", ignore_nulls=True).str.strip_chars(),
        has_description=pl.col("description").is_not_null(),
    )


def iterate_entity_passages(entity_documents: pl.DataFrame) -> Iterator[Passage]:
    """Yield one passage for each entity whose `text` is not empty."""
    for entity, (entity_id, text) in enumerate(entity_documents.select("id", "text").iter_rows()):
        if text:
            yield Passage(text, f"description of {entity_id}", None, entity)


def list_corpus_files(corpus: Sequence[FilePath]) -> list[Path]:
    """Return the distinct files of `corpus`; a directory contributes its text files."""
    files = []
    for path in map(Path, corpus):
        if not path.exists():
            raise FactfillError(f"`corpus` {path} does not exist; pass a text file or a directory")
        files += _list_text_files(path) if path.is_dir() else [path]
    return list({file.resolve(): file for file in files}.values())


def read_corpus_passages(files: Iterable[Path]) -> Iterator[Passage]:
    """Yield each non-blank line of `files`; for JSON, the `text` field of each record."""
    for path in files:
        is_json = get_format_suffix(path) in JSON_SUFFIXES
        for line_number, text in _read_json_texts(path) if is_json else _read_lines(path):
            for chunk in _LINE_CHUNK.finditer(text):
                yield Passage(chunk[0], str(path), line_number)


def _read_lines(path: Path) -> Iterator[tuple[int, str]]:
    with open_text(path) as lines:
        yield from ((number, line) for number, line in enumerate(lines, 1) if line.strip())


def _read_json_texts(path: Path) -> Iterator[tuple[int, str]]:
    """Stream JSON Lines. An array is loaded whole, and its records are numbered as lines are."""
    for index, (line_number, line) in enumerate(_read_lines(path)):
        if index == 0 and _JSON_DOCUMENT_START.match(line):
            for number, record in enumerate(parse_json_documents(str(path), read_file(path)), 1):
                yield number, _get_text_field(record, f"{path}, record {number}")
            return
        location = f"{path}, line {line_number}"
        try:
            record = parse_json_line(location, line)
        except ValueError:
            record = None
        yield line_number, _get_text_field(record, location)


def _list_text_files(directory: Path) -> list[Path]:
    visible_files = [
        path
        for path in sorted(directory.rglob("*"))
        if path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(directory).parts)
    ]
    text_files = [path for path in visible_files if get_format_suffix(path) in _TEXT_SUFFIXES]
    if not text_files:
        raise FactfillError(
            f"`corpus` directory {directory} contains no text files; add .txt or .jsonl files"
        )
    if skipped := [file for file in visible_files if get_format_suffix(file) not in _TEXT_SUFFIXES]:
        log.warning("skipped %d files that are not text, such as %s", len(skipped), skipped[0])
    return text_files


def _get_text_field(record: object, location: str) -> str:
    match record:
        case {"text": None}:
            return ""
        case {"text": str(text)} | str(text):
            return text.encode(errors="replace").decode()  # JSON can encode a lone surrogate
    raise FactfillError(
        f'{location}: expected one object per line, such as {{"text": "..."}}, or an array of them'
    )
