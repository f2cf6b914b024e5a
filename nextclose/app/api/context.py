"""What the routes of one worker share."""

import asyncio
import logging
import math
import threading
import time
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from cachetools import LRUCache
from fastapi import Depends, Request

from nextclose.app.api.metrics import Metrics
from nextclose.app.service import Forecaster
from nextclose.app.workspace import Workspace
from nextclose.market.source import Permit
from nextclose.refusals import Busy, Refusal

_FOLLOW_SECONDS = 1.0
_log = logging.getLogger(__name__)


class DownloadAllowance:
    """A token bucket for each caller: a minute's downloads at once, refilled evenly."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._buckets: LRUCache[str, tuple[float, float]] = LRUCache(10_000)
        self._lock = threading.Lock()

    def take(self, caller: str) -> None:
        now, rate = time.monotonic(), self._per_minute / 60
        with self._lock:
            tokens, then = self._buckets.get(caller, (self._per_minute, now))
            tokens = min(self._per_minute, tokens + (now - then) * rate)
            if tokens < 1:
                wait = math.ceil((1 - tokens) / rate)
                raise Busy(f"You may cause {self._per_minute} downloads a minute: ask again shortly.", wait)
            self._buckets[caller] = tokens - 1, now


@dataclass(frozen=True)
class Context:
    workspace: Workspace
    forecaster: Forecaster
    metrics: Metrics
    allowance: DownloadAllowance

    def permit(self, request: Request) -> Permit:
        caller = request.scope.get("nextclose.key") or (request.client.host if request.client else "")
        return partial(self.allowance.take, caller)

    async def follow_promotions(self) -> None:
        last_failure = ""
        while True:
            await asyncio.sleep(_FOLLOW_SECONDS)
            try:
                await asyncio.to_thread(self.workspace.follow_promotions, warm=True)
                last_failure = ""
            except Refusal as refusal:
                if refusal.detail != last_failure:
                    _log.error("Promotions cannot be read, so the serving model stays. %s", refusal)
                last_failure = refusal.detail


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


ContextDep = Annotated[Context, Depends(_context)]
