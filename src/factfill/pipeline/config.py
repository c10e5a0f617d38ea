"""The validated options of one training run."""

from dataclasses import dataclass

from factfill.distributed.trainer import ClusterTrainer
from factfill.embeddings.hyperparameters import HyperparameterOverrides
from factfill.embeddings.models.base import EmbeddingModel
from factfill.io.files import FilePath


@dataclass(frozen=True, kw_only=True)
class TrainingConfig:
    """The fields mean the same as the keywords of `factfill.train`."""

    model_class: type[EmbeddingModel]
    is_stacked: bool
    """Whether to train the default model, of which `model_class` is the embedding."""
    overrides: HyperparameterOverrides
    corpus: list[FilePath]
    encoder: str | None
    word_vectors: FilePath | None
    focus: list[str]
    preset_name: str | None
    time_budget: float | str | None
    fit_probabilities: bool
    seed: int
    threads: int
    cluster_trainer: ClusterTrainer | None
