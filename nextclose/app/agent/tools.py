"""The tools. All only read, and all take tickers: none takes a path."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import date
from typing import Annotated, Any, TypeVar

import orjson
from pydantic import BaseModel, ConfigDict, Field

from nextclose.app import replies
from nextclose.app.agent import answers
from nextclose.app.agent.answers import Json
from nextclose.app.serving.forecaster import Forecaster
from nextclose.bands import MAX_HORIZON
from nextclose.errors import InvalidRequestError, UnknownTickerError
from nextclose.evaluation.history import HistoryOptions, scored_history
from nextclose.forecasting.options import (
    DEFAULT_CONFIDENCE,
    ForecastOptions,
    RiskOptions,
    checked_chances,
    checked_prices,
    written_price,
)
from nextclose.forecasting.workspace import Workspace
from nextclose.market.holdings import Holdings, Position
from nextclose.market.tickers import MAX_TICKER_LENGTH
from nextclose.operations.track_record import recorded
from nextclose.portfolios.risk import measure
from nextclose.portfolios.sizes import Sizing, size_in
from nextclose.sources.search import Found, awaited_search, may_be_a_name
from nextclose.sources.source import Permit

Outcome = TypeVar("Outcome")
Ticker = Annotated[
    str, Field(max_length=MAX_TICKER_LENGTH, description="A code or a name: 005930, 삼성전자, AAPL, USD/KRW.")
]
Horizon = Annotated[int, Field(ge=1, le=MAX_HORIZON, description="Trading days ahead.")]
Live = Annotated[bool, Field(description="Start from the newest quote, while the market is open.")]
AsOf = Annotated[date | None, Field(description="Answer as on the evening of this past day.")]
SkipErrors = Annotated[bool, Field(description="Go on without halted or unknown holdings.")]
Currency = Annotated[str | None, Field(max_length=3, description="Of the answer. Default: the holdings' own, or KRW.")]
_MOST_HELD, _MATCHES, _MOST_REPLAYED = 200, 6, 400


class Held(BaseModel):
    """Give `shares`, or `value` with its `currency`, which is by default the answer's. A short is negative."""

    model_config = ConfigDict(extra="forbid")

    ticker: Ticker
    shares: float | None = None
    value: float | None = None
    currency: Annotated[str | None, Field(max_length=3)] = None


Positions = Annotated[list[Held], Field(max_length=_MOST_HELD)]


class Tools:
    def __init__(self, workspace: Workspace, forecaster: Forecaster, permit: Callable[[], Permit]) -> None:
        """`permit` gives that of the caller whose request is in hand."""
        self._workspace, self._forecaster, self._permit = workspace, forecaster, permit

    async def search(self, query: Annotated[str, Field(max_length=MAX_TICKER_LENGTH)]) -> Json:
        """Find a stock's code from its name, nickname or Hangul reading. Ask the user if no match is sure."""
        found = await self._search(query)
        matches = [{"ticker": each.ticker, "name": each.name, "market": each.market} for each in found.tickers]
        notices = ["No list of Korean names is at hand: give a code such as 005930."] * (not found.has_listing)
        notices += ["Nothing matches: try a shorter name, or the exchange's code."] * (not matches and not found.sure)
        return {"sure": found.sure, "matches": matches, "notices": notices}

    async def forecast(self, ticker: Ticker, horizon: Horizon = 10, live: Live = True, as_of: AsOf = None) -> Json:
        """The ranges in which a stock, index, fund, coin or exchange rate is likely to close, today and days ahead."""
        return answers.forecast(await self._forecast(ticker, _options(horizon, live, as_of)._replace(explain=True)))

    async def stop(
        self,
        ticker: Ticker,
        chance: Annotated[
            float | None, Field(description="Gives the prices reached with it, from 0.01 to 0.9.")
        ] = None,
        price: Annotated[float | str | None, Field(description="Gives its chance. Or a move, such as '-5%'.")] = None,
        horizon: Horizon = 10,
        live: Live = True,
        as_of: AsOf = None,
    ) -> Json:
        """Where to put a stop-loss, or the chance of reaching a price. With neither argument, the chance is 0.1."""
        options = _options(horizon, live, as_of)._replace(
            touch=checked_prices([] if price is None else [written_price(price)]),
            stop_chance=checked_chances([chance] if chance is not None else [0.1] * (price is None)),
        )
        return answers.stops(await self._forecast(ticker, options))

    async def size(
        self,
        ticker: Ticker,
        loss: Annotated[float, Field(description="The most that the value at risk may be, in `currency`.")],
        confidence: float = 0.95,
        horizon: Horizon = 10,
        positions: Annotated[Positions | None, Field(description="What is held already.")] = None,
        short: bool = False,
        currency: Currency = None,
        skip_errors: SkipErrors = False,
        live: Live = True,
        as_of: AsOf = None,
    ) -> Json:
        """How many shares to buy or sell short, so that a loss stays within a limit at that confidence."""
        held = await self._holdings(positions) if positions else None
        options = RiskOptions.of(_options(horizon, live, as_of), confidence, currency, skip_errors)

        async def sized(code: str) -> bytes:
            sizing = Sizing(code, loss, short)
            found = await self._forecaster.of_a_portfolio(
                lambda portfolio: size_in(portfolio, sizing), sizing.beside(held), options, self._permit()
            )
            return replies.size_body(found)

        return answers.size(orjson.loads(await self._of_a_ticker(ticker, sized)))

    async def risk(
        self,
        positions: Positions,
        horizon: Horizon = 10,
        given: Annotated[
            dict[str, float] | None, Field(description="A what-if: {'KS11': -0.05} is KOSPI down 5%.")
        ] = None,
        currency: Currency = None,
        skip_errors: SkipErrors = False,
        live: Live = True,
        as_of: AsOf = None,
    ) -> Json:
        """A portfolio's value, likely range, value at risk, and the holdings that carry the risk."""
        options = RiskOptions.of(_options(horizon, live, as_of), DEFAULT_CONFIDENCE, currency, skip_errors, given)
        found = await self._forecaster.of_a_portfolio(measure, await self._holdings(positions), options, self._permit())
        return answers.risk(orjson.loads(replies.risk_body(found)))

    async def record(self, ticker: Ticker | None = None, horizon: Horizon = 10) -> Json:
        """How often the ranges have held: for one stock's past year, or with no ticker for all recorded forecasts."""
        workspace, code, found = self._workspace, None, dict[str, Any]()
        if ticker:
            columns = workspace.registry.versions().columns
            prices = await self._of_a_ticker(
                ticker, lambda each: self._forecaster.prices(each, None, self._permit(), columns)
            )
            with self._forecaster.heavy():
                options = HistoryOptions(step=horizon)
                rows, summary = await asyncio.to_thread(
                    scored_history, workspace.registry, prices, options, _MOST_REPLAYED
                )
            code, days = prices.bars.ticker.code, rows.columns["as_of"]
            replay = {"from": str(days[0]), "to": str(days[-1])} | answers.scores(summary)
            found = {"ticker": code, "name": prices.bars.ticker.name, "replayed_now_without_hindsight": replay}
        page = await asyncio.to_thread(recorded, workspace, code, horizon, None, False, 0, 1)
        newest = {"to": str(page["rows"][0]["as_of"])} if page["rows"] else {}
        notices = ["Forecasts of neighbouring days overlap, so one stock's year is a small sample."] * bool(ticker)
        record = {"trading_days_ahead": horizon, "recorded_beforehand": answers.scores(page["summary"]) | newest}
        return found | record | {"notices": notices, "caution": answers.CAUTION}

    async def _forecast(self, ticker: str, options: ForecastOptions) -> Json:
        options = options._replace(ticks=True)
        reply = await self._of_a_ticker(ticker, lambda code: self._forecaster.one(code, options, self._permit()))
        made: Json = orjson.loads(reply.body)
        return made

    async def _holdings(self, positions: list[Held]) -> Holdings:
        held = [
            Position(await self._code_of(each.ticker), each.value, each.shares, each.currency) for each in positions
        ]
        return Holdings(tuple(held))

    async def _of_a_ticker(self, text: str, work: Callable[[str], Awaitable[Outcome]]) -> Outcome:
        try:
            return await work(await self._code_of(text))
        except UnknownTickerError:
            if not (alike := _listed(await self._search(text))):
                raise
            raise UnknownTickerError(
                f"No stock is surely meant by {text}. Ask the user which of these: {alike}."
            ) from None

    async def _code_of(self, text: str) -> str:
        """A name that is sure becomes its code. Any other text goes on as it is, for the source to take or refuse."""
        if not may_be_a_name(text, self._workspace.markets):
            return text
        found, spelled = await self._search(text), text.strip().upper()
        is_a_symbol_too = found.unlisted not in (None, found.sure) and len(spelled) < 5 and found.sure
        if is_a_symbol_too or (not found.sure and spelled in [each.ticker for each in found.tickers]):
            raise InvalidRequestError(
                f"{text} may be a symbol or a name: give US:{spelled}, or one of {_listed(found)}."
            )
        return found.sure or text

    async def _search(self, query: str) -> Found:
        return await awaited_search(self._workspace.source, query, _MATCHES, self._workspace.settings.wait_seconds)


def _options(horizon: int, live: bool, as_of: date | None) -> ForecastOptions:
    return ForecastOptions(horizon, as_of, live=live and not as_of)


def _listed(found: Found) -> str:
    return ", ".join(f"{each.ticker} {each.name or ''}".strip() for each in found.tickers)
