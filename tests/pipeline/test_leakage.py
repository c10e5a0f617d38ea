"""No held-out triple may influence the features or candidates that predict it."""

from dataclasses import replace
from operator import attrgetter
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from feature_samples import encode_facts
from numpy.testing import assert_equal
from plain_values import to_plain_value

import factfill
from factfill.candidates.query_candidates import retrieve_candidates
from factfill.features.registry import EXTRACTORS
from factfill.graph.indexes import TripleSet
from factfill.graph.splits import DataSplit
from factfill.graph.triples import HEAD, TAIL
from factfill.pipeline import second_stage


def record_training(train, auxiliary_holdout, valid, **options):
    """Train with a fixed `auxiliary_holdout`. Return the artifacts and the reranker's contexts."""
    contexts = []

    def draw_fixed_holdout(split, *_, **__):
        graph = split.graph
        held_out_set = TripleSet.from_triples(encode_facts(graph, auxiliary_holdout))
        is_held_out = held_out_set.contains(graph.triples)
        return split.repartition(graph.positives[~is_held_out], graph.positives[is_held_out])

    def record_contexts(reranker_contexts, *_):
        contexts.extend(reranker_contexts)
        return None, None

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(DataSplit, "draw_holdout", draw_fixed_holdout)
        patch.setattr(second_stage, "select_reranker", record_contexts)
        patch.setattr(second_stage, "fit_corruption_classifier", lambda *_: None)  # saves time
        model = factfill.train(
            train + auxiliary_holdout, valid=valid, probabilities=False, **options
        )
    # The inverse temperature is one scalar for all triples, and is meant to use the hold-out.
    main, auxiliary = (
        replace(context, base_models=replace(context.base_models, inverse_temperature=1.0))
        for context in contexts
    )
    return SimpleNamespace(artifacts=model._artifacts, main=main, auxiliary=auxiliary)


@pytest.fixture(scope="module")
def runs(annotated_geography, reduced_full_options):
    """Training runs that differ only in their hold-outs."""
    train = annotated_geography.train[:1500]
    entities = {entity for row in train for entity in (row[HEAD], row[TAIL])}
    other_rows = annotated_geography.valid + annotated_geography.test
    covered_rows = [row for row in other_rows if {row[HEAD], row[TAIL]} <= entities]
    auxiliary, other_auxiliary, valid, other_valid = (covered_rows[i::4][:60] for i in range(4))
    options = reduced_full_options | annotated_geography.options | {"epochs": 2}
    return SimpleNamespace(
        baseline=record_training(train, auxiliary, valid, **options),
        other_valid=record_training(train, auxiliary, other_valid, **options),
        other_holdouts=record_training(train, other_auxiliary, other_valid, **options),
    )


def describe_candidates(base_models, side, queries):
    scores = base_models.embedding.score_entities(side, queries)
    candidates = retrieve_candidates(base_models, side, queries, scores)
    return {
        "query_indices": candidates.query_indices,
        "triples": candidates.triples,
        "retrieval_ranks": candidates.retrieval_ranks,
        "is_from_graph": candidates.is_from_graph,
        "features": candidates.compute_features(),
    }


def compute_first_stage_outputs(context, triples):
    """Return everything that second-stage models read about `triples`."""
    context = context.score_queries(threads=1, build_pool=True)
    return {
        "features": context.base_models.compute_matrix(triples, threads=1).values,
        "pool": context.pool,
        **{side: describe_candidates(context.base_models, side, triples) for side in (HEAD, TAIL)},
    }


def test_holdout_does_not_affect_features_candidates_or_pool(runs):
    context, other_context = runs.baseline.main, runs.other_valid.main
    assert list(context.base_models.features.states) == list(EXTRACTORS)
    triples = context.split.held_out.triples
    assert not other_context.split.positive_set.contains(triples).any()
    assert_equal(*(compute_first_stage_outputs(each, triples) for each in (context, other_context)))


@pytest.mark.parametrize("path", ["relation_predictor.mention_classifier", "confidence_model"])
def test_holdout_does_not_affect_mention_or_confidence_model(runs, path):
    component, other_component = (
        to_plain_value(attrgetter(path)(run.artifacts)) for run in (runs.baseline, runs.other_valid)
    )
    assert component
    assert_equal(component, other_component)


def test_auxiliary_holdout_does_not_affect_its_split(runs):
    compared_runs = runs.baseline, runs.other_holdouts
    triples = runs.baseline.auxiliary.split.held_out.triples
    assert len(triples) == 60
    assert not runs.other_holdouts.main.split.positive_set.contains(triples).any()
    assert_equal(*(compute_first_stage_outputs(run.auxiliary, triples) for run in compared_runs))
    # Positive control: in the main split they are training triples, and change the features.
    features = (compute_first_stage_outputs(run.main, triples)["features"] for run in compared_runs)
    assert np.not_equal(*features).any(axis=1).all()


@pytest.mark.parametrize("side", [HEAD, TAIL])
def test_candidates_do_not_depend_on_true_answer(runs, side):
    context = runs.baseline.main
    triples = context.split.held_out.triples
    masked_queries = triples.copy()
    masked_queries[:, side] = 0
    candidates = describe_candidates(context.base_models, side, triples)
    assert_equal(candidates, describe_candidates(context.base_models, side, masked_queries))
    is_answer = (candidates["triples"] == triples[candidates["query_indices"]]).all(axis=1)
    assert is_answer.sum() > len(triples) / 2


def make_random_text_options(entity_count, rng, directory):
    """Return options of `train` with random names, types, descriptions and a corpus."""
    words = [f"{onset}{rime}o" for onset in "bdfgklmnprst" for rime in ("ar", "el", "im", "ut")]
    names = [f"Name{i}" for i in range(entity_count)]

    def sample_sentence():
        return " ".join(rng.permutation([*rng.choice(words, 3), *rng.choice(names, 2)])) + "."

    corpus = directory / "corpus.txt"
    corpus.write_text("\n".join(sample_sentence() for _ in range(5 * entity_count)))
    columns = {
        "id": range(entity_count),
        "name": names,
        "type": rng.choice(["a", "b"], entity_count),
        "description": [sample_sentence() for _ in names],
    }
    return {"entities": pl.DataFrame(columns), "corpus": corpus, "encoder": "words"}


@pytest.mark.parametrize(
    ("entity_count", "relation_count", "has_text"),
    [(400, 5, False), (60, 2, False), (150, 3, True)],
)
def test_random_graph_gives_chance_metrics_and_no_probable_proposal(
    entity_count, relation_count, has_text, reduced_full_options, tmp_path
):
    rng = np.random.default_rng(1)
    shape = entity_count, relation_count, entity_count
    keys = rng.choice(np.prod(shape), 2500, replace=False)
    triples = list(map(tuple, np.transpose(np.unravel_index(keys, shape)).tolist()))
    test, train, negatives = triples[:500], triples[500:2000], triples[2000:]
    text_options = make_random_text_options(entity_count, rng, tmp_path) if has_text else {}
    model = factfill.train(train, **reduced_full_options, **text_options)

    candidate_count = round(entity_count * (1 - len(test + train) / np.prod(shape)))
    chance_mrr = np.mean(1 / np.arange(1, candidate_count + 1))
    assert model.report["rules"] > 0
    assert model.report["ranking"]["fused"] < 1.5 * chance_mrr
    assert model.evaluate(test)["filtered"]["mrr"] == pytest.approx(chance_mrr, rel=0.35)
    classification = model.evaluate(test, task="classify", false=negatives)
    assert classification["auc"] == pytest.approx(0.5, abs=0.06)
    assert model.populate(top=1)["probability"][0] < 0.3
