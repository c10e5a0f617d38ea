"""The `demo` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from factfill.cli.options import make_option
from factfill.cli.output import write_rows
from factfill.cli.summaries import print_line

if TYPE_CHECKING:
    from factfill.demo.experiment import ExperimentResult


def run_demo(
    out: Annotated[
        Path | None, make_option("Save the model in this directory.", metavar="DIR")
    ] = None,
    seed: Annotated[int, make_option("Selects the held-out facts.", metavar="N")] = 0,
    files: Annotated[
        Path | None,
        make_option("Only write the graph and its text to this directory.", metavar="DIR"),
    ] = None,
) -> None:
    """Hold out some facts of a built-in geography graph, and predict them."""
    from factfill.demo.experiment import run_experiment, write_sample_files

    if files:
        print(*write_sample_files(files), sep="\n")
    else:
        print_summary(run_experiment(out, seed))


def print_summary(result: ExperimentResult) -> None:
    """Print example proposals with their evidence, and the reliability table."""
    print_line(
        f"Held out {result.held_out_count:,} of {result.triple_count:,} facts about world "
        "geography, trained on the rest, and predicted the missing facts."
    )
    for title, rows in (
        ("Correct (the most probable of each relation, without inverses):", result.true_positives),
        ("Incorrect (the most probable errors):", result.false_positives),
    ):
        print_line(f"\n{title}")
        for head, relation, tail, probability, evidence, sentence, source in rows.iter_rows():
            print_line(f"{probability:.2f}  {head} -{relation}-> {tail}")
            if evidence:
                print_line(f"      since {evidence}")
            if sentence:
                print_line(f'      and {source} says "{sentence}"')
    print_line("\nCalibration:")
    write_rows(result.reliability, format="table")
    print_line("\nWith your data:  factfill train FACTS --out model  &&  factfill populate model")
