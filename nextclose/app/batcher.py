"""Gathers the work of concurrent requests into batches for one thread."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from nextclose.errors import BusyError

Job = TypeVar("Job")
Result = TypeVar("Result")


class Batcher(Generic[Job, Result]):
    """A batch is whatever arrived while the last one ran, so a lone request never waits."""

    def __init__(self, work: Callable[[Sequence[Job]], list[Result]], size: int, most_waiting: int) -> None:
        self._work, self._size, self._most_waiting = work, size, most_waiting
        self._thread = ThreadPoolExecutor(1, "forecast")
        self._waiting: deque[tuple[Sequence[Job], asyncio.Future[list[Result]]]] = deque()
        self._draining: asyncio.Task[None] | None = None

    def admit(self) -> None:
        if len(self._waiting) >= self._most_waiting:
            raise BusyError("Too many forecasts are waiting: ask again shortly.", 1)

    async def run(self, jobs: Sequence[Job]) -> list[Result]:
        """A long list joins the queue one slice at a time, and others get their turn in between."""
        results = []
        for start in range(0, len(jobs), self._size):
            done = asyncio.get_running_loop().create_future()
            self._waiting.append((jobs[start : start + self._size], done))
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
