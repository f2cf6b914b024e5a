"""Forecasts for the routes: batched, remembered, and never blocking the event loop."""

import asyncio
import hashlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property, partial
from typing import Any

from cachetools import LRUCache

from nextclose.app import replies
from nextclose.app.batcher import Batcher
from nextclose.app.waiting import Outcome, Step, until_settled
from nextclose.engine.data import own_prices
from nextclose.engine.forecast import forecast_asked, line_for
from nextclose.engine.joint import Outcomes
from nextclose.engine.mornings import Asked, Mornings
from nextclose.engine.options import ForecastOptions, RiskOptions
from nextclose.engine.results import Forecast
from nextclose.engine.risk import book_of, measure
from nextclose.engine.risk_result import Risk
from nextclose.engine.workspace import Workspace
from nextclose.errors import BusyError, NextcloseError
from nextclose.market.bars import Bars
from nextclose.market.holdings import Holdings
from nextclose.market.source import Pending, Permit, Prices, always, then
from nextclose.models.registry import Line

Finish = Callable[["_Job", Asked, Forecast], Outcome]  # runs on the batch's thread

_REPLY_BYTES_KEPT = 26_000_000  # about 12,000 replies of ten steps
_BATCH = 128  # about 40 ms of work, which is how long a whole-market request can hold up a single one
_HEAVY_FROM = 40  # tickers
_HEAVY_REQUESTS = 8


@dataclass(frozen=True)
class Reply:
    body: bytes
    version: str  # that was first in line. An earlier one may have answered, for a series that ends early.
    is_current: Callable[[], bool]
    fresh_until: datetime | None

    @cached_property
    def digest(self) -> str:
        return digest(self.body)


def _size(reply: Reply) -> int:
    return max(len(reply.body), 2000)  # a short reply costs as much in what surrounds it


def digest(body: bytes) -> str:
    return hashlib.blake2b(body, digest_size=12).hexdigest()


@dataclass(frozen=True)
class _Job:
    requested: str
    step: Step[Asked]
    line: Line
    options: ForecastOptions
    finish: "Finish[Any]"


class Forecaster:
    def __init__(self, workspace: Workspace, on_lookup: Callable[[bool, int], None] = lambda hit, count: None) -> None:
        self._workspace, self._on_lookup = workspace, on_lookup
        self._replies: LRUCache[tuple[str, ForecastOptions], Reply] = LRUCache(_REPLY_BYTES_KEPT, _size)
        self._networks = Batcher(partial(_work, workspace.mornings), _BATCH, most_waiting=512)
        # GARCH and ARIMA fit each series, which takes a hundred times as long.
        self._baselines = Batcher(partial(_work, workspace.mornings), 4, most_waiting=64)
        self._simulating = ThreadPoolExecutor(1, "risk")  # one at a time bounds memory, and leaves forecasts a core
        self._heavy = 0

    def remembered(self, ticker: str, options: ForecastOptions, version: str | None = None) -> Reply | None:
        """The reply given before, if neither the prices nor the model that answers have changed."""
        reply = self._replies.get((ticker, options))
        if reply is None or not reply.is_current():
            return None
        if reply.version != (version or self._workspace.registry.choose(options.model, options.as_of).version):
            return None
        self._on_lookup(True, 1)
        return reply

    async def one(self, ticker: str, options: ForecastOptions, permit: Permit = always) -> Reply:
        return _unless_refused((await self.many([ticker], options, permit))[0])

    async def many(
        self, tickers: Sequence[str], options: ForecastOptions, permit: Permit = always
    ) -> list[Reply | NextcloseError]:
        """Waits for downloads for as long as the settings say."""
        line = line_for(self._workspace.registry, options)
        known = {ticker: self.remembered(ticker, options, line.first.version) for ticker in dict.fromkeys(tickers)}
        outcomes: dict[str, Reply | NextcloseError] = {ticker: reply for ticker, reply in known.items() if reply}
        if wanted := [ticker for ticker, reply in known.items() if reply is None]:
            self._on_lookup(False, len(wanted))
            with self.heavy(len(wanted) > _HEAVY_FROM):
                made = await self._compute(self._steps(wanted, line, options, permit), line, options, self._reply)
            outcomes |= made
            self._replies.update({(ticker, options): each for ticker, each in made.items() if isinstance(each, Reply)})
        return [outcomes[ticker] for ticker in tickers]

    async def own(
        self,
        requested: str,
        read: Callable[[tuple[str, ...]], Bars],
        source: str,
        options: ForecastOptions,
        saved_at: datetime | None = None,
    ) -> Reply:
        """A forecast from the caller's own prices, which are not kept. `read` is told the model's columns."""
        line = line_for(self._workspace.registry, options)
        with self.heavy():
            prices = own_prices(await asyncio.to_thread(read, line.columns), self._workspace.clock(), source, saved_at)
            made = await self._compute({requested: lambda: prices}, line, options, self._reply)
        return _unless_refused(made[requested])

    async def risk(self, holdings: Holdings, options: RiskOptions, permit: Permit = always) -> Risk:
        """Its forecasts take their turns among all others, and the simulation has a thread of its own."""
        with self.heavy():
            asking = book_of(holdings, options)
            try:
                question = next(asking)
                while True:
                    question = asking.send(await self._forecasts(*question, permit))
            except StopIteration as finished:
                book, rates = finished.value
            return await asyncio.get_running_loop().run_in_executor(self._simulating, measure, book, rates)

    async def prices(
        self, ticker: str, as_of: date | None, permit: Permit = always, columns: tuple[str, ...] = ()
    ) -> Prices:
        async def take(steps: dict[str, Step[Prices]]) -> list[Prices | Pending[Prices]]:
            return [await asyncio.to_thread(steps[ticker])]

        first = partial(self._workspace.source.with_columns(columns).get, ticker, as_of, whole=True, permit=permit)
        return (await until_settled({ticker: first}, take, self._deadline()))[ticker]

    @contextmanager
    def heavy(self, counted: bool = True) -> Iterator[None]:
        """Bounds how many requests hold megabytes at once."""
        if counted and self._heavy >= _HEAVY_REQUESTS:
            raise BusyError("Too many large requests are running: ask again shortly.", 2)
        self._heavy += counted
        try:
            yield
        finally:
            self._heavy -= counted

    def close(self) -> None:
        self._networks.close()
        self._baselines.close()
        self._simulating.shutdown()

    def _deadline(self) -> float:
        return time.monotonic() + self._workspace.settings.wait_seconds

    async def _forecasts(self, tickers: Sequence[str], options: ForecastOptions, permit: Permit) -> Outcomes:
        """Sorted and apart from other requests' jobs, so that no last digit depends on those or on the order."""
        line = line_for(self._workspace.registry, options)
        steps = self._steps(sorted(tickers), line, options, permit)
        made = await self._compute(steps, line, options, lambda job, asked, made: made)
        return {ticker: made[ticker] for ticker in tickers}

    def _reply(self, job: _Job, asked: Asked, made: Forecast) -> Reply:
        body = replies.forecast_body(job.requested, made, job.options)
        return Reply(body, job.line.first.version, self._workspace.mornings.is_current(asked), asked.fresh_until)

    def _steps(
        self, tickers: Sequence[str], line: Line, options: ForecastOptions, permit: Permit
    ) -> dict[str, Step[Prices]]:
        get = self._workspace.source.with_columns(line.columns).get
        return {ticker: partial(get, ticker, options.as_of, permit=permit) for ticker in tickers}

    async def _compute(
        self, steps: Mapping[str, Step[Prices]], line: Line, options: ForecastOptions, finish: Finish[Outcome]
    ) -> dict[str, Outcome | NextcloseError]:
        deadline, cache = self._deadline(), self._workspace.registry.cache
        if not cache.at_hand(line.first):
            await asyncio.to_thread(cache.load, line.first)
        batcher = self._baselines if line.first.kind == "baseline" else self._networks
        batcher.admit()

        def with_the_night(step: Step[Prices]) -> Asked | Pending[Asked]:
            return then(step(), lambda prices: self._workspace.mornings.ask(prices, options, line.first))

        async def take(steps: dict[str, Step[Asked]]) -> list[Outcome | NextcloseError | Pending[Asked]]:
            return await batcher.run([_Job(ticker, step, line, options, finish) for ticker, step in steps.items()])

        return await until_settled({key: partial(with_the_night, step) for key, step in steps.items()}, take, deadline)


def _work(mornings: Mornings, jobs: Sequence[_Job]) -> list[Any]:
    """Runs on a batcher's thread: one call of each model for all the jobs whose prices are at hand.

    Each job gets what its `finish` makes, a refusal, or the download to wait for.
    """
    fetched = [_fetch(job) for job in jobs]
    groups: dict[tuple[str, ForecastOptions, Finish[Any]], dict[int, Asked]] = {}
    for place, (job, found) in enumerate(zip(jobs, fetched, strict=True)):
        if isinstance(found, Asked):
            # Quantiles are read from a finished forecast, so they part no jobs.
            # Each risk request has a `finish` of its own, which keeps its jobs apart.
            key = job.line.first.version, job.options._replace(quantiles=()), job.finish
            groups.setdefault(key, {})[place] = found
    answers = {}
    for (_, options, _), group in groups.items():
        outcomes = forecast_asked(mornings, jobs[next(iter(group))].line, list(group.values()), options)
        for (place, asked), made in zip(group.items(), outcomes, strict=True):
            answers[place] = made if isinstance(made, NextcloseError) else jobs[place].finish(jobs[place], asked, made)
    return [answers[place] if isinstance(found, Asked) else found for place, found in enumerate(fetched)]


def _fetch(job: _Job) -> Asked | Pending[Asked] | NextcloseError:
    try:
        return job.step()
    except NextcloseError as refusal:
        return refusal


def _unless_refused(outcome: Reply | NextcloseError) -> Reply:
    if isinstance(outcome, NextcloseError):
        raise outcome
    return outcome
