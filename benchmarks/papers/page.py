"""The results as Markdown tables, with the published values in parentheses, and as plots."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import published
from experiments import BASELINE_MODELS, SQUARED_TRANSE, SUBGRAPH_SIZES, list_experiments

import factfill
from factfill.graph.statistics import CARDINALITIES

# Each maps a column title to the path of its value in a result.
ENTITY_COLUMNS = {
    "Mean rank, raw": "entity.raw.mean_rank",
    "filtered": "entity.filtered.mean_rank",
    "Hits@10, raw": "entity.raw.hits_at_10",
    "filtered ": "entity.filtered.hits_at_10",
    "MRR, filtered": "entity.filtered.mrr",
}
RELATION_COLUMNS = {
    "Mean rank": "relation.raw.mean_rank",
    "Hits@10": "relation.raw.hits_at_10",
    "Hits@1": "relation.raw.hits_at_1",
}
CLASSIFICATION_COLUMNS = {"Accuracy": "classify.accuracy", "AUC": "classify.auc"}
CARDINALITY_COLUMNS = {
    f"{cardinality} {side}s": f"entity.by_kind.{cardinality}.{side}.hits_at_10"
    for side in ("head", "tail")
    for cardinality in CARDINALITIES
}
CONFIDENCE_COLUMNS = {
    "MSE": "confidence.mse",
    "MAE": "confidence.mae",
    "MSE, no reverse in training": "confidence.without_reverse.mse",
    "MSE of a constant": "confidence.constant.mse",
    "of relation means": "confidence.relation_mean.mse",
    "Entity MRR": "entity.filtered.mrr",
}

HYPERPARAMETERS = ("dim", "norm", "margin", "negatives", "sampler", "learning_rate")
TEKE_TABLE_MODELS = ("transe", SQUARED_TRANSE, "teke-e", "transh", "teke-h", "transr", "teke-r")
TABLE_PATTERN = re.compile(r"(<!-- table: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def plot_curves(results: dict[str, dict], image_directory: Path) -> None:
    """Write a precision-recall plot for each data set that has classification results."""
    for dataset in ("wn11", "fb15k", "fb13"):
        curves = {
            name.split(".")[1]: result["classify"]["curve"]
            for name, result in sorted(results.items())
            if "classify" in result and re.fullmatch(rf"{dataset}\.(pbe|teke-.|trans.)", name)
        }
        if curves:
            image_directory.mkdir(exist_ok=True)
            path = image_directory / f"{dataset}.png"
            factfill.plot_precision_recall(curves, path, dataset.upper())


def update_page(page: Path, tables: dict[str, str]) -> None:
    """Replace the text between each pair of markers in `page` with the table that they name."""
    text = TABLE_PATTERN.sub(
        lambda match: f"{match[1]}{tables[match[2]]}\n{match[3]}", page.read_text("utf-8")
    )
    page.write_text(text, "utf-8")


def build_tables(results: dict[str, dict]) -> dict[str, str]:
    """Return each table by marker name. Experiments without a result are omitted."""

    def build_table(
        names: Iterable[str],
        columns: dict[str, str],
        published_rows: Mapping[str, Sequence[float]] | None = None,
    ) -> str:
        rows = []
        for name in filter(results.__contains__, names):
            published_values = iter((published_rows or {}).get(name, ()))
            cells = [
                _format_cell(_get_value(results[name], path), next(published_values, None))
                for path in columns.values()
            ]
            rows.append([name, *cells])
        return _format_table(["Run", *columns], rows)

    def list_teke_names(*datasets: str) -> list[str]:
        return [f"{dataset}.{model}" for dataset in datasets for model in TEKE_TABLE_MODELS]

    def list_names(prefix: str) -> list[str]:
        return [name for name in list_experiments() if name.startswith(prefix)]

    published_accuracies = {
        f"{dataset}.{model}": (accuracy,)
        for model, accuracies in published.TEKE_CLASSIFICATION.items()
        for dataset, accuracy in zip(("wn11", "fb13"), accuracies, strict=True)
    }
    published_subgraphs = {
        f"sparse.{model}.{size}": published.TEKE_SUBGRAPHS[size][offset : offset + 2]
        for size in SUBGRAPH_SIZES
        for model, offset in ((SQUARED_TRANSE, 0), ("teke-e", 2))
    }
    published_cardinalities = {
        f"fb15k.{model}": values for model, values in published.TEKE_BY_CARDINALITY.items()
    }
    return {
        "pbe entities": build_table(published.PBE_ENTITY, ENTITY_COLUMNS, published.PBE_ENTITY),
        "pbe relations": build_table(
            published.PBE_RELATION, RELATION_COLUMNS, published.PBE_RELATION
        ),
        "pbe classification": build_table(
            [*published.PBE_CLASSIFICATION, "fb15k.pbe.any-relation"],
            CLASSIFICATION_COLUMNS,
            published.PBE_CLASSIFICATION,
        ),
        "mentions": build_table(
            list_names("mentions"), RELATION_COLUMNS | {"With a mention": "relation.with_mention"}
        ),
        "confidences": build_table(list_names("nl27k"), CONFIDENCE_COLUMNS),
        "teke entities": build_table(
            list_teke_names("wn18", "fb15k"), ENTITY_COLUMNS, published.TEKE_ENTITY
        ),
        "teke kinds": build_table(
            list_teke_names("fb15k"), CARDINALITY_COLUMNS, published_cardinalities
        ),
        "teke classification": build_table(
            list_teke_names("wn11", "fb13"), CLASSIFICATION_COLUMNS, published_accuracies
        ),
        "sparseness": build_table(
            published_subgraphs,
            ENTITY_COLUMNS | {"Training facts": "train.facts"},
            published_subgraphs,
        ),
        "baselines": build_table(
            [f"wn11.{model}" for model in BASELINE_MODELS], ENTITY_COLUMNS | CLASSIFICATION_COLUMNS
        ),
        "settings": _format_table(
            ["Run", *HYPERPARAMETERS, "Best epoch", "Epochs"],
            [
                [name, *_format_settings(results[name])]
                for name in list_experiments()
                if name in results
            ],
        ),
    }


def _format_settings(result: dict) -> list[str]:
    training = result["train"]
    hyperparameters = [str(training["settings"][name]) for name in HYPERPARAMETERS]
    return [*hyperparameters, str(training["best_epoch"]), str(training["epochs"])]


def _get_value(result: Any, path: str) -> float:
    for key in path.split("."):
        result = result[key]
    return result


def _format_cell(value: float, published_value: float | None) -> str:
    if published_value is None:
        return _format_number(value)
    return f"{_format_number(value)} ({_format_number(published_value)})"


def _format_number(value: float) -> str:
    if value >= 100 or isinstance(value, int):
        return f"{value:,.0f}"
    return f"{value:.3g}" if value > 1 else f"{value:.3f}".removeprefix("0")


def _format_table(header: Sequence[str], rows: list[list[str]]) -> str:
    lines = [[title.strip() for title in header], ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
