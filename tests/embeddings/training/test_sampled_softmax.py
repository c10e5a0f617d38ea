"""The sampled softmax loop and its query batches."""

import numpy as np
import pytest
from model_formulas import compute_numerical_gradient, to_complex
from model_samples import make_random_model, train_model
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

from factfill.embeddings.training import sampled_softmax
from factfill.embeddings.training.loop import TrainingTriples
from factfill.embeddings.training.query_batches import MAX_ANSWERS_PER_QUERY, TrainingQueries
from factfill.embeddings.training.sampled_softmax import SampledSoftmaxLoop, Step
from factfill.runtime.threads import ThreadPool


def compute_naive_tail_loss(reference, triples, weights, negatives, log_counts, regularization):
    """Cross-entropy against the corrected negatives other than the answer, plus N3."""
    entities = reference.tables["entities"]
    relations = reference.tables["relations"]
    loss = 0
    for (h, r, t), weight in zip(triples, weights, strict=True):
        score = reference.score_tail(h, r, t)
        logits = [reference.score_tail(h, r, i) - log_counts[i] for i in negatives if i != t]
        rows = (entities[h], relations[r], entities[t])
        penalty = sum((np.abs(to_complex(row)) ** 3).sum() for row in rows)
        loss += weight * (np.logaddexp.reduce([score, *logits]) - score + regularization * penalty)
    return loss


def compute_naive_relation_loss(reference, triples, weights, negatives):
    """Cross-entropy against the negative relations, each weighted by its inverse sampling rate."""
    row_count = len(reference.tables["relations"])
    loss = 0
    for (h, r, t), weight in zip(triples, weights, strict=True):
        score = reference.score_tail(h, r, t)
        logits = [
            reference.score_tail(h, i, t) + np.log(row_count / len(negatives))
            for i in negatives
            if i != r
        ]
        loss += weight * (np.logaddexp.reduce([score, *logits]) - score)
    return loss


def make_loop(model, init_context, triples, confidence):
    training_triples = TrainingTriples(triples, np.array(confidence, np.float32))
    return SampledSoftmaxLoop(
        model, init_context.hyperparameters, init_context.rng, ThreadPool(1), training_triples
    )


def gather_all_queries(queries):
    """Return the offsets, triples and weights of one batch that has every query."""
    answer_count = len(queries.triple_indices)
    offsets = np.empty(queries.query_count + 1, int)
    triples = np.empty((answer_count, 3), int)
    weights = np.empty(answer_count)
    queries.gather_batch(np.arange(queries.query_count), offsets, triples, weights)
    return offsets, triples, weights


@pytest.mark.parametrize("seed", range(4))
def test_training_queries_contain_each_triple_once_per_direction(seed):
    rng = np.random.default_rng(seed)
    positives = (rng.random((300, 3)) ** 4 * (20, 3, 20)).astype(np.int32)  # hubs and duplicates
    confidence = rng.choice([np.nan, 0.5 if seed else np.nan], len(positives)).astype(np.float32)
    queries = TrainingQueries.from_triples(TrainingTriples(positives, confidence), 3)
    offsets, triples, weights = gather_all_queries(queries)
    expected = np.concatenate([positives, positives[:, ::-1] + (0, 3, 0)])
    expected = np.c_[expected, np.tile(np.nan_to_num(confidence, nan=1), 2)]
    assert sorted(np.c_[triples, weights].tolist()) == sorted(expected.tolist())
    answer_counts = np.diff(offsets)
    assert (answer_counts.min(), answer_counts.max()) == (1, MAX_ANSWERS_PER_QUERY)
    assert_array_equal(triples[:, :2], triples[offsets[:-1], :2].repeat(answer_counts, axis=0))


def test_training_queries_are_not_grouped_if_few_share_a_key():
    triples = np.array([(i if i > 9 else 0, 0, i + 1) for i in range(50)], np.int32)
    training_triples = TrainingTriples(triples, np.ones(50, np.float32))
    assert TrainingQueries.from_triples(training_triples, 1).query_count == 100


@pytest.mark.parametrize("regularization", [0, 0.3])
@pytest.mark.parametrize("negative_relations", [[], [4, 2, 1], range(6)])
def test_softmax_step_matches_finite_differences(regularization, negative_relations, monkeypatch):
    monkeypatch.setattr(sampled_softmax, "_MAX_NEGATIVE_RELATIONS", len(negative_relations))
    model, reference = make_random_model(
        "complex",
        optimizer="sgd",
        learning_rate=1,
        dim=6,
        regularization=regularization,
        relation_weight=0.7,
        negatives=5,
    )
    positives = [(5, 2, 0), (3, 0, 3), *((0, 1, t) for t in (5, 2, 7, 7, 1, 4, 6, 8, 10))]
    loop = make_loop(
        model, reference.init_context, np.array(positives, np.int32), np.linspace(0.2, 1, 11)
    )
    _, triples, weights = gather_all_queries(loop.queries)
    assert loop.queries.query_count <= loop.chunk_size < len(triples)
    negative_entities = [7, 5, 7, 0, 9]  # with a duplicate, and some answers

    def compute_loss():
        tail_loss = compute_naive_tail_loss(
            reference,
            triples,
            weights,
            negative_entities,
            loop.objective.log_counts,
            regularization,
        )
        relation_loss = compute_naive_relation_loss(reference, triples, weights, negative_relations)
        return tail_loss + 0.7 * relation_loss

    step = Step(
        np.arange(loop.queries.query_count, dtype=np.uint32),
        np.array([negative_entities], np.int32),
        np.array([negative_relations], np.int32),
    )
    assert loop._run_step(step) == pytest.approx(compute_loss(), rel=1e-4)
    for field, table in reference.tables.items():
        expected = compute_numerical_gradient(compute_loss, table)
        assert_allclose(table - getattr(model, field), expected, atol=5e-5, err_msg=field)


@pytest.mark.parametrize("relation_weight", [0, 0.5])
def test_single_step_epoch_matches_full_softmax_in_both_directions(relation_weight):
    learning_rate = 0.1
    regularization = 0.2
    model, reference = make_random_model(
        "complex",
        dim=4,
        negatives=11,
        optimizer="sgd",
        learning_rate=learning_rate,
        regularization=regularization,
        relation_weight=relation_weight,
    )
    positives = reference.init_context.triples[:10]
    loop = make_loop(model, reference.init_context, positives, [np.nan, 0.5] * 5)
    triples = [*positives, *((t, r + 3, h) for h, r, t in positives)]
    weights = [1, 0.5] * 10

    def compute_loss():
        tail_loss = compute_naive_tail_loss(
            reference, triples, weights, range(11), [0] * 11, regularization
        )
        relation_loss = compute_naive_relation_loss(reference, triples, weights, range(6))
        return tail_loss + relation_weight * relation_loss

    assert list(loop.run_epoch()) == [(1, pytest.approx(compute_loss(), rel=1e-4))]
    for field, table in reference.tables.items():
        expected = table - learning_rate * compute_numerical_gradient(compute_loss, table)
        assert_allclose(getattr(model, field), expected, atol=1e-5, err_msg=field)


def test_negative_relations_are_distinct_and_uniform():
    model, reference = make_random_model("complex", relation_count=50, relation_weight=0.5)
    triples = reference.init_context.triples
    loop = make_loop(model, reference.init_context, triples, [np.nan] * len(triples))
    samples = loop._sample_negative_relations(2000).reshape(-1, loop.negative_relation_count)
    assert (np.diff(np.sort(samples)) > 0).all()
    expected_rates = [loop.negative_relation_count / 100] * 100
    assert_allclose(np.bincount(samples.ravel()) / len(samples), expected_rates, rtol=0.05)


def test_log_count_correction_makes_sampled_denominator_unbiased():
    model, reference = make_random_model("complex", negatives=5)
    triples = np.array([(h, 0, 0) for h in range(1, 7)], np.int32)  # entities from 7 are unused
    loop = make_loop(model, reference.init_context, triples, [np.nan] * len(triples))
    samples = loop._sample_negative_entities(10_000).reshape(-1, 5)
    logits = np.linspace(1, -1, 11)
    log_counts = loop.objective.log_counts
    estimate = logsumexp(logits[samples] - log_counts[samples]) - np.log(len(samples))
    assert estimate == pytest.approx(logsumexp(logits), abs=0.02)
    assert_allclose(np.bincount(samples.ravel()) / len(samples), np.exp(log_counts), rtol=0.05)


def test_softmax_training_is_independent_of_thread_count():
    expected, *models = (
        train_model("complex", threads=threads, epochs=2, relation_weight=0.5).model
        for threads in (1, 2, 3)
    )
    for model in models:
        assert_array_equal(model.entities, expected.entities)
        assert_array_equal(model.relations, expected.relations)
