"""Features from the confidences of neighboring triples: same relation, entity or entity pair."""

import numpy as np

from factfill.array_types import FloatArray, IntArray, State
from factfill.features.columns import Features, FeatureSpec, build_features
from factfill.features.context import FeatureContext, FitOptions
from factfill.features.extractor import FeatureExtractor
from factfill.graph.adjacency import add_inverse_edges
from factfill.graph.degrees import compute_side_keys
from factfill.graph.indexes import AnswerIndex
from factfill.graph.triples import HEAD, RELATION, TAIL
from factfill.runtime.sorted_arrays import find_sorted_keys

RELATION_ESTIMATE = FeatureSpec("relation_mean")
ENTITY_ESTIMATE = FeatureSpec("entity_estimate")
PAIR_ESTIMATE = FeatureSpec("pair_estimate")
"""Direct estimates of a triple's confidence: from its relation alone, from its entities too, and
from the other triples on its entity pair."""

_SHRINKAGE_COUNT = 5
_BACKFITTING_ITERATIONS = 4
_TRIPLE_BATCH_SIZE = 1 << 16
_MIN_VARIANCE = 1e-4
"""Added to variances, which are 0 where all confidences are equal."""

type _Columns = dict[str, FloatArray]
type _Grouping = tuple[str, int]


class ConfidenceFeatures(FeatureExtractor):
    name = "confidences"

    def __init__(self, context: FeatureContext, state: State) -> None:
        super().__init__(context, state)
        graph = context.graph
        self.statistics = ConfidenceStatistics(
            graph.triples, graph.positives.confidence, graph.shape.relation_count
        )

    @classmethod
    def is_applicable(cls, context: FeatureContext, options: FitOptions) -> bool:
        return context.graph.positives.frame["confidence"].count() > 0

    def compute_features(self, triples: IntArray) -> Features:
        return self.statistics.compute_features(triples)


class ConfidenceStatistics:
    """Statistics of the `confidence` of `triples`. Triples with NaN are ignored."""

    def __init__(self, triples: IntArray, confidence: FloatArray, relation_count: int) -> None:
        has_confidence = ~np.isnan(confidence)
        triples = triples[has_confidence]
        confidence = confidence[has_confidence].astype(np.float64)
        relations = triples[:, RELATION]
        self._counts = np.bincount(relations, minlength=relation_count)
        self._means, self._variances = _estimate_moments(relations, confidence, self._counts)
        self._groups = _fit_groups(triples, confidence, confidence - self._means[relations])
        self._parallel_edges = _ParallelEdges(triples, confidence, self._means, self._variances)

    def compute_features(self, triples: IntArray) -> Features:
        relations = triples[:, RELATION]
        features: Features = {
            RELATION_ESTIMATE: self._means[relations],
            FeatureSpec("relation_std"): np.sqrt(self._variances[relations]),
            FeatureSpec("relation_log_count"): np.log1p(self._counts[relations]),
            ENTITY_ESTIMATE: self._means[relations],
        }
        for (prefix, side), keys in _compute_group_keys(triples).items():
            columns = self._groups[prefix, side].lookup_rows(keys)
            features[ENTITY_ESTIMATE] += columns["effect"]
            features |= build_features(side, **_add_prefix(prefix, columns))
        return features | self._parallel_edges.compute_features(triples)


class _KeyedTable:
    """`columns` with one row for each of the sorted `keys`, and zeros for any other key."""

    def __init__(self, keys: IntArray, columns: _Columns) -> None:
        self._keys = keys
        self._columns = {name: np.append(column, 0) for name, column in columns.items()}

    def lookup_rows(self, keys: IntArray) -> _Columns:
        rows = find_sorted_keys(self._keys, keys)
        return {name: column[rows] for name, column in self._columns.items()}


class _ParallelEdges:
    """Predicts a triple's confidence from those of the other edges between its entities.

    For each edge type and relation that share entity pairs, a linear regression predicts the
    relation's confidence from the edge's. Its error distinguishes an inverse relation that repeats
    the confidence from a relation that merely co-occurs.
    """

    def __init__(
        self, triples: IntArray, confidence: FloatArray, means: FloatArray, variances: FloatArray
    ) -> None:
        is_not_loop = triples[:, HEAD] != triples[:, TAIL]
        triples, confidence = triples[is_not_loop], confidence[is_not_loop]
        self._means, self._variances = means, variances
        edges = add_inverse_edges(triples, len(means))
        self._edge_types = edges[:, RELATION].astype(np.int64)
        self._edge_confidence = np.tile(confidence, 2)
        edges[:, RELATION] = np.arange(len(edges))
        self._edges_by_pair = AnswerIndex(edges, RELATION)
        self._regressions = self._fit_regressions(triples, confidence)

    def compute_features(self, triples: IntArray) -> Features:
        count, means = len(triples), self._means[triples[:, RELATION]]
        indices, rules, confidence = self._find_edges(triples)
        regression = self._regressions.lookup_rows(rules)
        shifts = regression["intercept"] + regression["slope"] * (confidence - means[indices])
        # Parallel edges are correlated, so one precise edge should outweigh many imprecise ones.
        weights = regression["precision"] ** 2
        weight_sums = 1 + np.bincount(indices, weights, count)
        features: Features = {
            PAIR_ESTIMATE: means + np.bincount(indices, weights * shifts, count) / weight_sums
        }

        is_inverse = rules >= len(self._means) ** 2
        for prefix, mask in {"forward": ~is_inverse, "backward": is_inverse}.items():
            columns = _aggregate_confidences(indices[mask], confidence[mask], count)
            features |= build_features(**_add_prefix(prefix, columns))

        best = np.lexsort((-weights, indices))[np.diff(indices, prepend=-1) > 0]
        best_edge = {
            "confidence": confidence,
            "shift": shifts,
            "slope": regression["slope"],
            "log_weight": np.log1p(weights),
        }
        for name, values in best_edge.items():
            spec = FeatureSpec(f"best_edge_{name}")
            features[spec] = np.bincount(indices[best], values[best], count)
        return features

    def _find_edges(self, triples: IntArray) -> tuple[IntArray, IntArray, FloatArray]:
        """For each parallel edge: an index into `triples`, a rule key and the edge's confidence.

        A rule key is edge type · relation count + relation.
        """
        indices, edges = self._edges_by_pair.find_answers(triples)
        edge_types, relations = self._edge_types[edges], triples[indices, RELATION]
        is_other = edge_types != relations
        rules = edge_types * len(self._means) + relations
        return indices[is_other], rules[is_other], self._edge_confidence[edges[is_other]]

    def _fit_regressions(self, triples: IntArray, confidence: FloatArray) -> _KeyedTable:
        """Fit ridge regressions, with both confidences centered on the relation's mean."""
        batch_sums = []
        for rows in np.array_split(np.arange(len(triples)), 1 + len(triples) // _TRIPLE_BATCH_SIZE):
            indices, rules, edge_confidence = self._find_edges(triples[rows])
            means = self._means[rules % len(self._means)]
            x, y = edge_confidence - means, confidence[rows][indices] - means
            moments = np.array([np.ones_like(x), x, y, x * x, x * y, y * y])
            batch_sums.append(_sum_by_key(rules, moments))
        keys, sums = zip(*batch_sums, strict=True)
        rules, (pair_counts, x, y, xx, xy, yy) = _sum_by_key(np.concatenate(keys), np.hstack(sums))
        n = pair_counts + 1  # a pseudo-observation at the origin shrinks the intercept
        variances = self._variances[rules % len(self._means)]
        xx, xy, yy = xx - x * x / n, xy - x * y / n, yy - y * y / n
        slopes = xy / (xx + variances)
        # Each of the two parameters costs one squared error as large as the relation's variance.
        errors = (yy - 2 * slopes * xy + slopes**2 * xx + 2 * variances) / n
        return _KeyedTable(
            rules,
            {"slope": slopes, "intercept": (y - slopes * x) / n, "precision": variances / errors},
        )


def _estimate_moments(
    relations: IntArray, confidence: FloatArray, counts: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Return each relation's mean and variance, shrunk towards the global ones."""
    relation_count = len(counts)
    if not len(confidence):
        return np.ones(relation_count), np.full(relation_count, _MIN_VARIANCE)
    global_mean = confidence.mean()
    effects = np.bincount(relations, confidence - global_mean, relation_count)
    effects /= np.maximum(counts, 1)
    residuals = confidence - global_mean - effects[relations]
    squared_errors = np.bincount(relations, residuals**2, relation_count)
    degrees_of_freedom = np.maximum(counts.sum() - np.count_nonzero(counts), 1)
    within = squared_errors.sum() / degrees_of_freedom + _MIN_VARIANCE
    between = np.mean(effects[counts > 0] ** 2)
    means = global_mean + effects * counts * between / (counts * between + within)
    return means, (squared_errors + _SHRINKAGE_COUNT * within) / (counts + _SHRINKAGE_COUNT)


def _compute_group_keys(triples: IntArray) -> dict[_Grouping, IntArray]:
    """Key `triples` by their head or their tail, over all relations or within their own."""
    by_entity = {("entity", side): triples[:, side].astype(np.int64) for side in (HEAD, TAIL)}
    return by_entity | {
        ("entity_relation", side): compute_side_keys(triples, side) for side in (HEAD, TAIL)
    }


def _fit_groups(
    triples: IntArray, confidence: FloatArray, residuals: FloatArray
) -> dict[_Grouping, _KeyedTable]:
    """Aggregate each group. Each `effect` is from backfitting a ridge regression of `residuals`."""
    groups = {
        grouping: np.unique(keys, return_inverse=True, return_counts=True)
        for grouping, keys in _compute_group_keys(triples).items()
    }
    effects = {grouping: np.zeros(len(keys)) for grouping, (keys, _, _) in groups.items()}
    for _ in range(_BACKFITTING_ITERATIONS):
        for grouping, (_, members, counts) in groups.items():
            residuals = residuals + effects[grouping][members]
            effects[grouping] = np.bincount(members, residuals) / (counts + _SHRINKAGE_COUNT)
            residuals -= effects[grouping][members]
    return {
        grouping: _KeyedTable(
            keys,
            _aggregate_confidences(members, confidence, len(keys)) | {"effect": effects[grouping]},
        )
        for grouping, (keys, members, _) in groups.items()
    }


def _aggregate_confidences(groups: IntArray, confidence: FloatArray, group_count: int) -> _Columns:
    """Return each group's size, mean and maximum, which are 0 for an empty group."""
    counts = np.bincount(groups, minlength=group_count)
    means = np.bincount(groups, confidence, group_count) / np.maximum(counts, 1)
    maxima = np.zeros(group_count)
    np.maximum.at(maxima, groups, confidence)
    return {"log_count": np.log1p(counts), "mean": means, "max": maxima}


def _sum_by_key(keys: IntArray, rows: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return the distinct `keys`, and the sum of each of `rows` for each of them."""
    keys, groups = np.unique(keys, return_inverse=True)
    return keys, np.array([np.bincount(groups, row, len(keys)) for row in rows])


def _add_prefix(prefix: str, columns: _Columns) -> _Columns:
    return {f"{prefix}_{name}": values for name, values in columns.items()}
