"""What the brief and the alerts are about: a holdings file, or else the watchlist."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from nextclose.errors import NextcloseError
from nextclose.forecasting.forecast import Answer, versions_for
from nextclose.forecasting.lookup import Lookup
from nextclose.forecasting.options import ForecastOptions, RiskOptions
from nextclose.forecasting.results import Forecast
from nextclose.forecasting.workspace import Workspace
from nextclose.market.holdings import Holdings
from nextclose.portfolios.portfolio import Portfolio
from nextclose.portfolios.risk import holdings_of, portfolio_of
from nextclose.portfolios.shared_days import answered
from nextclose.sources.holdings.names import as_listed
from nextclose.storage import signature

CONFIDENCE = 0.95
_FURTHEST_STOP = 5  # times the price, or that part of it. Any further is a percentage, an amount or another currency.


class Stop(NamedTuple):
    ticker: str
    price: float  # NaN where the file's cell is none
    is_short: bool

    def suits(self, made: Forecast) -> bool:
        return 1 / _FURTHEST_STOP < self.price / made.last_close < _FURTHEST_STOP

    def passed_at(self, made: Forecast, prices: list[float]) -> float | None:
        """The furthest of them, if that is at or past it."""
        furthest = max(prices) if self.is_short else min(prices)
        is_past = furthest >= self.price if self.is_short else furthest <= self.price
        return furthest if is_past and self.suits(made) else None


@dataclass(frozen=True)
class Watched:
    workspace: Workspace
    tickers: list[str]
    holdings: Holdings | None = None
    unlisted: dict[str, NextcloseError] = field(default_factory=dict)  # the watchlist's universes that failed
    saved_at: datetime | None = None  # of the file

    @classmethod
    def of(cls, workspace: Workspace, file: Path | None) -> "Watched":
        workspace.follow_promotions()
        if file is None:
            tickers, unlisted = workspace.watchlist()
            return cls(workspace, tickers, None, unlisted)
        holdings = as_listed(holdings_of(file, None), workspace.source, workspace.settings.wait_seconds)
        return cls(workspace, holdings.tickers, holdings, saved_at=seen.saved_at if (seen := signature(file)) else None)

    @property
    def held(self) -> Holdings | None:
        """Without the lines of no shares, which are only followed."""
        positions = (
            tuple(each for each in self.holdings.positions if each.shares or each.value) if self.holdings else ()
        )
        return replace(self.holdings, positions=positions, stops=()) if self.holdings and positions else None

    @property
    def stops(self) -> Iterator[Stop]:
        for position, price in zip(self.holdings.positions, self.holdings.stops, strict=False) if self.holdings else ():
            if price is not None:
                yield Stop(position.ticker, price, (position.shares or position.value or 0) < 0)

    def name_of(self, ticker: str, answer: Answer | None) -> str:
        """The file's own, and else the source's."""
        given = (each.name for each in self.holdings.positions if each.ticker == ticker) if self.holdings else ()
        known = answer.name if isinstance(answer, Forecast) else answer and answer.values.get("name")
        return str(next(filter(None, given), None) or known or ticker)

    def forecasts(self, tickers: list[str], options: ForecastOptions) -> dict[str, Answer]:
        return self._lookup(options).forecasts(tickers, options)

    def portfolio(self, holdings: Holdings, options: ForecastOptions, currency: str | None = None) -> Portfolio:
        asked = RiskOptions.of(options, CONFIDENCE, currency, skip_errors=True)
        return answered(portfolio_of(holdings, asked), self._lookup(options).forecasts)

    def _lookup(self, options: ForecastOptions) -> Lookup:
        return Lookup(self.workspace, None, options.as_of, None, versions_for(self.workspace.registry, options).columns)
