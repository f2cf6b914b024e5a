"""Forecasts for the routes: batched, remembered, and never blocking the event loop."""

from __future__ import annotations

import asyncio
import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache, cached_property, partial
from typing import Any, NamedTuple, TypeVar

from cachetools import LRUCache

from nextclose.app import csv_replies, replies
from nextclose.app.serving.batcher import Batcher
from nextclose.errors import BusyError, NextcloseError, unless_refused
from nextclose.forecasting.asking import Asked, Asking
from nextclose.forecasting.forecast import forecast_asked, versions_for
from nextclose.forecasting.options import ForecastOptions, RiskOptions
from nextclose.forecasting.results import Forecast
from nextclose.forecasting.selection import own_prices
from nextclose.forecasting.workspace import Workspace
from nextclose.market.bars import Bars
from nextclose.market.holdings import Holdings
from nextclose.market.prices import Prices
from nextclose.models.registry import Versions
from nextclose.portfolios.portfolio import Portfolio
from nextclose.portfolios.risk import portfolio_of
from nextclose.portfolios.shared_days import Answers
from nextclose.sources.source import Permit, always
from nextclose.sources.waiting import Pending, Step, Waiting, attempt, then

Outcome = TypeVar("Outcome")
# From jobs, what was known for each, and their forecasts. It runs on the batch's thread.
Finish = Callable[[Sequence["_Job"], Sequence[Asked], Sequence[Forecast]], Iterable[Outcome]]

_WRITERS: dict[str, Callable[..., list[bytes]]] = {
    "json": replies.forecast_bodies,
    "csv": csv_replies.forecast_lines,
    "sheet": partial(csv_replies.forecast_lines, named=True),
}

_REPLY_BYTES_KEPT = 26_000_000  # about 12,000 replies of ten steps
_BATCH = 128  # about 20 ms of work, which is how long a whole-market request can hold up a single one
_HEAVY_FROM = 40  # tickers
_HEAVY_REQUESTS = 8


@dataclass(frozen=True)
class Reply:
    body: bytes  # JSON, or the lines of a CSV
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


class _Job(NamedTuple):
    requested: str
    step: Step[Asked]
    versions: Versions
    options: ForecastOptions
    finish: Finish[Any]


class Forecaster:
    def __init__(self, workspace: Workspace, on_lookup: Callable[[bool, int], None] = lambda hit, count: None) -> None:
        self._workspace, self._on_lookup = workspace, on_lookup
        self._replies: LRUCache[tuple[str, ForecastOptions, str], Reply] = LRUCache(_REPLY_BYTES_KEPT, _size)
        self._networks = Batcher(_work, _BATCH, most_waiting=512)
        # GARCH and ARIMA fit each series, which takes a hundred times as long.
        self._baselines = Batcher(_work, 4, most_waiting=64)
        self._simulating = ThreadPoolExecutor(1, "risk")  # one at a time bounds memory, and leaves forecasts a core
        self._replaying = ThreadPoolExecutor(1, "risk-history")
        self._replying = {form: partial(self._replies_of, write) for form, write in _WRITERS.items()}
        self._heavy = 0

    def remembered(self, ticker: str, options: ForecastOptions, form: str, version: str | None = None) -> Reply | None:
        """The reply given before, if neither the prices nor the model that answers have changed."""
        reply = self._replies.get((ticker, options, form))
        if reply is None or not reply.is_current():
            return None
        if reply.version != (version or self._workspace.registry.choose(options.model, options.as_of).version):
            return None
        self._on_lookup(True, 1)
        return reply

    async def one(self, ticker: str, options: ForecastOptions, permit: Permit = always, form: str = "json") -> Reply:
        return unless_refused((await self.many([ticker], options, permit, form))[0])

    async def many(
        self, tickers: Sequence[str], options: ForecastOptions, permit: Permit = always, form: str = "json"
    ) -> list[Reply | NextcloseError]:
        """Waits for downloads for as long as the settings say."""
        versions = versions_for(self._workspace.registry, options)
        known = {
            ticker: self.remembered(ticker, options, form, versions.first.version) for ticker in dict.fromkeys(tickers)
        }
        outcomes: dict[str, Reply | NextcloseError] = {ticker: reply for ticker, reply in known.items() if reply}
        if wanted := [ticker for ticker, reply in known.items() if reply is None]:
            self._on_lookup(False, len(wanted))
            with self.heavy(len(wanted) > _HEAVY_FROM):
                made = await self._compute(
                    self._steps(wanted, versions, options, permit), versions, options, self._replying[form], permit
                )
            outcomes |= made
            # One that follows the caller's own quote would never be asked for again.
            self._replies.update(
                {
                    (ticker, options, form): each
                    for ticker, each in made.items()
                    if isinstance(each, Reply) and not options.supplied
                }
            )
        return [outcomes[ticker] for ticker in tickers]

    async def own(
        self,
        requested: str,
        read: Callable[[tuple[str, ...]], Bars],
        source: str,
        options: ForecastOptions,
        permit: Permit,
        saved_at: datetime | None = None,
    ) -> Reply:
        """A forecast from the caller's own prices, which are not kept. `read` is told the model's columns."""
        versions = versions_for(self._workspace.registry, options)
        with self.heavy():
            bars = await asyncio.to_thread(read, versions.columns)
            own = own_prices([bars], self._workspace.clock(), source, saved_at)
            (prices,) = await asyncio.to_thread(self._workspace.source.with_earnings, own)
            made = await self._compute({requested: lambda: prices}, versions, options, self._replying["json"], permit)
        return unless_refused(made[requested])

    async def of_a_portfolio(
        self, read: Callable[[Portfolio], Outcome], holdings: Holdings, options: RiskOptions, permit: Permit = always
    ) -> Outcome:
        """Its forecasts take their turns among all others, and the simulation has a thread of its own."""
        with self.heavy():
            asking = portfolio_of(holdings, options)
            try:
                question = next(asking)
                while True:
                    question = asking.send(await self._forecasts(*question, permit))
            except StopIteration as finished:
                portfolio = finished.value
            return await asyncio.get_running_loop().run_in_executor(self._simulating, read, portfolio)

    async def replaying(self, work: Callable[[], Outcome]) -> Outcome:
        """Past risks take seconds, so they queue apart from today's."""
        return await asyncio.get_running_loop().run_in_executor(self._replaying, work)

    async def prices(
        self, ticker: str, as_of: date | None, permit: Permit = always, columns: tuple[str, ...] = ()
    ) -> Prices:
        return unless_refused((await self.all_prices([ticker], as_of, permit, columns))[ticker])

    async def all_prices(
        self, tickers: Sequence[str], as_of: date | None, permit: Permit, columns: tuple[str, ...]
    ) -> dict[str, Prices | NextcloseError]:
        async def take(steps: dict[str, Step[Prices]]) -> list[Prices | NextcloseError | Pending[Prices]]:
            return await asyncio.to_thread(list, map(attempt, steps.values()))

        get = self._workspace.source.with_columns(columns).get
        first = {ticker: partial(get, ticker, as_of, whole=True, permit=permit) for ticker in tickers}
        return await Waiting(first, self._workspace.settings.wait_seconds).awaited(take)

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
        self._replaying.shutdown(wait=False, cancel_futures=True)

    async def _forecasts(self, tickers: Sequence[str], options: ForecastOptions, permit: Permit) -> Answers:
        """Sorted and apart from other requests' jobs, so that no last digit depends on those or on the order."""
        versions = versions_for(self._workspace.registry, options)
        steps = self._steps(sorted(tickers), versions, options, permit)
        made = await self._compute(steps, versions, options, lambda jobs, asked, made: made, permit)
        return {ticker: made[ticker] for ticker in tickers}

    def _replies_of(
        self, write: Callable[..., list[bytes]], jobs: Sequence[_Job], asked: Sequence[Asked], made: Sequence[Forecast]
    ) -> Iterator[Reply]:
        bodies, version = write([job.requested for job in jobs], made, jobs[0].options), jobs[0].versions.first.version
        for body, each in zip(bodies, asked, strict=True):
            yield Reply(body, version, each.watch(self._workspace.clock), each.fresh_until)

    def _steps(
        self, tickers: Sequence[str], versions: Versions, options: ForecastOptions, permit: Permit
    ) -> dict[str, Step[Prices]]:
        get = self._workspace.source.with_columns(versions.columns).get
        return {ticker: partial(get, ticker, options.as_of, permit=permit) for ticker in tickers}

    async def _compute(
        self,
        steps: Mapping[str, Step[Prices]],
        versions: Versions,
        options: ForecastOptions,
        finish: Finish[Outcome],
        permit: Permit,
    ) -> dict[str, Outcome | NextcloseError]:
        def asked_for(text: str, step: Step[Prices]) -> Asked | Pending[Asked]:
            return then(step(), partial(ask, text))

        async def take(steps: dict[str, Step[Asked]]) -> list[Outcome | NextcloseError | Pending[Asked]]:
            return await batcher.run([_Job(ticker, step, versions, options, finish) for ticker, step in steps.items()])

        workspace, card = self._workspace, versions.first
        ask, batcher = (
            Asking(workspace, options, card, permit),
            self._baselines if card.kind == "baseline" else self._networks,
        )
        waiting: Waiting[Asked] = Waiting(
            {key: partial(asked_for, key, step) for key, step in steps.items()}, workspace.settings.wait_seconds
        )
        if not workspace.registry.cache.at_hand(card):
            await asyncio.to_thread(versions.load, card)
        batcher.admit()
        return await waiting.awaited(take)


def _work(jobs: Sequence[_Job]) -> list[Any]:
    """Runs on a batcher's thread: one call of each model for all the jobs whose prices are at hand.

    Each job gets what its `finish` makes, a refusal, or the download to wait for.
    """
    results: list[Any] = [attempt(job.step) for job in jobs]
    groups: dict[tuple[str, ForecastOptions, Finish[Any]], dict[int, Asked]] = {}
    without_a_day = cache(lambda options: options._replace(as_of=None, supplied=None))
    for place, (job, found) in enumerate(zip(jobs, results, strict=True)):
        if isinstance(found, Asked):
            # Each risk request has a `finish` of its own, which keeps its jobs apart.
            groups.setdefault((job.versions.first.version, without_a_day(job.options), job.finish), {})[place] = found
    for (_, options, finish), asked in groups.items():
        answers = dict(
            zip(asked, forecast_asked(jobs[min(asked)].versions, list(asked.values()), options), strict=True)
        )
        if made := {place: each for place, each in answers.items() if isinstance(each, Forecast)}:
            answers |= zip(
                made,
                finish([jobs[each] for each in made], [asked[each] for each in made], list(made.values())),
                strict=True,
            )
        for place, answer in answers.items():
            results[place] = answer
    return results
