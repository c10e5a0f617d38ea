"""`verdicts`: the review labels in a model directory."""

import logging

import polars as pl

from factfill.api.arguments import to_path
from factfill.errors import FactfillError
from factfill.inference.label_tables import format_events, format_labels
from factfill.io.files import FilePath
from factfill.io.label_files import read_labels
from factfill.io.loading import TableSource
from factfill.pipeline.label_import import import_labels
from factfill.pipeline.stored_groups import load_vocabularies
from factfill.runtime.fork_guard import check_not_forked
from factfill.storage.model_directory import MANIFEST_FILE
from factfill.storage.review_labels import LABEL_FILE, ReviewLabelStore

logger = logging.getLogger("factfill")


def verdicts(
    folder: FilePath,
    *,
    add: TableSource | None = None,
    curator: str | None = None,
    history: bool = False,
    disagreements: bool = False,
) -> pl.DataFrame:
    """Return the verdict that counts for each judged fact, oldest first.

    The columns are head, relation, tail, `judged_true`, `origin`, `judged_at` (UTC), `negated`, the
    names of entities and relations if there are any, `curator` and `comment`. `negated` is the
    opposite of `judged_true`, so that `train` reads the rejected facts as false.

    Args:
        folder: the model directory.
        add: verdicts to add first: a table of head, relation, tail and `judged_true`, and
            optionally `curator` and `comment`. Rows with an empty `judged_true` are skipped.
        curator: who made the verdicts in `add`. The default is each row's `curator`, or else the
            user's login name.
        history: return every verdict and withdrawal ever made instead.
        disagreements: return each curator's verdict on the facts where those differ instead.
    """
    check_not_forked()
    directory = to_path(folder)
    if not any((directory / name).exists() for name in (MANIFEST_FILE, LABEL_FILE)):
        raise FactfillError(
            f"no model in {directory}; give the directory that factfill serve was given"
        )
    if history and disagreements:
        raise FactfillError("give `history=True` or `disagreements=True`, not both")
    if curator is not None and add is None:
        raise FactfillError("`curator` names who made the verdicts in `add`; give that too")
    store, entities, relations = ReviewLabelStore(directory), None, None
    try:
        entities, relations = load_vocabularies(directory)
    except FactfillError as error:
        if add is not None:
            raise
        logger.warning(f"the verdicts have no names, since {error}")
    if add is not None and entities and relations:
        import_labels(read_labels(add), entities, relations, store, curator or None)

    labels = store.read_history()
    if history:
        return format_events(labels.events, entities, relations)
    if disagreements:
        disputed = labels.disagreements.sort("head", "relation", "tail", "id")
        return format_labels(disputed, entities, relations)
    return format_labels(labels.effective, entities, relations)
