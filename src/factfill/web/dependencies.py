"""The FastAPI dependencies that give a route its model and label store."""

from collections.abc import AsyncIterator, Callable
from typing import Annotated

from fastapi import Depends, Request, Response

from factfill.storage.review_labels import ReviewLabelStore
from factfill.web.model_loader import LoadedModel, ModelLoader

REVISION_HEADER = "Factfill-Model"
"""Set on each response that used the model. Its value changes when the model is replaced."""


async def _get_loader(request: Request) -> ModelLoader:
    loader: ModelLoader = request.app.state.loader
    return loader


LoaderDep = Annotated[ModelLoader, Depends(_get_loader)]


def _get_model(loader: LoaderDep, response: Response) -> LoadedModel:
    loaded = loader.get_current()
    response.headers[REVISION_HEADER] = loaded.revision
    return loaded


async def _get_label_store(loader: LoaderDep) -> ReviewLabelStore:
    return loader.label_store


async def _get_formatter(request: Request) -> Callable[[str], str]:
    format_message: Callable[[str], str] = request.app.state.format_message
    return format_message


ModelDep = Annotated[LoadedModel, Depends(_get_model)]
LabelStoreDep = Annotated[ReviewLabelStore, Depends(_get_label_store)]
FormatterDep = Annotated[Callable[[str], str], Depends(_get_formatter)]


async def hold_audit_lock(request: Request) -> AsyncIterator[None]:
    """Serialize audit requests on the event loop, so that waiting ones occupy no worker thread."""
    async with request.app.state.audit_lock:
        yield
