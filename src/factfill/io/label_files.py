"""Reading of review labels from a table, such as a spreadsheet that a curator filled in."""

import polars as pl

from factfill.errors import FactfillError
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.io.readers.dispatch import SingleSource, TableSource, list_sources, read_raw_table
from factfill.io.tabular.cell_parsing import has_value, parse_number, parse_truth
from factfill.io.tabular.column_assignment import ColumnAssignment, match_header_roles
from factfill.io.tabular.column_mapping import ColumnMapping
from factfill.io.tabular.column_names import TRIPLE_ROLE_NAMES, match_roles, split_role_names
from factfill.io.tabular.header_detection import find_header_row, promote_header_row
from factfill.io.tabular.raw_table import ROW_NUMBER, RawTable
from factfill.io.tabular.row_validation import (
    RowCheck,
    build_shape_checks,
    select_data_rows,
    validate_rows,
)
from factfill.io.tabular.triple_columns import match_triple_header

_ROLE_NAMES = {
    **{role: TRIPLE_ROLE_NAMES[role] for role in TRIPLE_COLUMNS},
    **split_role_names(
        judged_true="judgedtrue verdict",
        curator="curator reviewer",
        comment="comment comments note notes",
        probability="probability",
        evidence="evidence",
        text_evidence="textevidence",
        judged_at="judgedat",
        withdrawn_id="withdrawnid",
    ),
}
_REQUIRED_ROLES = (*TRIPLE_COLUMNS, "judged_true")


def read_labels(source: TableSource) -> pl.DataFrame:
    """Return the rows of `source` whose `judged_true` is filled in.

    The columns are the triple, `judged_true`, `curator`, `comment`, `probability`, `evidence`,
    `judged_at`, and the row's `location` for messages.
    """
    return pl.concat(map(_read_label_source, list_sources(source)))


def _read_label_source(source: SingleSource) -> pl.DataFrame:
    table = read_raw_table(
        source,
        len(_REQUIRED_ROLES),
        lambda table: bool(match_triple_header(table, ColumnMapping())),
    )
    columns = _assign_columns(table)
    cell = columns.select_role("judged_true")
    judged_true = parse_truth(cell)
    rows, checks = select_data_rows(columns, _REQUIRED_ROLES)
    checks += build_shape_checks(columns, TRIPLE_COLUMNS)
    checks.append(RowCheck(judged_true.is_null(), "has a judged_true that is not true or false"))
    rows, _ = validate_rows(table, rows.filter(has_value(cell)), checks, skip_bad_rows=None)
    evidence = [columns.select_role(role) for role in ("evidence", "text_evidence")]
    return rows.select(
        *(columns.select_role(role).alias(role) for role in TRIPLE_COLUMNS),
        judged_true=judged_true,
        curator=columns.select_role("curator"),
        comment=columns.select_role("comment"),
        probability=parse_number(columns.select_role("probability")),
        evidence=pl.concat_str(evidence, separator="\n", ignore_nulls=True).replace("", None),
        judged_at=columns.select_role("judged_at"),
        location=pl.lit(f"{table.source_name}, {table.row_unit} ")
        + pl.col(ROW_NUMBER).cast(pl.String),
    )


def _assign_columns(table: RawTable) -> ColumnAssignment:
    header_index = find_header_row(
        table, lambda cells: set(TRIPLE_COLUMNS) <= set(match_roles(cells, _ROLE_NAMES))
    )
    preamble = None
    if header_index is not None:
        preamble, table = table.take_rows(header_index), promote_header_row(table, header_index)
    roles = match_header_roles(table, _ROLE_NAMES)
    if missing := [role for role in _REQUIRED_ROLES if role not in roles]:
        raise FactfillError(
            f"{table.source_name} has no column {missing[0]!r}; a file of verdicts needs a header "
            "with head, relation, tail and judged_true"
        )
    if "withdrawn_id" in roles:
        raise FactfillError(
            f"{table.source_name} is a history, which also lists withdrawn verdicts; "
            "download the verdicts without `history=True`, and edit those"
        )
    return ColumnAssignment(table, roles, preamble)
