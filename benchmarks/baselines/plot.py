"""Validation MRR against training time, as an SVG for both light and dark backgrounds."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

FOREGROUND_COLOR = "#7d8590"
SYSTEM_COLORS = {
    "factfill": "#2f81f7",
    "PyTorch-BigGraph": "#d9730d",
    "Fast-TransX": "#2a9d66",
    "PyKEEN": "#b562d6",
    "TorchKGE": "#dd5468",
}
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "",
    "font.size": 10,
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor"], FOREGROUND_COLOR),
    **dict.fromkeys(["xtick.color", "ytick.color", "grid.color"], FOREGROUND_COLOR),
}


def plot_curves(curves: list[dict], file: Path) -> None:
    """`curves` are results of `LearningCurve.to_report`."""
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(7.2, 3.6), layout="constrained")
        axes = figure.subplots()
        for (system, color), marker in zip(SYSTEM_COLORS.items(), "osD^v", strict=True):
            for curve in (each for each in curves if each["system"] == system and each["seconds"]):
                is_small = system == "factfill" and not curve["note"].endswith("defaults")
                axes.plot(
                    curve["seconds"],
                    curve["valid"],
                    "--" if is_small else "-",
                    marker=marker,
                    markersize=3.5,
                    color=color,
                    label=f"{system}, small" if is_small else system,
                )
        axes.set(xscale="log", xlabel="Seconds of training", ylabel="Validation MRR")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
        axes.grid(alpha=0.2)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
        figure.savefig(file, transparent=True, metadata={"Date": None, "Creator": None})
