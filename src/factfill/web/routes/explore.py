"""The routes that search for entities, describe them and answer queries."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from factfill.inference.label_listing import Row, attach_labels
from factfill.web import request_schemas as requests
from factfill.web import response_schemas as responses
from factfill.web.dependencies import ModelDep
from factfill.web.model_loader import LoadedModel
from factfill.web.short_id_fields import attach_triple_short_ids, set_short_ids

router = APIRouter(tags=["Explore"])


@router.get("/search", name="search", response_model=list[responses.Match])
def search_names(query: Annotated[requests.SearchQuery, Query()], loaded: ModelDep) -> Any:
    """Entities or relations by name, best first."""
    rows = loaded.model.search(query.text, kind=query.kind, top=query.top).to_dicts()
    if query.kind == "entity":
        set_short_ids(rows, loaded.entities)
    return rows


@router.get("/entity", name="entity", response_model=responses.Entity)
def get_entity(query: Annotated[requests.StoredTripleQuery, Query()], loaded: ModelDep) -> Any:
    """An entity's stored facts, by relation."""
    entity = loaded.service.describe_entity(query.entity, query.top, query.relation, query.after)
    adjacent = [other for group in entity["groups"] for other in group["others"]]
    set_short_ids([entity, *adjacent], loaded.entities)
    set_short_ids(entity["groups"], loaded.split.graph.relations, "relation")
    return entity


@router.get("/neighbours", name="neighbours", response_model=list[responses.Neighbor])
def list_neighbors(query: Annotated[requests.EntityQuery, Query()], loaded: ModelDep) -> Any:
    """The nearest neighbours of an entity in the embedding space."""
    rows = loaded.model.neighbours(query.entity, top=query.top).to_dicts()
    set_short_ids(rows, loaded.entities)
    return rows


@router.get("/predict", name="predict", response_model=list[responses.Answer])
def predict_answers(query: Annotated[requests.PredictionQuery, Query()], loaded: ModelDep) -> Any:
    """Predict the head, relation or tail, given the other two, highest share first."""
    return _serialize_answers(loaded.service.predict_answers(**query.model_dump()), loaded)


@router.get("/score", name="score", response_model=responses.Answer)
def score_triple(query: Annotated[requests.TripleQuery, Query()], loaded: ModelDep) -> Any:
    """The probability of one fact."""
    return _serialize_answers(loaded.service.score_triple(query.triple), loaded)[0]


def _serialize_answers(rows: list[Row], loaded: LoadedModel) -> list[Row]:
    return attach_triple_short_ids(attach_labels(rows, loaded.service.overlay), loaded.split.graph)
