"""The requests and responses of /verdicts. Docstrings are the fields' OpenAPI descriptions."""

from typing import Annotated

from pydantic import Field, StrictBool, StringConstraints

from factfill.inference.label_listing import LabelFilter, LabelState
from factfill.storage.review_labels import LabelOrigin
from factfill.web.request_schemas import (
    MAX_PAGE_SIZE,
    BaseRequest,
    NonEmptyText,
    Offset,
    PageSize,
    Text,
    TripleQuery,
)
from factfill.web.response_schemas import BaseResponse, LabelCounts, LabeledTriple, NamedTriple

CuratorName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class LabelRequest(TripleQuery):
    judged_true: StrictBool
    """Whether the fact is true. For a row of audit, false means that the stored fact is wrong."""
    origin: LabelOrigin = "question"
    """The list in which the fact was reviewed."""
    curator: CuratorName | None = None
    comment: Text | None = None
    probability: Annotated[float, Field(ge=0, le=1)] | None = None
    """The probability that the curator saw."""
    evidence: Text | None = None
    """The evidence that the curator saw."""
    version: Offset | None = None
    """The version of the row that the curator saw. If the fact has another, the status is 409."""


class WithdrawalQuery(TripleQuery):
    curator: CuratorName | None = None
    """Without it, only verdicts that have no curator are withdrawn."""
    id: Offset | None = None
    """Withdraw only this verdict."""


class LabelListQuery(BaseRequest):
    text: Text = ""
    """Words of the entities' names or ids, the relation or the comment."""
    relation: NonEmptyText | None = None
    curator: NonEmptyText | None = None
    judged_true: bool | None = None
    state: LabelState | None = None
    disagreements: bool = False
    """Only facts on which curators disagree."""
    skip: Offset = 0
    top: PageSize = 100

    @property
    def filters(self) -> LabelFilter:
        return LabelFilter(**self.model_dump(include=set(LabelFilter._fields)))


class ChangeQuery(BaseRequest):
    after: Offset = 0
    """The last_event_id of the previous response."""
    top: PageSize = MAX_PAGE_SIZE
    """The maximum number of events to cover."""


class DownloadQuery(BaseRequest):
    format: NonEmptyText = "tsv"
    """tsv, csv, xlsx, parquet, jsonl or nt. N-Triples holds only the facts labelled true."""


class Event(NamedTriple):
    """A verdict, or the withdrawal of one."""

    id: int
    judged_true: bool | None
    """Null for a withdrawal."""
    withdrawn_id: int | None
    origin: str
    judged_at: str
    """In UTC."""
    curator: str | None
    comment: str | None
    probability: float | None
    evidence: str | None
    """The probability and the evidence are those that the curator saw."""


class CuratorVerdict(BaseResponse):
    curator: str | None
    judged_true: bool
    comment: str | None


class Verdict(LabeledTriple, NamedTriple):
    id: int
    origin: str
    judged_at: str
    """In UTC."""
    other_verdicts: list[CuratorVerdict]
    """The latest verdict of each other curator, which this one supersedes."""


class WriteResult(LabelCounts):
    id: int | None = None
    """The new verdict's id, if the request has a curator."""
    fact: LabeledTriple | None = None
    """The fact after the write, if the request has a curator."""


class ChangePage(BaseResponse):
    rows: list[LabeledTriple]
    last_event_id: int
    """The last event that the rows cover."""
