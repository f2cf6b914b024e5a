"""Gathers the work of concurrent requests into batches for one thread."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from math import inf
from typing import Generic, TypeVar

from nextclose.errors import BusyError

Job = TypeVar("Job")
Result = TypeVar("Result")
_ALONE_AFTER = 0.5  # seconds with no other request
_SLICES = 4  # of a batch, into which a long list is cut while others come
_GATHERING = 0.001


class Batcher(Generic[Job, Result]):
    """A batch is whatever arrived while the last one ran, so a lone request never waits.

    Each batch has a fixed cost, so they are made large, except where that would hold up others.
    """

    def __init__(self, work: Callable[[Sequence[Job]], list[Result]], size: int, most_waiting: int) -> None:
        self._work, self._size, self._most_waiting = work, size, most_waiting
        self._thread = ThreadPoolExecutor(1, "forecast")
        self._waiting: deque[tuple[Sequence[Job], asyncio.Future[list[Result]]]] = deque()
        self._draining: asyncio.Task[None] | None = None
        self._last_arrival: float = -inf

    def admit(self) -> None:
        if len(self._waiting) >= self._most_waiting:
            raise BusyError("Too many forecasts are waiting: ask again shortly.", 1)

    async def run(self, jobs: Sequence[Job]) -> list[Result]:
        """A long list joins the queue one slice at a time, and others get their turn in between."""
        loop, results = asyncio.get_running_loop(), list[Result]()
        others_came, self._last_arrival = self._last_arrival, loop.time()
        own_arrival = self._last_arrival
        while len(results) < len(jobs):
            others_came = others_came if self._last_arrival == own_arrival else self._last_arrival
            size = self._size if loop.time() - others_came > _ALONE_AFTER else max(1, self._size // _SLICES)
            done = loop.create_future()
            self._waiting.append((jobs[len(results) : len(results) + size], done))
            if self._draining is None or self._draining.done():
                self._draining = asyncio.create_task(self._drain())
            results += await done
        return results

    def close(self) -> None:
        self._thread.shutdown()

    async def _drain(self) -> None:
        while self._waiting:
            taken = [self._waiting.popleft()]
            if taken[0][1].cancelled():
                continue  # its client has gone
            jobs = list(taken[0][0])
            while self._waiting and len(jobs) + len(self._waiting[0][0]) <= self._size:
                taken.append(self._waiting.popleft())
                jobs += taken[-1][0]
            await self._settle(taken, jobs)
            if len(taken) > 1:
                await self._gather(len(taken) + len(self._waiting))

    async def _gather(self, expected: int) -> None:
        """Under load, those who were just answered ask again at once. One batch of all is quicker than two of half."""
        count = -1
        while count < len(self._waiting) < min(expected, self._size):
            count = len(self._waiting)
            await asyncio.sleep(_GATHERING)

    async def _settle(
        self, taken: list[tuple[Sequence[Job], asyncio.Future[list[Result]]]], jobs: Sequence[Job]
    ) -> None:
        try:
            results = iter(await asyncio.get_running_loop().run_in_executor(self._thread, self._work, jobs))
        except Exception as error:
            if len(taken) > 1:  # a fault in one request must not fail those that happened to join it
                for request in taken:
                    await self._settle([request], request[0])
            elif not taken[0][1].done():
                taken[0][1].set_exception(error)
            return
        for own, done in taken:
            answers = [next(results) for _ in own]
            if not done.done():
                done.set_result(answers)
