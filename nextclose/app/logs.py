"""One JSON object a line on standard error, for the server and the schedule."""

import logging
import sys
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime

import orjson

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
_access = logging.getLogger("nextclose.access")


def _line(level: str, fields: dict[str, object]) -> str:
    return orjson.dumps({"time": datetime.now(UTC), "level": level, "request_id": request_id.get(), **fields}).decode()


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        message = super().format(record).encode(errors="replace").decode()
        return _line(record.levelname.lower(), {"logger": record.name, "message": message})


def configure() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for name in ("nextclose", "uvicorn.error"):
        logging.getLogger(name).setLevel(logging.INFO)


def access(method: str, route: str, status: int, seconds: float) -> None:
    # Written directly: a record of the logging module costs as much as a remembered forecast.
    if _access.isEnabledFor(logging.INFO):
        fields = {"method": method, "route": route, "status": status, "ms": round(1000 * seconds, 2)}
        with suppress(OSError):  # a full disk must not stop the answers
            sys.stderr.write(_line("info", fields) + "\n")
