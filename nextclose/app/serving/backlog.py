"""Universes that are too large for one request's wait, downloaded in the background at an even pace."""

import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import date
from itertools import count
from time import monotonic

from nextclose.errors import BusyError, NextcloseError
from nextclose.sources import bulk
from nextclose.sources.source import Permit, Source

_AT_ONCE = 60  # downloads that a request starts itself. More would keep other callers' waiting.
_MOST_UNIVERSES = 8


@dataclass
class Progress:
    universe: str
    total: int
    done: int = 0
    failed: int = 0
    is_running: bool = True


class Backlog:
    def __init__(self, source: Source, per_minute: int) -> None:
        self._source, self._seconds_each = source, 60 / per_minute
        self._progress: dict[str, Progress] = {}
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._worker = ThreadPoolExecutor(1, "backlog")

    def rationed(
        self, permit: Permit, universes: Mapping[str, Sequence[str]], as_of: date | None, named: int
    ) -> Permit:
        """A batch's permit. Once it has started its share of downloads, its universes go on in the background."""
        if not universes:
            return permit
        is_running = any(each.is_running and each.universe in universes for each in self.progress())
        share, started = named + (0 if is_running else _AT_ONCE), count(1)

        def rationed() -> None:
            try:
                if next(started) > share:
                    detail = "Its universe is being downloaded, and /v1/status says how far: ask again shortly."
                    raise BusyError(detail, 30, reason="downloading")
                permit()
            except BusyError:
                for name, tickers in universes.items():
                    self._add(name, tickers, as_of)
                raise

        return rationed

    def progress(self) -> list[Progress]:
        with self._lock:
            return [replace(each) for each in self._progress.values()]

    def close(self) -> None:
        self._closed.set()
        self._worker.shutdown(wait=False, cancel_futures=True)

    def _add(self, universe: str, tickers: Sequence[str], as_of: date | None) -> None:
        with self._lock:
            running = {name: each for name, each in self._progress.items() if each.is_running}
            if universe not in running and len(running) < _MOST_UNIVERSES and not self._closed.is_set():
                kept = self._progress if len(self._progress) < _MOST_UNIVERSES else running
                self._progress = kept | {universe: Progress(universe, len(tickers))}
                self._worker.submit(self._download, self._progress[universe], tickers, as_of)

    def _download(self, progress: Progress, tickers: Sequence[str], as_of: date | None) -> None:
        next_start = monotonic()

        def paced() -> None:
            nonlocal next_start
            next_start = max(next_start, monotonic()) + self._seconds_each

        def sleep(seconds: float) -> None:
            if self._closed.wait(seconds):
                raise InterruptedError

        try:
            for _, outcome in bulk.load(self._source, tickers, as_of, sleep, paced, whole=False):
                progress.failed += isinstance(outcome, NextcloseError)
                progress.done += 1
                sleep(next_start - monotonic())
        finally:
            progress.is_running = False
