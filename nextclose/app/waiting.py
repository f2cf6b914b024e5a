"""Waiting for downloads without blocking the event loop."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future
from typing import TypeVar

from nextclose.market.source import Pending

Awaited = TypeVar("Awaited")
Outcome = TypeVar("Outcome")
Step = Callable[[], Awaited | Pending[Awaited]]


async def wait_for(futures: Sequence[Future[None]], seconds: float) -> None:
    """Stops waiting after `seconds`, and leaves the downloads running."""
    wrapped = [asyncio.wrap_future(future) for future in set(futures)]
    for each in wrapped:
        each.add_done_callback(lambda done: done.cancelled() or done.exception())  # failures are read elsewhere
    await asyncio.wait(wrapped, timeout=max(0.0, seconds))


async def until_settled(
    steps: dict[str, Step[Awaited]],
    take: Callable[[dict[str, Step[Awaited]]], Awaitable[Sequence[Outcome | Pending[Awaited]]]],
    deadline: float,
) -> dict[str, Outcome]:
    """Hands the steps to `take`, and those that it finds pending again once their downloads end or time is up."""
    settled: dict[str, Outcome] = {}
    while steps:
        pending = {}
        for key, result in zip(steps, await take(steps), strict=True):
            if isinstance(result, Pending):
                pending[key] = result
            else:
                settled[key] = result
        if pending:
            await wait_for([each.future for each in pending.values()], deadline - time.monotonic())
        steps = {key: each.resume if each.future.done() else each.give_up for key, each in pending.items()}
    return settled
