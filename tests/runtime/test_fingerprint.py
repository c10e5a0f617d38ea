from dataclasses import make_dataclass

import numpy as np
import polars as pl
from scipy import sparse

from factfill.runtime.fingerprint import compute_fingerprint


def test_fingerprint_is_stable_across_releases(tmp_path):
    path = tmp_path / "corpus.txt"
    path.write_text("text")
    record = make_dataclass("Record", ["frame", "flag"])(pl.DataFrame({"id": ["a", None]}), True)
    indices = np.arange(3, dtype=np.int32)
    matrix = sparse.csr_array((np.ones(2, np.float32), indices[:2], indices))
    values = [path, record, matrix, np.random.Generator(np.random.PCG64(0)), (), None, 1.5]
    assert compute_fingerprint(*values) == "328bfac51cb23462f9aee0cbcc6390c2"
