"""Data sets and trained models that tests of several packages share."""

from types import SimpleNamespace

import numpy as np
import platformdirs
import pytest
from tiny_encoder import write_encoder

import factfill
from factfill.demo import geography
from factfill.embeddings.models import MODELS
from factfill.embeddings.models.base import ModelInitContext
from factfill.embeddings.training import trainer
from factfill.embeddings.training.loop import TrainingTriples
from factfill.graph.building import build_split
from factfill.io.loading import read_triples


@pytest.fixture(scope="session", autouse=True)
def cache_directory(tmp_path_factory):
    """Replaces the user's cache of audits and encodings. Kernels keep their real one."""
    directory = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(platformdirs, "user_cache_dir", lambda name: str(directory))
        yield directory


@pytest.fixture(scope="session", autouse=True)
def encoder_directory(tmp_path_factory):
    """A tiny encoder that replaces every model on the hub, so that none is downloaded."""
    directory = tmp_path_factory.mktemp("encoder")
    write_encoder(directory, " ".join(map(" ".join, geography.load_entities().rows())))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("factfill.text.sentence_encoder._download_encoder", lambda name: directory)
        patch.setenv("HF_HUB_OFFLINE", "1")
        yield directory


@pytest.fixture(scope="session")
def train_embedding():
    """A function that returns a small embedding and its split, from lists of facts."""

    def train_on_facts(facts, name="complex", epochs=15, valid=None, false=None):
        split = build_split(
            read_triples(facts),
            validation_rows=None if valid is None else read_triples(valid),
            negative_rows=None if false is None else read_triples(false),
        )
        graph, model_class = split.graph, MODELS[name]
        overrides = {"dim": 32, "epochs": epochs}
        hyperparameters = model_class.get_defaults(graph.shape).apply_overrides(overrides)
        rng = np.random.default_rng(0)
        init_context = ModelInitContext(graph.shape, graph.triples, hyperparameters, rng)
        triples = TrainingTriples(graph.triples, graph.positives.confidence)
        return trainer.train_embedding(model_class, init_context, split, triples, 1).model, split

    return train_on_facts


@pytest.fixture(scope="session")
def geography_splits(tmp_path_factory):
    """The geography graph as `train`, `valid` and `test` rows, and the file of each."""
    directory, facts = tmp_path_factory.mktemp("geography"), geography.load_triples()
    facts = [facts[i] for i in np.random.default_rng(0).permutation(len(facts))]
    splits = {"test": facts[:200], "valid": facts[200:500], "train": facts[500:]}
    files = {f"{name}_file": directory / f"{name}.tsv" for name in splits}
    for rows, file in zip(splits.values(), files.values(), strict=True):
        file.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    return SimpleNamespace(model_directory=directory / "model", **splits, **files)


@pytest.fixture(scope="session")
def geography_model(geography_splits):
    """The default model as `train` returned it. It is saved in `model_directory`."""
    return factfill.train(
        geography_splits.train_file,
        valid=geography_splits.valid_file,
        out=geography_splits.model_directory,
        plan="quick",
        dim=32,
        epochs=8,
        threads=1,
    )


@pytest.fixture(scope="session")
def mention_dataset():
    """Facts with confidences and mentions. Only its mention predicts a fact's relation."""
    rng = np.random.default_rng(0)
    relations = [
        ("works_at", "is employed by", 0.9),
        ("founded", "set up", 0.5),
        ("sued", "took", 0.2),
    ]
    rows = []
    for pair in rng.permutation(40 * 30)[:600]:
        relation, mention, confidence = relations[rng.integers(3)]
        confidence = round(confidence + rng.uniform(-0.05, 0.05), 3)
        rows.append((f"person{pair // 30}", relation, f"firm{pair % 30}", confidence, mention))
    return SimpleNamespace(train=rows[:540], test=rows[540:])
