"""The Typer application and its list of commands."""

from collections.abc import Callable
from typing import Annotated

import typer

import factfill
from factfill.cli.commands import (
    demo,
    embeddings,
    evaluation,
    inference,
    inspection,
    serving,
    training,
    updating,
)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"factfill {factfill.__version__}")
        raise typer.Exit


@app.callback()
def _parse_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Find the facts that a knowledge graph is missing, each with a probability."""


COMMANDS: dict[str, Callable[..., None]] = {
    "demo": demo.run_demo,
    "inspect": inspection.inspect_graph,
    "train": training.train_model,
    "update": updating.update_model,
    "populate": inference.propose_triples,
    "predict": inference.predict_answers,
    "score": inference.score_triples,
    "rules": inference.list_rules,
    "audit": inference.audit_triples,
    "evaluate": evaluation.evaluate_model,
    "neighbours": embeddings.list_neighbors,
    "export": embeddings.export_embeddings,
    "serve": serving.serve_model,
    "verdicts": serving.list_verdicts,
}
for name, function in COMMANDS.items():
    app.command(name)(function)
