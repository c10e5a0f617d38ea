"""Normalization of the arguments that several public functions share."""

import math
import os
from collections.abc import Sequence
from numbers import Real
from pathlib import Path

from factfill.errors import FactfillError
from factfill.io.files import FilePath

_MAX_COUNT = 2**31 - 1


def validate_count(value: int, keyword: str = "top") -> int:
    """Return `value` as a positive int32, or raise an error that names `keyword`."""
    if not (isinstance(value, Real) and 1 <= value < math.inf and value == int(value)):
        raise FactfillError(f"`{keyword}` must be an integer of 1 or more, not {value!r}")
    return min(int(value), _MAX_COUNT)


def to_path(path: FilePath) -> Path:
    return Path(path).expanduser()


def to_path_list(paths: FilePath | Sequence[FilePath]) -> list[FilePath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)
