"""Request parameters. Field names are the HTTP API's, and docstrings its OpenAPI descriptions."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from factfill.storage.label_history import TripleIds

MAX_TEXT_LENGTH = 4096
MAX_PAGE_SIZE = 1000

Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]
NonEmptyText = Annotated[str, Field(min_length=1, max_length=MAX_TEXT_LENGTH)]
PageSize = Annotated[int, Field(ge=1, le=MAX_PAGE_SIZE)]
Offset = Annotated[int, Field(ge=0, lt=2**31)]


class BaseRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid", coerce_numbers_to_str=True, use_attribute_docstrings=True
    )


class QueueQuery(BaseRequest):
    relation: NonEmptyText | None = None
    """Only facts of this relation."""
    entity: NonEmptyText | None = None
    """Only facts whose head or tail has this id or name."""
    judged: bool = False
    """Include the facts that have a verdict."""
    after: Offset = 0
    """The paging cursor: the place field of the last row received."""
    revision: NonEmptyText | None = None
    """The Factfill-Model header of the previous page. If the model differs, the status is 409."""
    top: PageSize = 50


class ProposalQuery(QueueQuery):
    mirrors: bool = True
    """Include the inverses of known facts."""


class PredictionQuery(BaseRequest):
    head: NonEmptyText | None = None
    """An id or a name. Give two of head, relation and tail."""
    relation: NonEmptyText | None = None
    tail: NonEmptyText | None = None
    mention: Text | None = None
    """The words between head and tail in a sentence, for a model trained on mentions."""
    known: bool = False
    """Include stored facts."""
    top: PageSize = 10


class SearchQuery(BaseRequest):
    text: Text = ""
    """Words of a name or an id. Case and accents are ignored."""
    kind: Literal["entity", "relation"] = "entity"
    top: PageSize = 10


class EntityQuery(BaseRequest):
    entity: NonEmptyText
    """An id or a name."""
    top: PageSize = 20


class StoredTripleQuery(EntityQuery):
    relation: NonEmptyText | None = None
    """Only the groups of this relation."""
    after: NonEmptyText | None = None
    """The paging cursor: the id of the last entity received in a group."""


class TripleQuery(BaseRequest):
    head: NonEmptyText
    relation: NonEmptyText
    tail: NonEmptyText

    @property
    def triple(self) -> TripleIds:
        return self.head, self.relation, self.tail
