"""The experiments of the papers' tables. Each returns one JSON-serializable result."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import factfill
from factfill.array_types import IntArray
from factfill.embeddings.models import MODELS
from factfill.graph.indexes import AnswerIndex
from factfill.graph.triples import HEAD, TAIL, TRIPLE_COLUMNS, GraphShape, to_triple_array
from factfill.io.loading import TableSource, read_entities, read_triples
from factfill.scoring.metrics import compute_rank_metrics
from factfill.scoring.scorer import Ranks, TripleScorer

SUBGRAPH_SIZES = (3000, 6000, 9000)
BASELINE_MODELS = ("unstructured", "se", "slm", "rescal", "ntn", "complex")
SQUARED_TRANSE = "transe-squared"
"""TransE with the norm and hyperparameters of TEKE_E, as a controlled baseline."""


def list_experiments() -> dict[str, Callable[[Path], dict]]:
    """Return every experiment by name. Each takes the directory of all data sets."""
    pbe_models = ["pbe", "transe", "transm", "transh"]
    pbe_tasks = dict.fromkeys(pbe_models, ("entity", "relation", "classify"))
    teke_models = ["teke-e", "teke-h", "teke-r", "transe", "transh", "transr", SQUARED_TRANSE]
    jrme_tasks = {"jrme": ("relation",)}
    wn11_tasks = dict.fromkeys([*teke_models, *BASELINE_MODELS], ("entity", "classify"))
    tasks_by_dataset: dict[str, dict] = {
        "wn18": dict.fromkeys(teke_models, ("entity",)),
        "fb15k": dict.fromkeys(teke_models, ("entity",)) | pbe_tasks | jrme_tasks,
        "wn11": wn11_tasks | pbe_tasks | jrme_tasks,
        "fb13": dict.fromkeys(teke_models, ("classify",)),
    }
    experiments: dict[str, Callable[[Path], dict]] = {
        f"{dataset}.{model}": partial(run_standard_tasks, dataset, model, tasks)
        for dataset, tasks_by_model in tasks_by_dataset.items()
        for model, tasks in tasks_by_model.items()
    }
    experiments["fb15k.pbe.any-relation"] = run_unconstrained_classification
    for model in ("pbe", "jrme"):
        for source in ("none", "column", "corpus"):
            experiments[f"mentions.{model}.{source}"] = partial(run_mention_ablation, model, source)
    for variant in ("without", "with"):
        experiments[f"nl27k.pbe.{variant}"] = partial(run_confidence_ablation, variant == "with")
    for size in SUBGRAPH_SIZES:
        for model in (SQUARED_TRANSE, "teke-e"):
            experiments[f"sparse.{model}.{size}"] = partial(run_subgraph_ranking, model, size)
    return experiments


def run_standard_tasks(
    dataset: str, model_name: str, tasks: Sequence[str], data_directory: Path
) -> dict:
    directory = data_directory / dataset
    paths = (directory / f"{split}_negatives.tsv.xz" for split in ("valid", "test"))
    valid_negatives, test_negatives = (path if path.exists() else None for path in paths)
    train, valid, test = _read_splits(directory)
    text_inputs = _get_text_inputs(directory) if model_name.startswith("teke") else {}
    model = _train_model(model_name, train, valid, valid_false=valid_negatives, **text_inputs)
    return _evaluate_model(model, test, tasks, test_negatives)


def run_unconstrained_classification(data_directory: Path) -> dict:
    """Classify negatives whose replacement entity occurs on that side of any relation."""
    train, valid, test = splits = _read_splits(data_directory / "fb15k")
    rng = np.random.default_rng(0)

    def corrupt_triples(rows: pl.DataFrame) -> pl.DataFrame:
        replaces_head = pl.Series(rng.random(len(rows)) < 0.5)
        pools = (train[side].unique().sort() for side in ("head", "tail"))
        heads, tails = (pool[rng.integers(len(pool), size=len(rows))] for pool in pools)
        negatives = rows.with_columns(
            head=heads.zip_with(replaces_head, rows["head"]),
            tail=rows["tail"].zip_with(replaces_head, tails),
        )
        return negatives.join(pl.concat(splits), on=TRIPLE_COLUMNS, how="anti")

    model = _train_model("pbe", train, valid, valid_false=corrupt_triples(valid))
    return _evaluate_model(model, test, ["classify"], corrupt_triples(test))


def run_mention_ablation(model_name: str, source: str, data_directory: Path) -> dict:
    """Predict relations with no mentions, those of the "column", or those of a "corpus"."""
    train, valid, test = _read_splits(data_directory / "fb15k237-mentions")
    text_inputs = _get_text_inputs(data_directory / "fb15k") if source == "corpus" else {}
    test = test.unique(TRIPLE_COLUMNS, keep="first", maintain_order=True)
    if source != "column":
        train, valid, test = (split.drop("mention") for split in (train, valid, test))
    model = _train_model(model_name, train, valid, **text_inputs)
    return _evaluate_model(model, test, ["relation"])


def run_confidence_ablation(use_confidences: bool, data_directory: Path) -> dict:
    """Both variants fit their confidence scale on validation confidences."""
    train, valid, test = _read_splits(data_directory / "nl27k")
    model = _train_model("pbe", train if use_confidences else train.drop("confidence"), valid)
    return _evaluate_model(model, test, ["entity", "confidence"])


def run_subgraph_ranking(model_name: str, entity_count: int, data_directory: Path) -> dict:
    """Train on a subgraph of FB15K. Rank the smallest one's test triples, among its entities."""
    directory = data_directory / "fb15k"
    train, valid, test = _read_splits(directory)
    entities = read_entities(directory / "entities.tsv.xz")
    entities = entities[np.random.default_rng(0).permutation(len(entities))]

    smallest_subgraph = _select_subgraph(train, entities["id"][: SUBGRAPH_SIZES[0]])
    candidate_ids = (
        pl.concat([smallest_subgraph["head"], smallest_subgraph["tail"]]).unique().sort()
    )
    test = _select_subgraph(test, candidate_ids).join(smallest_subgraph, on="relation", how="semi")
    entities = entities[:entity_count]
    train, valid = (_select_subgraph(split, entities["id"]) for split in (train, valid))
    text_inputs = _get_text_inputs(directory) | {"entities": entities}
    model = _train_model(model_name, train, valid, **text_inputs if model_name == "teke-e" else {})

    artifacts = model._artifacts
    triples = to_triple_array(artifacts.graph.encode_rows(test))
    candidates = artifacts.graph.entities.encode(candidate_ids)
    known_triples = np.concatenate([artifacts.split.known_triples, triples])
    ranks_by_side = [
        _rank_among(artifacts.embedding, triples, AnswerIndex(known_triples, side), candidates)
        for side in (HEAD, TAIL)
    ]
    raw, filtered = map(compute_rank_metrics, np.hstack(ranks_by_side))
    metrics = {"facts": len(test), "candidates": len(candidates), "raw": raw, "filtered": filtered}
    return {"train": model.report, "entity": metrics}


def _select_subgraph(rows: pl.DataFrame, ids: pl.Series) -> pl.DataFrame:
    return rows.filter(pl.all_horizontal(pl.col("head", "tail").is_in(ids.implode())))


def _rank_among(
    scorer: TripleScorer, triples: IntArray, known: AnswerIndex, candidates: IntArray
) -> Ranks:
    """Rank `known.slot` among `candidates`, which include each answer. Ties get their mean rank."""
    scores = scorer.score_entities(known.slot, triples, candidates)
    is_answer = triples[:, [known.slot]] == candidates
    targets = scores[is_answer][:, None]
    increments = ((scores > targets) + (scores == targets) / 2) * ~is_answer
    is_known = np.zeros((len(triples), scorer.entity_count), bool)
    is_known[known.find_answers(triples)] = True
    return Ranks(
        raw=1 + increments.sum(axis=1),
        filtered=1 + increments.sum(axis=1, where=~is_known[:, candidates]),
    )


def _read_splits(directory: Path) -> list[pl.DataFrame]:
    return [read_triples(directory / f"{split}.tsv.xz") for split in ("train", "valid", "test")]


def _get_text_inputs(directory: Path) -> dict[str, Any]:
    return {"entities": directory / "entities.tsv.xz", "corpus": sorted(directory.glob("corpus.*"))}


def _train_model(
    name: str, train: pl.DataFrame, valid: pl.DataFrame, **options: Any
) -> factfill.TrainedModel:
    if name == SQUARED_TRANSE:
        counts = factfill.inspect(train)
        shape = GraphShape(counts["entities"], counts["relations"], counts["facts"])
        teke_defaults = MODELS["teke-e"].get_defaults(shape)
        name = "transe"
        options |= {"norm": teke_defaults.norm, "margin": teke_defaults.margin}
    return factfill.train(train, valid=valid, model=name, probabilities=False, **options)


def _evaluate_model(
    model: factfill.TrainedModel,
    test: pl.DataFrame,
    tasks: Sequence[str],
    negatives: TableSource | None = None,
) -> dict:
    result = {"train": model.report}
    for task in tasks:
        start = time.perf_counter()
        report = model.evaluate(test, task=task, false=negatives if task == "classify" else None)
        report.pop("by_relation", None)
        result[task] = report | {"seconds": time.perf_counter() - start}
    return result
