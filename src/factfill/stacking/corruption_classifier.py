"""An MLP ensemble that distinguishes held-out triples from their corruptions."""

from collections.abc import Sequence

import numpy as np

from factfill.array_types import IntArray
from factfill.features.base_models import BaseModels
from factfill.graph.splits import DataSplit
from factfill.stacking.corruption import corrupt_plausibly, label_triples
from factfill.stacking.mlp import MLPEnsemble
from factfill.stacking.mlp_training import TrainingSchedule
from factfill.stacking.split_context import SplitContext
from factfill.stacking.training_set import FOLD_COUNT, TrainingSet

MIN_EXAMPLES_PER_CLASS = 100
MAX_POSITIVES_PER_SPLIT = 20_000

_CORRUPTIONS_PER_TRIPLE = 4
_BATCH_SIZE = 512
_EPOCHS = 20


def fit_corruption_classifier(
    contexts: Sequence[SplitContext], max_steps: int, seed: int, threads: int
) -> MLPEnsemble | None:
    """Fit on the held-out triples of `contexts`, or return None if there are too few."""
    rng = np.random.default_rng(seed)
    parts = []
    for context in contexts:
        positives = rng.permutation(context.split.validation.triples)[:MAX_POSITIVES_PER_SPLIT]
        parts.append(
            build_corruption_examples(
                context.base_models, positives, contexts[0].split, rng, threads, frequency_rate=0.5
            )
        )
    examples = TrainingSet.concatenate(parts)
    if min(examples.targets.sum(), np.sum(examples.targets == 0)) < MIN_EXAMPLES_PER_CLASS:
        return None
    return fit_corruption_examples(examples, max_steps, seed, threads)


def build_corruption_examples(
    base_models: BaseModels,
    positives: IntArray,
    main_split: DataSplit,
    rng: np.random.Generator,
    threads: int,
    frequency_rate: float,
) -> TrainingSet:
    """Label `positives`, which `base_models` never saw, and corruptions unknown to `main_split`."""
    repeated = positives.repeat(_CORRUPTIONS_PER_TRIPLE, axis=0)
    negatives = corrupt_plausibly(repeated, main_split, rng, frequency_rate)
    triples, labels = label_triples(positives, negatives)
    return TrainingSet.from_triples(
        base_models.compute_matrix(triples, threads),
        triples,
        labels,
        offsets=np.full(len(triples), -np.log(_CORRUPTIONS_PER_TRIPLE)),
        initial_logits=np.zeros(len(triples)),
    )


def fit_corruption_examples(
    examples: TrainingSet, max_steps: int, seed: int, threads: int
) -> MLPEnsemble:
    schedule = TrainingSchedule(_BATCH_SIZE, _EPOCHS, max_steps)
    return MLPEnsemble.fit(examples, FOLD_COUNT, schedule, seed, threads)
