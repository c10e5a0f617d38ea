"""Response bodies. Field names are the HTTP API's, and docstrings its OpenAPI descriptions."""

from pydantic import BaseModel, ConfigDict, computed_field

from factfill.inference.explanations import PathExplanation
from factfill.inference.label_listing import LabelState
from factfill.web.highlighting import SentenceSegment, Span, split_at_mentions


class BaseResponse(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Triple(BaseResponse):
    head: str
    relation: str
    tail: str


class NamedTriple(Triple):
    head_name: str | None = None
    relation_name: str | None = None
    tail_name: str | None = None
    short_ids: dict[str, str]
    """By id, the short id of each item here that shares its name, or is an IRI without one."""


class LabeledTriple(Triple):
    judged_true: bool | None
    """The verdict on the fact, if there is one."""
    curator: str | None
    comment: str | None
    version: int
    """The id of the last event in the fact's history, or 0."""
    state: LabelState | None
    """Whether the model has the verdict, or its withdrawal. An update's file can overrule it."""


class ExplainedTriple(LabeledTriple, NamedTriple):
    evidence: str | None = None
    """Paths of stored facts."""
    text_evidence: str | None = None
    """Paths with an edge that is derived from the entities' text."""
    paths: list[PathExplanation] = []
    """The paths of evidence and then of text_evidence, step by step."""
    sentence: str | None = None
    """A sentence that states the fact, from the corpus or a description."""
    source: str | None = None
    """The sentence's file and line, or the entity whose description contains it."""
    head_span: Span | None = None
    tail_span: Span | None = None
    """The entity's mention in the sentence: a start and an exclusive end, in code points."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def sentence_pieces(self) -> list[SentenceSegment]:
        """The sentence, split at the mentions of the head and the tail."""
        return split_at_mentions(self.sentence or "", self.head_span, self.tail_span)


class Proposal(ExplainedTriple):
    place: int
    """The rank in the unfiltered list, from 1."""
    probability: float | None
    mirror: bool
    """Whether the fact is the inverse of a known one."""


class Suspect(ExplainedTriple):
    """A stored fact. Its evidence supports the likelier fact, which replaces its head or tail."""

    place: int
    suspicion: float
    """A ranking score, not a probability."""
    likelier_head: str | None
    likelier_tail: str | None
    likelier_head_name: str | None = None
    likelier_tail_name: str | None = None


class Answer(ExplainedTriple):
    probability: float | None
    share: float | None = None
    """The probability that this is the answer, given that the query has a new one."""
    status: str = "new"


class ProposalPage(BaseResponse):
    rows: list[Proposal]
    remaining: int
    """The number of matching rows after this page."""


class SuspectPage(BaseResponse):
    rows: list[Suspect]
    remaining: int


class NamedId(BaseResponse):
    """An entity or a relation."""

    id: str
    name: str | None
    short_id: str | None = None
    """The id without its namespace, if another entity has the same name."""


class Match(NamedId):
    facts: int


class TripleGroup(BaseResponse):
    """An entity's stored facts of one relation, in one direction."""

    relation: str
    relation_name: str | None = None
    short_id: str | None = None
    backwards: bool
    """Whether the entity is their tail."""
    facts: int
    others: list[NamedId]
    """The adjacent entities, up to `top` of them."""
    remaining: int
    """The number of adjacent entities after these."""


class Entity(NamedId):
    facts: int
    groups: list[TripleGroup]


class Neighbor(BaseResponse):
    id: str
    name: str | None = None
    short_id: str | None = None
    similarity: float | None = None
    """The cosine similarity of the embeddings."""
    distance: float | None = None
    """Replaces similarity for a model that scores by distance."""


class LabelCounts(BaseResponse):
    accepted: int
    """The number of facts labelled true."""
    rejected: int
    """The number of facts labelled false."""


class ModelStatus(BaseResponse):
    folder: str
    model: str
    entities: int
    relations: int
    facts: int
    note: str
    """The assumptions behind the model's probabilities."""
    verdicts: LabelCounts
    waiting: int
    """The number of verdicts that factfill update has not yet applied to this model."""
    withdrawals: int
    """How many of those are withdrawals of a verdict that the model has learned."""
    overruled: int
    """The number of verdicts that the file of a later update has reversed."""
    curators: list[str]
    last_event_id: int
    """The id of the latest verdict or withdrawal, or 0."""
    loading: bool
    """Whether a newer model is being loaded, to replace this one."""


class ErrorResponse(BaseResponse):
    detail: str
    """The cause and the fix."""
