from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from feature_samples import get_geography_models

from factfill.graph.triples import HEAD, TAIL
from factfill.scoring.ranks import compute_ranks
from factfill.stacking.cross_validation import select_reranker
from factfill.stacking.reranker import rerank_scores
from factfill.stacking.split_context import SplitContext


@pytest.fixture(scope="session")
def fit_reranker():
    """A function that returns the result of `select_reranker` on one split."""

    def fit_on_split(split, base_models):
        contexts = [SplitContext(split, base_models)]
        return select_reranker(contexts, max_triples=5000, max_steps=300, seed=0, threads=1)

    return fit_on_split


@pytest.fixture(scope="session")
def reranking(train_embedding, fit_reranker):
    """The result of `get_geography_models`, with a `reranker` and its `report`."""
    geography = get_geography_models(train_embedding)
    split, base_models = geography.split, geography.base_models
    reranker, report = fit_reranker(split, base_models)

    def compute_mrr(triples, rescore=None):
        rank_triples = partial(compute_ranks, base_models.embedding, triples, rescore=rescore)
        ranks = [rank_triples(split.known_answers[side], 1).filtered for side in (HEAD, TAIL)]
        return np.mean(1 / np.array(ranks))

    return SimpleNamespace(
        **vars(geography),
        reranker=reranker,
        report=report,
        rescore=partial(rerank_scores, reranker, base_models),
        compute_mrr=compute_mrr,
    )
