"""What the routes take and give."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, RootModel

from srlfast.frames import Document

Kind = Literal["verb", "auxiliary", "noun", "adjective"]


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class Text(_Strict):
    text: str
    id: str | int | None = None


class ParseRequest(_Strict):
    texts: list[str | Text]
    min_score: Annotated[float, Field(ge=0, le=1)] | None = None
    kinds: Annotated[list[Kind], Field(min_length=1)] | None = None
    rows: Literal["arguments", "events", "documents"] | None = None


class PredictRequest(BaseModel):
    """Other keys are ignored, as AllenNLP ignores them."""

    model_config = ConfigDict(strict=True)
    sentence: str


class PredictBatchRequest(RootModel[list[PredictRequest]]):
    pass


class Documents(BaseModel):
    documents: list[Document]


class Rows(BaseModel):
    rows: list[dict[str, Any]]


class Verb(BaseModel):
    verb: str
    description: str
    tags: list[str]


class Prediction(BaseModel):
    verbs: list[Verb]
    words: list[str]


class Health(BaseModel):
    status: Literal["ready", "busy"]
    model: str | None


class Problem(BaseModel):
    detail: str
