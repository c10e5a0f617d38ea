"""Step 4 of training: everything that is fitted after the embedding, mostly on the hold-out."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from factfill.calibration.calibrator import PUCalibrator
from factfill.calibration.proposal_table import build_proposal_table
from factfill.calibration.pu_classifier import fit_pu_classifier
from factfill.embeddings.embedding import Embedding
from factfill.extraction.mention_classifier import MentionRelationClassifier
from factfill.extraction.relation_predictor import RelationPredictor
from factfill.features.base_models import BaseModels
from factfill.features.context import FeatureContext, FitOptions
from factfill.features.feature_set import FeatureSet
from factfill.features.path_rules import PathRuleFeatures
from factfill.features.registry import select_extractors
from factfill.graph.knowledge_graph import KnowledgeGraph
from factfill.graph.triples import HEAD, RELATION, TAIL, to_triple_array
from factfill.pipeline.artifacts import ModelArtifacts
from factfill.pipeline.config import TrainingConfig
from factfill.pipeline.dataset import Dataset
from factfill.pipeline.presets import Preset
from factfill.pipeline.text_preparation import PreparedText
from factfill.runtime.progress import StageTimer
from factfill.scoring.temperature import fit_inverse_temperature
from factfill.stacking.confidence_regressor import ConfidenceRegressor, fit_confidence_regressor
from factfill.stacking.confidence_scale import ConfidenceScale, fit_confidence_scale
from factfill.stacking.corruption_classifier import fit_corruption_classifier
from factfill.stacking.cross_validation import evaluate_embedding, select_reranker
from factfill.stacking.split_context import EmbeddingTrainer, SplitContext
from factfill.stacking.triple_classifier import TripleClassifier
from factfill.text.corpus_pipeline import CorpusData

logger = logging.getLogger("factfill")

_MAX_TEMPERATURE_TRIPLES = 500


@dataclass(frozen=True)
class SecondStage:
    dataset: Dataset
    config: TrainingConfig
    preset: Preset
    text: PreparedText
    retrain_embedding: EmbeddingTrainer
    timer: StageTimer

    def fit(self, embedding: Embedding) -> ModelArtifacts:
        """Fit on the trained `embedding`.

        The report has `rules`, `ranking`, `calibration` and `usable_held_out`: the number of
        leakage-free held-out triples of the main split, and then of each auxiliary split.
        """
        config, threads = self.config, self.config.threads
        report: dict[str, Any] = {"rules": None, "ranking": None, "calibration": None}
        inverse_temperature, relation_predictor = self._fit_temperatures(embedding)
        contexts = [self._fit_main_split(embedding, inverse_temperature)]

        reranker = None
        if config.is_stacked:
            report["rules"] = _count_rules(contexts[0].base_models.features)
            classifier = fit_mention_classifier(self.dataset.split.graph, self.text.corpus)
            relation_predictor = replace(relation_predictor, mention_classifier=classifier)
            self.timer.record_stage("rules")
            contexts += self._fit_auxiliary_splits(contexts[0])
            logger.info("fitting the reranker")
            reranker, report["ranking"] = select_reranker(
                contexts,
                self.preset.max_reranker_triples,
                self.preset.max_mlp_steps,
                config.seed,
                threads,
            )
            self.timer.record_stage("ranker")
        else:
            report["ranking"] = evaluate_embedding(contexts[0], config.seed, threads)
        report["usable_held_out"] = [len(each.split.leakage_free_validation) for each in contexts]

        uses_query_statistics = config.is_stacked or config.fit_probabilities
        if uses_query_statistics:
            logger.info(
                f"fitting the {'probabilities' if config.fit_probabilities else 'classifier'}"
            )
            contexts = [each.score_queries(threads, config.fit_probabilities) for each in contexts]
        triple_classifier = self._fit_triple_classifier(contexts)
        confidence_model = self._fit_confidence_model(embedding)
        pu_classifier = None
        if config.fit_probabilities:
            pu_classifier, report["calibration"] = fit_pu_classifier(
                contexts, self.preset.max_mlp_steps, config.seed, threads
            )
        self.timer.record_stage("probabilities")

        context = contexts[0]
        del contexts  # frees the indexes of the auxiliary splits
        if self._should_retrain:
            context = self._retrain_on_holdout(context)
            context = context.score_queries(threads, config.fit_probabilities)
        calibrator = proposal_table = None
        if pu_classifier:
            calibrator = PUCalibrator(pu_classifier, context.split.exact_inverses)
            proposal_table = build_proposal_table(calibrator, context, threads)
            report["calibration"] |= calibrator.to_report()
        if uses_query_statistics:
            self.timer.record_stage("proposals")
        return ModelArtifacts(
            split=context.split,
            base_models=context.base_models,
            relation_predictor=relation_predictor,
            reranker=reranker,
            triple_classifier=triple_classifier,
            confidence_model=confidence_model,
            calibrator=calibrator,
            proposal_table=proposal_table,
            report=report,
        )

    @property
    def _fit_options(self) -> FitOptions:
        text_index = self.text.text_index
        # Without text embeddings, only text rules can retrieve an entity by its name.
        has_embeddings = text_index is not None and text_index.embeddings_float16.size > 0
        return FitOptions(
            self.config.threads,
            is_stacked=self.config.is_stacked,
            use_text_rules=self.preset.use_text_rules or not has_embeddings,
            max_rules=self.preset.max_rules_per_relation,
            corpus=self.text.corpus,
        )

    @property
    def _should_retrain(self) -> bool:
        has_own_holdout = len(self.dataset.split.held_out) > 0 and not self.dataset.is_holdout_given
        return self.config.is_stacked and self.preset.retrain_on_holdout and has_own_holdout

    def _fit_temperatures(self, embedding: Embedding) -> tuple[float, RelationPredictor]:
        """Return the inverse temperature for entities, and a predictor with that for relations."""
        split, threads = self.dataset.split, self.config.threads
        order = np.random.default_rng(self.config.seed).permutation(len(split.validation))
        rows = split.validation.frame[order[:_MAX_TEMPERATURE_TRIPLES]]
        triples, known = to_triple_array(rows), split.known_answers
        predictor = RelationPredictor(mention_encoder=self.text.mention_encoder)
        logits = predictor.create_mention_logits(embedding, triples, rows["mentions"].list.first())
        for_entities = fit_inverse_temperature(
            embedding, triples, [known[HEAD], known[TAIL]], threads
        )
        for_relations = fit_inverse_temperature(
            embedding, triples, [known[RELATION]], threads, logits
        )
        return for_entities, replace(predictor, inverse_temperature=for_relations)

    def _fit_main_split(self, embedding: Embedding, inverse_temperature: float) -> SplitContext:
        if self.config.is_stacked:
            logger.info("mining rules")
        context = FeatureContext(self.dataset.split.graph, self.text.text_index)
        options = self._fit_options
        features = FeatureSet.fit(context, select_extractors(context, options), options)
        return SplitContext(
            self.dataset.split, BaseModels(embedding, inverse_temperature, features)
        )

    def _fit_auxiliary_splits(self, main: SplitContext) -> list[SplitContext]:
        rates = self.preset.choose_auxiliary_rates(main.split)
        rng, text_index = np.random.default_rng([self.config.seed, 2]), self.text.text_index
        contexts = []
        for number, rate in enumerate(rates, 1):
            logger.info(
                f"auxiliary split {number} of {len(rates)}: holding out {rate:.0%} of the facts"
            )
            contexts.append(
                SplitContext.fit(
                    main.split.draw_holdout(rate, rng, allow_text_only=text_index is not None),
                    self.retrain_embedding,
                    main.base_models.inverse_temperature,
                    text_index,
                    list(main.base_models.features.states),
                    self._fit_options,
                )
            )
        self.timer.record_stage("rehearsals")
        return [context for context in contexts if len(context.split.leakage_free_validation)]

    def _fit_triple_classifier(self, contexts: list[SplitContext]) -> TripleClassifier | None:
        seed, threads = self.config.seed, self.config.threads
        network = None
        if self.config.is_stacked:
            network = fit_corruption_classifier(contexts, self.preset.max_mlp_steps, seed, threads)
        negatives = self.dataset.threshold_negatives
        return TripleClassifier.fit(contexts[0], network, negatives, seed, threads)

    def _fit_confidence_model(
        self, embedding: Embedding
    ) -> ConfidenceRegressor | ConfidenceScale | None:
        split, regressor = self.dataset.split, None
        if self.config.is_stacked:
            positives, shape = split.graph.positives, split.graph.shape
            regressor = fit_confidence_regressor(positives, shape.relation_count, self.config.seed)
        return regressor or fit_confidence_scale(embedding, split)

    def _retrain_on_holdout(self, context: SplitContext) -> SplitContext:
        """Retrain the embedding on all triples. The extractors keep their fitted states."""
        logger.info("training again, with the held-out facts")
        split, old_models = context.split.merge_validation(), context.base_models
        embedding = self.retrain_embedding(split)
        features = FeatureSet(
            FeatureContext(split.graph, self.text.text_index), old_models.features.states
        )
        self.timer.record_stage("embedding")
        return SplitContext(split, BaseModels(embedding, old_models.inverse_temperature, features))


def fit_mention_classifier(
    graph: KnowledgeGraph, corpus: CorpusData | None
) -> MentionRelationClassifier | None:
    """Fit on the mentions of `graph` and those in `corpus`, or return None if there are none."""
    classifier = MentionRelationClassifier.fit(
        graph.positives, corpus.mentions if corpus else None, graph.shape.relation_count
    )
    return None if classifier.is_empty else classifier


def _count_rules(features: FeatureSet) -> int:
    return sum(len(each.rule_set.rules) for each in features.get_extractors(PathRuleFeatures))
