"""A cascade prefilter for a large candidate pool.

Rule grounding and attribute counts dominate the cost of scoring a triple. A student model without
them is distilled from a sample of the pool, to reproduce the teacher's order.
"""

import numpy as np
from scipy.special import expit

from factfill.array_types import FloatArray, IntArray
from factfill.features.base_models import BaseModels
from factfill.features.columns import FeatureMatrix, build_features
from factfill.graph.triples import RELATION, ScoredTriples
from factfill.runtime.threads import ThreadPool
from factfill.stacking.mlp import MLPEnsemble
from factfill.stacking.mlp_training import TrainingSchedule
from factfill.stacking.training_set import TrainingSet

_SAMPLE_SIZE = 40_000
_TARGET_FRACTION = 0.05
"""The student learns to find this top fraction of the pool."""
_SCHEDULE = TrainingSchedule(batch_size=256, epochs=20, max_steps=3000)
_BATCH_SIZE = 1 << 16


def compute_prefilter_scores(
    teacher: MLPEnsemble, base_models: BaseModels, pool: ScoredTriples, threads: int
) -> FloatArray:
    """Return a score for each triple of `pool` that approximates the order of `teacher`."""
    triples = pool.triples
    extractors = [extractor for extractor in base_models.features.extractors if extractor.is_fast]

    def compute_matrix(rows: IntArray) -> FeatureMatrix:
        features = base_models.compute_features(triples[rows], extractors)
        return FeatureMatrix.from_features(
            features | build_features(retrieval_score=pool.scores[rows])
        )

    rows = np.arange(len(triples))
    sample = rows[:: 1 + len(rows) // _SAMPLE_SIZE]
    logits = teacher.predict_triples(base_models, triples[sample], threads)
    targets = expit(logits - np.quantile(logits, 1 - _TARGET_FRACTION))
    zeros = np.zeros(len(sample))
    examples = TrainingSet.from_triples(
        compute_matrix(sample), triples[sample], targets, zeros, zeros
    )
    examples = examples._replace(folds=np.full(len(sample), -1))
    student = MLPEnsemble.fit(examples, 1, _SCHEDULE, seed=0, threads=threads)

    def score_batch(batch: IntArray) -> FloatArray:
        return student.predict_logits(compute_matrix(batch), triples[batch, RELATION])

    with ThreadPool(threads) as thread_pool:
        batches = np.array_split(rows, 1 + len(rows) // _BATCH_SIZE)
        return np.concatenate(thread_pool.map(score_batch, batches))
