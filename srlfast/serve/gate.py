"""What every request passes first: the token, the limits, and the metrics."""

import asyncio
import hmac
import time
from collections.abc import Sequence

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from srlfast.serve.lanes import LANES, MAX_BODY, Lane

_OPEN = "/", "/page", "/health", "/openapi.json"  # the page asks for the token itself
_ROUTES = *_OPEN, "/metrics", "/parse", "/predict", "/predict_batch"
_READING_SECONDS = 30
_TOO_LARGE = f"the body is past the limit of {MAX_BODY:,} bytes; send the texts in smaller requests"


class Metrics:
    def __init__(self) -> None:
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self.requests = Counter("srlfast_requests", "Answered", ["route", "status"], registry=own)
        self.seconds = Histogram("srlfast_request_seconds", "To answer", ["route"], registry=own)
        self.held = Gauge("srlfast_requests_held", "Accepted, and not answered yet", registry=own)
        self._sentences = Counter("srlfast_sentences", "Parsed", registry=own)
        self._batches = Counter(
            "srlfast_batches", "Groups of requests parsed together", registry=own
        )

    def count_batch(self, sentences: int) -> None:
        self._batches.inc()
        self._sentences.inc(sentences)


def holds_token(given: str, token: str | None) -> bool:
    return token is None or hmac.compare_digest(given.encode(), token.encode(errors="replace"))


async def read_body(request: Request) -> bytes:
    """Also one whose length was not stated, which is refused as soon as it is past the limit."""
    body = bytearray()
    try:
        async with asyncio.timeout(_READING_SECONDS):
            async for part in request.stream():
                body += part
                if len(body) > MAX_BODY:
                    raise HTTPException(413, _TOO_LARGE, {"Connection": "close"})
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"the body did not arrive within {_READING_SECONDS} s") from None
    return bytes(body)


class Gate:
    """A request holds its place in a lane from before its body is read until it is answered."""

    def __init__(
        self, app: ASGIApp, lanes: Sequence[Lane], metrics: Metrics, token: str | None
    ) -> None:
        self._app, self._lanes, self._metrics, self._token = app, lanes, metrics, token
        metrics.held.set_function(lambda: sum(lane.held for lane in lanes))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route, began = scope["path"] if scope["path"] in _ROUTES else "other", time.perf_counter()

        async def counting(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._metrics.requests.labels(route, message["status"]).inc()
                self._metrics.seconds.labels(route).observe(time.perf_counter() - began)
            await send(message)

        try:
            lane = scope["lane"] = self._admit(scope)
        except HTTPException as error:
            refusal = JSONResponse({"detail": error.detail}, error.status_code, error.headers)
            return await refusal(scope, receive, counting)
        try:
            await self._app(scope, receive, counting)
        finally:
            if lane:
                lane.held -= 1

    def _admit(self, scope: Scope) -> Lane | None:
        headers = Headers(scope=scope)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        given = given.strip() if scheme.lower() == "bearer" else ""
        if scope["path"] not in _OPEN and not holds_token(given, self._token):
            detail = "send the header Authorization: Bearer, with the server's SRLFAST_TOKEN"
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        if scope["method"] != "POST":
            return None
        size = int(headers.get("content-length", MAX_BODY))
        if size > MAX_BODY:
            raise HTTPException(413, _TOO_LARGE)
        lane = next(
            lane for lane, (most, _) in zip(self._lanes, LANES, strict=True) if size <= most
        )
        if lane.held >= lane.room:
            raise HTTPException(503, "the queue is full; try again", {"Retry-After": "1"})
        lane.held += 1
        return lane
