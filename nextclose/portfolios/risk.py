"""The risk of a portfolio."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from nextclose.errors import InvalidRequestError, listed
from nextclose.forecasting.forecast import versions_for
from nextclose.forecasting.lookup import Lookup
from nextclose.forecasting.options import RiskOptions
from nextclose.forecasting.results import Forecast
from nextclose.forecasting.selection import ArrowFrame, Data
from nextclose.forecasting.workspace import Workspace
from nextclose.market.bars import Notice
from nextclose.market.holdings import Holdings, Position, refuse_too_many
from nextclose.portfolios.portfolio import Portfolio
from nextclose.portfolios.results import HoldingRisk, Risk
from nextclose.portfolios.scenario import movers_of, scenario_of
from nextclose.portfolios.shared_days import (
    Questions,
    answered,
    correlation_notices,
    from_shared_days,
)
from nextclose.sources.files.frames import in_pandas
from nextclose.sources.files.reader import content_of, naming
from nextclose.sources.holdings import MAX_HOLDINGS_BYTES, holdings_in, read_holdings
from nextclose.sources.holdings.names import as_listed

Positions: TypeAlias = (
    "Mapping[str, float | Mapping[str, Any]] | Iterable[Mapping[str, Any]] | str | os.PathLike[str] | pd.DataFrame "
    "| pd.Series[float] | ArrowFrame"
)
_FIELDS = {"ticker", "value", "shares", "currency", "name", "price"}


def risk(
    workspace: Workspace, positions: Positions, prices: "Data | None", options: RiskOptions, market: str | None = None
) -> Risk:
    holdings, lookup = looked_up(workspace, holdings_of(positions, options.currency), prices, options, market)
    return measure(answered(portfolio_of(holdings, options), lookup.forecasts))


def looked_up(
    workspace: Workspace, holdings: Holdings, prices: "Data | None", options: RiskOptions, market: str | None
) -> tuple[Holdings, Lookup]:
    if prices is None:
        holdings = as_listed(holdings, workspace.source, workspace.settings.wait_seconds)
    workspace.follow_promotions()
    columns = versions_for(workspace.registry, options.forecast).columns
    return holdings, Lookup(workspace, prices, options.forecast.as_of, market, columns)


def portfolio_of(holdings: Holdings, options: RiskOptions) -> Questions[Portfolio]:
    """The holdings with their forecasts, and those of their exchange rates and of a scenario's series."""
    if supplied := options.forecast.supplied:
        supplied.refuse_others([*holdings.tickers, *options.moves, *(key for key in supplied.quotes if "/" in key)])
    portfolio = Portfolio.of(holdings, (yield from from_shared_days(holdings.tickers, options.forecast)), options)
    portfolio = portfolio.with_rates(
        (yield portfolio.rate_codes, portfolio.rate_options) if portfolio.rate_codes else {}
    )
    return replace(portfolio, movers=(yield from movers_of(portfolio))) if options.moves else portfolio


def measure(portfolio: Portfolio) -> Risk:
    lost = portfolio.simulation().losses(portfolio.exposures, portfolio.options.confidence)
    holdings = [
        HoldingRisk(
            holding.forecast,
            each.value,
            portfolio.valued(holding)[1],
            lost.shares_of_es[each.code],
            holding.quoted_in,
            each.value * (1 - portfolio.at_the_close(holding)),
        )
        for holding, each in zip(portfolio.holdings, portfolio.exposures, strict=True)
    ]
    return Risk(
        as_of=portfolio.as_of,
        currency=portfolio.currency,
        dates=portfolio.dates,
        confidence=portfolio.options.confidence,
        losses=lost,
        holdings=holdings,
        rates={code: made.price for code, made in portfolio.rates.items()},
        model=portfolio.newest.model,
        notices=tuple(notices_of(portfolio)),
        errors=portfolio.errors,
        quoted_at=min((made.live.time for made in portfolio.moving.values() if made.live), default=None),
        scenario=scenario_of(portfolio) if portfolio.movers else None,
    )


def holdings_of(positions: Positions, currency: str | None) -> Holdings:
    if isinstance(positions, str | os.PathLike):
        path = Path(positions).expanduser()
        with naming(path.name):
            content = content_of(path, MAX_HOLDINGS_BYTES + 1)
        return read_holdings(content, path.name, currency)
    if isinstance(positions := in_pandas(positions), pd.DataFrame):
        return holdings_in(positions, currency)
    if isinstance(positions, Mapping | pd.Series):
        refuse_too_many(len(positions))
        positions = [
            {"ticker": ticker, **(amount if isinstance(amount, Mapping) else {"value": amount})}
            for ticker, amount in positions.items()
        ]
    listed: list[Any] = list(positions) if isinstance(positions, Iterable) else [positions]
    for fields in listed:
        if not isinstance(fields, Mapping) or "ticker" not in fields or fields.keys() - _FIELDS:
            raise InvalidRequestError(
                f"{fields!r:.80} is no position: give values by ticker, a list of {{'ticker': ..., 'shares': ...}}, "
                "a DataFrame, or the path of a holdings file."
            )
    return Holdings(tuple(Position(**fields) for fields in listed))


def notices_of(portfolio: Portfolio) -> list[Notice]:
    every = {each.ticker: each for each in portfolio.movers.values()} | portfolio.rates | portfolio.moving
    return [*own_notices(portfolio), *correlation_notices(portfolio.moving), *_gathered(every)]


def own_notices(portfolio: Portfolio) -> list[Notice]:
    """Of how the positions were read."""
    notices = []
    if left_out := [text[:40] for text in portfolio.errors]:
        message = f"The figures leave out {listed(left_out)}: see errors."
        notices.append(Notice("holdings_left_out", message, {"tickers": left_out}))
    if lines := portfolio.requested.left_out:
        message = f"These lines of the file are not stocks, and are not counted: {listed(lines)}."
        notices.append(Notice("lines_left_out", message, {"lines": lines}))
    if portfolio.requested.is_netted:
        message = "The holdings were added up from trades. They lack any earlier purchase or split that the file lacks."
        notices.append(Notice("netted_trades", message))
    tiny = [
        holding.forecast.ticker
        for holding in portfolio.holdings
        if holding.currency != portfolio.currency
        and any(each.value and not each.currency for each in holding.positions)
        and abs(portfolio.valued(holding)[1]) < 0.1
    ]
    if tiny:
        message = f"Values are in {portfolio.currency}, which makes {listed(tiny)} under a tenth of a share."
        notices.append(Notice("small_value", message, {"tickers": tiny, "currency": portfolio.currency}))
    return notices


def _gathered(forecasts: Mapping[str, Forecast]) -> list[Notice]:
    """One notice of each code that any series has, in the words of the first. `by_ticker` has each one's values."""
    by_code: dict[str, dict[str, Notice]] = {}
    for ticker in sorted(forecasts):
        for notice in map(_for_a_holder, forecasts[ticker].notices):
            by_code.setdefault(notice.code, {}).setdefault(ticker, notice)
    gathered = []
    for notices in by_code.values():
        # That one market is shut must not hide that another's quotes have failed.
        ticker, first = min(notices.items(), key=lambda entry: entry[1].values.get("reason") == "closed")
        others = len(notices) - 1
        message = f"{ticker}: {first.message}" + f" {others} more have a notice of this kind." * bool(others)
        each = {"about": list(notices), "by_ticker": {code: notice.values for code, notice in notices.items()}}
        gathered.append(replace(first, message=message, values={**first.values, **each}))
    return gathered


def _for_a_holder(notice: Notice) -> Notice:
    if notice.code != "ex_dividend":
        return notice
    said = f"{notice.values['day']} is likely an ex-dividend day. The dividend is counted, so the drop is no loss."
    return Notice(notice.code, said, {**notice.values, "reason": "dividend_counted"})
