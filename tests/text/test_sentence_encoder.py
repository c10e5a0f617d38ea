"""The sentence encoder, its cache, and its download from a mock of the hub."""

import shutil
import sys
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import platformdirs
import polars as pl
import pytest
from huggingface_hub.errors import RemoteEntryNotFoundError
from numpy.testing import assert_allclose, assert_array_equal
from tiny_encoder import DIM, split_tokens, write_encoder

import factfill
from factfill import FactfillError
from factfill.text import sentence_encoder
from factfill.text.sentence_encoder import (
    DEFAULT_ENCODER,
    MAX_TOKENS,
    SentenceEncoder,
    _download_encoder,
)

TEXTS = ["An old oak.", "a river bank", "Москва река", "a river bank", "oak " * 200 + "river"]
FACTS = [("a", "r", "b"), ("b", "r", "c")]
NAMES = pl.DataFrame({"id": ["a", "b"], "name": ["oak", "river"]})


@pytest.fixture(autouse=True)
def isolated_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_cache_dir", lambda name: str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def tiny_encoder(tmp_path):
    directory = tmp_path / "encoder"
    return SimpleNamespace(directory=directory, vectors=write_encoder(directory, " ".join(TEXTS)))


@pytest.fixture
def mock_hub(tiny_encoder, tmp_path, monkeypatch):
    """Serves `tiny_encoder` while `is_online`, and records the download `requests`."""
    hub = SimpleNamespace(is_online=True, requests=[])
    hub_cache = tmp_path / "hub"

    def download_file(name, file):
        hub.requests.append((name, file))
        if not hub.is_online:
            raise ConnectionError("no route to the hub\nfurther details")
        if not (tiny_encoder.directory / file).exists():
            raise RemoteEntryNotFoundError.__new__(RemoteEntryNotFoundError)
        hub_cache.mkdir(exist_ok=True)
        return str(shutil.copy(tiny_encoder.directory / file, hub_cache))

    def find_cached_file(name, file):
        return str(hub_cache / file) if (hub_cache / file).exists() else None

    monkeypatch.setattr(sentence_encoder, "_download_encoder", _download_encoder)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download_file)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", find_cached_file)
    return hub


def run_encoder(directory, texts=TEXTS, threads=1):
    """Return the vectors of `texts`, and the texts that missed the cache."""
    encoder = SentenceEncoder(str(directory))
    cache_misses = []
    encode_text = encoder._encode_text
    encoder._encode_text = lambda text: cache_misses.append(text) or encode_text(text)
    return encoder.encode_texts(pl.Series(texts, dtype=pl.String), threads), cache_misses


@pytest.mark.parametrize("threads", [1, 3])
def test_encoder_returns_normalized_mean_of_truncated_unpadded_tokens(tiny_encoder, threads):
    texts = [*TEXTS, "an unknown oak"]
    vectors, _ = run_encoder(tiny_encoder.directory, texts, threads)
    table = tiny_encoder.vectors
    for text, actual in zip(texts, vectors, strict=True):
        token_vectors = [table.get(token, table["[UNK]"]) for token in split_tokens(text)]
        mean = np.mean(token_vectors[:MAX_TOKENS], axis=0)
        assert_allclose(actual, mean / np.linalg.norm(mean), atol=5e-4)
    assert run_encoder(tiny_encoder.directory, [])[0].shape == (0, DIM)


def test_cache_encodes_each_text_once_across_runs(tiny_encoder):
    first_vectors, cache_misses = run_encoder(tiny_encoder.directory)
    assert sorted(cache_misses) == sorted(set(TEXTS))
    second_vectors, cache_misses = run_encoder(tiny_encoder.directory, ["old river", *TEXTS[::-1]])
    assert cache_misses == ["old river"]
    assert_array_equal(second_vectors[:0:-1], first_vectors)


def test_cache_is_keyed_by_model_file(tiny_encoder):
    first_vectors, _ = run_encoder(tiny_encoder.directory)
    write_encoder(tiny_encoder.directory, " ".join(TEXTS), "onnx/model_quantized.onnx", seed=1)
    assert (run_encoder(tiny_encoder.directory)[0] != first_vectors).any(axis=1).all()


@pytest.mark.parametrize(
    "corrupt_bytes",
    [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: data[:4] + data[90:]],
    ids=["empty", "truncated", "bytes deleted"],
)
def test_cache_recomputes_only_the_corrupt_shard(tiny_encoder, isolated_cache, corrupt_bytes):
    run_encoder(tiny_encoder.directory, TEXTS[:2])
    (shard,) = isolated_cache.rglob("*.parquet")
    expected, _ = run_encoder(tiny_encoder.directory)
    shard.write_bytes(corrupt_bytes(shard.read_bytes()))
    actual, cache_misses = run_encoder(tiny_encoder.directory)
    assert cache_misses == TEXTS[:2]
    assert_array_equal(actual, expected)
    assert run_encoder(tiny_encoder.directory)[1] == []


def test_unwritable_cache_only_logs_a_warning(tiny_encoder, isolated_cache, caplog):
    isolated_cache.write_text("a file, not a directory")
    assert run_encoder(tiny_encoder.directory)[0].shape == (len(TEXTS), DIM)
    assert "cannot cache encodings" in caplog.text


def test_train_downloads_default_encoder_once(mock_hub):
    assert factfill.train(FACTS, entities=NAMES, epochs=1).report["encoder"] == DEFAULT_ENCODER
    expected = {(DEFAULT_ENCODER, "tokenizer.json"), (DEFAULT_ENCODER, "model.onnx")}
    assert expected <= set(mock_hub.requests)
    mock_hub.is_online = False
    mock_hub.requests.clear()
    assert SentenceEncoder(DEFAULT_ENCODER).encode_texts(pl.Series(["oak"]), 1).any()
    assert mock_hub.requests == []


def test_train_reports_download_failure_with_cause_and_fixes(mock_hub, tmp_path):
    mock_hub.is_online = False
    with pytest.raises(FactfillError) as raised:
        factfill.train(FACTS, entities=NAMES, out=tmp_path / "model")
    message = str(raised.value)
    assert "(no route to the hub)" in message
    for fix in ("`encoder` to a directory", "`encoder='words'`", "`encoder='none'`"):
        assert fix in message
    assert "\n" not in message
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"encoder": "absent/encoder"},
        {"entities": NAMES.rename({"name": "type"})},
        {"entities": NAMES, "encoder": "words"},
        {"entities": NAMES, "encoder": "None"},
        {"entities": NAMES, "model": "complex"},
    ],
    ids=["no text", "encoder without text", "types only", "words", "none", "embedding model"],
)
def test_train_skips_encoder_when_unused(mock_hub, isolated_cache, options):
    factfill.train(FACTS, epochs=1, **options)
    assert mock_hub.requests == []
    assert not isolated_cache.exists()


def test_trained_model_loads_without_encoder_or_cache(
    mock_hub, tiny_encoder, isolated_cache, tmp_path
):
    model_directory = tmp_path / "model"
    model = factfill.train(
        FACTS, entities=NAMES, encoder=tiny_encoder.directory, out=model_directory, epochs=1
    )
    shutil.rmtree(tiny_encoder.directory)
    shutil.rmtree(isolated_cache)
    query = {"head": "oak", "relation": "r"}
    assert factfill.load(model_directory).predict(**query).equals(model.predict(**query))
    assert mock_hub.requests == []


@pytest.mark.parametrize("file", ["tokenizer.json", "model.onnx"])
@pytest.mark.parametrize("content", [None, b"", b"not this format"])
def test_encoder_reports_missing_or_corrupt_file(tiny_encoder, file, content):
    (tiny_encoder.directory / file).unlink()
    if content is not None:
        (tiny_encoder.directory / file).write_bytes(content)
    with pytest.raises(FactfillError, match=r"cannot load the sentence encoder.*`encoder='words'`"):
        SentenceEncoder(str(tiny_encoder.directory))


def test_encoder_reports_missing_extra_and_alternative(tiny_encoder, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(FactfillError, match=r"names or text.*text extra.*`encoder='words'`"):
        SentenceEncoder(str(tiny_encoder.directory))
