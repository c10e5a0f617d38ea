"""Reading a model directory in the current format. This imports no model code, so it is fast."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from factfill.graph.vocabulary import Vocabulary
from factfill.pipeline.migrations import migrate_groups
from factfill.storage.model_directory import StoredGroups, make_corruption_error, read_groups
from factfill.storage.sharded_array import ShardLoader


@contextmanager
def open_groups(
    directory: Path, load_shards: ShardLoader = lambda shards: shards
) -> Iterator[StoredGroups]:
    """Yield the migrated groups. In the block, a missing or invalid value is a damaged model."""
    stored = read_groups(directory, load_shards)
    try:
        yield migrate_groups(stored)
    except (KeyError, TypeError, ValueError) as error:
        raise make_corruption_error(directory, f"missing or invalid value: {error}") from error


def load_vocabularies(directory: Path) -> tuple[Vocabulary, Vocabulary]:
    """Return the entities and the relations of the model in `directory`."""
    with open_groups(directory) as groups:
        graph = groups["graph"]
        return Vocabulary.from_frame(graph["entities"]), Vocabulary.from_frame(graph["relations"])
