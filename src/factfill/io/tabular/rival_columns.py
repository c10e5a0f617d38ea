"""Selection among the columns of a header whose names could fill the same role."""

import logging
from collections.abc import Collection

from factfill.errors import FactfillError
from factfill.io.tabular import column_types
from factfill.io.tabular.column_names import (
    LETTER_PAIRS,
    STRONG_STEM_PAIRS,
    TRIPLE_ROLE_NAMES,
    WEAK_NAMES,
    WEAK_STEM_PAIRS,
    RoleNames,
    normalize_column_name,
)
from factfill.io.tabular.raw_table import RawTable

logger = logging.getLogger("factfill")

_SIDES = ("head", "tail")
_STEM_PAIRS = [*STRONG_STEM_PAIRS, *WEAK_STEM_PAIRS, *LETTER_PAIRS]
_INTERVAL_NAMES = ("start", "end", "from", "to")


def resolve_rivals(
    table: RawTable, role_names: RoleNames, fixed_roles: Collection[str]
) -> RoleNames:
    """Narrow `role_names` to one column of `table` per role, or raise if nothing decides.

    The names of `fixed_roles`, which the user or a dialect chose, are kept.
    """
    header = table.header or []
    indices = {normalize_column_name(name): i for i, name in reversed(list(enumerate(header)))}
    used_names = {
        name for role in fixed_roles for name in [n for n in role_names[role] if n in indices][:1]
    }
    resolved = dict(role_names)
    for role in (role for role in (*_SIDES, *WEAK_NAMES) if role not in fixed_roles):
        names = [name for name in role_names[role] if name in indices and name not in used_names]
        if role in _SIDES:
            names = _select_endpoint_names(table, _SIDES.index(role), names, indices)
        elif strong_names := [name for name in names if name not in WEAK_NAMES[role]]:
            # `predicate` overrides `relation`, as in KGX, and `judged_true` any other column.
            has_priority = role in ("relation", "date") or "judgedtrue" in strong_names
            names = strong_names[:1] if has_priority else strong_names
        else:
            names = [name for name in names if _has_plausible_values(table, role, indices[name])]
        # Graph readers add `:TYPE` as a default for edges that have no relation attribute.
        names = [name for name in names if name != ":type"] or names
        if len(names) > 1:
            first, second = (header[indices[name]] for name in names[:2])
            raise FactfillError(
                f"{table.source_name} has the columns {first!r} and {second!r}, and either could "
                f"be the {role}; pass `columns='{role}={first}'` or `columns='{role}={second}'`"
            )
        resolved[role] = names
        used_names.update(names)
    return resolved


def _has_plausible_values(table: RawTable, role: str, column_index: int) -> bool:
    """Whether the values of a column confirm `role`, which its name only suggests."""
    sample = table.sample_column(column_index)
    if role == "relation":
        is_label = normalize_column_name((table.header or [])[column_index]) == "label"
        return len(sample) > 0 and not (is_label and column_types.is_truth_column(sample))
    if role == "date":
        return column_types.is_date_column(sample, allow_numbers=True)
    if role != "confidence":
        return column_types.is_truth_column(sample, min_fraction=0.5)  # the rest are invalid rows
    if column_types.is_probability_column(table.get_column(column_index)):
        return True
    logger.warning(
        "%s: %s has values that are not from 0 to 1, so it is no confidence and is not read",
        table.source_name,
        table.describe_column(column_index),
    )
    return False


def _select_endpoint_names(
    table: RawTable, side: int, names: list[str], indices: dict[str, int]
) -> list[str]:
    """Return the best of `names` for the head (`side` 0) or the tail, or all that are rivals.

    A name is better if it is strong, or if the header has its counterpart, as `to` is to `from`.
    """
    if len(names) < 2:
        return names
    suffixed_names = [name for name in names if name not in TRIPLE_ROLE_NAMES[_SIDES[side]]]
    if suffixed_names:  # with unknown suffixes, as in `subject_mesh` and `subject_score`
        return suffixed_names
    merits_by_stem: dict[str, tuple[str, set[str]]] = {}
    for name in names:
        sample = table.sample_column(indices[name])
        if name in _INTERVAL_NAMES and column_types.is_date_column(sample, allow_numbers=True):
            continue
        pairs = [pair for pair in _STEM_PAIRS if name.startswith(pair[side])]
        stem = pairs[0][side] if pairs else name
        merits = {"strong"} if not pairs or pairs[0] in STRONG_STEM_PAIRS else set()
        if any(pair[1 - side] + name.removeprefix(pair[side]) in indices for pair in pairs):
            merits.add("paired")
        # Names with one stem, such as `subject` and `subject_id`, denote the same entity.
        if stem not in merits_by_stem or merits > merits_by_stem[stem][1]:
            merits_by_stem[stem] = (name, merits)
    candidates = merits_by_stem.values()
    best = [name for name, merits in candidates if not any(merits < m for _, m in candidates)]
    return best or names
