"""Cross-validated detection of wrong triples.

Each fold of the triples is held out in turn. A classifier learns to distinguish held-out triples
from their corruptions, and the triples that most resemble corruptions get the highest suspicion.
"""

import logging
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from factfill.array_types import IntArray
from factfill.embeddings.models.complex import ComplEx
from factfill.embeddings.training.trainer import train_fixed_epochs
from factfill.errors import FactfillError
from factfill.features.base_models import BaseModels
from factfill.features.context import FitOptions
from factfill.features.feature_set import FeatureSet
from factfill.features.path_rules import PathRuleFeatures, TextPathRuleFeatures
from factfill.features.registry import select_extractors
from factfill.graph.inverse_relations import pair_inverse_triples
from factfill.graph.splits import DataSplit
from factfill.graph.triples import (
    HEAD,
    RELATION,
    TAIL,
    get_opposite_side,
    to_triple_array,
    to_triple_frame,
)
from factfill.graph.vocabulary import UNKNOWN_INDEX
from factfill.pipeline.artifacts import ModelArtifacts
from factfill.pipeline.presets import PRESETS
from factfill.runtime.progress import show_progress
from factfill.stacking.corruption_classifier import (
    build_corruption_examples,
    fit_corruption_examples,
)
from factfill.stacking.split_context import SplitContext
from factfill.stacking.training_set import TrainingSet, assign_pair_folds

logger = logging.getLogger("factfill")

MIN_TRIPLES = 500

_MAX_TEN_FOLD_TRIPLES = 50_000
"""A larger graph gets five folds."""
_MIN_CORRUPTIONS = 100
_MAX_TRAINING_TRIPLES = 100_000


def find_triple_errors(artifacts: ModelArtifacts, threads: int) -> pl.DataFrame:
    """Return every known triple by descending `suspicion`, with a suggested correction or nulls."""
    split, seed = artifacts.split.merge_validation(), artifacts.report["seed"]
    positives, triple_count = split.graph.positives, len(split.graph.positives)
    if triple_count < MIN_TRIPLES:
        raise FactfillError(
            f"an audit needs {MIN_TRIPLES} facts or more, and this graph has {triple_count}"
        )
    fold_count = 10 if triple_count <= _MAX_TEN_FOLD_TRIPLES else 5
    logger.info(f"auditing with {fold_count} small models; later audits of these facts skip this")
    rng = np.random.default_rng(seed)
    folds = rng.permutation(triple_count) % fold_count
    first, second = pair_inverse_triples(positives.triples, split.exact_inverses)
    folds[second] = folds[first]

    hyperparameters = PRESETS["quick"].apply_to(ComplEx.get_defaults(split.graph.shape))
    hyperparameters = replace(hyperparameters, epochs=hyperparameters.max_epochs)
    train_embedding = partial(train_fixed_epochs, ComplEx, hyperparameters, rng, threads, None)
    features = artifacts.base_models.features
    options = FitOptions(threads, use_text_rules=TextPathRuleFeatures in features)
    names, text_index = _select_audit_extractors(features, options), features.context.text_index
    tables, matrices, parts = [], [], []
    with show_progress("auditing", fold_count) as advance:
        for fold in range(fold_count):
            fold_split = split.repartition(positives[folds != fold], positives[folds == fold])
            context = SplitContext.fit(fold_split, train_embedding, 1.0, text_index, names, options)
            base_models = context.score_queries(threads, build_pool=False).base_models
            held_out = fold_split.held_out.triples
            sample = held_out[rng.random(len(held_out)) < _MAX_TRAINING_TRIPLES / triple_count]
            parts.append(
                build_corruption_examples(
                    base_models, sample, split, rng, threads, frequency_rate=1
                )
            )
            matrices.append(base_models.compute_matrix(held_out, threads))
            corrections = _suggest_corrections(held_out, base_models, split)
            tables.append(to_triple_frame(held_out).hstack(corrections))
            advance(1, "")

    examples = TrainingSet.concatenate(parts)
    if np.sum(examples.targets == 0) < _MIN_CORRUPTIONS:
        raise FactfillError(
            "nearly every replacement of a head or tail gives another stored fact, "
            "so an audit has no errors to learn from"
        )
    network = fit_corruption_examples(examples, PRESETS["full"].max_mlp_steps, seed, threads)
    logits = [
        network.predict_logits(matrix, triples[:, RELATION], assign_pair_folds(triples))
        for matrix, triples in zip(matrices, map(to_triple_array, tables), strict=True)
    ]
    table = pl.concat(tables).with_columns(suspicion=-np.concatenate(logits))
    return table.sort("suspicion", descending=True, maintain_order=True)


def _select_audit_extractors(features: FeatureSet, options: FitOptions) -> list[str]:
    """Select the stacked model's extractors, but only for the inputs that `features` reads."""
    unstacked = select_extractors(features.context, replace(options, is_stacked=False))
    unused = set(unstacked) - set(features.states)
    return [name for name in select_extractors(features.context, options) if name not in unused]


def _suggest_corrections(
    triples: IntArray, base_models: BaseModels, split: DataSplit
) -> pl.DataFrame:
    """On the side with fewer entities, find an unlabeled answer that the rules prefer."""
    context = base_models.context
    rule_set = base_models.features.get_extractors(PathRuleFeatures)[0].rule_set
    grounder = rule_set.create_grounder()
    head_counts, tail_counts = context.degrees.side_sizes.reshape(-1, 2).T
    corrections = np.full((len(triples), 3), UNKNOWN_INDEX, np.int32)
    for triple, correction in zip(triples, corrections, strict=True):
        relation = triple[RELATION]
        side = TAIL if tail_counts[relation] <= head_counts[relation] else HEAD
        edge_type = int(rule_set.adjacency.get_edge_types(relation, side))
        answers, scores = grounder.find_answers(int(triple[get_opposite_side(side)]), edge_type)
        is_better = scores > scores[answers == triple[side]].max(initial=0)
        alternatives = np.tile(triple, (is_better.sum(), 1))
        alternatives[:, side] = answers[is_better]
        if (is_new := ~split.mask_labeled(alternatives)).any():
            correction[:] = alternatives[is_new][scores[is_better][is_new].argmax()]
    corrections[context.constraints.find_violations(np.maximum(corrections, 0))] = UNKNOWN_INDEX
    table = to_triple_frame(corrections).select(likelier_head="head", likelier_tail="tail")
    return table.select(pl.all().replace(UNKNOWN_INDEX, None))
