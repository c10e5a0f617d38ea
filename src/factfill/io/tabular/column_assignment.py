"""A table with a role assigned to each column that is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from factfill.errors import FactfillError
from factfill.io.tabular.column_names import (
    RoleIndices,
    RoleNames,
    match_roles,
    normalize_column_name,
    parse_id_group,
)
from factfill.io.tabular.dialects import DEFAULT_DIALECT, Dialect
from factfill.io.tabular.raw_table import RawTable


@dataclass(frozen=True)
class ColumnAssignment:
    """The data rows of a table, and the roles of its columns."""

    table: RawTable
    roles: RoleIndices
    preamble: RawTable | None = None  # the rows before the header row, expected to be titles
    dialect: Dialect = DEFAULT_DIALECT
    other_roles: Mapping[int, str] = field(default_factory=dict)  # of a wide table, by column index

    def has_role(self, role: str) -> bool:
        """Whether `role` has a column, or the dialect computes it."""
        return role in self.roles or role in self.dialect.computed_roles

    def select_raw(self, role: str) -> pl.Expr:
        """Select the unconverted cells of `role`, or null if it has no column."""
        return pl.col(str(self.roles[role])) if role in self.roles else pl.lit(None, pl.String)

    def select_role(self, role: str) -> pl.Expr:
        """Select the cells of `role`, converted by the dialect and prefixed with any id group."""
        if role in self.dialect.computed_roles:
            return self.dialect.computed_roles[role](self.select_raw)
        cell = self.select_raw(role)
        if role in self.roles and role in self.dialect.converters:
            cell = self.dialect.converters[role](cell)
        id_group = parse_id_group(self.get_column_name(role))
        return pl.lit(f"{id_group}:") + cell if id_group else cell

    def get_column_name(self, role: str) -> str:
        """Return the header name of `role`, or "" if it has none."""
        header = self.table.header
        return header[self.roles[role]] if header and role in self.roles else ""

    def describe_column(self, role: str) -> str:
        """Return the column of `role` for a message."""
        return self.table.describe_column(self.roles[role]) if role in self.roles else role

    def format_ignoring_option(self, role: str) -> str:
        """Return the `columns` argument that leaves the column of `role` out."""
        if self.table.header is not None:
            return f"`columns='{role}=-'`"
        other_roles = {other: index for other, index in self.roles.items() if other != role}
        return format_columns_option(self.table, other_roles)

    def to_report(self) -> list[dict[str, str | None]]:
        """Return each column's name or 1-based position, and its role if it is read."""
        role_by_index = {index: role for role, index in reversed(self.roles.items())}
        role_by_index |= self.other_roles
        names = self.table.header or [""] * self.table.width
        return [
            {"column": name or str(i + 1), "read_as": role_by_index.get(i)}
            for i, name in enumerate(names)
        ]


def format_columns_option(table: RawTable, roles: RoleIndices) -> str:
    """Return the `columns` argument that assigns `roles`: by name if `table` has a header."""
    if table.header is not None:
        entries = [f"{role}={table.header[index]}" for role, index in roles.items()]
    else:
        role_by_index = {index: role for role, index in roles.items()}
        entries = [role_by_index.get(index, "-") for index in range(table.width)]
    return f"`columns='{','.join(entries)}'`"


def match_header_roles(table: RawTable, role_names: RoleNames) -> RoleIndices:
    """Match `role_names` against `table.header`, and reject a matched name that is duplicated."""
    header = table.header or []
    roles = match_roles(header, role_names)
    normalized_names = [normalize_column_name(name) for name in header]
    for column_index in roles.values():
        if normalized_names.count(normalized_names[column_index]) > 1:
            raise FactfillError(
                f"{table.source_name} has two columns named {header[column_index]!r}; rename one, "
                "or list the roles in order with `columns`"
            )
    return roles
