"""What the routes of one worker share."""

import math
import time
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from fastapi import Depends, Request
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter

from nextclose.app.api.metrics import Metrics
from nextclose.app.serving.backlog import Backlog
from nextclose.app.serving.forecaster import Forecaster
from nextclose.app.serving.universes import Universes
from nextclose.errors import BusyError
from nextclose.forecasting.workspace import Workspace
from nextclose.sources.source import Permit


class DownloadAllowance:
    """So many downloads for each caller in any minute."""

    def __init__(self, per_minute: int) -> None:
        self._limit, self._limiter = RateLimitItemPerMinute(per_minute), MovingWindowRateLimiter(MemoryStorage())

    def take(self, caller: str) -> None:
        if not self._limiter.hit(self._limit, caller):
            wait = max(1, math.ceil(self._limiter.get_window_stats(self._limit, caller).reset_time - time.time()))
            raise BusyError(
                f"You may cause {self._limit.amount} downloads a minute: ask again shortly.",
                wait,
                reason="download_limit",
            )


@dataclass(frozen=True)
class WorkerState:
    workspace: Workspace
    forecaster: Forecaster
    universes: Universes
    backlog: Backlog
    metrics: Metrics
    allowance: DownloadAllowance

    def permit(self, request: Request) -> Permit:
        caller = request.scope.get("nextclose.key") or (request.client.host if request.client else "")
        return partial(self.allowance.take, caller)


async def _context(request: Request) -> WorkerState:
    context: WorkerState = request.app.state.context
    return context


ContextDep = Annotated[WorkerState, Depends(_context)]
