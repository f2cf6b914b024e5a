"""Every way that nextclose says no. Each carries its code and HTTP status."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, ClassVar, Self, TypeVar

Outcome = TypeVar("Outcome")

_NAMED = 10


def listed(names: Sequence[str]) -> str:
    """For a message, which names only so many."""
    return ", ".join(names[:_NAMED]) + f" and {len(names) - _NAMED} more" * (len(names) > _NAMED)


class NextcloseError(Exception):
    """A failure whose message names the cause and what to do about it."""

    code: ClassVar[str]
    status: ClassVar[int]

    def __init__(self, detail: str, retry_after: int | None = None, **values: object) -> None:
        """`values` are those that `detail` names, for saying it in other words. A `reason` among them says which."""
        super().__init__(detail, retry_after)
        self.detail, self.retry_after, self.values = detail, retry_after, values

    def again(self) -> Self:
        """A copy to raise, since one that is kept would gather tracebacks."""
        return copy(self)

    def about(self, file: str) -> Self:
        return type(self)(f"{file}: {self}", self.retry_after, **self.values | {"file": file})

    def __str__(self) -> str:
        return self.detail


class UnauthorizedError(NextcloseError):
    """The service needs an API key, and none that it knows was sent."""

    code, status = "unauthorized", 401


class UnknownTickerError(NextcloseError):
    """The source has no such ticker."""

    code, status = "unknown_ticker", 404


class UnknownModelError(NextcloseError):
    """No usable model has that name or version."""

    code, status = "unknown_model", 404


class RequestTimeoutError(NextcloseError):
    """The request's body did not arrive in time."""

    code, status = "request_timeout", 408


class NotTradingError(NextcloseError):
    """The stock is halted or delisted on the day asked for."""

    code, status = "not_trading", 409


class LookAheadError(NextcloseError):
    """The model has seen days after the day asked for."""

    code, status = "look_ahead", 409


class TooLargeError(NextcloseError):
    """The input is past a stated limit."""

    code, status = "too_large", 413


class InvalidRequestError(NextcloseError):
    """A value in the request is missing or malformed."""

    code, status = "invalid_request", 422

    @classmethod
    def of(cls, errors: Sequence[Mapping[str, Any]]) -> "InvalidRequestError":
        """One line from pydantic's list of errors."""
        faults = [f"{'.'.join(map(str, error['loc']))[:80]}: {error['msg']}" for error in errors[:3]]
        return cls(
            "; ".join(faults) + ".", reason="bad_field", field=str(errors[0]["loc"][0])[:80] if errors[0]["loc"] else ""
        )


class UnreadableFileError(NextcloseError):
    """The file is not one unambiguous series of daily prices."""

    code, status = "unreadable_file", 422


class TooLittleHistoryError(NextcloseError):
    """There are too few traded days to work from."""

    code, status = "too_little_history", 422


class MissingInputError(NextcloseError):
    """The model reads a column that the prices lack."""

    code, status = "missing_input", 422


class BusyError(NextcloseError):
    """Too much work is waiting. Ask again after Retry-After seconds."""

    code, status = "busy", 429


class SourceUnavailableError(NextcloseError):
    """The price provider is failing. Ask again after Retry-After seconds."""

    code, status = "source_unavailable", 503


class NextcloseWarning(UserWarning):
    """A series was left out of a result that has others."""


def unless_refused(outcome: Outcome | NextcloseError) -> Outcome:
    if isinstance(outcome, NextcloseError):
        raise outcome
    return outcome
