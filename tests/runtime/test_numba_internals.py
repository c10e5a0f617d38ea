import re
from pathlib import Path

import factfill

PRIVATE_API_PATTERN = re.compile(
    r"numba\.(core|np|cpython)\b|cgutils|\.make_array\(|\b_nrt\b|_wrapper=|\.instance_class\b"
)


def test_private_numba_apis_are_used_in_one_module():
    paths = Path(factfill.__file__).parent.rglob("*.py")
    matches = [path.name for path in paths if PRIVATE_API_PATTERN.search(path.read_text("utf-8"))]
    assert matches == ["numba_internals.py"]
