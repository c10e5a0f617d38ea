"""Parser of the `columns` argument, which assigns column roles in every file or in one."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from factfill.errors import FactfillError
from factfill.io.files import STANDARD_INPUT, FilePath, split_sheet_name
from factfill.io.tabular.cell_parsing import DECIMAL_MARKS
from factfill.io.tabular.column_names import (
    ENTITY_ROLE_NAMES,
    TRIPLE_ROLE_NAMES,
    RoleIndices,
    RoleNames,
    normalize_column_name,
)
from factfill.io.tabular.date_parsing import DATE_ORDERS

type ColumnsOption = str | Sequence[str] | Mapping[str, str] | None

IGNORED_COLUMN = "-"
WIDE_TABLE_SETTINGS = ("relations", "attributes")  # each lists header names, separated by "|"
# The entries that assign no role to a column, with their valid values, or none if any is valid.
SETTING_CHOICES: Mapping[str, Sequence[str]] = {
    "constant_relation": (),
    "tails": ("ids", "literals"),
    "date_order": DATE_ORDERS,
    "decimal_mark": tuple(DECIMAL_MARKS),
    **dict.fromkeys(WIDE_TABLE_SETTINGS, ()),
}


@dataclass(frozen=True)
class ColumnMapping:
    """The user's column roles for one source: by position, by header name, or neither."""

    positions: RoleIndices = field(default_factory=dict)
    position_count: int = 0  # including ignored columns
    role_names: RoleNames = field(default_factory=dict)  # a role with no names is not read
    is_file_specific: bool = False  # whether it had a `FILE:` prefix
    settings: Mapping[str, str] = field(default_factory=dict)  # keys of `SETTING_CHOICES`

    @property
    def roles(self) -> set[str]:
        """The roles that the mapping assigns or disables."""
        return {*self.positions, *self.role_names}

    @property
    def has_entity_roles(self) -> bool:
        """Whether the mapping describes an entity table."""
        return not {*self.roles, *self.settings}.isdisjoint(
            [*ENTITY_ROLE_NAMES, *WIDE_TABLE_SETTINGS]
        )

    @property
    def listed_columns(self) -> dict[str, str]:
        """The header names that `WIDE_TABLE_SETTINGS` list, each with its setting."""
        return {
            name.strip(): key
            for key in WIDE_TABLE_SETTINGS
            for name in self.settings.get(key, IGNORED_COLUMN).split("|")
            if name != IGNORED_COLUMN
        }

    @property
    def header_names(self) -> set[str]:
        """The normalized header names that the mapping refers to."""
        return {name for names in self.role_names.values() for name in names}

    def drop_roles(self) -> ColumnMapping:
        """Return only the settings for parsing cells, which suit a table of any kind."""
        keys = self.settings.keys() & {"date_order", "decimal_mark"}
        return ColumnMapping(settings={key: self.settings[key] for key in keys})


def parse_column_mapping(source: object, columns: ColumnsOption) -> ColumnMapping:
    """Parse the section of `columns` that applies to `source`.

    For example, `head,tail,relation; b.csv:head=Drug` has a default section and one for b.csv.
    """
    if columns is None:
        return ColumnMapping()
    if isinstance(columns, Mapping):
        columns = [f"{role}={name}" for role, name in columns.items()]
    if not isinstance(columns, str):
        return _parse_entries(list(map(str, columns)), is_file_specific=False)
    mapping = ColumnMapping()
    for section in re.split(r";(?=[^;=]+:)", columns):
        prefix = section.partition("=")[0].rpartition(":")[0]
        entries = section.removeprefix(f"{prefix}:") if prefix else section
        path = prefix.strip()
        if path and path != STANDARD_INPUT and not _file_exists(path):
            raise FactfillError(
                f"`columns` refers to {path}, and there is no such file; check the path"
            )
        section_mapping = _parse_entries(entries.split(","), is_file_specific=bool(path))
        if not path or _matches_source(path, source):
            settings = {**mapping.drop_roles().settings, **section_mapping.settings}
            mapping = replace(section_mapping, settings=settings)
    return mapping


def _file_exists(path: str) -> bool:
    return os.access(_resolve_path(split_sheet_name(path)[0]), os.F_OK)


def _matches_source(path: str, source: object) -> bool:
    """The path of a workbook matches each of its sheets."""
    if not isinstance(source, str | os.PathLike):
        return False
    source_paths = (_resolve_path(source), _resolve_path(split_sheet_name(source)[0]))
    return _resolve_path(path) in source_paths


def _resolve_path(path: FilePath) -> str:
    return os.path.realpath(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser can raise)


def _parse_entries(entries: Sequence[str], is_file_specific: bool) -> ColumnMapping:
    """Parse settings and roles, which may be mixed."""
    settings = {}
    role_entries = []
    for entry in entries:
        key, _, value = map(str.strip, entry.partition("="))
        choices = SETTING_CHOICES.get(key.lower())
        if choices is None:
            role_entries.append(entry)
        elif not value or (choices and value not in choices):
            raise FactfillError(
                f"`columns` has {entry.strip()!r}; give {key} {' or '.join(choices) or 'a name'}, "
                f"as in {key}={(choices or ['NAME'])[0]}"
            )
        else:
            settings[key.lower()] = value
    if settings and not role_entries:
        return ColumnMapping(is_file_specific=is_file_specific, settings=settings)
    is_wide = not settings.keys().isdisjoint(WIDE_TABLE_SETTINGS)
    mapping = _parse_roles(role_entries)
    if mapping.has_entity_roles and not (is_file_specific or is_wide):
        raise FactfillError(
            "`columns` with entity roles must name a file of entities, as in "
            "`columns='nodes.csv:id,name'`"
        )
    return replace(mapping, is_file_specific=is_file_specific, settings=settings)


def _parse_roles(entries: Sequence[str]) -> ColumnMapping:
    """Parse entries that are either all `role` or all `role=name`."""
    partitions = [entry.partition("=") for entry in entries]
    keys = [key.strip().lower() for key, _, _ in partitions]
    names = [name.strip() for _, _, name in partitions]
    roles = [key for key in keys if key != IGNORED_COLUMN]
    has_entity_roles = bool(roles) and all(role in ENTITY_ROLE_NAMES for role in roles)
    valid_roles = ENTITY_ROLE_NAMES if has_entity_roles else TRIPLE_ROLE_NAMES
    required_roles = ("id",) if has_entity_roles else ("head", "tail")
    if unknown_roles := [role for role in roles if role not in valid_roles]:
        problem = f"has {unknown_roles[0]!r}, which is not one of {', '.join(valid_roles)} or -"
    elif len(set(roles)) < len(roles):
        problem = "assigns one role to two columns"
    elif entries and all(names) and roles == keys:
        role_names = {
            role: [] if name == IGNORED_COLUMN else [normalize_column_name(name)]
            for role, name in zip(roles, names, strict=True)
        }
        return ColumnMapping(role_names=role_names)
    elif any(names):
        problem = "mixes positions and names"
    elif not set(required_roles) <= set(roles):
        problem = f"needs {' and '.join(required_roles)}"
    else:
        positions = {key: i for i, key in enumerate(keys) if key != IGNORED_COLUMN}
        return ColumnMapping(positions, len(keys))
    raise FactfillError(
        f"`columns` {problem}; list the roles in order, as in head,tail,relation,-,confidence, "
        "or by header name, as in head=Drug,tail=Disease"
    )
