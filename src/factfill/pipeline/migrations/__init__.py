"""Conversion of stored models to the current format, in memory.

A migration maps groups to groups. It imports nothing that describes today's models, so that it
keeps its meaning when they change.
"""

from factfill.pipeline.migrations.format_4 import migrate_to_format_4
from factfill.storage.model_directory import StoredGroups, StoredModel

_MIGRATIONS = {4: migrate_to_format_4}
"""By the format version that each one produces. Format 3 is format 2 with optional shards."""


def migrate_groups(stored: StoredModel) -> StoredGroups:
    """Apply every migration that is newer than `stored.format_version`."""
    groups = stored.groups
    for version, migrate in _MIGRATIONS.items():
        if stored.format_version < version:
            groups = migrate(groups)
    return groups
