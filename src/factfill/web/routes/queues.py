"""The routes of the two review queues."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query

from factfill.inference.label_listing import Row, attach_labels
from factfill.inference.review_service import Page, PageRequest
from factfill.web import request_schemas as requests
from factfill.web import response_schemas as responses
from factfill.web.dependencies import REVISION_HEADER, ModelDep, hold_audit_lock
from factfill.web.model_loader import LoadedModel
from factfill.web.short_id_fields import attach_triple_short_ids

router = APIRouter(tags=["Review"])


@router.get("/proposals", name="proposals", response_model=responses.ProposalPage)
def list_proposals(query: Annotated[requests.ProposalQuery, Query()], loaded: ModelDep) -> Any:
    """The facts most likely to be missing, best first."""
    page = loaded.service.list_proposals(_to_page_request(query, loaded), query.mirrors)
    return _serialize_page(page, loaded)


@router.get(
    "/suspects",
    name="suspects",
    response_model=responses.SuspectPage,
    dependencies=[Depends(hold_audit_lock)],
)
def list_suspects(query: Annotated[requests.QueueQuery, Query()], loaded: ModelDep) -> Any:
    """The stored facts most likely to be wrong. The first call on a graph runs its audit."""
    return _serialize_page(loaded.service.list_suspects(_to_page_request(query, loaded)), loaded)


def _to_page_request(query: requests.QueueQuery, loaded: LoadedModel) -> PageRequest:
    if query.revision not in (None, loaded.revision):
        detail = "the model has been replaced since that revision; start again from the first page"
        raise HTTPException(409, detail, {REVISION_HEADER: loaded.revision})
    return PageRequest(query.relation, query.entity, query.after, query.top, query.judged)


def _serialize_page(page: Page, loaded: LoadedModel) -> Row:
    rows = attach_labels(page.rows, loaded.service.overlay)
    return {"rows": attach_triple_short_ids(rows, loaded.split.graph), "remaining": page.remaining}
