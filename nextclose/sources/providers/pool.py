"""One provider's downloads: few at a time, each with a deadline, and a pause when it is failing."""

import math
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from nextclose.errors import BusyError, NextcloseError, SourceUnavailableError
from nextclose.market.clock import Clock
from nextclose.sources.providers.process import DownloadProcess
from nextclose.sources.source import Permit, always

Result = TypeVar("Result")
Ask = Callable[[dict[str, Any]], dict[str, Any]]
Job = Callable[[Ask], Any]
Observer = Callable[[str, bool], None]  # the provider, and whether a download succeeded

RETRY_SECONDS = 5
_FAILURES_BEFORE_PAUSE = 3
_LONGEST_PAUSE = 120


@dataclass(frozen=True)
class Limits:
    in_flight: int = 3
    queued: int = 500
    seconds: float = 10.0  # for a download and the check that may follow it
    patience: float = 4.0  # seconds for which one provider is waited for, once another has answered
    idle_seconds: float = 3.0  # before an unused thread and its process end


class DownloadPool:
    """Each provider has its own, so that one that hangs does not hold up another."""

    def __init__(self, provider: str, limits: Limits, clock: Clock, observer: Observer) -> None:
        self._provider, self._limits, self._clock, self._observer = provider, limits, clock, observer
        self._lock = threading.Lock()
        self._queue: SimpleQueue[tuple[Hashable, Job] | None] = SimpleQueue()
        self._futures: dict[Hashable, Future[Any]] = {}
        self._workers: dict[threading.Thread, DownloadProcess] = {}
        self._failures = 0
        self._paused_until = datetime.min.replace(tzinfo=UTC)
        self._last_failure = ""
        self._is_closing = False

    def submit(self, key: Hashable, job: Callable[[Ask], Result], permit: Permit) -> Future[Result]:
        """Callers with the same key share one job."""
        with self._lock:
            if key in self._futures:
                return self._futures[key]
            self._refuse_if_paused()
            if self._is_closing:
                raise self._unavailable("nextclose is stopping")
            if len(self._futures) >= self._limits.queued:
                raise BusyError(f"{len(self._futures)} downloads are waiting: ask again shortly.", 30)
            permit()
            self._futures[key] = future = Future[Result]()
            self._queue.put((key, job))
            if len(self._workers) < min(self._limits.in_flight, len(self._futures)):
                thread = threading.Thread(target=self._work, name=f"download-{self._provider}", daemon=True)
                self._workers[thread] = DownloadProcess(self._provider)
                thread.start()
            return future

    def call(self, job: Callable[[Ask], Result]) -> Future[Result]:
        """A job that no other caller shares. A refusal to take it is in its future."""
        try:
            return self.submit(object(), job, always)
        except NextcloseError as refusal:
            (refused := Future[Result]()).set_exception(refusal)
            return refused

    def overdue(self, code: str) -> BusyError | SourceUnavailableError:
        """Why a caller who can wait no longer has nothing."""
        if self._failures:
            return self._unavailable(self._last_failure)
        return BusyError(
            f"{code} is still being downloaded: ask again shortly.", RETRY_SECONDS, reason="downloading", ticker=code
        )

    @contextmanager
    def closing(self) -> Iterator[None]:
        """Fails the jobs in hand, takes no new ones meanwhile, and waits for its threads at the end."""
        with self._lock:
            workers, self._is_closing = dict(self._workers), True
        for worker in workers.values():
            worker.retire()
            self._queue.put(None)
        yield
        for thread in workers:
            thread.join()
        self._is_closing = False

    def _work(self) -> None:
        worker = self._workers[threading.current_thread()]
        while True:
            try:
                task = self._queue.get(timeout=self._limits.idle_seconds)
            except Empty:
                task = None
            if task is not None:
                self._run(*task, worker)
                continue
            with self._lock:
                if self._queue.empty() or worker.retired:
                    del self._workers[threading.current_thread()]
                    break
        worker.stop()

    def _run(self, key: Hashable, job: Job, worker: DownloadProcess) -> None:
        future, worker.seconds_left = self._futures[key], self._limits.seconds
        is_wanted, failure, result = future.set_running_or_notify_cancel(), None, None
        try:
            result = job(partial(self._ask, worker)) if is_wanted else None
        except Exception as error:
            failure = error
        with self._lock:
            del self._futures[key]
        if failure:
            future.set_exception(failure)
        elif is_wanted:
            future.set_result(result)

    def _ask(self, worker: DownloadProcess, request: dict[str, Any]) -> dict[str, Any]:
        self._refuse_if_paused()
        answer = worker.ask(request)
        self._observer(self._provider, "failure" not in answer)
        if "failure" in answer:
            raise self.failed(answer["failure"], slow_down=answer.get("slow_down", False))
        if answer.get("days") != []:  # an empty reply is no sign of health
            self._failures = 0
        return answer

    def failed(self, cause: str, slow_down: bool = False) -> SourceUnavailableError:
        """Counts a failure. After a few in a row the provider is left alone, for twice as long each time."""
        with self._lock:
            self._failures = max(self._failures + 1, _FAILURES_BEFORE_PAUSE * slow_down)
            self._last_failure = cause
            if (doublings := self._failures - _FAILURES_BEFORE_PAUSE) >= 0:
                pause = min(_LONGEST_PAUSE, RETRY_SECONDS * 2 ** min(doublings, 10))
                self._paused_until = self._clock() + timedelta(seconds=pause)
        return self._unavailable(cause)

    def _refuse_if_paused(self) -> None:
        if self._seconds_paused() > 0:
            raise self._unavailable(self._last_failure)

    def _seconds_paused(self) -> int:
        left = math.ceil((self._paused_until - self._clock()).total_seconds())
        return left if left <= _LONGEST_PAUSE else 0  # a longer one began while the clock ran ahead

    def _unavailable(self, cause: str) -> SourceUnavailableError:
        wait = max(RETRY_SECONDS, self._seconds_paused())
        return SourceUnavailableError(
            f"The provider {self._provider} is failing ({cause}): ask again later. "
            "SAMPLE:SP500 and your own files need no network.",
            wait,
            provider=self._provider,
            cause=cause,
        )


def close(pools: Iterable[DownloadPool]) -> None:
    """All at once, since a job of the last may be waiting for the others."""
    with ExitStack() as stack:
        for pool in pools:
            stack.enter_context(pool.closing())
