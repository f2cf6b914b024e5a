"""Replies to GET that clients may keep: their ETag, their lifetime, and CSV."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from fastapi import Response

from nextclose.app import csv_replies
from nextclose.app.api.inputs import ForecastQuery
from nextclose.app.serving.forecaster import Reply, digest

JSON = "application/json"
CSV_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"content": {"text/csv": {"schema": {"type": "string"}}}},
    304: {"description": "The reply with the ETag in If-None-Match still holds."},
}
# A promotion or a changed file can come at any moment, and workers take one up in about this long.
_UNFORESEEABLE_SECONDS = 2


def lifetime(fresh_until: datetime | None, now: datetime, may_change: bool) -> int:
    if fresh_until is None:
        return _UNFORESEEABLE_SECONDS
    left = max(0, int((fresh_until - now).total_seconds()))
    return min(left, _UNFORESEEABLE_SECONDS) if may_change else left


def conditional(body: bytes, media_type: str, if_none_match: str, seconds: int, tag: str | None = None) -> Response:
    tag = f'"{tag or digest(body)}"'
    # Weak, because gzip changes the bytes.
    headers = {"ETag": f"W/{tag}", "Cache-Control": f"private, max-age={seconds}"}
    if tag in if_none_match or if_none_match == "*":
        return Response(status_code=304, headers=headers)
    return Response(body, headers=headers, media_type=media_type)


def table(
    rows: Sequence[Mapping[str, Any]], fields: Sequence[str] | None, if_none_match: str, seconds: int
) -> Response:
    return conditional(csv_replies.as_csv(rows, fields), "text/csv", if_none_match, seconds)


def forecast_response(reply: Reply, query: ForecastQuery, if_none_match: str, now: datetime) -> Response:
    seconds = lifetime(reply.fresh_until, now, may_change=query.model != reply.version)
    if query.format == "csv":
        return conditional(csv_replies.forecast_csv([reply.body], query.options), "text/csv", if_none_match, seconds)
    return conditional(reply.body, JSON, if_none_match, seconds, reply.digest)
