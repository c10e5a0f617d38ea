"""Conversion of the statements whose tail is a literal to entity attributes and typed literals."""

import polars as pl

from factfill.graph.literals import LITERAL_SCHEMA
from factfill.io.tabular.date_parsing import parse_dates
from factfill.io.tabular.terms import LITERAL_PATTERN

# Predicates and datatypes are matched by the lowercased local name of their IRI.
NAME_PREDICATES = ["label", "preflabel", "name", "title", "iao_0000111"]  # in priority order
NAME_PART_PATTERNS = ["^(given|first)_?name$", "^((family|last)_?name|surname)$"]
ALIAS_PATTERN = r"^(altlabel|hiddenlabel|alternatename|alias|has\w*synonym|iao_0000118)$"
DEFINITION_PREDICATES = ["definition", "iao_0000115"]  # these come first in a description
NUMBER_DATATYPE_PATTERN = r"^(decimal|double|float|\w*(integer|int|long|short|byte))$"
DATE_DATATYPES = ["date", "datetime", "datetimestamp", "gyear", "gyearmonth"]
POINT_PATTERN = r"(?i)^point ?\((?P<longitude>\S+) (?P<latitude>\S+)\)$"
MAX_CATEGORY_LENGTH = 50  # characters

_TEXT = pl.col("text")
_PREDICATE = pl.col("predicate")
_IS_NAME = _PREDICATE.is_in(NAME_PREDICATES)
_IS_ALIAS = _PREDICATE.str.contains(ALIAS_PATTERN)
_IS_NAME_PART = _PREDICATE.str.contains("|".join(NAME_PART_PATTERNS))


def parse_literal_statements(statements: pl.DataFrame) -> tuple[pl.LazyFrame, pl.LazyFrame]:
    """Return the `ENTITY_COLUMNS` and the `LITERAL_SCHEMA` rows that `statements` give."""
    literals = statements.select(
        pl.col("tail").str.extract_groups(LITERAL_PATTERN).struct.unnest(),
        id="head",
        attribute="relation",
        predicate=_extract_local_name(pl.col("relation")),
    ).with_columns(_TEXT.str.strip_chars(), _extract_local_name(pl.col("datatype")))
    datatype = pl.col("datatype")
    number = _TEXT.cast(pl.Float64, strict=False)
    date_texts = literals.select(pl.when(datatype.is_in(DATE_DATATYPES)).then(_TEXT)).to_series()
    literals = literals.with_columns(
        number=pl.when(datatype.str.contains(NUMBER_DATATYPE_PATTERN) & number.is_finite()).then(
            number
        ),
        date=parse_dates(date_texts, None, "a literal of type date"),
        category=pl.when(datatype == "boolean").then(_TEXT.replace({"1": "true", "0": "false"})),
    ).filter(_TEXT != "")
    has_typed_value = pl.any_horizontal(pl.col("number", "date", "category").is_not_null())
    is_point = _TEXT.str.contains(POINT_PATTERN)
    is_text = _IS_NAME | _IS_ALIAS | ~(has_typed_value | is_point)
    texts, values = literals.lazy().filter(is_text), literals.lazy().filter(~is_text)
    typed_frames = [
        values.filter(has_typed_value),
        *_split_points(values.filter(is_point)),
        _find_categories(texts),
    ]
    typed_literals = pl.concat(frame.select(LITERAL_SCHEMA.names()) for frame in typed_frames)
    return _aggregate_texts(texts), typed_literals


def _extract_local_name(iri: pl.Expr) -> pl.Expr:
    return iri.str.extract(r"([^/#:]*)$").str.to_lowercase()


def _split_points(points: pl.LazyFrame) -> list[pl.LazyFrame]:
    coordinates = _TEXT.str.extract_groups(POINT_PATTERN).struct
    return [
        points.with_columns(
            attribute=pl.col("attribute") + f".{axis}",
            number=coordinates[axis].cast(pl.Float64, strict=False),
        ).drop_nulls("number")
        for axis in ("latitude", "longitude")
    ]


def _find_categories(texts: pl.LazyFrame) -> pl.LazyFrame:
    """An attribute is categorical if its values are short, and occur twice on average."""
    is_categorical = (2 * _TEXT.n_unique() <= pl.len()) & (
        _TEXT.str.len_chars().max() <= MAX_CATEGORY_LENGTH
    )
    return (
        texts.filter(~(_IS_NAME | _IS_ALIAS | _IS_NAME_PART))
        .filter(is_categorical.over("attribute"))
        .with_columns(category=_TEXT)
    )


def _aggregate_texts(texts: pl.LazyFrame) -> pl.LazyFrame:
    """The label with the highest priority is the name, or else the given and the family name.

    The other labels are aliases, and the remaining texts form the description. English and
    untagged texts come first.
    """
    priorities = [*NAME_PREDICATES, *DEFINITION_PREDICATES]
    label = _TEXT.filter("is_name").first()
    name_parts = [_TEXT.filter(_PREDICATE.str.contains(p)).first() for p in NAME_PART_PATTERNS]
    return (
        texts.with_columns(
            is_non_english=~pl.col("language").fill_null("en").str.contains("(?i)^en(-|$)"),
            priority=_PREDICATE.replace_strict(
                priorities, range(len(priorities)), default=len(priorities)
            ),
            is_name=_IS_NAME,
            is_label=_IS_NAME | _IS_ALIAS,
            is_description=~(_IS_NAME | _IS_ALIAS | _IS_NAME_PART),
        )
        .sort("id", "is_non_english", "priority", "predicate", "text")  # RDF is unordered
        .group_by("id", maintain_order=True)
        .agg(
            label=label,
            full_name=pl.concat_str(name_parts, separator=" ", ignore_nulls=True),
            aliases=_TEXT.filter(pl.col("is_label") & _TEXT.ne_missing(label)),
            description=_TEXT.filter("is_description").unique(maintain_order=True),
        )
        .select(
            "id",
            name=pl.coalesce("label", pl.col("full_name").replace("", None)),
            aliases="aliases",
            description=pl.col("description").list.join("\n").replace("", None),
            type=pl.lit(None, pl.String),
        )
    )
