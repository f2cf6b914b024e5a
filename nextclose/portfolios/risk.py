"""The risk of a portfolio."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from nextclose.errors import InvalidRequestError, NextcloseError, UnknownTickerError
from nextclose.forecasting.forecast import versions_for
from nextclose.forecasting.options import ForecastOptions, RiskOptions
from nextclose.forecasting.results import Forecast
from nextclose.forecasting.selection import ArrowFrame, Data, Selection, select
from nextclose.forecasting.workspace import Workspace
from nextclose.market.bars import Notice
from nextclose.market.holdings import Holdings, Position, refuse_too_many
from nextclose.market.prices import Prices
from nextclose.market.tickers import normalise, split_market
from nextclose.portfolios.portfolio import Portfolio
from nextclose.portfolios.results import Risk, Share
from nextclose.portfolios.shared_days import (
    Answers,
    Questions,
    answered,
    correlation_notices,
    forecast_in_order,
    from_shared_days,
    marginal_of,
)
from nextclose.simulation.losses import losses
from nextclose.sources.files.frames import in_pandas
from nextclose.sources.files.identity import named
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
    """With `prices`, the holdings must be among them. An exchange rate that is not comes from the source."""
    holdings = holdings_of(positions, options.currency)
    if prices is None:
        if market:
            raise InvalidRequestError("market describes your own prices: a ticker has its own market.")
        holdings = as_listed(holdings, workspace.source, workspace.settings.wait_seconds)
    workspace.follow_promotions()
    columns = versions_for(workspace.registry, options.forecast).columns
    source = workspace.source.with_columns(columns)
    own = {} if prices is None else select(workspace, prices, options.forecast.as_of, market, columns).load(None)
    by_spelling = _by_spelling(dict(own))

    def forecasts(tickers: Sequence[str], asked: ForecastOptions) -> Answers:
        found: dict[str, Prices | NextcloseError] = {}
        for text in tickers:
            spellings = normalise(text), named(split_market(text)[1], workspace.markets).code
            if (key := next(filter(by_spelling.__contains__, spellings), None)) is not None:
                found[text] = by_spelling[key]
            elif prices is not None and asked.for_a_holder:  # and not for a rate
                found[text] = UnknownTickerError(f"{text[:40]} is not among the prices that were given.")
        return forecast_in_order(workspace, Selection(source, list(tickers), set(tickers), found), tickers, asked)

    return measure(*answered(portfolio_of(holdings, options), forecasts))


def portfolio_of(holdings: Holdings, options: RiskOptions) -> Questions[tuple[Portfolio, dict[str, Forecast]]]:
    """The holdings with their forecasts, and those of their exchange rates."""
    if given := options.forecast.given:
        given.refuse_others([*holdings.tickers, *(key for key in given.quotes if "/" in key)])
    portfolio = Portfolio.of(holdings, (yield from from_shared_days(holdings.tickers, options.forecast)), options)
    return portfolio.with_rates((yield portfolio.rate_codes, portfolio.rate_options) if portfolio.rate_codes else {})


def measure(portfolio: Portfolio, rates: dict[str, Forecast]) -> Risk:
    held = {each.forecast.ticker: each.forecast for each in portfolio.holdings}
    valued = [portfolio.valued(each, rates) for each in portfolio.holdings]
    moving = {each.rate.code: rates[each.rate.code] for each, _ in valued if each.rate} | held
    marginals = [marginal_of(code, made) for code, made in moving.items()]
    dates = portfolio.dates
    lost = losses(marginals, [exposure for exposure, _ in valued], portfolio.options.confidence, portfolio.as_of, dates)
    shares = [
        Share(
            holding.forecast,
            each.value,
            count,
            lost.shares[each.code],
            holding.quoted_in,
            each.value * (1 - portfolio.at_the_close(holding, rates)),
        )
        for holding, (each, count) in zip(portfolio.holdings, valued, strict=True)
    ]
    notices = [*_portfolio_notices(portfolio, shares), *correlation_notices(moving), *_gathered(rates | held)]
    return Risk(
        as_of=portfolio.as_of,
        currency=portfolio.currency,
        dates=dates,
        confidence=portfolio.options.confidence,
        losses=lost,
        shares=shares,
        rates={code: made.price for code, made in rates.items()},
        model=portfolio.newest.model,
        notices=tuple(notices),
        errors=portfolio.errors,
        quoted_at=min((made.live.time for made in moving.values() if made.live), default=None),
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


def _by_spelling(own: Mapping[str, Prices | NextcloseError]) -> dict[str, Prices | NextcloseError]:
    """By name, by code, and by the words that each was given under."""
    tickers = [(each.bars.ticker, each) for each in own.values() if isinstance(each, Prices)]
    found: dict[str, Prices | NextcloseError] = {
        normalise(ticker.name): each for ticker, each in tickers if ticker.name
    }
    found |= {ticker.code: each for ticker, each in tickers}
    return found | {normalise(text): each for text, each in own.items()}


def _portfolio_notices(portfolio: Portfolio, shares: Sequence[Share]) -> list[Notice]:
    notices = []
    if left_out := [text[:40] for text in portfolio.errors]:
        message = f"The figures leave out {', '.join(left_out[:10])}{' and others' * (len(left_out) > 10)}: see errors."
        notices.append(Notice("holdings_left_out", message, {"tickers": left_out}))
    if lines := portfolio.given.left_out:
        more = f" and {len(lines) - 10} more" * (len(lines) > 10)
        message = f"These lines of the file are not stocks, and are not counted: {', '.join(lines[:10])}{more}."
        notices.append(Notice("lines_left_out", message, {"lines": lines}))
    if portfolio.given.is_netted:
        message = "The holdings were added up from trades. They lack any earlier purchase or split that the file lacks."
        notices.append(Notice("netted_trades", message))
    tiny = [
        holding.forecast.ticker
        for holding, share in zip(portfolio.holdings, shares, strict=True)
        if holding.currency != portfolio.currency
        and any(each.value and not each.currency for each in holding.positions)
        and abs(share.shares) < 0.1
    ]
    if tiny:
        message = f"Values are in {portfolio.currency}, which makes {', '.join(tiny[:10])} under a tenth of a share."
        notices.append(Notice("small_value", message, {"tickers": tiny, "currency": portfolio.currency}))
    return notices


def _gathered(forecasts: Mapping[str, Forecast]) -> list[Notice]:
    """One notice of each code that any series has, in the words of the first."""
    by_code: dict[str, dict[str, Notice]] = {}
    for ticker in sorted(forecasts):
        for notice in forecasts[ticker].notices:
            by_code.setdefault(notice.code, {}).setdefault(ticker, notice)
    gathered = []
    for notices in by_code.values():
        (ticker, first), others = next(iter(notices.items())), len(notices) - 1
        if first.code == "ex_dividend":
            said = (
                f"{first.values['day']} is likely an ex-dividend day. The dividend is counted, so the drop is no loss."
            )
            first = Notice(first.code, said, {**first.values, "reason": "dividend_counted"})
        message = f"{ticker}: {first.message}" + f" {others} more have this notice." * bool(others)
        gathered.append(replace(first, message=message, values={**first.values, "about": list(notices)}))
    return gathered
