"""Forecasts for the routes: batched, remembered, and never blocking the event loop."""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property, partial
from typing import TypeVar

from cachetools import LRUCache

from nextclose.app import replies
from nextclose.app.batcher import Batcher
from nextclose.engine.data import own_prices
from nextclose.engine.forecast import choose_model, forecast_prices
from nextclose.engine.options import ForecastOptions
from nextclose.engine.workspace import Workspace
from nextclose.errors import BusyError, NextcloseError
from nextclose.market.bars import Bars
from nextclose.market.source import Pending, Permit, Prices, always
from nextclose.models.model import Model

Step = Callable[[], Prices | Pending]
Outcome = TypeVar("Outcome")

_REPLY_BYTES_KEPT = 26_000_000  # about 12,000 replies of ten steps
_BATCH = 40  # about 25 ms of work, which is how long a whole-market request can hold up a single one
_HEAVY_REQUESTS = 8


@dataclass(frozen=True)
class Reply:
    body: bytes
    version: str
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
    step: Step
    model: Model
    options: ForecastOptions


class Forecaster:
    def __init__(self, workspace: Workspace, on_lookup: Callable[[bool, int], None] = lambda hit, count: None) -> None:
        self._workspace, self._on_lookup = workspace, on_lookup
        self._replies: LRUCache[tuple[str, ForecastOptions], Reply] = LRUCache(_REPLY_BYTES_KEPT, _size)
        self._networks = Batcher(_work, _BATCH, most_waiting=512)
        # GARCH and ARIMA fit each series, which takes a hundred times as long.
        self._baselines = Batcher(_work, 4, most_waiting=64)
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
        deadline = self._deadline()
        model = await self._model(options)
        known = {ticker: self.remembered(ticker, options, model.card.version) for ticker in dict.fromkeys(tickers)}
        outcomes: dict[str, Reply | NextcloseError] = {ticker: reply for ticker, reply in known.items() if reply}
        get = partial(self._workspace.source.get, as_of=options.as_of, permit=permit)
        if steps := {ticker: partial(get, ticker) for ticker, reply in known.items() if reply is None}:
            self._on_lookup(False, len(steps))
            batcher = self._batcher(model)

            async def compute(steps: dict[str, Step]) -> list[Reply | NextcloseError | Pending]:
                results = await batcher.run([_Job(ticker, step, model, options) for ticker, step in steps.items()])
                for ticker, result in zip(steps, results, strict=True):
                    if isinstance(result, Reply):
                        self._replies[ticker, options] = result
                return results

            with self.heavy(len(steps) > _BATCH):
                outcomes |= await _until_settled(dict(steps), compute, deadline)
        return [outcomes[ticker] for ticker in tickers]

    async def own(self, requested: str, read: Callable[[], Bars], source: str, options: ForecastOptions) -> Reply:
        """A forecast from the caller's own prices, which are not kept."""
        model = await self._model(options)
        with self.heavy():
            bars = await asyncio.to_thread(read)
            prices = own_prices(bars, self._workspace.clock(), source)
            (result,) = await self._batcher(model).run([_Job(requested, lambda: prices, model, options)])
        assert not isinstance(result, Pending)
        return _unless_refused(result)

    async def prices(self, ticker: str, as_of: date | None, permit: Permit = always) -> Prices:
        async def take(steps: dict[str, Step]) -> list[Prices | Pending]:
            return [await asyncio.to_thread(steps[ticker])]

        first = partial(self._workspace.source.get, ticker, as_of, whole=True, permit=permit)
        return (await _until_settled({ticker: first}, take, self._deadline()))[ticker]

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

    def _deadline(self) -> float:
        return time.monotonic() + self._workspace.settings.wait_seconds

    def _batcher(self, model: Model) -> Batcher[_Job, Reply | NextcloseError | Pending]:
        batcher = self._baselines if model.card.kind == "baseline" else self._networks
        batcher.admit()
        return batcher

    async def _model(self, options: ForecastOptions) -> Model:
        registry = self._workspace.registry
        card = choose_model(registry, options)
        return registry.cache.at_hand(card) or await asyncio.to_thread(registry.cache.load, card)


async def wait_for(futures: Sequence[Future[None]], seconds: float) -> None:
    """Stops waiting after `seconds`, and leaves the downloads running."""
    wrapped = [asyncio.wrap_future(future) for future in set(futures)]
    for each in wrapped:
        each.add_done_callback(lambda done: done.cancelled() or done.exception())  # failures are read elsewhere
    await asyncio.wait(wrapped, timeout=max(0.0, seconds))


async def _until_settled(
    steps: dict[str, Step], take: Callable[[dict[str, Step]], Awaitable[Sequence[Outcome | Pending]]], deadline: float
) -> dict[str, Outcome]:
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


def _work(jobs: Sequence[_Job]) -> list[Reply | NextcloseError | Pending]:
    """Runs on a batcher's thread: one call of each model for all the jobs whose prices are at hand."""
    fetched = [_fetch(job) for job in jobs]
    groups: dict[tuple[str, date | None], dict[int, Prices]] = {}
    for place, (job, found) in enumerate(zip(jobs, fetched, strict=True)):
        if isinstance(found, Prices):
            groups.setdefault((job.model.card.version, job.options.as_of), {})[place] = found
    answers: dict[int, Reply | NextcloseError] = {}
    for group in groups.values():
        answers |= zip(group, _answer([jobs[place] for place in group], list(group.values())), strict=True)
    return [answers[place] if isinstance(found, Prices) else found for place, found in enumerate(fetched)]


def _fetch(job: _Job) -> Prices | Pending | NextcloseError:
    try:
        return job.step()
    except NextcloseError as refusal:
        return refusal


def _answer(jobs: Sequence[_Job], prices: Sequence[Prices]) -> list[Reply | NextcloseError]:
    """Jobs of one model and day. The forecasts reach as far as any of them asks, and each takes its part."""
    model, most = (
        jobs[0].model,
        {name: max(getattr(job.options, name) for job in jobs) for name in ("horizon", "history_days")},
    )
    outcomes = forecast_prices(model, prices, jobs[0].options._replace(**most))
    return [
        made
        if isinstance(made, NextcloseError)
        else Reply(
            replies.forecast_body(job.requested, made, job.options),
            model.card.version,
            each.is_current,
            each.fresh_until,
        )
        for job, each, made in zip(jobs, prices, outcomes, strict=True)
    ]


def _unless_refused(outcome: Reply | NextcloseError) -> Reply:
    if isinstance(outcome, NextcloseError):
        raise outcome
    return outcome
