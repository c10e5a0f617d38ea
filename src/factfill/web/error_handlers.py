"""Conversion of exceptions to JSON responses with the cause in `detail`."""

from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from factfill.errors import FactfillError
from factfill.storage.review_labels import LabelConflictError, LabelStoreError

_MAX_REPORTED_ERRORS = 5
_ERROR_STATUSES: dict[type[Exception], int] = {LabelConflictError: 409, LabelStoreError: 503}


async def _handle_library_error(request: Request, error: FactfillError) -> JSONResponse:
    detail = request.app.state.format_message(str(error))
    return JSONResponse({"detail": detail}, _ERROR_STATUSES.get(type(error), 400))


async def _handle_validation_error(request: Request, error: RequestValidationError) -> JSONResponse:
    if isinstance(error.body, bytes):
        return JSONResponse({"detail": "send the body as Content-Type: application/json"}, 415)
    if (first_error := error.errors()[0])["type"] == "json_invalid":
        cause = f"{first_error['ctx']['error']}, after {first_error['loc'][-1]} characters"
        return JSONResponse({"detail": f"the body is not valid JSON: {cause}"}, 422)
    causes = (
        f"{'.'.join(map(str, field_error['loc']))}: {field_error['msg']}"
        for field_error in error.errors()[:_MAX_REPORTED_ERRORS]
    )
    return JSONResponse({"detail": "; ".join(causes)}, 422)


async def _handle_undecodable_body(request: Request, error: HTTPException) -> JSONResponse:
    return JSONResponse({"detail": f"cannot read the body as UTF-8 JSON: {error.__cause__}"}, 400)


async def _handle_unknown_route(request: Request, error: HTTPException) -> JSONResponse:
    api_paths = request.app.openapi()["paths"]
    path = request.scope["path"]
    methods = ", ".join(api_paths.get(path, ())).upper()
    hint = f"use {methods}" if methods else f"the API has {', '.join(api_paths)}"
    body = {"detail": f"there is no {request.method} {path}; {hint}"}
    return JSONResponse(body, error.status_code, {"Allow": methods} if methods else error.headers)


ERROR_HANDLERS: dict[int | type[Exception], Any] = {
    FactfillError: _handle_library_error,
    RequestValidationError: _handle_validation_error,
    400: _handle_undecodable_body,
    404: _handle_unknown_route,
    405: _handle_unknown_route,
}
