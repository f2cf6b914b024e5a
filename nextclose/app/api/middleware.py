"""What every request passes on its way in. Plain ASGI, because each microsecond here is paid by all."""

import hmac
import logging
import random
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import parse_qsl

from pydantic import ValidationError
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nextclose.app import logs
from nextclose.app.api.bodies import serve_with_body
from nextclose.app.api.context import WorkerState
from nextclose.app.api.inputs import ForecastQuery
from nextclose.app.api.metrics import Metrics
from nextclose.app.api.problems import problem, refused
from nextclose.app.api.responses import forecast_response
from nextclose.errors import NextcloseError, UnauthorizedError
from nextclose.sources.files.tables import MAX_FILE_BYTES

MAX_JSON_BYTES = 4_000_000
_FORM_BYTES = 100_000  # an upload's other fields and boundaries
_REQUEST_ID = re.compile(rb"[\w.-]{1,64}")
_log = logging.getLogger(__name__)


def _header(scope: Scope, name: bytes) -> bytes:
    headers: list[tuple[bytes, bytes]] = scope["headers"]
    for key, value in headers:
        if key == name:
            return value
    return b""


@dataclass
class Observe:
    """Gives each request an id, a log line and a place in the metrics."""

    app: ASGIApp
    metrics: Metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status = time.perf_counter(), 500
        given = _header(scope, b"x-request-id")
        request_id = given if given and _REQUEST_ID.fullmatch(given) else b"%016x" % random.getrandbits(64)
        logs.request_id.set(request_id.decode())

        async def stamped(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message["headers"],
                    (b"x-request-id", request_id),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        try:
            await self.app(scope, receive, stamped)
        finally:
            seconds = time.perf_counter() - started
            route = scope.get("nextclose.route") or getattr(scope.get("route"), "path", "other")
            self.metrics.answered(route, status, seconds)
            # The route, not the URL: a caller may have put a key there.
            logs.access(scope["method"], route, status, seconds)


@dataclass
class Guard:
    """Checks the key before anything is read, bounds the body, and keeps faults from clients."""

    app: ASGIApp
    keys: Sequence[bytes]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        try:
            path = scope["path"].removeprefix(scope.get("root_path", ""))
            if self.keys and path.startswith(("/v1", "/mcp")):
                send = _checked_each_time(send)
                scope["nextclose.key"] = self._key_of(scope)
            if scope["method"] == "GET":
                await self.app(scope, receive, send)
            else:
                most = MAX_FILE_BYTES + _FORM_BYTES if path.endswith("/file") else MAX_JSON_BYTES
                await serve_with_body(self.app, scope, receive, send, int(_header(scope, b"content-length") or 0), most)
        except NextcloseError as refusal:
            await refused(refusal)(scope, receive, send)
        except Exception:
            _log.exception("A request failed.")
            detail = f"nextclose failed. Its log has the cause, under the request id {logs.request_id.get()}."
            await problem(500, "internal_error", detail)(scope, receive, send)

    def _key_of(self, scope: Scope) -> str:
        scheme, _, given = _header(scope, b"authorization").partition(b" ")
        matches = [hmac.compare_digest(given.strip(), key) for key in self.keys]
        if scheme.lower() != b"bearer" or not any(matches):
            raise UnauthorizedError("Send one of the service's API keys as Authorization: Bearer KEY.")
        return f"key {matches.index(True)}"


def _checked_each_time(send: Send) -> Send:
    """A cache must ask before it reuses a keyed reply, or a withdrawn key would still read it."""

    async def marked(message: Message) -> None:
        if message["type"] == "http.response.start":
            others = [header for header in message["headers"] if header[0] != b"cache-control"]
            message["headers"] = [*others, (b"cache-control", b"private, no-cache"), (b"vary", b"Authorization")]
        await send(message)

    return marked


@dataclass
class Shortcut:
    """Answers a valid GET /v1/forecast without routing, which costs as much as a forecast does."""

    app: ASGIApp
    context: WorkerState

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_candidate = scope.get("path") == "/v1/forecast" and scope.get("method") == "GET"
        if is_candidate and len(scope["query_string"]) < 300 and (query := _parsed(scope["query_string"])):
            scope["nextclose.route"] = "/v1/forecast"
            forecaster, options = self.context.forecaster, query.options
            reply = forecaster.remembered(query.ticker, options, query.format)
            reply = reply or await forecaster.one(
                query.ticker, options, self.context.permit(Request(scope)), query.format
            )
            if_none_match = _header(scope, b"if-none-match").decode("latin-1")
            await forecast_response(reply, query, if_none_match, self.context.workspace.clock())(scope, receive, send)
            return
        await self.app(scope, receive, send)


@lru_cache(maxsize=8192)
def _parsed(query_string: bytes) -> ForecastQuery | None:
    fields = dict(parse_qsl(query_string.decode("latin-1"), keep_blank_values=True))
    if fields.keys() & {"quantiles", "touch", "stop_chance", "earnings"}:
        return None  # each may be repeated, and makes replies worth compressing
    try:
        return ForecastQuery.model_validate(fields)
    except ValidationError:
        return None  # the route says why
