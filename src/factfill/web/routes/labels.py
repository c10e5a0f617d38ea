"""The routes that record, withdraw, list and download review labels (verdicts)."""

from typing import Annotated, Any

import polars as pl
from fastapi import APIRouter, Query, Response

from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.inference import label_listing
from factfill.inference.label_listing import Row, attach_labels
from factfill.inference.label_tables import format_labels
from factfill.results.tables import TABLE_FORMATS, to_bytes
from factfill.storage.label_history import TripleIds
from factfill.storage.review_labels import Label, ReviewLabelStore
from factfill.web import label_schemas as schemas
from factfill.web.dependencies import LabelStoreDep, ModelDep
from factfill.web.model_loader import LoadedModel
from factfill.web.short_id_fields import attach_triple_short_ids

router = APIRouter(prefix="/verdicts", tags=["Verdicts"])


@router.put("", name="judge", response_model=schemas.WriteResult, response_model_exclude_unset=True)
def put_label(body: schemas.LabelRequest, loaded: ModelDep, store: LabelStoreDep) -> Any:
    """Label a fact true or false, superseding any earlier verdict. 200 means that it is stored."""
    triple = _resolve_ids(body.triple, loaded, store)
    label = Label(triple, **body.model_dump(include=set(Label._fields)))
    history = store.put_label(label, body.version)
    if body.curator is None:
        return history.count_labels()
    fact = _describe_triple(triple, loaded)
    return history.count_labels() | {"id": history.last_event_id, "fact": fact}


@router.delete(
    "", name="withdraw", response_model=schemas.WriteResult, response_model_exclude_unset=True
)
def withdraw_label(
    query: Annotated[schemas.WithdrawalQuery, Query()], loaded: ModelDep, store: LabelStoreDep
) -> Any:
    """Withdraw a curator's verdicts on a fact, if it has any."""
    triple = _resolve_ids(query.triple, loaded, store)
    history = store.withdraw_labels(triple, query.curator, query.id)
    if query.curator is None:
        return history.count_labels()
    return history.count_labels() | {"fact": _describe_triple(triple, loaded)}


@router.get("", name="verdicts", response_model=list[schemas.Verdict])
def list_labels(query: Annotated[schemas.LabelListQuery, Query()], loaded: ModelDep) -> Any:
    """The verdict that counts for each fact, newest first."""
    rows = label_listing.list_labels(
        loaded.split, loaded.service.overlay, query.filters, query.skip, query.top
    )
    return attach_triple_short_ids(rows, loaded.split.graph)


@router.get("/history", name="history", response_model=list[schemas.Event])
def list_events(query: Annotated[schemas.LabelListQuery, Query()], loaded: ModelDep) -> Any:
    """Every verdict and withdrawal, newest first."""
    rows = label_listing.list_events(
        loaded.split, loaded.service.overlay, query.filters, query.skip, query.top
    )
    return attach_triple_short_ids(rows, loaded.split.graph)


@router.get("/changes", name="changes", response_model=schemas.ChangePage)
def list_changes(query: Annotated[schemas.ChangeQuery, Query()], loaded: ModelDep) -> Any:
    """The present verdict on each fact that has changed since an event of the history."""
    overlay = loaded.service.overlay
    events = overlay.history.events.filter(pl.col("id") > query.after).head(query.top)
    triples = events.select(TRIPLE_COLUMNS).unique(maintain_order=True)
    return {
        "rows": attach_labels(triples.to_dicts(), overlay),
        "last_event_id": events["id"].max() or overlay.history.last_event_id,
    }


@router.get("/file", name="download", response_class=Response)
def download_labels(
    query: Annotated[schemas.DownloadQuery, Query()], loaded: ModelDep, store: LabelStoreDep
) -> Response:
    """Every verdict, as the file that factfill verdicts writes."""
    labels, graph = store.read_history().effective, loaded.split.graph
    content = to_bytes(format_labels(labels, graph.entities, graph.relations), query.format)
    headers = {"Content-Disposition": f'attachment; filename="verdicts.{query.format}"'}
    return Response(content, headers=headers, media_type=TABLE_FORMATS[query.format].media_type)


def _resolve_ids(triple: TripleIds, loaded: LoadedModel, store: ReviewLabelStore) -> TripleIds:
    """A labeled triple is used as given, so it stays editable if retraining has dropped its ids."""
    has_events = store.read_history().select_triple(triple).last_event_id > 0
    return triple if has_events else loaded.service.resolve_ids(triple)


def _describe_triple(triple: TripleIds, loaded: LoadedModel) -> Row:
    row = dict(zip(TRIPLE_COLUMNS, triple, strict=True))
    return attach_labels([row], loaded.service.overlay)[0]
