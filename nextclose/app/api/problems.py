"""Refusals as RFC 9457 replies, and their place in OpenAPI."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from nextclose.app import replies
from nextclose.errors import (
    InvalidRequestError,
    NextcloseError,
    RequestTimeoutError,
    TooLargeError,
    UnauthorizedError,
)

MEDIA_TYPE = "application/problem+json"


def problem(
    status: int, code: str, detail: str, headers: Mapping[str, str] | None = None, values: object = None
) -> Response:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "code": code}
    return Response(replies.encode(body | {"detail": detail, "values": values or {}}), status, headers, MEDIA_TYPE)


def refused(refusal: NextcloseError) -> Response:
    refusal = replies.for_callers(refusal)
    headers = {"Retry-After": str(refusal.retry_after)} if refusal.retry_after else {}
    if isinstance(refusal, UnauthorizedError):
        headers["WWW-Authenticate"] = "Bearer"
    if isinstance(refusal, RequestTimeoutError):
        headers["Connection"] = "close"
    return problem(refusal.status, refusal.code, refusal.detail, headers, refusal.values)


def problems(*kinds: type[NextcloseError]) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`: these refusals, and those that any route under /v1 can give."""
    responses: dict[int | str, dict[str, Any]] = {}
    kinds = (*kinds, UnauthorizedError, InvalidRequestError, TooLargeError)
    for kind in kinds:
        content = {"schema": {"$ref": "#/components/schemas/Problem"}, "examples": {}}
        response = responses.setdefault(kind.status, {"description": "", "content": {MEDIA_TYPE: content}})
        response["description"] += f"`{kind.code}`: {kind.__doc__}\n\n"
        example = {"type": "about:blank", "title": HTTPStatus(kind.status).phrase, "status": kind.status}
        response["content"][MEDIA_TYPE]["examples"][kind.code] = {
            "value": example | {"code": kind.code, "detail": kind.__doc__, "values": {}}
        }
        if kind.status in (429, 503):
            response["headers"] = {"Retry-After": {"schema": {"type": "integer"}, "description": "Seconds."}}
    return responses


def handle_problems(app: FastAPI) -> None:
    @app.exception_handler(NextcloseError)
    async def _(request: Request, refusal: NextcloseError) -> Response:
        return refused(refusal)

    @app.exception_handler(RequestValidationError)
    async def _(request: Request, error: RequestValidationError) -> Response:
        faults = [
            {**fault, "loc": fault["loc"][1:] or fault["loc"], "msg": fault["msg"].removeprefix("Value error, ")}
            for fault in error.errors()[:3]
        ]
        if faults[0]["type"] == "too_long":
            return refused(
                TooLargeError(
                    f"{faults[0]['loc'][0]} may hold at most {faults[0]['ctx']['max_length']:,} items.",
                    most=faults[0]["ctx"]["max_length"],
                    unit="items",
                )
            )
        if faults[0]["type"] == "json_invalid" or isinstance(faults[0].get("input"), bytes):
            return refused(InvalidRequestError("The body must be JSON, sent with Content-Type: application/json."))
        return refused(InvalidRequestError.of(faults))

    @app.exception_handler(HTTPException)
    async def _(request: Request, error: HTTPException) -> Response:
        if isinstance(error.__cause__, NextcloseError):  # raised while FastAPI was reading the body
            return refused(error.__cause__)
        if error.status_code == HTTPStatus.BAD_REQUEST:
            return refused(InvalidRequestError(f"The body cannot be read: {error.detail}."))
        code = HTTPStatus(error.status_code).name.lower()
        headers = dict(error.headers or {})
        # Starlette names the methods of only the first route of a path.
        if error.status_code == HTTPStatus.METHOD_NOT_ALLOWED and (
            methods := app.openapi()["paths"].get(_path(request))
        ):
            headers["Allow"] = ", ".join(sorted(methods)).upper()
        return problem(error.status_code, code, f"{error.detail}: /docs lists the routes.", headers)


def _path(request: Request) -> str:
    path: str = request.scope["path"]
    return path.removeprefix(request.scope.get("root_path", ""))
