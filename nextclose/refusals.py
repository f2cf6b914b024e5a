"""Every way that nextclose says no. Each carries its code and HTTP status."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar


class Refusal(Exception):
    """A failure whose message names the cause and what to do about it."""

    code: ClassVar[str]
    status: ClassVar[int]

    def __init__(self, detail: str, retry_after: int | None = None) -> None:
        super().__init__(detail, retry_after)
        self.detail = detail
        self.retry_after = retry_after

    def __str__(self) -> str:
        return self.detail


class Unauthorized(Refusal):
    """The service needs an API key, and none that it knows was sent."""

    code, status = "unauthorized", 401


class UnknownTicker(Refusal):
    """The source has no such ticker."""

    code, status = "unknown_ticker", 404


class UnknownModel(Refusal):
    """No usable model has that name or version."""

    code, status = "unknown_model", 404


class RequestTimeout(Refusal):
    """The request's body did not arrive in time."""

    code, status = "request_timeout", 408


class NotTrading(Refusal):
    """The stock is halted or delisted on the day asked for."""

    code, status = "not_trading", 409


class LookAhead(Refusal):
    """The model has seen days after the day asked for."""

    code, status = "look_ahead", 409


class TooLarge(Refusal):
    """The input is past a stated limit."""

    code, status = "too_large", 413


class InvalidRequest(Refusal):
    """A value in the request is missing or malformed."""

    code, status = "invalid_request", 422

    @classmethod
    def of(cls, errors: Sequence[Mapping[str, Any]]) -> "InvalidRequest":
        """One line from pydantic's list of errors."""
        faults = [f"{'.'.join(map(str, error['loc']))[:80]}: {error['msg']}" for error in errors[:3]]
        return cls("; ".join(faults) + ".")


class UnreadableFile(Refusal):
    """The file is not one unambiguous series of daily prices."""

    code, status = "unreadable_file", 422


class TooLittleHistory(Refusal):
    """There are too few traded days to work from."""

    code, status = "too_little_history", 422


class Busy(Refusal):
    """Too much work is waiting. Ask again after Retry-After seconds."""

    code, status = "busy", 429


class SourceUnavailable(Refusal):
    """The price provider is failing. Ask again after Retry-After seconds."""

    code, status = "source_unavailable", 503
