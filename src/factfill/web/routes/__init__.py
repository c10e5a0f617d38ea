"""The HTTP API. A route's docstring is its OpenAPI description, and `name` its operation id."""

from fastapi import APIRouter

from factfill.web.middleware import API_PREFIX
from factfill.web.response_schemas import ErrorResponse
from factfill.web.routes import explore, labels, model, queues

router = APIRouter(
    prefix=API_PREFIX,
    responses={"4XX": {"model": ErrorResponse, "description": "An invalid request."}},
)
for module in (queues, labels, explore, model):
    router.include_router(module.router)
