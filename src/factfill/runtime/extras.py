"""Checks for optional dependencies."""

import sys
from importlib.util import find_spec

from factfill.errors import FactfillError

_EXTRA_MODULES = {
    "text": ("onnxruntime", "tokenizers", "huggingface_hub"),
    "plots": ("matplotlib",),
    "serve": ("fastapi", "uvicorn"),
    "ray": ("ray",),
}
_PYTHON_314_LIBRARIES = {"text": "ONNX Runtime", "ray": "Ray"}
"""By extra, the dependency that has no build for Python 3.15."""
_ALTERNATIVES = {"text": "; or pass `encoder='words'`, which needs no extra"}


def require_extra(extra: str, purpose: str) -> None:
    """Raise unless `extra` is installed, without importing it.

    `purpose` is the subject of the error message, such as "drawing a plot".
    """
    if all(map(find_spec, _EXTRA_MODULES[extra])):
        return
    fix = f"; in factfill's source directory, run: pip install '.[{extra}]'"
    if sys.version_info >= (3, 15) and (library := _PYTHON_314_LIBRARIES.get(extra)):
        version = ".".join(map(str, sys.version_info[:2]))
        fix = (
            f", which needs Python 3.14 because {library} has no build for Python {version}; "
            "install factfill with that extra under Python 3.14"
        )
    raise FactfillError(f"{purpose} needs the {extra} extra{fix}{_ALTERNATIVES.get(extra, '')}")
