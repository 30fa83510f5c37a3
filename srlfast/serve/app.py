"""The routes."""

import codecs
import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, ValidationError
from pydantic.json_schema import models_json_schema

import srlfast
from srlfast.errors import ModelError
from srlfast.pipeline.flow import Pipeline
from srlfast.pipeline.loading import check_kinds
from srlfast.serve import page, schemas
from srlfast.serve.gate import Gate, Metrics, holds_token, read_body
from srlfast.serve.lanes import LANES, Form, Lane
from srlfast.support.checks import Passage

MAX_PREDICTED = 20_000  # characters: AllenNLP's shape grows with the square of a text's length
_REQUESTS = schemas.ParseRequest, schemas.PredictRequest, schemas.PredictBatchRequest
_REF = "#/components/schemas/{model}"
_REFUSALS = {
    400: "Not JSON",
    401: "The token is missing or wrong",
    408: "The body came too slowly",
    413: "Too large",
    422: "Not what the route takes",
    503: "The queue is full",
}


async def _read[Model: BaseModel](request: Request, model: type[Model]) -> Model:
    """Whatever the content type, since `curl -d` sends a form's."""
    try:
        return model.model_validate_json((await read_body(request)).removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        first = max(error.errors(include_input=False)[:9], key=lambda one: len(one["loc"]))
        place = ".".join(str(part)[:50] for part in first["loc"]) or "the body"
        status = 400 if first["type"] == "json_invalid" else 422
        raise HTTPException(status, f"{place}: {first['msg']}; see /openapi.json") from None


async def _answer(
    request: Request, passages: list[Passage], form: Form, shape: Callable[[list[Any]], Any]
) -> Response:
    lane: Lane = request.scope["lane"]
    body = await lane.answer(passages, form, lambda rows: json.dumps(shape(rows)).encode())
    return Response(body, media_type="application/json")


def _refusals(*statuses: int) -> dict[int | str, Any]:
    content = {"application/json": {"schema": schemas.Problem.model_json_schema()}}
    return {status: {"description": _REFUSALS[status], "content": content} for status in statuses}


def _described(takes: type[BaseModel], gives: Any) -> dict[str, Any]:
    content = {"application/json": {"schema": {"$ref": _REF.format(model=takes.__name__)}}}
    return {
        "responses": {200: {"model": gives}, **_refusals(*_REFUSALS)},
        "openapi_extra": {"requestBody": {"required": True, "content": content}},
    }


def _sentences(items: list[schemas.PredictRequest]) -> list[Passage]:
    if sum(len(item.sentence) ** 2 for item in items) > MAX_PREDICTED**2:
        raise HTTPException(
            413,
            f"the limit is one text of {MAX_PREDICTED:,} characters, or four of half that, and so "
            "on; send single sentences, or use /parse",
        )
    return [Passage(None, item.sentence) for item in items]


def _add_parsing(app: FastAPI, pipeline: Pipeline) -> None:
    tagging = Form(pipeline.options, "allennlp")

    @app.post("/parse", **_described(schemas.ParseRequest, schemas.Documents | schemas.Rows))
    async def parse(request: Request) -> Response:
        """Each text's frames; or with `rows`, a table of arguments or events."""
        asked, options = await _read(request, schemas.ParseRequest), pipeline.options
        if asked.min_score is not None:
            options = replace(options, min_score=asked.min_score)
        if asked.kinds:
            options = replace(options, kinds=tuple(asked.kinds))
        try:
            check_kinds(pipeline.folder, options)
        except ModelError:
            raise HTTPException(422, "kinds: this model has none; leave it out") from None
        texts = [
            Passage(None, t) if isinstance(t, str) else Passage(t.id, t.text) for t in asked.texts
        ]
        form, key = Form(options, asked.rows or "documents"), "rows" if asked.rows else "documents"
        return await _answer(request, texts, form, lambda rows: {key: rows})

    @app.post("/predict", **_described(schemas.PredictRequest, schemas.Prediction))
    async def predict(request: Request) -> Response:
        """One sentence, as AllenNLP answers it."""
        texts = _sentences([await _read(request, schemas.PredictRequest)])
        return await _answer(request, texts, tagging, lambda rows: rows[0])

    @app.post("/predict_batch", **_described(schemas.PredictBatchRequest, list[schemas.Prediction]))
    async def predict_batch(request: Request) -> Response:
        """Several sentences, as AllenNLP answers them."""
        texts = _sentences((await _read(request, schemas.PredictBatchRequest)).root)
        return await _answer(request, texts, tagging, list)


def _add_page(app: FastAPI, pipeline: Pipeline, token: str | None) -> None:
    @app.get("/", response_class=HTMLResponse)
    async def show() -> Response:
        """A page to try it on."""
        return HTMLResponse(page.page(page.EXAMPLE, token and ""), headers=page.HEADERS)

    @app.post("/page", include_in_schema=False)
    async def submit(request: Request) -> Response:
        """The page's own form."""
        fields = dict(parse_qsl((await read_body(request)).decode(errors="replace")))
        text, typed = fields.get("text", ""), token and fields.get("token", "")
        if not holds_token(typed or "", token):
            return HTMLResponse(page.page(text, "", "That is not the token."), 403, page.HEADERS)
        lane: Lane = request.scope["lane"]
        form = Form(pipeline.options, "objects")
        body = await lane.answer(
            [Passage(None, text)], form, lambda d: page.page(text, typed, d[0])
        )
        return HTMLResponse(body, headers=page.HEADERS)


def make_app(pipeline: Pipeline, token: str | None = None) -> Gate:
    # FastAPI's documentation pages load files from other hosts.
    app = FastAPI(title="srlfast", version=srlfast.__version__, docs_url=None, redoc_url=None)
    metrics = Metrics()
    threads = pipeline.runtime.workers, 1, 1
    lanes = [
        Lane(pipeline, count, room, metrics.count_batch)
        for count, (_, room) in zip(threads, LANES, strict=True)
    ]
    _add_parsing(app, pipeline)
    _add_page(app, pipeline, token)

    @app.get("/health", responses={status: {"model": schemas.Health} for status in (200, 503)})
    async def health() -> Response:
        """Whether a short request would be accepted now."""
        is_ready = lanes[0].held < lanes[0].room
        facts = {
            "status": "ready" if is_ready else "busy",
            "model": pipeline.folder.about.get("name"),
        }
        return JSONResponse(facts, 200 if is_ready else 503)

    @app.get("/metrics", response_class=PlainTextResponse, responses=_refusals(401))
    async def prometheus() -> Response:
        """In Prometheus's format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    _, taken = models_json_schema([(one, "validation") for one in _REQUESTS], ref_template=_REF)
    schema = app.openapi()
    schema["components"]["schemas"] |= taken["$defs"]
    if token:
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        for path in "/parse", "/predict", "/predict_batch", "/metrics":
            for operation in schema["paths"][path].values():
                operation["security"] = [{"token": []}]
    return Gate(app, lanes, metrics, token)
