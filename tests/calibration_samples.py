"""Calibrators of single embeddings, fitted as the training pipeline fits them."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl
from feature_samples import encode_facts, fit_base_models

from factfill.calibration.calibrator import PUCalibrator
from factfill.calibration.proposal_table import build_proposal_table, rank_proposals
from factfill.calibration.pu_classifier import fit_pu_classifier
from factfill.demo import geography
from factfill.stacking.split_context import SplitContext


@dataclass(frozen=True)
class Calibration:
    context: SplitContext
    calibrator: PUCalibrator
    table: pl.DataFrame

    @property
    def split(self):
        return self.context.split

    @property
    def embedding(self):
        return self.context.base_models.embedding

    def rank_proposals(self, missing_share=None):
        return rank_proposals(self.calibrator, self.table, missing_share)

    def predict_probabilities(self, triples, threads=1, missing_share=None):
        return self.calibrator.predict_probabilities(
            self.context.base_models, self.split, triples, threads, missing_share
        )


def fit_calibration(embedding, split, threads=1):
    base_models = fit_base_models(embedding, split.graph, is_stacked=False)
    context = SplitContext(split, base_models).score_queries(threads, build_pool=True)
    classifier, _ = fit_pu_classifier([context], max_steps=2000, seed=0, threads=threads)
    calibrator = PUCalibrator(classifier, split.exact_inverses)
    return Calibration(context, calibrator, build_proposal_table(calibrator, context, threads))


@cache
def calibrate_geography(train_embedding, *, seed):
    """Remove a fifth of the geography facts. Return the calibration, and the removed triples."""
    facts = geography.load_triples()
    is_missing = np.random.default_rng(seed).random(len(facts)) < 0.2
    kept, missing = ([facts[i] for i in np.flatnonzero(mask)] for mask in (~is_missing, is_missing))
    embedding, split = train_embedding(kept, epochs=30)
    missing_triples = split.graph.shape.filter_covered(encode_facts(split.graph, missing))
    return fit_calibration(embedding, split), missing_triples
