"""Waiting for downloads. A step gives what was asked for, or what to wait for."""

from __future__ import annotations

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from nextclose.errors import NextcloseError, unless_refused

Awaited = TypeVar("Awaited")
Next = TypeVar("Next")
Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Pending(Generic[Awaited]):
    """Prices on their way. Call `resume` once `future` is done, or `give_up` to stop waiting."""

    future: Future[None]
    resume: Callable[[], Awaited | Pending[Awaited]]
    give_up: Callable[[], Awaited]


Step = Callable[[], Awaited | Pending[Awaited]]


def then(first: Awaited | Pending[Awaited], second: Callable[[Awaited], Next | Pending[Next]]) -> Next | Pending[Next]:
    """`second`, of what `first` is or will be. Giving up on one gives up on both."""
    if not isinstance(first, Pending):
        return second(first)

    def give_up() -> Next:
        found = second(first.give_up())
        return found.give_up() if isinstance(found, Pending) else found

    def resume() -> Next | Pending[Next]:
        later: Awaited | Pending[Awaited] = first.resume()
        return then(later, second)

    return Pending(first.future, resume, give_up)


def attempt(step: Step[Awaited]) -> Awaited | Pending[Awaited] | NextcloseError:
    try:
        return step()
    except NextcloseError as refusal:
        return refusal


class Waiting(Generic[Awaited]):
    """Steps that are each taken again once their download ends, or given up when time is up."""

    def __init__(self, steps: Mapping[str, Step[Awaited]], seconds: float | None = None) -> None:
        self._ready = deque(steps.items())
        self._pending: list[tuple[str, Pending[Awaited]]] = []
        self._deadline = None if seconds is None else time.monotonic() + seconds

    def blocking(self, at_once: int = 12) -> Iterator[tuple[str, Awaited | NextcloseError]]:
        """The outcomes as they arrive, with so many downloads under way."""
        while self._ready or self._pending:
            if self._ready and len(self._pending) < at_once:
                key, step = self._ready.popleft()
                yield from self._settled([(key, attempt(step))])
            else:
                wait(self._futures, self._seconds_left, FIRST_COMPLETED)
                self._wake()

    async def awaited(
        self, take: Callable[[dict[str, Step[Awaited]]], Awaitable[Sequence[Outcome | Pending[Awaited]]]]
    ) -> dict[str, Outcome]:
        """Without blocking the event loop. `take` takes all the steps that are ready, on some other thread."""
        outcomes: dict[str, Outcome] = {}
        while self._ready:
            steps, self._ready = dict(self._ready), deque()
            outcomes.update(self._settled(zip(steps, await take(steps), strict=True)))
            if self._pending:
                await wait_for(self._futures, self._seconds_left)
                self._wake(is_over=True)
        return outcomes

    @property
    def _futures(self) -> set[Future[None]]:
        return {pending.future for _, pending in self._pending}

    @property
    def _seconds_left(self) -> float | None:
        return self._deadline and max(0.0, self._deadline - time.monotonic())

    def _settled(self, results: Iterable[tuple[str, Outcome | Pending[Awaited]]]) -> Iterator[tuple[str, Outcome]]:
        for key, result in results:
            if isinstance(result, Pending):
                self._pending.append((key, result))
            else:
                yield key, result

    def _wake(self, is_over: bool = False) -> None:
        waiting, self._pending = self._pending, []
        for key, pending in waiting:
            if pending.future.done() or is_over or self._seconds_left == 0:
                self._ready.appendleft((key, pending.resume if pending.future.done() else pending.give_up))
            else:
                self._pending.append((key, pending))


def waited_for(step: Step[Awaited], seconds: float) -> Awaited:
    found: Awaited | Pending[Awaited] = step()
    if not isinstance(found, Pending):
        return found
    return unless_refused(dict(Waiting({"": lambda: found}, seconds).blocking())[""])


async def wait_for(futures: Iterable[Future[Any]], seconds: float | None) -> None:
    """Stops waiting after `seconds`, and leaves the downloads running."""
    if wrapped := list(map(asyncio.wrap_future, futures)):
        for each in wrapped:
            each.add_done_callback(lambda done: done.cancelled() or done.exception())  # failures are read elsewhere
        await asyncio.wait(wrapped, timeout=seconds)
