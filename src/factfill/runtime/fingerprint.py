"""Content hashes. Saved models store some, so the digest of a value must never change."""

import hashlib
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse


def compute_fingerprint(*values: Any) -> str:
    """Hash the contents of arrays, frames, files and plain values.

    They may be nested in tuples, lists and dataclasses, whose field order matters and whose
    field names do not.
    """
    digest = hashlib.sha256()
    for value in values:
        children = _get_children(value)
        digest.update(compute_fingerprint(*children).encode() if children else _hash_leaf(value))
    return digest.hexdigest()[:32]


def _get_children(value: Any) -> Sequence[object]:
    if isinstance(value, sparse.csr_array):
        return value.shape, value.indptr, value.indices, value.data
    if is_dataclass(value):
        return [getattr(value, field.name) for field in fields(value)]
    return value if isinstance(value, tuple | list) else ()


def _hash_leaf(value: Any) -> bytes:
    if isinstance(value, Path) and value.is_file():
        with value.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    if isinstance(value, np.ndarray):
        digest = hashlib.sha256(f"{value.dtype} {value.shape}".encode())
        digest.update(np.ascontiguousarray(value).data)
        return digest.digest()
    if isinstance(value, np.random.Generator):
        value = value.bit_generator.state
    text = value.write_ndjson() if isinstance(value, pl.DataFrame) else repr(value)
    return hashlib.sha256(text.encode()).digest()
