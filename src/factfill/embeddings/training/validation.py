"""Validation for early stopping: the sample size, the schedule and the MRR.

Validation ranks exactly, among all entities. Only the sample size bounds its cost.
"""

import math

import numpy as np

from factfill.array_types import IntArray
from factfill.embeddings.embedding import Embedding
from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.graph.indexes import AnswerIndex
from factfill.graph.splits import DataSplit
from factfill.graph.triples import HEAD, RELATION, TAIL, GraphShape

_MIN_EARLY_STOPPING_TRIPLES = 30
"""A smaller sample cannot distinguish epochs."""
_MIN_SAMPLE_SIZE = 500
"""Gives the MRR a standard error near 0.01."""
_MAX_SAMPLE_SIZE = 3000
_SCORE_BUDGET = 125_000_000
"""The sample size times the entity count, within those bounds."""
_EPOCH_GROWTH_FACTOR = 1.25
"""Validation epochs grow geometrically, so that their total cost grows slowly."""
_MAX_COST_RATIO = 0.1
"""Of a validation to the epochs since the previous one, unless that exceeds `_MAX_COST_GAP`."""
_MAX_COST_GAP = 5
"""In epochs."""


class Validator:
    """Measures the filtered MRR on a fixed random sample of `split.validation`."""

    def __init__(
        self,
        split: DataSplit,
        hyperparameters: Hyperparameters,
        rng: np.random.Generator,
        threads: int,
    ) -> None:
        self._split = split
        self._hyperparameters = hyperparameters
        self._threads = threads
        triples = split.validation.triples
        sample_size = compute_sample_size(split.graph.shape)
        self._triples = triples[rng.permutation(len(triples))[:sample_size]]

    @property
    def is_enabled(self) -> bool:
        """Whether training stops early: `epochs` is unset and the sample is large enough."""
        has_sample = len(self._triples) >= _MIN_EARLY_STOPPING_TRIPLES
        return self._hyperparameters.epochs is None and has_sample

    def is_due(self, epoch: int, previous_epoch: int) -> bool:
        """Whether to validate after `epoch`. `previous_epoch` is the last validated one, or 0."""
        due_epoch = compute_next_validation_epoch(
            previous_epoch, len(self._triples), self._split.graph.shape, self._hyperparameters
        )
        return self.is_enabled and epoch > previous_epoch and epoch >= due_epoch

    def compute_mrr(self, model: Embedding) -> float:
        """Rank heads and tails, or relations if `model` is not trained to predict entities."""
        slots = (HEAD, TAIL) if HEAD in model.local_model.corrupted_slots else (RELATION,)
        ranks = [
            model.rank_answers(
                self._triples,
                index_known_answers(self._triples, slot, self._split),
                self._threads,
                self._split.graph.candidate_count,
            )
            for slot in slots
        ]
        return float(np.mean([1 / slot_ranks.filtered for slot_ranks in ranks]))


def compute_sample_size(shape: GraphShape) -> int:
    """Return the maximum number of triples that one validation ranks."""
    return int(np.clip(_SCORE_BUDGET // shape.entity_count, _MIN_SAMPLE_SIZE, _MAX_SAMPLE_SIZE))


def compute_next_validation_epoch(
    previous_epoch: int, sample_size: int, shape: GraphShape, hyperparameters: Hyperparameters
) -> int:
    """Return the validation epoch that follows `previous_epoch`, which is 0 at the start."""
    gap = 1
    if hyperparameters.objective == "softmax":
        # A softmax epoch costs three matrix products, and a validation one.
        epoch_cost = 3 * shape.triple_count * min(hyperparameters.negatives, shape.entity_count)
        cost_ratio = sample_size * shape.entity_count / epoch_cost
        gap = min(math.ceil(cost_ratio / _MAX_COST_RATIO), _MAX_COST_GAP)
    next_epoch = max(math.ceil(previous_epoch * _EPOCH_GROWTH_FACTOR), previous_epoch + gap)
    return min(next_epoch, hyperparameters.max_epochs)


def index_known_answers(queries: IntArray, slot: int, split: DataSplit) -> AnswerIndex:
    """Index the part of `split.known_answers[slot]` that `queries` need, not the whole graph."""
    given_side = TAIL if slot == HEAD else HEAD
    is_queried = np.zeros(split.graph.shape.entity_count, np.bool_)
    is_queried[queries[:, given_side]] = True
    known = [
        triples[is_queried[triples[:, given_side]]]
        for triples in (split.graph.triples, split.validation.triples)
    ]
    return AnswerIndex(np.concatenate(known), slot)
