"""Formulas for default hyperparameters that several models share."""

import math

from factfill.embeddings.hyperparameters import Hyperparameters, NormName
from factfill.graph.triples import GraphShape


def interpolate_by_density(shape: GraphShape, sparse: float, dense: float) -> float:
    """`sparse` up to 3 triples per entity, `dense` from 30, and geometric in between."""
    fraction = min(max(math.log10(shape.triple_count / shape.entity_count / 3), 0), 1)
    return float(f"{sparse * (dense / sparse) ** fraction:.2g}")


def scale_epoch_count(shape: GraphShape, base_epochs: int) -> int:
    """`base_epochs` for 100,000 triples; fewer for larger graphs and more for smaller ones."""
    return round(base_epochs * min(max(math.sqrt(100_000 / shape.triple_count), 0.2), 3))


def get_translational_defaults(
    shape: GraphShape, margins: tuple[float, float], norm: NormName
) -> Hyperparameters:
    """Defaults of the TransE family. `margins` has the values for sparse and dense graphs."""
    return Hyperparameters(
        dim=32 * round(interpolate_by_density(shape, 2, 4)),
        norm=norm,
        margin=interpolate_by_density(shape, *margins),
        negatives=32,
        learning_rate=0.2,
        max_epochs=scale_epoch_count(shape, 110),
    )


def get_matrix_defaults(
    shape: GraphShape, margin: float, negatives: int, norm: NormName = "l2"
) -> Hyperparameters:
    """Defaults of models with relation matrices. A score is O(dim²), so they train less."""
    return Hyperparameters(
        dim=64,
        norm=norm,
        margin=margin,
        negatives=negatives,
        max_epochs=scale_epoch_count(shape, 40),
    )
