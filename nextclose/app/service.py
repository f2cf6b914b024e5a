"""The forecast service behind the routes and the `forecast` command. It never blocks its event loop."""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

from cachetools import LRUCache

from nextclose.app import replies
from nextclose.app.batcher import Batcher
from nextclose.app.workspace import Workspace
from nextclose.market.bars import Bars
from nextclose.market.cleaning import clean
from nextclose.market.source import Pending, Permit, Prices, always
from nextclose.models.forecast import forecast
from nextclose.models.model import Model
from nextclose.models.quantiles import HORIZON
from nextclose.refusals import Busy, Refusal

Step = Callable[[], Prices | Pending]
Outcome = TypeVar("Outcome")

_REPLIES_KEPT = 12_000  # about 3 kB each
_BATCH = 40  # about 25 ms of work, which is how long a whole-market request can hold up a single one
_HEAVY_REQUESTS = 8


class Terms(NamedTuple):
    """What a request asks, apart from the ticker."""

    horizon: int = HORIZON
    as_of: date | None = None
    model: str | None = None
    history_days: int = 0  # of cleaned prices to send along


@dataclass(frozen=True)
class Reply:
    body: bytes
    version: str
    is_current: Callable[[], bool]
    fresh_until: datetime | None

    @cached_property
    def digest(self) -> str:
        return digest(self.body)


def digest(body: bytes) -> str:
    return hashlib.blake2b(body, digest_size=12).hexdigest()


@dataclass(frozen=True)
class _Job:
    requested: str
    step: Step
    model: Model
    terms: Terms


class Forecaster:
    def __init__(self, workspace: Workspace, on_lookup: Callable[[bool, int], None] = lambda hit, count: None) -> None:
        self._workspace, self._on_lookup = workspace, on_lookup
        self._replies: LRUCache[tuple[str, Terms], Reply] = LRUCache(_REPLIES_KEPT)
        self._networks = Batcher(_work, _BATCH, most_waiting=512)
        # GARCH and ARIMA fit each series, which takes a hundred times as long.
        self._baselines = Batcher(_work, 4, most_waiting=64)
        self._heavy = 0

    def remembered(self, ticker: str, terms: Terms, version: str | None = None) -> Reply | None:
        """The reply given before, if neither the prices nor the model that answers have changed."""
        reply = self._replies.get((ticker, terms))
        if reply is None or not reply.is_current():
            return None
        if reply.version != (version or self._workspace.registry.choose(terms.model, terms.as_of).version):
            return None
        self._on_lookup(True, 1)
        return reply

    async def one(self, ticker: str, terms: Terms, permit: Permit = always) -> Reply:
        return _unless_refused((await self.many([ticker], terms, permit))[0])

    async def many(
        self, tickers: Sequence[str], terms: Terms, permit: Permit = always, seconds: float | None = None
    ) -> list[Reply | Refusal]:
        """Waits for downloads for `seconds`, or as long as the settings say."""
        deadline = self._deadline(seconds)
        model = await self._model(terms)
        known = {ticker: self.remembered(ticker, terms, model.card.version) for ticker in dict.fromkeys(tickers)}
        outcomes: dict[str, Reply | Refusal] = {ticker: reply for ticker, reply in known.items() if reply}
        get = partial(self._workspace.source.get, as_of=terms.as_of, permit=permit)
        if steps := {ticker: partial(get, ticker) for ticker, reply in known.items() if reply is None}:
            self._on_lookup(False, len(steps))
            batcher = self._batcher(model)

            async def compute(steps: dict[str, Step]) -> list[Reply | Refusal | Pending]:
                results = await batcher.run([_Job(ticker, step, model, terms) for ticker, step in steps.items()])
                for ticker, result in zip(steps, results, strict=True):
                    if isinstance(result, Reply):
                        self._replies[ticker, terms] = result
                return results

            with self.heavy(len(steps) > _BATCH):
                outcomes |= await _until_settled(dict(steps), compute, deadline)
        return [outcomes[ticker] for ticker in tickers]

    async def own(self, requested: str, read: Callable[[], Bars], source: str, terms: Terms) -> Reply:
        """A forecast from the caller's own prices, which are not kept."""
        model = await self._model(terms)
        with self.heavy():
            bars = await asyncio.to_thread(read)
            prices = Prices.own(bars, bars.ticker.market.at_exchange.last_final_day(self._workspace.clock()), source)
            (result,) = await self._batcher(model).run([_Job(requested, lambda: prices, model, terms)])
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
            raise Busy("Too many large requests are running: ask again shortly.", 2)
        self._heavy += counted
        try:
            yield
        finally:
            self._heavy -= counted

    def close(self) -> None:
        self._networks.close()
        self._baselines.close()

    def _deadline(self, seconds: float | None = None) -> float:
        return time.monotonic() + (seconds or self._workspace.settings.wait_seconds)

    def _batcher(self, model: Model) -> Batcher[_Job, Reply | Refusal | Pending]:
        batcher = self._networks if model.card.training else self._baselines
        batcher.admit()
        return batcher

    async def _model(self, terms: Terms) -> Model:
        registry = self._workspace.registry
        card = registry.choose(terms.model, terms.as_of)
        return registry.at_hand(card) or await asyncio.to_thread(registry.load, card)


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


def _work(jobs: Sequence[_Job]) -> list[Reply | Refusal | Pending]:
    """Runs on a batcher's thread: one call of each model for all the jobs whose prices are at hand."""
    results: dict[int, Reply | Refusal | Pending] = {}
    groups: dict[tuple[str, date | None], dict[int, Prices]] = {}
    for place, job in enumerate(jobs):
        try:
            found = job.step()
        except Refusal as refusal:
            results[place] = refusal
            continue
        if isinstance(found, Pending):
            results[place] = found
        else:
            groups.setdefault((job.model.card.version, job.terms.as_of), {})[place] = found
    for (version, as_of), group in groups.items():
        outcomes = forecast(jobs[next(iter(group))].model, list(group.values()), as_of)
        for (place, prices), outcome in zip(group.items(), outcomes, strict=True):
            if isinstance(outcome, Refusal):
                results[place] = outcome
                continue
            job = jobs[place]
            body: dict[str, Any] = replies.forecast_body(job.requested, outcome, prices, job.terms.horizon)
            if job.terms.history_days:
                body["prices"] = replies.price_rows(clean(prices.bars.until(as_of)).bars[-job.terms.history_days :])
            # A copy, because orjson's own buffer is several times the size of what it holds.
            results[place] = Reply(
                bytes(memoryview(replies.encode(body))), version, prices.is_current, prices.fresh_until
            )
    return [results[place] for place in range(len(jobs))]


def _unless_refused(outcome: Reply | Refusal) -> Reply:
    if isinstance(outcome, Refusal):
        raise outcome
    return outcome
