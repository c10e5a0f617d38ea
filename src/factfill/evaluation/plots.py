"""Plots of evaluation reports."""

import os
from collections.abc import Mapping, Sequence

from factfill.errors import FactfillError
from factfill.runtime.extras import require_extra

Curve = Mapping[str, Sequence[float]]


def plot_precision_recall(
    curves: Mapping[str, Curve], path: str | os.PathLike[str], title: str = ""
) -> None:
    """Plot precision against recall.

    Args:
        curves: the `curve` of one or more classification reports, by legend label.
        path: the image file to write. Its extension selects the format.
        title: the text above the axes.
    """
    require_extra("plots", "plotting")
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    for label, curve in curves.items():
        axes.plot(curve["recall"], curve["precision"], label=label)
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1), title=title)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
    try:
        figure.savefig(path, dpi=110)
    except (OSError, ValueError) as error:
        raise FactfillError(f"cannot write the image {path}: {error}") from error
