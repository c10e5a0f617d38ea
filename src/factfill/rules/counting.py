"""Support and pair counts of rule bodies, within a step budget.

A step is one traversed edge. If the budget of a body runs out, its counts are those of a random
sample of source entities.
"""

from typing import NamedTuple

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.graph.adjacency import AdjacencyIndex, allocate_path_buffer
from factfill.rules.confidence import SMOOTHING_COUNT
from factfill.runtime.jit import kernel
from factfill.runtime.sorted_arrays import argsort_rows, mark_run_starts, sort_rows

MIN_STEP_BUDGET = 10_000
_MAX_STEP_BUDGET = 500_000
_STEPS_PER_TRIPLE = 20


def compute_step_budget(triple_count: int) -> int:
    """Return the step budget of one rule for a relation that has `triple_count` triples."""
    return min(max(_STEPS_PER_TRIPLE * triple_count, MIN_STEP_BUDGET), _MAX_STEP_BUDGET)


def generate_shuffle_keys(count: int) -> IntArray:
    """Return `count` random sort keys from a fixed seed."""
    return np.random.default_rng(0).integers(1 << 16, size=count, dtype=np.uint16)


class RuleCounts(NamedTuple):
    """The counts of some rule bodies for one relation."""

    support: IntArray
    """Per body, the matching entity pairs that the relation also connects."""
    pair_counts: IntArray
    """Per body, all matching entity pairs."""
    novel_pairs: IntArray
    """[n, 3]: head, tail and body index of the first matches that the relation does not connect."""

    @property
    def confidence(self) -> FloatArray:
        """The smoothed confidence of each body."""
        return self.support / (self.pair_counts + SMOOTHING_COUNT)


class RuleCounter:
    """Matches each body from the entities with its first edge type, in a fixed random order."""

    def __init__(self, adjacency: AdjacencyIndex) -> None:
        self._adjacency = adjacency
        entities = np.arange(adjacency.entity_count, dtype=np.int32)
        sources = np.repeat(entities, np.diff(adjacency.offsets))
        is_run_start = mark_run_starts(sources) | mark_run_starts(adjacency.edge_types)
        sources, edge_types = sources[is_run_start], adjacency.edge_types[is_run_start]
        shuffle_keys = generate_shuffle_keys(len(edge_types))
        edge_types, _, self._sources = sort_rows(edge_types, shuffle_keys, sources)
        type_bounds = np.arange(2 * adjacency.relation_count + 1, dtype=np.int32)
        self._source_offsets = np.searchsorted(edge_types, type_bounds)

    def count_pairs(
        self,
        relation: int,
        bodies: IntArray,
        step_budget: IntArray | int,
        max_novel_count: int = 0,
    ) -> RuleCounts:
        """Count the entity pairs that match each of `bodies`, and those that `relation` connects.

        `step_budget` is per body. If `max_novel_count` is positive, novel pairs are collected in
        the order of `bodies`, and counting stops when there are that many.
        """
        support, pair_counts = np.zeros((2, len(bodies)), np.int64)
        counts = RuleCounts(support, pair_counts, np.empty((max_novel_count, 3), np.int32))
        if max_novel_count:
            body_order: IntArray = np.arange(len(bodies))
            is_group_start = mark_run_starts(body_order)
        else:
            # Bodies with the same first edge type share a source's edges while they are cached.
            body_order = argsort_rows(bodies[:, 0])
            is_group_start = mark_run_starts(bodies[body_order, 0])
        novel_count = _count_pairs(
            self._adjacency,
            self._source_offsets,
            self._sources,
            relation,
            np.ascontiguousarray(bodies),
            body_order,
            np.append(np.flatnonzero(is_group_start), len(body_order)),
            np.full(len(bodies), step_budget, np.int64),
            np.zeros((len(self._adjacency.offsets), 2), np.int32),
            allocate_path_buffer(),
            counts,
        )
        return counts._replace(novel_pairs=counts.novel_pairs[:novel_count])


@kernel
def _count_pairs(
    adjacency: AdjacencyIndex,
    source_offsets: IntArray,
    sources: IntArray,
    relation: int,
    bodies: IntArray,
    body_order: IntArray,
    group_offsets: IntArray,
    step_budgets: IntArray,
    stamps: IntArray,
    paths: IntArray,
    counts: RuleCounts,
) -> int:
    """Fill `counts` and return the number of novel pairs.

    `group_offsets` divides `body_order` into groups that share their first edge type. A body
    whose entry of `step_budgets` is exhausted is swap-removed from its group. `stamps`
    [entities, 2] holds two entity sets, each cleared by incrementing its stamp: the targets of the
    current body, and the tails that `relation` gives the current source.
    """
    target_stamps, tail_stamps = stamps[:, 0], stamps[:, 1]
    body_stamp = source_stamp = novel_count = 0
    for group in range(len(group_offsets) - 1):
        edge_type = bodies[body_order[group_offsets[group]], 0]
        group_stop = group_offsets[group + 1]
        for source in sources[source_offsets[edge_type] : source_offsets[edge_type + 1]]:
            if group_stop == group_offsets[group]:
                break
            start, stop = adjacency.find_edges(source, relation)
            source_stamp += 1
            for i in range(group_stop - 1, group_offsets[group] - 1, -1):
                rule = body_order[i]
                body_stamp += 1
                pair_count = support = 0
                path_count, step_count = adjacency.enumerate_paths(source, bodies[rule], paths)
                if (
                    path_count
                    and stop > start
                    and tail_stamps[adjacency.targets[start]] != source_stamp
                ):
                    for edge in range(start, stop):
                        tail_stamps[adjacency.targets[edge]] = source_stamp
                for path in range(path_count):
                    target = np.uint32(paths[path, 0])
                    is_new = target_stamps[target] != body_stamp
                    target_stamps[target] = body_stamp
                    pair_count += is_new
                    support += is_new & (tail_stamps[target] == source_stamp)
                    if len(counts.novel_pairs) and is_new and tail_stamps[target] != source_stamp:
                        row = counts.novel_pairs[novel_count]
                        row[0], row[1], row[2] = source, target, rule
                        novel_count += 1
                        if novel_count == len(counts.novel_pairs):
                            return novel_count
                counts.pair_counts[rule] += pair_count
                counts.support[rule] += support
                step_budgets[rule] -= step_count + 1 + (stop - start if path_count else 0)
                if step_budgets[rule] <= 0:
                    group_stop -= 1
                    body_order[i] = body_order[group_stop]
    return novel_count
