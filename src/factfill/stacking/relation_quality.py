"""The MRR of each relation, and whether it clearly exceeds that of the frequency baseline."""

from typing import Any

import numpy as np
import polars as pl
from scipy.special import stdtrit

from factfill.array_types import FloatArray
from factfill.graph.degrees import DegreeIndex
from factfill.graph.triples import HEAD, TAIL
from factfill.graph.vocabulary import Vocabulary

MIN_TRUSTED_TRIPLES = 10
"""With fewer distinct ranked triples, a relation is reported as neither trusted nor untrusted."""
MIN_TRUSTED_MRR = 0.2
MIN_TRUSTED_GAIN = 0.05
"""The minimum MRR gain over the frequency baseline."""
SIGNIFICANCE_LEVEL = 0.01
"""Of the one-sided paired t-test of that gain."""


def summarize_by_relation(
    table: pl.DataFrame, degrees: DegreeIndex, relations: Vocabulary
) -> dict[str, Any]:
    """Return the `by_relation` report, by descending number of ranked triples.

    `table` has one row per query: the triple, its predicted `side`, and the reciprocal ranks
    `fused` and `frequency`.

    `gain` and `trusted` are for the side with fewer distinct entities. On the other side of an
    N-to-1 relation, a model beats frequency merely by ranking first the entities without a triple.
    """
    head_counts, tail_counts = degrees.side_sizes.reshape(-1, 2).T
    report = {}
    groups = table.partition_by("relation", as_dict=True)
    for (relation,), queries in sorted(groups.items(), key=lambda item: (-len(item[1]), item[0])):
        side = TAIL if tail_counts[relation] <= head_counts[relation] else HEAD
        # A triple that several splits hold out is one observation.
        pairs = queries.filter(side=side).group_by("head", "tail", maintain_order=True)
        model_values, baseline_values = (
            pairs.agg(pl.mean("fused", "frequency"))["fused", "frequency"].to_numpy().T
        )
        gains = model_values - baseline_values
        means = queries["fused", "frequency"].mean().row(0, named=True)
        is_trusted = None
        if len(gains) >= MIN_TRUSTED_TRIPLES:
            is_trusted = bool(
                means["fused"] > means["frequency"]
                and model_values.mean() >= MIN_TRUSTED_MRR
                and _is_gain_clear(gains)
            )
        report[relations.ids[relation]] = means | {
            "facts": len(queries) // 2,
            "gain": float(gains.mean()),
            "trusted": is_trusted,
        }
    return report


def _is_gain_clear(gains: FloatArray) -> bool:
    """Whether the mean of the paired `gains` is significant and reaches `MIN_TRUSTED_GAIN`."""
    standard_error = gains.std(ddof=1) / np.sqrt(len(gains))
    critical_value = stdtrit(len(gains) - 1, 1 - SIGNIFICANCE_LEVEL)
    return bool(gains.mean() >= max(MIN_TRUSTED_GAIN, critical_value * standard_error))
