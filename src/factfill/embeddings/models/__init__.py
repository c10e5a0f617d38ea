"""The model registry. Each model has one module: its parameters, score and gradient."""

from factfill.embeddings.models.base import EmbeddingModel
from factfill.embeddings.models.complex import ComplEx
from factfill.embeddings.models.jrme import JRME
from factfill.embeddings.models.ntn import NTN
from factfill.embeddings.models.pbe import PBE
from factfill.embeddings.models.rescal import Rescal
from factfill.embeddings.models.se import SE
from factfill.embeddings.models.slm import SLM
from factfill.embeddings.models.teke import TekeE, TekeH, TekeR
from factfill.embeddings.models.transe import TransE
from factfill.embeddings.models.transh import TransH
from factfill.embeddings.models.transm import TransM
from factfill.embeddings.models.transr import TransR
from factfill.embeddings.models.unstructured import Unstructured
from factfill.errors import FactfillError

_MODEL_CLASSES: tuple[type[EmbeddingModel], ...] = (
    ComplEx,
    PBE,
    JRME,
    TransE,
    TransM,
    TransH,
    TransR,
    TekeE,
    TekeH,
    TekeR,
    Unstructured,
    SE,
    SLM,
    Rescal,
    NTN,
)
MODELS = {model_class.name: model_class for model_class in _MODEL_CLASSES}


def get_model_class(name: str) -> type[EmbeddingModel]:
    """Look up a model by `name`, ignoring case and treating "_" as "-"."""
    try:
        return MODELS[name.lower().replace("_", "-")]
    except KeyError:
        raise FactfillError(f"unknown model {name!r}; choose {', '.join(MODELS)}") from None
