"""The demo experiment: hold out triples of the built-in graph, train, and check the proposals."""

from contextlib import chdir
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from factfill.api.training import train
from factfill.demo import geography
from factfill.errors import FactfillError
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.text.entity_text_index import WORD_ENCODER

HOLDOUT_FRACTION = 0.1
_PROBABILITY_BIN_EDGES = (1.0, 0.8, 0.5, 0.2)
_MAX_FALSE_POSITIVES = 6
_EXAMPLE_COLUMNS = (
    *TRIPLE_COLUMNS,
    "probability",
    pl.col("evidence").str.split("; ").list.first(),
    "sentence",
    "source",
)


@dataclass(frozen=True)
class ExperimentResult:
    """The proposals of the demo model, compared with the held-out triples."""

    triple_count: int
    held_out_count: int
    true_positives: pl.DataFrame
    """The most probable correct proposal of each relation, excluding inverses of known triples."""
    false_positives: pl.DataFrame
    """The most probable incorrect proposals."""
    reliability: pl.DataFrame
    """Per probability bin: the number of proposals, and the expected and actual true counts."""


def run_experiment(output_directory: Path | None, seed: int) -> ExperimentResult:
    """Run the experiment. `seed` selects the hold-out; `output_directory` receives the model."""
    output_directory = output_directory and output_directory.expanduser().absolute()
    triples = _load_triple_frame()
    is_held_out = np.random.default_rng([abs(seed), 1]).random(len(triples)) < HOLDOUT_FRACTION
    # A relative corpus path makes the source column read "corpus.txt:12".
    with TemporaryDirectory() as working_directory, chdir(working_directory):
        _, entities_path, corpus_path = write_sample_files(Path())
        model = train(
            triples.filter(~is_held_out),
            out=output_directory,
            entities=entities_path,
            corpus=corpus_path,
            encoder=WORD_ENCODER,
            plan="quick",
            seed=seed,
        )
    held_out = triples.filter(is_held_out).with_columns(true=True)
    proposals = (
        model.populate(min_probability=_PROBABILITY_BIN_EDGES[-1])
        .join(held_out, on=TRIPLE_COLUMNS, how="left", maintain_order="left")
        .with_columns(pl.col("true").fill_null(False))
    )
    true_positives = proposals.filter("true", ~pl.col("mirror"))
    true_positives = true_positives.unique("relation", keep="first", maintain_order=True)
    false_positives = proposals.filter(~pl.col("true")).head(_MAX_FALSE_POSITIVES)
    return ExperimentResult(
        triple_count=len(triples),
        held_out_count=len(held_out),
        true_positives=true_positives.select(*_EXAMPLE_COLUMNS),
        false_positives=false_positives.select(*_EXAMPLE_COLUMNS),
        reliability=pl.concat(
            _summarize_bin(proposals, lower, upper)
            for upper, lower in pairwise(_PROBABILITY_BIN_EDGES)
        ),
    )


def write_sample_files(directory: Path) -> list[Path]:
    """Write facts.tsv, entities.tsv and corpus.txt to `directory`, and return their paths."""
    contents = {
        directory / "facts.tsv": _load_triple_frame().write_csv(separator="\t"),
        directory / "entities.tsv": geography.load_entities().write_csv(separator="\t"),
        directory / "corpus.txt": "".join(f"{line}\n" for line in geography.load_sentences()),
    }
    if existing_paths := [path for path in contents if path.exists()]:
        raise FactfillError(f"{existing_paths[0]} exists already; choose another directory")
    try:
        directory.mkdir(parents=True, exist_ok=True)
        for path, text in contents.items():
            path.write_text(text, "utf-8")
    except OSError as error:
        raise FactfillError(f"cannot write to {directory}: {error.strerror}") from None
    return list(contents)


def _load_triple_frame() -> pl.DataFrame:
    return pl.DataFrame(geography.load_triples(), schema=list(TRIPLE_COLUMNS), orient="row")


def _summarize_bin(proposals: pl.DataFrame, lower: float, upper: float) -> pl.DataFrame:
    return proposals.filter(pl.col("probability").is_between(lower, upper, closed="left")).select(
        probability=pl.lit(f"{lower} to {upper}"),
        proposals=pl.len(),
        expected=pl.col("probability").sum().round().cast(pl.Int64),
        true=pl.col("true").sum(),
    )
