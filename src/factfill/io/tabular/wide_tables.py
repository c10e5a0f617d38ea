"""The other columns of a table with a row per entity: relations, and typed literals."""

import logging
import re
from dataclasses import dataclass, field

import polars as pl

from factfill.errors import FactfillError
from factfill.graph.literals import LITERAL_SCHEMA
from factfill.io.tabular import column_types
from factfill.io.tabular.cell_parsing import (
    DECIMAL_MARKS,
    has_value,
    parse_any_quantity,
    parse_quantity,
)
from factfill.io.tabular.column_assignment import ColumnAssignment
from factfill.io.tabular.column_mapping import ColumnMapping
from factfill.io.tabular.column_names import (
    ENTITY_ROLE_NAMES,
    ID_NAME_PATTERN,
    normalize_column_name,
    strip_column_syntax,
)
from factfill.io.tabular.date_parsing import is_serial_column, parse_dates
from factfill.io.tabular.literal_statements import MAX_CATEGORY_LENGTH
from factfill.io.tabular.parsed_table import ENTITY_SCHEMA
from factfill.io.tabular.raw_table import SAMPLE_SIZE, quote_cells

logger = logging.getLogger("factfill")

MAX_ID_WORD_COUNT = 6  # on average; longer values are prose
MIN_CATEGORY_TEST_VALUES = 20  # with fewer, distinct values do not rule out a category
_LIST_SEPARATOR_PATTERN = r"\s*[|;\n]\s*"
_QUOTED_LIST_PATTERN = r"""^\[(?:["'].*["'])?\]$"""  # as pandas and JSON write a list
_DATE_NAME_PATTERN = r"(?i:\bdate|[\W_](?:date|at|on)\b|^(?:born|dob|birthda|hired|joined))|Date"
_VALUE = pl.col("value")


@dataclass(frozen=True)
class RelationPolicy:
    """Which text columns are relations, where `columns` does not list them."""

    includes_all: bool = False
    # A column is one if it has any of these ids or of its table's. If None, no column is.
    known_ids: pl.Series | None = None


@dataclass
class WideContent:
    """What the other columns of a table hold."""

    triple_frames: list[pl.DataFrame] = field(default_factory=list)
    literal_frames: list[pl.LazyFrame] = field(default_factory=list)
    entity_frames: list[pl.LazyFrame] = field(default_factory=list)  # the names of tails
    roles: dict[int, str] = field(default_factory=dict)  # by column index


def read_other_columns(
    rows: pl.DataFrame, columns: ColumnAssignment, mapping: ColumnMapping, policy: RelationPolicy
) -> WideContent:
    """Read each named column of `rows` that has no role as a relation or an attribute."""
    content = WideContent()
    header = columns.table.header or []
    label_owners: dict[str, int] = {}  # `cityLabel` names the tails of the relation `city`
    ids = rows.select(columns.select_role("id")).to_series()
    for index, setting in _list_other_columns(columns, mapping).items():
        name = strip_column_syntax(header[index])
        if setting is None and header[index] in label_owners:
            tails = rows.select(id=str(label_owners[header[index]]), name=str(index)).drop_nulls()
            content.entity_frames.append(_conform_frame(tails, ENTITY_SCHEMA))
            content.roles[index] = "tail_name"
            continue
        description = f"{columns.table.source_name}: {columns.table.describe_column(index)}"
        values = _split_lists(pl.DataFrame({"id": ids, "value": rows[str(index)]}), ids)
        if values.is_empty():
            continue
        role = "relation" if setting == "relations" else _infer_literal_type(name, values)
        if setting is None and "relations" not in mapping.settings:
            role = "relation" if _is_relation(name, role, values, ids, policy) else role
        if role == "relation":
            _warn_of_commas(values, ids, description)
            triples = values.select(head="id", relation=pl.lit(name), tail="value")
            content.triple_frames.append(triples)
            label_owners[f"{header[index]}Label"] = index
        elif setting is None and ("attributes" in mapping.settings or role == "text"):
            continue
        else:
            role = "category" if role == "text" else role
            try:
                literals = _parse_literals(values, role, mapping, description)
            except FactfillError as error:
                if setting or policy.includes_all:
                    raise
                logger.warning("%s; until then, the column is not read", error)
                continue
            literals = literals.with_columns(attribute=pl.lit(name))
            content.literal_frames.append(_conform_frame(literals, LITERAL_SCHEMA))
        content.roles[index] = role
    return content


def _conform_frame(frame: pl.DataFrame, schema: pl.Schema) -> pl.LazyFrame:
    return pl.concat([schema.to_frame(), frame], how="diagonal").lazy()


def _list_other_columns(columns: ColumnAssignment, mapping: ColumnMapping) -> dict[int, str | None]:
    """Return the index of each column to read, with the setting that lists it, if any."""
    header = columns.table.header or []
    names = list(map(normalize_column_name, header))
    settings: dict[int, str | None] = {}
    if columns.dialect.has_attributes and not mapping.positions:
        ignored_names = [  # the columns of a role that `mapping` disables or assigns elsewhere
            name for role in mapping.roles for name in ENTITY_ROLE_NAMES.get(role, ())
        ]
        settings = {
            index: None
            for index, name in enumerate(names)
            if index not in columns.roles.values() and name not in ("", "unnamed0", *ignored_names)
        }
    for name, setting in mapping.listed_columns.items():
        if normalize_column_name(name) not in names:
            raise FactfillError(
                f"{columns.table.source_name} has no column {name!r}, which `columns` lists, "
                f"among {quote_cells(header)}; check its spelling"
            )
        settings[names.index(normalize_column_name(name))] = setting
    return settings


def _split_lists(cells: pl.DataFrame, ids: pl.Series) -> pl.DataFrame:
    """Return a row per value. Commas separate values only if each is also an id or a whole cell."""
    items = _VALUE.str.replace_all(r"""^\[["']?|["']?\]$|["'], ?["']""", "|")
    text = pl.when(_VALUE.str.contains(_QUOTED_LIST_PATTERN)).then(items).otherwise(_VALUE)
    values = (
        cells.drop_nulls()
        .with_columns(value=text.str.replace_all(_LIST_SEPARATOR_PATTERN, "|").str.split("|"))
        .explode("value")
        .filter(has_value(_VALUE) & (_VALUE != ""))
    )
    if not values["value"].str.contains(r"\D,|,\D").any():
        return values
    parts = _VALUE.str.replace_all(r"\s*,\s*", ",").str.split(",")
    known_values = pl.concat([ids, values["value"]]).unique()
    is_list = parts.list.eval(pl.element().is_in(known_values.implode())).list.all()
    is_list &= ~_VALUE.is_in(ids.implode())
    return values.with_columns(
        value=pl.when(is_list).then(parts).otherwise(pl.concat_list(_VALUE))
    ).explode("value")


def _sample_values(values: pl.DataFrame) -> pl.DataFrame:
    return values.gather_every(max(1, values.height // SAMPLE_SIZE))


def _infer_literal_type(name: str, values: pl.DataFrame) -> str:
    """Return "date", "number", "category" or, for values that are long or all distinct, "text"."""
    sample = _sample_values(values)
    has_serials = re.search(_DATE_NAME_PATTERN, name) and is_serial_column(values["value"])
    if has_serials or column_types.is_date_column(sample["value"]):
        return "date"
    if sample.select(parse_any_quantity(_VALUE).is_not_null().mean()).item() > 0.5:
        return "number"
    is_short = sample.select(_VALUE.str.len_chars().max()).item() <= MAX_CATEGORY_LENGTH
    is_repeated = 2 * values["value"].n_unique() <= values.height
    is_small = values.height < MIN_CATEGORY_TEST_VALUES
    return "category" if is_short and (is_repeated or is_small) else "text"


def _is_relation(
    name: str, literal_type: str, values: pl.DataFrame, ids: pl.Series, policy: RelationPolicy
) -> bool:
    """Numbers are ids only under a name such as manager_id, and Booleans and prose never are."""
    if policy.known_ids is None or literal_type == "date":
        return False
    if literal_type == "number" and not re.fullmatch(ID_NAME_PATTERN, name):
        return False
    sample = _sample_values(values)["value"]
    if sample.is_in(ids.implode()).any() or policy.known_ids.is_in(sample.implode()).any():
        return True
    is_boolean = literal_type != "number" and column_types.is_truth_column(sample)
    is_prose = sample.str.count_matches(" ").sum() >= MAX_ID_WORD_COUNT * len(sample)
    return policy.includes_all and not is_boolean and not is_prose


def _warn_of_commas(values: pl.DataFrame, ids: pl.Series, description: str) -> None:
    unsplit = values.filter(_VALUE.str.contains(",") & ~_VALUE.is_in(ids.implode()))["value"]
    if len(unsplit):
        logger.warning(
            f"{description} has values with commas, such as {quote_cells([unsplit[0]])}, and each "
            "is read as one id; separate several values with | or ;"
        )


def _parse_literals(
    values: pl.DataFrame, literal_type: str, mapping: ColumnMapping, description: str
) -> pl.DataFrame:
    """Return `id` and the column `literal_type`, without the values that are not of that type."""
    texts = values["value"]
    if literal_type == "date":
        parsed = parse_dates(texts, mapping.settings.get("date_order"), description)
    elif literal_type == "number":
        parsed = _parse_numbers(values, mapping.settings.get("decimal_mark"), description)
    else:
        parsed = texts
    if parsed.has_nulls():
        logger.warning(
            f"{description} holds {literal_type}s, so {parsed.null_count():,} other values are "
            f"not read, such as {quote_cells([texts.filter(parsed.is_null())[0]])}"
        )
    return values.select("id", parsed.alias(literal_type)).drop_nulls()


def _parse_numbers(values: pl.DataFrame, decimal_mark: str | None, description: str) -> pl.Series:
    """If `decimal_mark` is None, it is the one under which more values are valid."""
    numbers = values.select(parse_quantity(_VALUE, mark).alias(mark) for mark in DECIMAL_MARKS)
    if decimal_mark is None:
        decimal_mark = min(DECIMAL_MARKS, key=lambda mark: numbers[mark].null_count())
        is_ambiguous = (numbers["point"] != numbers["comma"]) & values["value"].str.contains(",")
        if numbers["point"].null_count() == numbers["comma"].null_count() and is_ambiguous.any():
            raise FactfillError(
                f"{description} has numbers such as {values['value'].filter(is_ambiguous)[0]!r}, "
                "in which the comma is ambiguous; pass `columns='decimal_mark=point'` if it "
                "separates thousands, or `columns='decimal_mark=comma'`"
            )
    return numbers[decimal_mark]
