"""Feature contexts and base models for tests of the stacked model's components."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import polars as pl

from factfill.demo import geography
from factfill.features.base_models import BaseModels
from factfill.features.context import FeatureContext, FitOptions
from factfill.features.feature_set import FeatureSet
from factfill.features.registry import select_extractors
from factfill.graph.knowledge_graph import KnowledgeGraph
from factfill.graph.triples import GraphShape, TripleTable, to_triple_array, to_triple_frame
from factfill.graph.vocabulary import Vocabulary
from factfill.io.loading import read_triples


def make_triple_table(triples, confidence=np.nan):
    """Keep the order of `triples`. A `confidence` of NaN is missing."""
    frame = to_triple_frame(np.array(triples, np.int32).reshape(-1, 3))
    confidence = np.full(len(frame), confidence, float)
    return TripleTable(frame.with_columns(confidence=confidence).fill_nan(None))


def make_context(
    triples, entity_count, relation_count, *, negatives=(), types=None, text_index=None
):
    """Return the context of a graph whose ids are its indices."""
    positives = triples if isinstance(triples, TripleTable) else make_triple_table(triples)
    graph = KnowledgeGraph(
        entities=Vocabulary(pl.Series(range(entity_count)).cast(pl.String)),
        relations=Vocabulary(pl.Series(range(relation_count)).cast(pl.String)),
        shape=GraphShape(entity_count, relation_count, len(positives)),
        positives=positives,
        negatives=make_triple_table(negatives),
        entity_attributes=pl.DataFrame(
            {"type": types or [None] * entity_count}, {"type": pl.String}
        ),
        candidate_count=entity_count,
    )
    return FeatureContext(graph, text_index)


def index_by_key(features):
    """Return `features` under their keys, such as "log_degree.head"."""
    return {spec.key: values for spec, values in features.items()}


def encode_facts(graph, facts):
    return to_triple_array(graph.encode_rows(read_triples(facts)))


def fit_base_models(embedding, graph, is_stacked):
    """Fit the extractors that apply to `graph`. The inverse temperature is 1."""
    context, options = FeatureContext(graph), FitOptions(threads=1, is_stacked=is_stacked)
    features = FeatureSet.fit(context, select_extractors(context, options), options)
    return BaseModels(embedding, 1.0, features)


@cache
def get_geography_models(train_embedding):
    """Return a `split` of the geography graph, its `base_models`, and unseen `test` triples."""
    facts = geography.load_triples()
    facts = [facts[i] for i in np.random.default_rng(0).permutation(len(facts))]
    embedding, split = train_embedding(facts[400:])
    return SimpleNamespace(
        split=split,
        base_models=fit_base_models(embedding, split.graph, is_stacked=True),
        test=split.graph.shape.filter_covered(encode_facts(split.graph, facts[:400])),
    )
