import polars as pl
import pytest

from factfill.graph.vocabulary import Vocabulary
from factfill.text.corpus_pipeline import process_corpus
from factfill.text.documents import build_entity_documents

ENTITY_SCHEMA = dict.fromkeys(["id", "name", "description", "type"], pl.String) | {
    "aliases": pl.List(pl.String)
}
DEFAULT_OPTIONS = {
    "build_contexts": False,
    "extract_mentions": True,
    "dim": 8,
    "seed": 0,
    "threads": 1,
}


class SampleEntities:
    """Entities, each given as id=name, id=None or id={column: value}."""

    def __init__(self, **entities):
        rows = [
            {"id": entity_id} | (value if isinstance(value, dict) else {"name": value})
            for entity_id, value in entities.items()
        ]
        self.table = pl.DataFrame(rows, ENTITY_SCHEMA)
        self.vocabulary = Vocabulary(self.table["id"])
        self.documents = build_entity_documents(self.vocabulary, self.table)
        self.ids = list(entities)

    def process_corpus(self, *corpus, **options):
        return process_corpus(self.vocabulary, self.table, corpus, **DEFAULT_OPTIONS | options)

    def list_mentions(self, *corpus):
        rows = self.process_corpus(*corpus).mentions.iter_rows()
        return [(self.ids[first], mention, self.ids[second]) for first, second, mention, *_ in rows]


@pytest.fixture
def make_entities():
    return SampleEntities


@pytest.fixture
def entities():
    return SampleEntities(
        ada="Ada", london="London", paris="Paris", band="No Doubt", tokyo="東京", club="Go! Club"
    )


@pytest.fixture
def write_file(tmp_path):
    def write_content(content, name="corpus.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content
