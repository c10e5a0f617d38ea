"""The default hyperparameters of a model class for one data split."""

from dataclasses import replace

import numpy as np

from factfill.array_types import IntArray
from factfill.embeddings.hyperparameters import Hyperparameters, SamplerName
from factfill.embeddings.models.base import EmbeddingModel
from factfill.embeddings.models.translational import TranslationalModel
from factfill.graph.indexes import AnswerIndex
from factfill.graph.splits import DataSplit
from factfill.graph.statistics import compute_relation_statistics
from factfill.graph.triples import RELATION

_MIN_BERNOULLI_CARDINALITY_RATIO = 10


def get_default_hyperparameters(
    model_class: type[EmbeddingModel], split: DataSplit
) -> Hyperparameters:
    """The model's defaults for the graph's shape, plus those that depend on its triples."""
    graph = split.graph
    defaults = model_class.get_defaults(graph.shape._replace(entity_count=graph.candidate_count))
    defaults = replace(defaults, sampler=_select_sampler(graph.triples))
    if issubclass(model_class, TranslationalModel) and not _are_most_pairs_seen(
        split.validation.triples, graph.triples
    ):
        defaults = replace(defaults, regularization=model_class.default_weight_decay)
    return defaults


def _select_sampler(triples: IntArray) -> SamplerName:
    """Bernoulli if a typical triple's relation is strongly 1-to-N or N-to-1, otherwise uniform.

    In such relations, uniform sampling mostly draws false negatives. In others it performs
    better, because Bernoulli sampling rarely corrupts the N side.
    """
    statistics = compute_relation_statistics(triples)
    log_ratios = (statistics["heads_per_tail"] / statistics["tails_per_head"]).log().abs()
    mean_ratio = np.exp(np.average(log_ratios.to_numpy(), weights=statistics["facts"].to_numpy()))
    return "bernoulli" if mean_ratio >= _MIN_BERNOULLI_CARDINALITY_RATIO else "uniform"


def _are_most_pairs_seen(validation_triples: IntArray, training_triples: IntArray) -> bool:
    """Whether most validation entity pairs occur in training, so that memorization helps."""
    relations_by_pair = AnswerIndex(training_triples, RELATION)
    is_seen = np.less(*relations_by_pair.find_spans(validation_triples))
    is_reverse_seen = np.less(*relations_by_pair.find_spans(validation_triples[:, ::-1]))
    return bool((is_seen | is_reverse_seen).sum() > len(validation_triples) / 2)
