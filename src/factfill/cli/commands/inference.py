"""The `populate`, `predict`, `score`, `rules` and `audit` commands."""

from pathlib import Path
from typing import Annotated

import factfill
from factfill.cli.options import (
    ClusterOption,
    ColumnsOption,
    DirectoryArgument,
    FactsArgument,
    FormatOption,
    MissingShareOption,
    OutOption,
    SkipBadRowsOption,
    ThreadsOption,
    make_option,
)
from factfill.cli.output import resolve_output_format, write_rows


def propose_triples(
    directory: DirectoryArgument,
    relation: Annotated[str | None, make_option("Only this relation.", metavar="R")] = None,
    entity: Annotated[str | None, make_option("Only facts about this entity.", metavar="E")] = None,
    top: Annotated[
        int | None, make_option("At most N rows. Default: 100, or all above P.", metavar="N")
    ] = None,
    min_probability: Annotated[float | None, make_option("From 0 to 1.", metavar="P")] = None,
    mirrors: Annotated[bool, make_option("Include the inverses of known facts.")] = True,
    missing_share: MissingShareOption = None,
    cluster: ClusterOption = None,
    format: FormatOption = None,
    out: OutOption = None,
) -> None:
    """List the facts most likely to be missing from the whole graph."""
    model = _load_model(directory, resolve_output_format(format, out), cluster=cluster)
    rows = model.populate(
        relation=relation,
        entity=entity,
        top=top,
        min_probability=min_probability,
        mirrors=mirrors,
        missing_share=missing_share,
    )
    write_rows(rows, format=format, out=out)


def predict_answers(
    directory: DirectoryArgument,
    head: Annotated[str | None, make_option("An id or a name.", metavar="H")] = None,
    relation: Annotated[str | None, make_option("An id or a name.", metavar="R")] = None,
    tail: Annotated[str | None, make_option("An id or a name.", metavar="T")] = None,
    mention: Annotated[
        str | None, make_option("The words between H and T.", metavar="TEXT")
    ] = None,
    top: Annotated[int, make_option("Default: 10.", metavar="K")] = 10,
    known: Annotated[bool, make_option("Include stored facts.", "--known")] = False,
    missing_share: MissingShareOption = None,
    format: FormatOption = None,
    out: OutOption = None,
) -> None:
    """Predict the head, relation or tail, given the other two."""
    model = _load_model(directory, resolve_output_format(format, out))
    rows = model.predict(
        head=head,
        relation=relation,
        tail=tail,
        mention=mention,
        top=top,
        known=known,
        missing_share=missing_share,
    )
    write_rows(rows, format=format, out=out)


def score_triples(
    directory: DirectoryArgument,
    facts: FactsArgument,
    missing_share: MissingShareOption = None,
    threads: ThreadsOption = None,
    columns: ColumnsOption = None,
    skip_bad_rows: SkipBadRowsOption = False,
    format: FormatOption = None,
    out: OutOption = None,
) -> None:
    """Compute the probability of each fact in a file."""
    model = _load_model(directory, resolve_output_format(format, out, input_paths=facts), threads)
    rows = model.score(
        facts, missing_share=missing_share, columns=columns, skip_bad_rows=skip_bad_rows
    )
    write_rows(rows, format=format, out=out)


def list_rules(
    directory: DirectoryArgument,
    relation: Annotated[str | None, make_option("Only this relation.", metavar="R")] = None,
    top: Annotated[int, make_option("Default: 100.", metavar="N")] = 100,
    format: FormatOption = None,
    out: OutOption = None,
) -> None:
    """List the path rules of each relation, with their confidence and support."""
    resolve_output_format(format, out, has_triples=False)
    write_rows(factfill.load(directory).rules(relation=relation, top=top), format=format, out=out)


def audit_triples(
    directory: DirectoryArgument,
    top: Annotated[int, make_option("Default: 100.", metavar="N")] = 100,
    threads: ThreadsOption = None,
    format: FormatOption = None,
    out: OutOption = None,
) -> None:
    """List the stored facts most likely to be wrong."""
    model = _load_model(directory, resolve_output_format(format, out), threads)
    write_rows(model.audit(top=top), format=format, out=out)


def _load_model(
    directory: Path, output_format: str, threads: int | None = None, cluster: str | None = None
) -> factfill.TrainedModel:
    """Load the model, and check that its triples can be written in `output_format`."""
    from factfill.results.ntriples import check_rdf_relations

    model = factfill.load(directory, threads=threads, cluster=cluster)
    if output_format == "nt":
        check_rdf_relations(model.relation_ids)
    return model
