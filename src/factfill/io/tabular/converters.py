"""Conversions that the dialects apply to cells, as Polars expressions on strings."""

from collections.abc import Callable
from urllib.parse import unquote_plus

import polars as pl

type ColumnSelector = Callable[[str], pl.Expr]  # role -> its unconverted cells

_GAF_NEGATION_PATTERN = r"(?i)^not(?:\||$)|\|not$"
_GAF_DEFAULT_RELATIONS = {"F": "enables", "P": "involved_in", "C": "located_in"}
_HPO_RELATIONS = {
    "P": "has_phenotype",
    "I": "has_mode_of_inheritance",
    "C": "has_clinical_course",
    "M": "has_modifier",
    "H": "has_past_medical_history",
}
_HPO_ZERO_FREQUENCY_PATTERN = r"^(?:0+ ?/ ?\d+|0+(?:\.0+)? ?%|HP:0040285)$"  # the term is Excluded


def parse_max_probability(cell: pl.Expr) -> pl.Expr:
    """A NELL candidate has one probability for each source, as in `[0.75, 0.5]`."""
    probability = pl.element().str.strip_chars().cast(pl.Float64, strict=False)
    maximum = cell.str.extract(r"^\[(.*)\]$").str.split(",").list.eval(probability).list.max()
    return pl.coalesce(maximum.cast(pl.String), cell)


def extract_pattern_words(cell: pl.Expr) -> pl.Expr:
    """Extract the words from NELL's URL-encoded patterns, such as `arg2+founder+arg1`."""
    words = pl.element().str.extract(r"arg[12]\+(.+?)\+arg[12]").drop_nulls()
    joined = cell.str.split("%09").list.eval(words).list.unique(maintain_order=True).list.join("; ")
    return joined.replace("", None).map_elements(unquote_plus, pl.String)


def convert_quoted_list(cell: pl.Expr) -> pl.Expr:
    return cell.str.replace_all('"', "|", literal=True)


def convert_spaced_list(cell: pl.Expr) -> pl.Expr:
    return cell.str.replace_all(" +", "|")


def convert_labels(cell: pl.Expr) -> pl.Expr:
    """Convert Neo4j's `Person;Actor` and APOC's `:Person:Actor` to `Person|Actor`."""
    return cell.str.strip_prefix(":").str.replace_all("[:;]", "|")


def strip_language_tags(cell: pl.Expr) -> pl.Expr:
    """Convert KGTK's `'Paris'@fr` to `Paris`."""
    return cell.str.replace_all(r"(^|\|)'((?:[^'\\]|\\.)*)'@[a-zA-Z-]+", "${1}${2}")


def convert_string_score(cell: pl.Expr) -> pl.Expr:
    """STRING's downloads have integer scores up to 1000, and its website's exports fractions."""
    score = cell.cast(pl.Int64, strict=False)
    return pl.coalesce(pl.when(score > 1).then((score / 1000).round(3)).cast(pl.String), cell)


def convert_hpo_aspect(cell: pl.Expr) -> pl.Expr:
    """Convert the letter of an HPO subontology to a relation."""
    return cell.replace(_HPO_RELATIONS)


def extract_earliest_date(cell: pl.Expr) -> pl.Expr:
    """Extract the earliest date of a curation history, such as `HPO:ab[2021-06-21];HPO:...`."""
    return cell.str.extract_all(r"\d{4}-\d\d-\d\d").list.min()


def is_hpo_observed(select: ColumnSelector) -> pl.Expr:
    """Whether the frequency of a phenotype is other than zero, as in `0/5`."""
    return ~select("frequency").str.contains(_HPO_ZERO_FREQUENCY_PATTERN).fill_null(False)


def is_hpo_superseded(select: ColumnSelector) -> pl.Expr:
    """Whether one cohort lacks a phenotype that another row reports, which makes the fact true."""
    is_support = is_hpo_observed(select) & select("negated").is_null()
    return ~is_hpo_observed(select) & is_support.any().over(select("head"), select("tail"))


def compute_gaf_relation(select: ColumnSelector) -> pl.Expr:
    """Remove `NOT` from the qualifier. Before GAF 2.2, the aspect implied the relation."""
    qualifier = select("relation").str.replace(_GAF_NEGATION_PATTERN, "").replace("", None)
    return pl.coalesce(qualifier, select("aspect").replace(_GAF_DEFAULT_RELATIONS))


def compute_gaf_negation(select: ColumnSelector) -> pl.Expr:
    """Return "true" for a qualifier such as `NOT|enables`."""
    return select("relation").str.contains(_GAF_NEGATION_PATTERN).cast(pl.String)


def has_no_sssom_term(select: ColumnSelector) -> pl.Expr:
    """Whether a mapping only records that one side has no matching term."""
    pattern = r"^(?:sssom:|https://w3id\.org/sssom/)NoTermFound$"
    return select("head").str.contains(pattern) | select("tail").str.contains(pattern)
