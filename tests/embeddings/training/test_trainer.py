"""Whole training runs with both loops."""

import numpy as np
import pytest
from model_samples import WORD_COUNT, get_clustered_split, make_rows, train_model
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from factfill.embeddings.models.base import EmbeddingModel
from factfill.embeddings.training import sampled_softmax
from factfill.embeddings.training.hogwild import HogwildLoop
from factfill.embeddings.training.loop import TrainingTriples
from factfill.embeddings.training.sampled_softmax import SampledSoftmaxLoop
from factfill.errors import FactfillError
from factfill.graph.building import build_split
from factfill.graph.triples import HEAD, RELATION, TAIL
from factfill.scoring.ranks import compute_ranks

parametrize_loop = pytest.mark.parametrize("name", ["transe", "complex"])
parametrize_objective = pytest.mark.parametrize("name", ["transe", "pbe", "complex"])


def compute_validation_mrr(model):
    split = get_clustered_split()
    ranks = [
        compute_ranks(model, split.validation.triples, split.known_answers[side], 1)
        for side in (HEAD, TAIL)
    ]
    return np.mean([1 / side_ranks.filtered for side_ranks in ranks])


def record_epochs(monkeypatch, loop_class):
    """Return a list that receives the model's name at the start of each epoch."""
    names = []
    run_epoch = loop_class.run_epoch

    def run_recorded_epoch(loop):
        names.append(loop.model.name)
        return run_epoch(loop)

    monkeypatch.setattr(loop_class, "run_epoch", run_recorded_epoch)
    return names


@parametrize_loop
def test_early_stopping_returns_best_epoch(name):
    result = train_model(name, epochs=None, max_epochs=2000)
    mrr = result.validation_mrr
    assert result.best_epoch < result.epochs < 2000
    assert result.best_epoch == max(mrr, key=mrr.get)
    assert compute_validation_mrr(result.model) == pytest.approx(mrr[result.best_epoch])
    expected = train_model(name, epochs=result.best_epoch).model
    assert_array_equal(result.model.entities, expected.entities)


@parametrize_loop
def test_early_stopping_validates_last_epoch(name):
    result = train_model(name, epochs=None, max_epochs=6)
    assert result.epochs == max(result.validation_mrr) == 6


@pytest.mark.parametrize(
    ("name", "loop_class"), [("transe", HogwildLoop), ("complex", SampledSoftmaxLoop)]
)
def test_fixed_epochs_run_without_validation(name, loop_class, monkeypatch):
    epochs = record_epochs(monkeypatch, loop_class)
    result = train_model(name, epochs=40, max_epochs=5)
    assert len(epochs) == result.epochs == result.best_epoch == 40
    assert not result.validation_mrr


def test_long_softmax_epoch_updates_average_four_times(monkeypatch):
    steps = []
    monkeypatch.setattr(sampled_softmax, "_STEP_BATCH_SIZE", 3)
    monkeypatch.setattr(
        EmbeddingModel, "update_average", lambda average, latest, step: steps.append(step)
    )
    train_model("complex", epochs=3)
    assert steps == list(range(1, 13))


def test_training_on_several_hogwild_threads_converges():
    assert compute_validation_mrr(train_model("transe", threads=3).model) > 0.5


@parametrize_objective
@pytest.mark.parametrize("triple_count", [1, 12])
def test_training_on_tiny_graph_runs_max_epochs(name, triple_count):
    split = build_split(make_rows((f"a{i}", "r", f"b{i}") for i in range(triple_count)))
    result = train_model(name, split, threads=2, epochs=None, max_epochs=20)
    assert (result.epochs, result.validation_mrr) == (20, {})
    assert np.isfinite(result.model.score_triples(split.graph.triples)).all()


@parametrize_objective
@pytest.mark.parametrize("optimizer", ["sgd", "adagrad"])
def test_divergence_is_reported_before_validation(name, optimizer):
    with pytest.raises(FactfillError, match="lower `learning_rate`"):
        train_model(name, epochs=None, optimizer=optimizer, learning_rate=1e30)


@pytest.mark.parametrize(("name", "base_name"), [("transr", "transe"), ("teke-r", "teke-e")])
def test_warm_start_copies_base_model_and_keeps_identity_matrices(name, base_name, monkeypatch):
    initial = {}
    final = {}
    run_epoch = HogwildLoop.run_epoch

    def run_recorded_epoch(loop):
        initial[loop.model.name] = loop.model.snapshot()
        yield from run_epoch(loop)
        final[loop.model.name] = loop.model.snapshot()

    monkeypatch.setattr(HogwildLoop, "run_epoch", run_recorded_epoch)
    train_model(name, dim=8, epochs=1)
    translations, matrices = np.split(initial[name].relations, [8], axis=1)
    assert_allclose(initial[name].entities, final[base_name].entities, atol=1e-6)
    assert_allclose(translations, final[base_name].relations, atol=1e-6)
    assert (matrices == np.eye(8).ravel()).all()


def test_max_epochs_limits_warm_start_model(monkeypatch):
    epochs = record_epochs(monkeypatch, HogwildLoop)
    train_model("transr", epochs=None, max_epochs=4)
    assert epochs == ["transe"] * 4 + ["transr"] * 2


@pytest.mark.parametrize(
    ("name", "seed_count", "min_gain"), [("transe", 1, 0.4), ("pbe", 1, 0.4), ("complex", 8, 0.15)]
)
def test_training_lowers_scores_of_labeled_negatives(name, seed_count, min_gain):
    graph = get_clustered_split().graph
    held_out = get_clustered_split().validation.triples
    rows, negative_rows, validation_rows = (
        make_rows(graph.decode_triples(triples).iter_rows())
        for triples in (graph.triples, held_out[::2], held_out[1::2])
    )

    def compute_score_gap(split, seed):
        """How far the negatives score below unseen positives, in standard deviations."""
        scores = train_model(name, split, seed=seed).model.score_triples(held_out)
        return (scores[1::2].mean() - scores[::2].mean()) / scores.std()

    unlabeled = build_split(rows, validation_rows=validation_rows)
    labeled = build_split(rows, validation_rows=validation_rows, negative_rows=negative_rows)
    gains = [
        compute_score_gap(labeled, seed) - compute_score_gap(unlabeled, seed)
        for seed in range(seed_count)
    ]
    assert np.mean(gains) > min_gain


@parametrize_objective
def test_training_gives_low_confidence_triples_lower_scores(name):
    triples = get_clustered_split().graph.triples
    is_low = np.random.default_rng(0).random(len(triples)) < 0.5
    training_triples = TrainingTriples(triples, np.where(is_low, 0.05, 1).astype(np.float32))
    scores = train_model(name, training_triples=training_triples).model.score_triples(triples)
    assert scores[~is_low].mean() - scores[is_low].mean() > 0.4 * scores.std()


@pytest.mark.parametrize("name", ["pbe", "jrme"])
def test_training_learns_relation_from_every_mention_of_a_triple(name):
    # Each entity pair has one of three relations at random, which only its mentions determine.
    rng = np.random.default_rng(0)
    facts = [(f"a{i}", f"r{rng.integers(3)}", f"b{j}") for i in range(20) for j in range(20)]
    split = build_split(make_rows(facts))
    triples = split.graph.triples
    triple_indices = rng.permutation(len(triples))[:300]
    relations = triples[triple_indices, RELATION]
    words = np.concatenate([relations, 3 + relations])  # two one-word mentions for each triple
    bags = sparse.csr_array(np.eye(WORD_COUNT, dtype=np.float32)[words])
    training_triples = TrainingTriples(
        triples, split.graph.positives.confidence, bags, np.tile(triple_indices, 2)
    )
    model = train_model(name, split, training_triples).model
    held_out = split.validation.triples

    def compute_hits_at_1(mention_logits):
        known = split.known_answers[RELATION]
        ranks = compute_ranks(model, held_out, known, 1, mention_logits=mention_logits)
        return np.mean(ranks.raw == 1)

    assert compute_hits_at_1(None) < 0.6
    for word_offset in (0, 3):
        logits = model.words[word_offset + held_out[:, RELATION]] @ model.relations.T
        assert compute_hits_at_1(logits.__getitem__) > 0.9
