"""The positive-unlabeled classifier: the odds that a candidate is a held-out triple."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from factfill.array_types import BoolArray, FloatArray, IntArray, State
from factfill.calibration.class_prior import DEFAULT_MISSING_SHARE, estimate_missing_share
from factfill.calibration.out_of_fold import OutOfFoldPredictions
from factfill.calibration.sampling import draw_importance_sample
from factfill.graph.indexes import TripleSet
from factfill.graph.inverse_relations import invert_triples
from factfill.graph.splits import DataSplit
from factfill.graph.triples import RELATION
from factfill.stacking.mlp import MLPEnsemble
from factfill.stacking.mlp_training import TrainingSchedule
from factfill.stacking.split_context import SplitContext
from factfill.stacking.training_set import FOLD_COUNT, IGNORED_OFFSET, TrainingSet

MIN_HELD_OUT_TRIPLES = 100
"""With fewer over all splits, proposals have an order but no probability."""

_BATCH_SIZE = 512
_EPOCHS = 20


@dataclass(frozen=True, eq=False)
class PUClassifier:
    """Its logits are for a hold-out as large as the graph, whatever rate a split used."""

    network: MLPEnsemble | None
    uncalibrated_relations: IntArray
    """The relations that the hold-out underrepresents. They get no probability."""
    held_out_count: int
    pool_size: int
    pool_recall: float | None
    missing_share: float = DEFAULT_MISSING_SHARE
    """The class prior to use unless the user gives one."""
    is_share_estimated: bool = False
    max_confidence: float = 1.0
    """Of the known triples. The network's targets are relative to it."""

    def get_state(self) -> State:
        """Return everything but the `network`, which is stored as its own group."""
        return {
            "uncalibrated_relations": self.uncalibrated_relations,
            "held_out_count": self.held_out_count,
            "pool_size": self.pool_size,
            "pool_recall": self.pool_recall,
            "missing_share": self.missing_share,
            "is_share_estimated": self.is_share_estimated,
            "max_confidence": self.max_confidence,
        }

    @classmethod
    def from_state(cls, state: State, network: MLPEnsemble | None) -> Self:
        return cls(
            network,
            state["uncalibrated_relations"],
            state["held_out_count"],
            state["pool_size"],
            state["pool_recall"],
            state["missing_share"],
            state["is_share_estimated"],
            state["max_confidence"],
        )


class _RowMetadata(NamedTuple):
    is_held_out: BoolArray
    is_in_pool: BoolArray
    importance_weights: FloatArray
    relative_confidence: FloatArray


def fit_pu_classifier(
    contexts: Sequence[SplitContext], max_steps: int, seed: int, threads: int
) -> tuple[PUClassifier, dict[str, Any]]:
    """Fit on `contexts`, which have pools. Also return the `reliability` and `curve` reports."""
    main_split, pool = contexts[0].split, contexts[0].pool
    assert pool
    is_recalled = TripleSet.from_triples(pool.triples).contains(
        main_split.leakage_free_validation.triples
    )
    classifier = PUClassifier(
        network=None,
        uncalibrated_relations=main_split.uncalibrated_relations,
        held_out_count=sum(len(context.split.leakage_free_validation) for context in contexts),
        pool_size=len(pool.triples),
        pool_recall=float(is_recalled.mean()) if len(is_recalled) else None,
    )
    if classifier.held_out_count < MIN_HELD_OUT_TRIPLES:
        return classifier, {}

    rng = np.random.default_rng(seed)
    max_confidence = float(main_split.get_confidences(main_split.known_triples).max())
    batches = [_build_examples(each, main_split, max_confidence, rng, threads) for each in contexts]
    parts, metadata = [part for part, _ in batches], [rows for _, rows in batches]
    batches.clear()
    examples = TrainingSet.concatenate(parts)
    schedule = TrainingSchedule(_BATCH_SIZE, _EPOCHS, max_steps)
    network = MLPEnsemble.fit(examples, FOLD_COUNT, schedule, seed, threads)

    logits = network.predict_logits(examples.features, examples.categories, examples.folds)
    rows = _RowMetadata._make(map(np.concatenate, zip(*metadata, strict=True)))

    def collect_predictions(weights: FloatArray) -> OutOfFoldPredictions:
        mask = rows.is_in_pool
        return OutOfFoldPredictions.from_unsorted(
            logits[mask], rows.is_held_out[mask], weights[mask]
        )

    missing_share, is_estimated = estimate_missing_share(
        collect_predictions(rows.importance_weights), classifier.held_out_count, len(contexts)
    )
    weights = rows.importance_weights * rows.relative_confidence
    predictions = collect_predictions(weights)
    diagnostics = {
        "reliability": predictions.compute_reliability(missing_share),
        "curve": predictions.compute_curve(missing_share, weights[rows.is_held_out].sum()),
    }
    classifier = replace(
        classifier,
        network=network,
        missing_share=missing_share,
        is_share_estimated=is_estimated,
        max_confidence=max_confidence,
    )
    return classifier, diagnostics


def _build_examples(
    context: SplitContext,
    main_split: DataSplit,
    max_confidence: float,
    rng: np.random.Generator,
    threads: int,
) -> tuple[TrainingSet, _RowMetadata]:
    split, pool = context.split, context.pool
    assert pool
    sample = draw_importance_sample(pool, split, context.base_models.context.degrees, rng)
    # These rows are not unlabeled: the inverse rule decides them, another split knows them, or
    # this hold-out does not cover their relation.
    is_excluded = split.mask_training_triples(
        invert_triples(sample.triples, main_split.exact_inverses)
    )
    is_excluded |= main_split.positive_set.contains(sample.triples) & ~sample.is_held_out
    is_excluded |= main_split.negative_set.contains(sample.triples)
    is_excluded |= np.isin(sample.triples[:, RELATION], split.uncalibrated_relations)
    triples, is_held_out, unlabeled_rates, positive_rates = sample.select_rows(~is_excluded)

    positive_rates = (
        positive_rates * _estimate_holdout_rates(split, main_split)[triples[:, RELATION]]
    )
    offsets = np.log(positive_rates / unlabeled_rates)
    initial_logits = np.log((is_held_out.sum() + 1) / (len(triples) + 1)) - offsets
    # A held-out triple is a positive with the probability of its confidence, or else is ignored.
    confidence = np.ones(len(triples))
    confidence[is_held_out] = main_split.get_confidences(triples[is_held_out]) / max_confidence
    is_ignored = is_held_out.copy()
    is_ignored[is_held_out] = rng.random(is_held_out.sum()) >= confidence[is_held_out]
    offsets[is_ignored] = IGNORED_OFFSET
    features = context.base_models.compute_matrix(triples, threads)
    examples = TrainingSet.from_triples(
        features, triples, is_held_out & ~is_ignored, offsets, initial_logits
    )
    return examples, _RowMetadata(
        is_held_out,
        is_in_pool=TripleSet.from_triples(pool.triples).contains(triples),
        importance_weights=1 / np.where(is_held_out, positive_rates, unlabeled_rates),
        relative_confidence=confidence,
    )


def _estimate_holdout_rates(split: DataSplit, main_split: DataSplit) -> FloatArray:
    """Return the propensity: for each relation, the fraction of known triples held out in `split`.

    Relations share one rate, except focus relations and those that the hold-out overrepresents.
    """
    held_out_counts, known_counts = (
        np.bincount(triples[:, RELATION], minlength=split.graph.shape.relation_count)
        for triples in (split.leakage_free_validation.triples, main_split.known_triples)
    )
    held_out_counts[split.uncalibrated_relations] = known_counts[split.uncalibrated_relations] = 0
    expected_counts = known_counts * held_out_counts.sum() / np.maximum(known_counts.sum(), 1)
    has_own_rate = held_out_counts > 1.5 * expected_counts + 4 * np.sqrt(expected_counts) + 4
    has_own_rate[list(split.graph.focus_relations)] = True
    groups = np.cumsum(has_own_rate) * has_own_rate
    rates = (np.bincount(groups, held_out_counts) + 0.5) / (np.bincount(groups, known_counts) + 1)
    return np.asarray(rates[groups])
