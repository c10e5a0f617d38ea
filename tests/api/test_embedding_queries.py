"""`vectors`, `export` and `neighbours`, for every model."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from model_samples import make_random_model
from numpy.linalg import norm

import factfill
from factfill import FactfillError, TrainedModel
from factfill.cli import main
from factfill.embeddings.models import MODELS
from factfill.graph.vocabulary import Vocabulary
from factfill.text.contexts import PADDING

COSINE_MODELS = ("complex", "rescal", "slm", "ntn")


def wrap_embedding(embedding):
    """Return a `TrainedModel` that has only `embedding`, with ids such as e0 and r0."""
    entities, relations = (
        Vocabulary(pl.Series([f"{prefix}{i}" for i in range(count)]))
        for prefix, count in (("e", embedding.entity_count), ("r", embedding.relation_count))
    )
    graph = SimpleNamespace(entities=entities, relations=relations)
    return TrainedModel(SimpleNamespace(graph=graph, embedding=embedding), 1)


def get_vectors_by_id(model, **options):
    return {id: np.array(vector) for id, _, vector in model.vectors(**options).rows()}


def compute_complex_score(h, r, t):
    h, t, forward, inverse = (
        vector[: len(vector) // 2] + 1j * vector[len(vector) // 2 :]
        for vector in (h, t, *np.split(r, 2))
    )
    return (h * forward * t.conj() + t * inverse * h.conj()).sum().real / 2


def compute_documented_score(model_name, h, r, t):
    """Score from the exported vectors alone, by their documented layouts, with the L2 norm."""
    dim = len(h)
    match model_name:
        case "complex":
            return compute_complex_score(h, r, t)
        case "transe" | "pbe" | "jrme" | "teke-e":
            return -norm(h + r - t)
        case "transm":
            return -r[dim] * norm(h + r[:dim] - t)
        case "transh" | "teke-h":
            return -norm(h - t - r[dim:] @ (h - t) * r[dim:] + r[:dim])
        case "transr" | "teke-r":
            return -norm(r[dim:].reshape(dim, dim) @ (h - t) + r[:dim])
        case "se":
            head_matrix, tail_matrix = r.reshape(2, dim, dim)
            return -norm(head_matrix @ h - tail_matrix @ t)
        case "rescal":
            return h @ r.reshape(dim, dim) @ t
    has_tensor = model_name == "ntn"
    unit_count = len(r) // (2 + 2 * dim + has_tensor * dim * dim)
    offsets = unit_count * np.cumsum([1, 1, dim, dim])
    output_weights, bias, head_weights, tail_weights, tensor = np.split(r, offsets)
    hidden = head_weights.reshape(-1, dim) @ h + tail_weights.reshape(-1, dim) @ t + bias
    if has_tensor:
        hidden += tensor.reshape(unit_count, dim, dim) @ t @ h
    return output_weights @ np.tanh(hidden)


@pytest.mark.parametrize("model_name", [name for name in MODELS if name != "unstructured"])
def test_vectors_reproduce_the_reference_score(model_name):
    embedding, reference = make_random_model(model_name)
    model = wrap_embedding(embedding)
    entities, relations = get_vectors_by_id(model), get_vectors_by_id(model, relations=True)
    assert (len(entities), len(relations)) == (11, 3)
    pairs = [(h, t) for h in range(11) for t in range(11)]
    if model_name.startswith("teke"):  # a shared context node also shifts the relation vector
        contexts = [set(nodes) - {PADDING} for nodes in embedding.nodes]
        pairs = [(h, t) for h, t in pairs if not contexts[h] & contexts[t]]
        assert any(contexts[h] and contexts[t] for h, t in pairs)
    for h, t in pairs:
        r = (h + t) % 3
        vectors = entities[f"e{h}"], relations[f"r{r}"], entities[f"e{t}"]
        expected = pytest.approx(reference.score_triple(h, r, t), abs=1e-4)
        assert compute_documented_score(model_name, *vectors) == expected


def test_vectors_of_relations_raises_for_unstructured():
    with pytest.raises(FactfillError, match="no relation vectors"):
        wrap_embedding(make_random_model("unstructured")[0]).vectors(relations=True)


@pytest.mark.parametrize(
    ("model_name", "norm_name"),
    [*((name, "l2") for name in MODELS), ("pbe", "l1"), ("transh", "squared")],
)
def test_neighbours_matches_a_naive_search(model_name, norm_name):
    model = wrap_embedding(make_random_model(model_name, norm=norm_name)[0])
    candidates = get_vectors_by_id(model)
    query = candidates.pop("e4")
    uses_cosine = model_name in COSINE_MODELS

    def compute_measure(vector):
        if uses_cosine:
            return query @ vector / norm(query) / norm(vector)
        return norm(query - vector, 1 if norm_name == "l1" else 2)

    expected = {id: compute_measure(vector) for id, vector in candidates.items()}
    expected_ids = sorted(expected, key=expected.get, reverse=uses_cosine)
    actual = model.neighbours("e4", top=99)
    assert actual.columns == ["id", "similarity" if uses_cosine else "distance"]
    assert actual.rows() == [(id, pytest.approx(expected[id], abs=1e-4)) for id in expected_ids]
    assert model.neighbours("e4", top=3).equals(actual.head(3))


def test_neighbours_similarity_is_1_for_a_duplicate_and_0_for_a_zero_vector():
    embedding = make_random_model("complex")[0]
    embedding.entities[0] = embedding.entities[5]
    embedding.entities[1] = 0
    model = wrap_embedding(embedding)
    assert model.neighbours("e5", top=1).rows() == [("e0", pytest.approx(1))]
    assert set(model.neighbours("e1")["similarity"]) == {0}


def test_export_of_the_default_model_reproduces_its_scores(
    geography_splits, geography_model, tmp_path
):
    def export_vectors(*options):
        file = tmp_path / "vectors.parquet"
        with pytest.raises(SystemExit, match="0"):
            main(["export", str(geography_splits.model_directory), "--out", str(file), *options])
        return {id: np.array(vector) for id, vector in pl.read_parquet(file)["id", "vector"].rows()}

    entities, relations = export_vectors(), export_vectors("--relations")
    facts = geography_splits.train[:20]
    scores = [compute_complex_score(entities[h], relations[r], entities[t]) for h, r, t in facts]
    assert scores == pytest.approx(geography_model.score(facts)["score"].to_list(), abs=1e-4)


def test_vectors_and_neighbours_use_names_and_report_missing_vectors(tmp_path, capsys, caplog):
    model = factfill.train(
        [("007", "r", "7"), ("7", "r", "070")],
        false=[("7", "r", "unseen")],
        entities=[("007", "Bond"), ("070", "Seventy")],
        out=tmp_path,
        dim=8,
        epochs=1,
        threads=1,
    )
    assert model.vectors()["id", "name"].rows() == [
        ("007", "Bond"),
        ("070", "Seventy"),
        ("7", None),
    ]
    assert "have no vector: 1" in caplog.text
    assert sorted(model.neighbours(7)["name"]) == ["Bond", "Seventy"]
    for entity, message in (("unseen", "has no vector"), ("Bondd", "did you mean 'Bond'")):
        with pytest.raises(FactfillError, match=message):
            model.neighbours(entity)
    with pytest.raises(FactfillError, match="1 or more"):
        model.neighbours("Bond", top=0)
    with pytest.raises(SystemExit, match="0"):
        main(["neighbours", str(tmp_path), "Bond", "--top", "1"])
    header, row = (line.split("\t") for line in capsys.readouterr().out.splitlines())
    assert (header, row[0]) == (["id", "name", "similarity"], model.neighbours("007")["id"][0])
