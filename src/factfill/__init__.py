"""Find the facts that a knowledge graph is missing, each with a probability.

>>> import factfill
>>> model = factfill.train("facts.tsv", out="model")
>>> model.populate(top=20)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from factfill.errors import FactfillError
from factfill.runtime import fork_guard  # noqa: F401 (registers its hook before any fork)

if TYPE_CHECKING:
    from factfill.api.inspection import inspect
    from factfill.api.review_labels import verdicts
    from factfill.api.trained_model import TrainedModel, load
    from factfill.api.training import train
    from factfill.api.updating import update
    from factfill.evaluation.plots import plot_precision_recall
    from factfill.results.tables import write

__all__ = [
    "FactfillError",
    "TrainedModel",
    "inspect",
    "load",
    "plot_precision_recall",
    "train",
    "update",
    "verdicts",
    "write",
]
__version__ = "0.1.0"

_MODULES_BY_NAME = {
    "inspect": "api.inspection",
    "train": "api.training",
    "update": "api.updating",
    "load": "api.trained_model",
    "TrainedModel": "api.trained_model",
    "verdicts": "api.review_labels",
    "plot_precision_recall": "evaluation.plots",
    "write": "results.tables",
}


def __getattr__(name: str) -> Any:
    """Import each public name on first use, so that the command line starts quickly."""
    if name not in _MODULES_BY_NAME:
        raise AttributeError(f"module 'factfill' has no attribute {name!r}")
    return getattr(import_module(f"factfill.{_MODULES_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
