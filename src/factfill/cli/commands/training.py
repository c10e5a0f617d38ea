"""The `train` command."""

from pathlib import Path
from typing import Annotated, Any

import factfill
from factfill.cli.options import (
    ClusterOption,
    ColumnsOption,
    FactsArgument,
    JsonOption,
    PathList,
    RelationsOption,
    SkipBadRowsOption,
    ThreadsOption,
    make_file_option,
    make_option,
)
from factfill.cli.summaries import print_report
from factfill.cli.training_summary import print_training_summary


def _make_hyperparameter(help: str, metavar: str = "N") -> Any:
    return make_option(help, metavar=metavar, panel="Hyperparameters (defaults vary by model)")


def train_model(
    facts: FactsArgument,
    out: Annotated[Path, make_option("The output directory for the model.", metavar="DIR")],
    model: Annotated[
        str | None,
        make_option(
            "A single embedding model: complex, pbe, jrme, transe, transm, transh, transr, teke-e, "
            "teke-h, teke-r, unstructured, se, slm, rescal or ntn. Default: the fused model.",
            metavar="NAME",
        ),
    ] = None,
    valid: Annotated[
        PathList, make_file_option("Facts for early stopping and calibration. Default: held out.")
    ] = None,
    false: Annotated[PathList, make_file_option("False facts to train on.")] = None,
    valid_false: Annotated[
        PathList, make_file_option("False facts that set the classification thresholds.")
    ] = None,
    focus: Annotated[
        list[str] | None, make_option("A relation that matters most; repeatable.", metavar="R")
    ] = None,
    time_budget: Annotated[
        str | None, make_option("Such as 90s or 10m. It selects the plan.", metavar="TIME")
    ] = None,
    plan: Annotated[
        str | None, make_option("full, quick or short. Default: by graph size.", metavar="NAME")
    ] = None,
    entities: Annotated[
        PathList, make_file_option("Ids with names, descriptions and types.", "Text")
    ] = None,
    relations: RelationsOption = None,
    corpus: Annotated[
        PathList, make_file_option("A text file or directory; repeatable.", "Text")
    ] = None,
    encoder: Annotated[
        str | None,
        make_option(
            "The sentence encoder: a directory, a model on the hub, words (fitted to your text) "
            "or none. Default: Xenova/all-MiniLM-L6-v2.",
            metavar="NAME",
            panel="Text",
        ),
    ] = None,
    word_vectors: Annotated[
        Path | None, make_file_option("word2vec or GloVe, for TEKE.", "Text")
    ] = None,
    dim: Annotated[int | None, _make_hyperparameter("Dimensions of an entity embedding.")] = None,
    epochs: Annotated[
        int | None, _make_hyperparameter("Train exactly N epochs, without early stopping.")
    ] = None,
    max_epochs: Annotated[int | None, _make_hyperparameter("Train at most N epochs.")] = None,
    negatives: Annotated[int | None, _make_hyperparameter("Negative samples per step.")] = None,
    learning_rate: Annotated[
        float | None, _make_hyperparameter("The optimiser's step size.", "X")
    ] = None,
    optimiser: Annotated[str | None, _make_hyperparameter("adagrad or sgd.", "NAME")] = None,
    sampler: Annotated[str | None, _make_hyperparameter("bernoulli or uniform.", "NAME")] = None,
    norm: Annotated[
        str | None, _make_hyperparameter("l1, l2 or squared, for distances.", "NAME")
    ] = None,
    margin: Annotated[float | None, _make_hyperparameter("The margin, or PBE's α.", "X")] = None,
    regularisation: Annotated[
        float | None, _make_hyperparameter("The weight of N3, or of shrinkage.", "X")
    ] = None,
    probabilities: Annotated[
        bool, make_option("Calibrate probabilities, which populate needs.")
    ] = True,
    seed: Annotated[int, make_option("Default: 0.", metavar="N")] = 0,
    threads: ThreadsOption = None,
    cluster: ClusterOption = None,
    partitions: Annotated[
        int | None,
        make_option("Entity partitions on a cluster. Default: by graph size.", metavar="N"),
    ] = None,
    columns: ColumnsOption = None,
    skip_bad_rows: SkipBadRowsOption = False,
    discard_updates: Annotated[
        bool, make_option("Do not keep the verdicts and updates in --out.", "--discard-updates")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Train a model on a file of facts."""
    # `train` validates the strings that its signature types as literals.
    trained_model = factfill.train(
        facts,
        out=out,
        model=model,
        valid=valid,
        false=false,
        valid_false=valid_false,
        focus=focus or (),
        time_budget=time_budget,
        plan=plan,
        entities=entities,
        relations=relations,
        corpus=corpus or (),
        encoder=encoder,
        word_vectors=word_vectors,
        dim=dim,
        epochs=epochs,
        max_epochs=max_epochs,
        negatives=negatives,
        learning_rate=learning_rate,
        optimiser=optimiser,  # type: ignore[arg-type]
        sampler=sampler,  # type: ignore[arg-type]
        norm=norm,  # type: ignore[arg-type]
        margin=margin,
        regularisation=regularisation,
        probabilities=probabilities,
        seed=seed,
        threads=threads,
        cluster=cluster,
        partitions=partitions,
        discard_updates=discard_updates,
        columns=columns,
        skip_bad_rows=skip_bad_rows,
    )
    print_report(trained_model.report, print_training_summary, as_json)
