"""The confidence of each row, from the columns that say how true it is."""

import logging
import re

import polars as pl

from factfill.errors import FactfillError
from factfill.io.tabular.cell_parsing import (
    DENIALS,
    FALSE_VALUES,
    TRUE_VALUES,
    has_value,
    parse_negation,
    parse_number,
    parse_truth,
)
from factfill.io.tabular.column_assignment import ColumnAssignment
from factfill.io.tabular.column_mapping import ColumnMapping
from factfill.io.tabular.column_names import normalize_column_name
from factfill.io.tabular.raw_table import RawTable, quote_cells
from factfill.io.tabular.row_validation import RowCheck, partition_rows

logger = logging.getLogger("factfill")

MIN_STORED_PROBABILITY = 0.5  # of a prediction, unless `columns` assigns the confidence
VERDICT_NAMES = ("judgedtrue", "verdict")  # a curator's column, which overrides a probability
AMBIGUOUS_CONFIDENCE_NAMES = ("score", "label", "truth")  # logged if they have no role
_DENIAL_PATTERN = rf"(?i)^(?:{'|'.join(DENIALS)})$|^not\|"
# Under these names, a wider range of values denies a row.
_STATUS_NAME_PATTERN = (
    r"status|qualifier|modifier|assertion|verdict|polarity|truth|negat|validity|^(?:rank|review)$"
)
_STATUS_DENIAL_PATTERN = (
    r"(?i)^(?:false|neg|negative|deprecated|absent|wrong|invalid|denied|not.(?:true|supported))$"
)
_NEGATION_NAME_PATTERN = r"(?i)neg|false|wrong|reject|invalid|incorrect|delet|retract"
_PREDICTION_STATUS_PATTERN = r"(?i)^(?:new|unknown|entailed|contradicted)\b"


def parse_confidence(columns: ColumnAssignment) -> tuple[pl.Expr, list[RowCheck]]:
    """Return the confidence, which is 0 for a negated or false row, and the checks on its cells."""
    cell = columns.select_role("confidence")
    is_percentage = "%" in columns.get_column_name("confidence")
    if is_percentage and columns.table.format == "xlsx":  # a cell that displays 90% stores 0.9
        is_percentage = columns.table.rows.select((parse_number(cell) > 1).any()).item()
    confidence = parse_number(cell, is_percentage)
    is_negated = parse_negation(columns.select_role("negated"))
    is_true = parse_truth(columns.select_role("truth"))
    checks = []
    if columns.has_role("confidence"):
        is_invalid = has_value(cell) & ~confidence.is_between(0, 1).fill_null(False)
        problem = "a confidence that is not a number from 0 to 1 or a percentage"
        checks.append(RowCheck.for_role(columns, "confidence", is_invalid, problem))
    if "status" in columns.roles:
        is_false = columns.select_role("status").str.to_lowercase() == "false"
        confidence = pl.when(is_false).then(0.0).otherwise(confidence)
    if columns.has_role("truth"):
        problem = "a value that is neither true nor false"
        checks.append(RowCheck.for_role(columns, "truth", is_true.is_null(), problem))
        true_confidence = None if _has_verdicts(columns) else confidence
        confidence = pl.when(is_true).then(true_confidence).otherwise(0.0)
    if columns.has_role("negated"):
        is_invalid = has_value(columns.select_role("negated")) & is_negated.is_null()
        problem = "a negated value that is neither true nor false"
        checks.append(RowCheck.for_role(columns, "negated", is_invalid, problem))
        confidence = pl.when(is_negated).then(0.0).otherwise(confidence)
    if {"negated", "truth"} <= columns.roles.keys():
        is_conflict = (is_true == is_negated) & (is_true | _has_verdicts(columns))
        problem = f"a value that contradicts {columns.describe_column('truth')}"
        checks.append(RowCheck.for_role(columns, "negated", is_conflict.fill_null(False), problem))
    return confidence, checks


def drop_unjudged_rows(rows: pl.DataFrame, columns: ColumnAssignment) -> pl.DataFrame:
    """Drop the rows that a curator left without a verdict."""
    if not _has_verdicts(columns):
        return rows
    unjudged_rows, rows = partition_rows(rows, ~has_value(columns.select_role("truth")))
    if unjudged_rows.height:
        logger.warning(
            f"{columns.table.source_name}: skipped {unjudged_rows.height:,} rows that have no "
            f"value in {columns.describe_column('truth')}"
        )
    return rows


def select_probable_rows(
    rows: pl.DataFrame, columns: ColumnAssignment, mapping: ColumnMapping
) -> pl.DataFrame:
    """Drop factfill's own predictions that have no probability, and raise for improbable ones."""
    has_probabilities = columns.dialect.has_predictions and "confidence" in columns.roles
    if not has_probabilities or _has_verdicts(columns):
        return rows
    source_name = columns.table.source_name
    probability = parse_number(columns.select_role("confidence"))
    is_prediction = columns.select_role("status").str.contains(_PREDICTION_STATUS_PATTERN)
    is_prediction = is_prediction.fill_null("status" not in columns.roles)
    improbable_rows = rows.filter(is_prediction & (probability < MIN_STORED_PROBABILITY))
    if improbable_rows.height and "confidence" not in mapping.roles:
        raise FactfillError(
            f"{source_name} holds factfill's predictions, and {improbable_rows.height:,} of them "
            f"have a probability below {MIN_STORED_PROBABILITY}, such as "
            f"{quote_cells([cell or '' for cell in improbable_rows.row(0)[1:]])}; remove them, "
            "or add a column judged_true with your verdicts, or pass "
            "`columns='confidence=probability'` to store each with its probability"
        )
    unscored_rows, rows = partition_rows(rows, is_prediction & probability.is_null())
    if unscored_rows.height:
        logger.warning(
            f"{source_name}: skipped {unscored_rows.height:,} predictions that have no "
            "probability; to store one as a fact, put true in a column judged_true"
        )
    return rows


def check_unread_columns(columns: ColumnAssignment, mapping: ColumnMapping) -> None:
    """Raise if a column without a role denies rows, and warn if it may say how true they are."""
    table = columns.table
    names = pl.Series(list(map(normalize_column_name, table.header or [])), dtype=pl.String)
    if "withdrawnid" in names:
        raise FactfillError(
            f"{table.source_name} has the column 'withdrawn_id', so it is a history of verdicts, "
            "some of which were changed later; list the verdicts without `history`"
        )
    if mapping.positions or {"truth", "negated"} & mapping.roles:
        return
    is_status = names.str.contains(_STATUS_NAME_PATTERN)
    has_confidence = not {"confidence", "truth"}.isdisjoint([*columns.roles, *mapping.roles])
    may_have_truth = not columns.has_role("truth") and not columns.dialect.has_predictions
    for index, name in enumerate(table.header or []):
        is_own_status = index == columns.roles.get("status")  # of which only `false` is read
        if index in columns.roles.values() and not is_own_status:
            continue
        pattern = _DENIAL_PATTERN
        pattern += f"|{_STATUS_DENIAL_PATTERN}" if is_status[index] and not is_own_status else ""
        cells = table.get_column(index)
        if len(denials := cells.str.contains(pattern).arg_true()):
            raise FactfillError(
                f"{table.format_location(denials[0])} has {cells[denials[0]]!r} in the column "
                f"{name!r}, which may mean that the row is false; if so, "
                f"{_suggest_truth_role(cells, name)}, and if not, pass `columns='truth=-'`"
            )
        if names[index] in AMBIGUOUS_CONFIDENCE_NAMES and not has_confidence and cells.count():
            logger.warning(
                f"{table.source_name}: the column {name!r} is not read; if it is the confidence "
                f"of each fact, pass `columns='confidence={names[index]}'`"
            )
        elif name and may_have_truth and _has_both_truth_values(table, index):
            is_negation = re.search(_NEGATION_NAME_PATTERN, name)
            meaning, role = ("false", "negated") if is_negation else ("true", "truth")
            logger.warning(
                f"{table.source_name}: the column {name!r} is not read; if it says whether each "
                f"fact is {meaning}, pass `columns='{role}={name}'`"
            )


def _has_both_truth_values(table: RawTable, column_index: int) -> bool:
    sample = table.sample_column(column_index).to_frame()
    truth_values = sample.select(parse_truth(pl.first())).to_series()
    is_mostly_boolean = 4 * truth_values.null_count() <= len(truth_values)
    return is_mostly_boolean and set(truth_values) >= {True, False}


def _suggest_truth_role(cells: pl.Series, name: str) -> str:
    """Return advice that works for all of `cells`."""
    values, cell = cells.unique().to_frame(), pl.first()
    if values.select(parse_truth(cell).is_not_null().all()).item():
        return f"pass `columns='truth={name}'`"
    is_word = ~cell.str.to_lowercase().is_in([*TRUE_VALUES, *FALSE_VALUES])
    is_valid = ~has_value(cell) | (is_word & parse_negation(cell).is_not_null())
    if values.select(is_valid.all()).item():
        return f"pass `columns='negated={name}'`"
    return "replace that column with a column is_true of true and false"


def _has_verdicts(columns: ColumnAssignment) -> bool:
    return normalize_column_name(columns.get_column_name("truth")) in VERDICT_NAMES
