"""The update pipeline. The MLPs read features and not ids, so they are kept as they are."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from factfill.calibration.proposal_table import build_proposal_table
from factfill.candidates.candidate_pool import select_stale_candidates
from factfill.embeddings.embedding import Embedding
from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.models.base import ModelInitContext
from factfill.embeddings.training.fine_tuning import fine_tune_model, resize_model
from factfill.embeddings.training.loop import TrainingTriples
from factfill.errors import FactfillError
from factfill.extraction.relation_predictor import RelationPredictor
from factfill.features.base_models import BaseModels
from factfill.features.context import FeatureContext, FitOptions
from factfill.features.extractions import ExtractionFeatures
from factfill.graph.delta import GraphDelta
from factfill.graph.indexes import TripleSet
from factfill.graph.triples import HEAD, TAIL, to_triple_array
from factfill.io.files import FilePath
from factfill.pipeline.artifacts import ModelArtifacts
from factfill.pipeline.second_stage import fit_mention_classifier
from factfill.pipeline.text_preparation import (
    attach_mentions,
    build_text_index,
    extract_mentions,
    load_encoder,
)
from factfill.runtime.progress import StageTimer
from factfill.stacking.confidence_scale import ConfidenceScale
from factfill.stacking.split_context import SplitContext
from factfill.text.corpus_pipeline import CorpusData
from factfill.text.entity_text_index import EntityTextIndex
from factfill.text.mention_encoding import MentionEncoder, collect_mentions
from factfill.text.tokenization import tokenize

logger = logging.getLogger("factfill")


def reread_text(
    artifacts: ModelArtifacts, delta: GraphDelta, corpus: list[FilePath], threads: int
) -> CorpusData | None:
    """Read all text again if it may have changed, for a model that has extraction features."""
    if ExtractionFeatures not in artifacts.base_models.features:
        if corpus:
            raise FactfillError(
                "only the default model, trained with a corpus or descriptions, takes a corpus "
                "in an update; train again with `corpus`"
            )
        return None
    if not (corpus or delta.changes_text):
        return None
    old_count = artifacts.report["text"]["named_in_corpus"]
    if old_count and not corpus:
        raise FactfillError(
            "new names and descriptions are read together with the corpus, of which the model "
            "keeps no copy; give it again with `corpus`"
        )
    data = extract_mentions(delta.after.graph, corpus, artifacts.report["seed"], threads)
    if data and (new_count := data.coverage.named_in_corpus_count) < old_count:
        logger.warning(
            f"this corpus names {new_count:,} entities, and replaces one that named "
            f"{old_count:,}; to add to a corpus, give its old files too"
        )
    return data


@dataclass(frozen=True)
class UpdatePipeline:
    old: ModelArtifacts
    delta: GraphDelta
    corpus: CorpusData | None
    """From `reread_text`."""
    threads: int
    timer: StageTimer

    def run(self) -> ModelArtifacts:
        """Return the `old` artifacts adapted to `delta`, with their report unchanged."""
        old, graph = self.old, self.delta.after.graph
        text_index = self._update_text_index()
        relation_predictor = self._update_relation_predictor()
        self.timer.record_stage("text")

        embedding = self._fine_tune_embedding(relation_predictor.mention_encoder)
        self.timer.record_stage("embedding")

        features = old.base_models.features.update(
            FeatureContext(graph, text_index), FitOptions(self.threads, corpus=self.corpus)
        )
        classifier, confidence_model = old.triple_classifier, old.confidence_model
        if classifier:
            thresholds = classifier.thresholds.resize(graph.shape.relation_count)
            classifier = replace(classifier, thresholds=thresholds)
        if isinstance(confidence_model, ConfidenceScale):
            confidence_model = confidence_model.resize(graph.shape.relation_count)
        self.timer.record_stage("rules")

        base_models = BaseModels(embedding, old.base_models.inverse_temperature, features)
        context = SplitContext(self.delta.after, base_models)
        if old.base_models.query_statistics is not None:
            context = context.score_queries(self.threads, build_pool=old.calibrator is not None)
        calibrator = proposal_table = None
        if old.calibrator:
            calibrator = replace(old.calibrator, exact_inverses=context.split.exact_inverses)
            proposal_table = build_proposal_table(
                calibrator, self._prune_pool(context), self.threads
            )
        self.timer.record_stage("proposals")
        return replace(
            old,
            split=context.split,
            base_models=context.base_models,
            relation_predictor=relation_predictor,
            triple_classifier=classifier,
            confidence_model=confidence_model,
            calibrator=calibrator,
            proposal_table=proposal_table,
        )

    @property
    def _has_new_text(self) -> bool:
        return self.corpus is not None or self.delta.changes_text

    def _update_text_index(self) -> EntityTextIndex | None:
        graph = self.delta.after.graph
        if (index := self.old.base_models.context.text_index) is None:
            return None
        if self._has_new_text:
            return build_text_index(graph, self.corpus, load_encoder(index.encoder), self.threads)
        return index.resize(graph.shape.entity_count)

    def _update_relation_predictor(self) -> RelationPredictor:
        predictor, graph = self.old.relation_predictor, self.delta.after.graph
        classifier, encoder = predictor.mention_classifier, predictor.mention_encoder
        # The classifier can be refitted only if all mentions that it was fitted on are at hand.
        needs_corpus = ExtractionFeatures in self.old.base_models.features
        if self.old.is_stacked and (self.corpus or not needs_corpus):
            classifier = fit_mention_classifier(graph, self.corpus)
        elif classifier:
            classifier = classifier.resize(graph.shape.relation_count)
        if encoder:
            mentions = collect_mentions(graph.positives, encoder.corpus_mentions)
            words = tokenize(mentions["mention"]).explode().drop_nulls()
            encoder = replace(encoder, words=encoder.words.extend([words]))
        return replace(predictor, mention_classifier=classifier, mention_encoder=encoder)

    def _fine_tune_embedding(self, encoder: MentionEncoder | None) -> Embedding:
        delta, graph, report = self.delta, self.delta.after.graph, self.old.report
        init_context = ModelInitContext(
            graph.shape,
            graph.triples,
            Hyperparameters.from_report(report["settings"]),
            np.random.default_rng([report["seed"], 3, len(graph.positives)]),
            word_count=len(encoder.words) if encoder else 0,
        )
        old_model = self.old.embedding.local_model
        model = resize_model(old_model, init_context, delta.entity_map, self.threads)
        if delta.changes_triples:
            triples = TrainingTriples(graph.triples, graph.positives.confidence)
            if encoder:
                mentions = collect_mentions(graph.positives, encoder.corpus_mentions)
                triples = attach_mentions(graph.positives, encoder, mentions)
            fine_tune_model(
                model,
                init_context,
                triples,
                TripleSet.from_triples(delta.positives.triples).contains(graph.triples),
                graph.shape.filter_covered(delta.negatives.triples),
                report["best_epoch"],
                self.threads,
            )
        return model.snapshot()

    def _prune_pool(self, context: SplitContext) -> SplitContext:
        """Keep the candidates whose score may have changed. New text may change any."""
        assert context.pool and self.old.proposal_table is not None
        if self._has_new_text:
            return context
        proposals = to_triple_array(self.old.proposal_table)
        proposals[:, [HEAD, TAIL]] = self.delta.entity_map[proposals[:, [HEAD, TAIL]]]
        return replace(context, pool=select_stale_candidates(context.pool, proposals, self.delta))
