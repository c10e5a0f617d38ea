"""A pretrained sentence encoder on ONNX Runtime."""

import hashlib
import logging
import re
from pathlib import Path

import numpy as np
import polars as pl

from factfill.array_types import FloatArray
from factfill.errors import FactfillError
from factfill.runtime.extras import require_extra
from factfill.runtime.progress import show_progress
from factfill.runtime.threads import ThreadPool
from factfill.text.encoding_cache import EncodingCache

log = logging.getLogger("factfill")

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 128
"""A longer text is truncated."""

_TOKENIZER_FILE = "tokenizer.json"
_MODEL_FILES = (
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "onnx/model.onnx",
    "model.onnx",
)
"""In order of preference: the quantized model is faster."""
_MAX_CHARACTERS = 16 * MAX_TOKENS
_TEXT_BATCH_SIZE = 4096
_PURPOSE = "encoding the entity names or text in the input files"


class SentenceEncoder:
    """The encoder at `source`: a directory, or a model name on the Hugging Face Hub."""

    def __init__(self, source: str) -> None:
        require_extra("text", _PURPOSE)
        import onnxruntime
        import tokenizers

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        onnxruntime.disable_telemetry_events()
        try:
            tokenizer_path, model_path = _locate_files(source)
            tokenizer = tokenizers.Tokenizer.from_file(str(tokenizer_path))
            tokenizer.padding = None
            tokenizer.truncation = tokenizers.Truncation(MAX_TOKENS)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(
                model_path, options, ["CPUExecutionProvider"]
            )
            self._input_names = [argument.name for argument in self._session.get_inputs()]
            self._dim = len(self._encode_text("probe"))
        except Exception as error:  # hub, tokenizer and ONNX Runtime errors share no base class
            cause = str(error).strip().partition("\n")[0][:200]
            raise FactfillError(
                f"cannot load the sentence encoder {source} ({cause}), which is needed for "
                f"{_PURPOSE}; connect to the network, or set `encoder` to a directory that "
                f"contains {_TOKENIZER_FILE} and model.onnx, or pass `encoder='words'` to learn "
                "word vectors from those names and text, or `encoder='none'` for word overlap only"
            ) from error
        self.source = source
        self.fingerprint = _hash_bytes(tokenizer_path.read_bytes() + model_path.read_bytes()).hex()

    def encode_texts(self, texts: pl.Series, threads: int) -> FloatArray:
        """Return a unit vector per text. Each batch is cached as soon as it is computed."""
        cache = EncodingCache(self.fingerprint)
        texts = texts.str.head(_MAX_CHARACTERS)
        keys = pl.Series("key", [_hash_bytes(text.encode()) for text in texts], pl.Binary)
        schema = pl.Schema({"key": pl.Binary(), "vector": pl.Array(pl.Float16, self._dim)})
        shards = [pl.DataFrame(schema=schema), *cache.read_shards(keys)]
        distinct = pl.DataFrame([keys, texts.alias("text")]).unique("key", maintain_order=True)
        uncached = distinct.join(pl.concat(shards), on="key", how="anti")
        if len(uncached):
            log.info(f"encoding {len(uncached):,} texts; later runs reuse them")
        with show_progress("encoding", len(uncached)) as advance, ThreadPool(threads) as pool:
            for batch in uncached.iter_slices(_TEXT_BATCH_SIZE):
                vectors = np.array(pool.map(self._encode_text, batch["text"]), np.float16)
                shards.append(batch.select("key", vector=pl.Series(vectors)))
                cache.write_shard(shards[-1])
                advance(len(batch), "")
        table = pl.concat(shards).unique("key")
        rows = keys.to_frame().join(table, on="key", how="left", maintain_order="left")
        return rows["vector"].to_numpy().astype(np.float32).reshape(len(texts), self._dim)

    def _encode_text(self, text: str) -> FloatArray:
        """A batch of one needs no padding, and its quantization scales depend on no other text."""
        token_ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        inputs = {
            "input_ids": token_ids,
            "attention_mask": np.ones_like(token_ids),
            "token_type_ids": np.zeros_like(token_ids),
        }
        outputs = self._session.run(None, {name: inputs[name] for name in self._input_names})
        mean = np.atleast_2d(outputs[0][0]).mean(axis=0)
        return np.asarray(mean / (np.linalg.norm(mean) or 1))


def _locate_files(source: str) -> tuple[Path, Path]:
    """Return the paths of the tokenizer and of the preferred ONNX model."""
    directory = Path(source).expanduser()
    if not directory.is_dir():
        if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source):
            raise FileNotFoundError("no such directory")
        directory = _download_encoder(source)
    model_paths = [directory / file for file in _MODEL_FILES if (directory / file).is_file()]
    if not model_paths:
        raise FileNotFoundError("model.onnx is missing")
    return directory / _TOKENIZER_FILE, model_paths[0]


def _download_encoder(name: str) -> Path:
    """Return the model's directory in the hub cache. A cached model needs no network."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    def find_cached_file(file: str) -> str | None:
        path = try_to_load_from_cache(name, file)
        return path if isinstance(path, str) else None

    tokenizer_path = find_cached_file(_TOKENIZER_FILE)
    if tokenizer_path and any(map(find_cached_file, _MODEL_FILES)):
        return Path(tokenizer_path).parent
    log.info(f"downloading the sentence encoder {name}; your text stays on this machine")
    directory = Path(hf_hub_download(name, _TOKENIZER_FILE)).parent
    for model_file in _MODEL_FILES:
        try:
            hf_hub_download(name, model_file)
            break
        except RemoteEntryNotFoundError:
            continue
    return directory


def _hash_bytes(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=16).digest()
