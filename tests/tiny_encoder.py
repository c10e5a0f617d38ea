"""A sentence encoder of a few kilobytes, which maps each known token to a random vector."""

import json
import re

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

DIM = 24
_INPUT_NAMES = ("input_ids", "attention_mask", "token_type_ids")


def split_tokens(text):
    """Tokenize `text` as the encoder's tokenizer does."""
    return re.findall(r"\w+|[^\w\s]+", text.lower())


def write_encoder(directory, text, model_file="model.onnx", seed=0):
    """Write an encoder for the tokens of `text`, and return the vector of each token."""
    tokens = ["[UNK]", *sorted(set(split_tokens(text)))]
    table = np.random.default_rng(seed).normal(size=(len(tokens), DIM)).astype(np.float32)
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["tokens"])],
        "encoder",
        [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "n"]) for name in _INPUT_NAMES],
        [helper.make_tensor_value_info("tokens", TensorProto.FLOAT, [1, "n", DIM])],
        [numpy_helper.from_array(table, "table")],
    )
    (directory / model_file).parent.mkdir(parents=True, exist_ok=True)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    onnx.save(model, directory / model_file)
    tokenizer = {
        "version": "1.0",
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {
            "type": "WordLevel",
            "vocab": {token: token_id for token_id, token in enumerate(tokens)},
            "unk_token": "[UNK]",
        },
        # Real tokenizers add padding, which mean pooling must exclude.
        "padding": {
            "strategy": {"Fixed": 32},
            "direction": "Right",
            "pad_id": 0,
            "pad_type_id": 0,
            "pad_token": "[UNK]",
        },
    }
    (directory / "tokenizer.json").write_text(json.dumps(tokenizer))
    return dict(zip(tokens, table, strict=True))
