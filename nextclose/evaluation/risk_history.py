"""A portfolio's value at risk on each past day, as `risk` gives it for that day, beside the loss that followed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import cache
from itertools import chain
from math import expm1, fsum, isnan
from typing import Any

import numpy as np

from nextclose.errors import NextcloseError, NotTradingError, TooLargeError, TooLittleHistoryError, unless_refused
from nextclose.evaluation.breaches import RiskHistory
from nextclose.evaluation.history import DEFAULT_SPAN, MOST_FORECASTS, HistoryOptions, Replay
from nextclose.evaluation.outcomes import holders_returns_after
from nextclose.forecasting.batch import Batch, in_batches
from nextclose.forecasting.forecast import Answer, for_a_holder
from nextclose.forecasting.options import ForecastOptions, RiskOptions
from nextclose.forecasting.results import Forecast
from nextclose.forecasting.selection import Data
from nextclose.forecasting.workspace import Workspace
from nextclose.market.bars import Floats, Notice
from nextclose.market.holdings import Holdings
from nextclose.market.prices import Prices
from nextclose.market.rounding import significant, without_dust
from nextclose.models.registry import Registry
from nextclose.portfolios.portfolio import Portfolio
from nextclose.portfolios.risk import Positions, holdings_of, looked_up, own_notices, portfolio_of
from nextclose.portfolios.shared_days import Answers, answered
from nextclose.simulation.losses import expected_shortfall, value_at_risk

Load = Callable[[Sequence[str], bool], Mapping[str, Prices | NextcloseError]]  # of tickers, and whether they are held

_LEAD = timedelta(days=14)  # a market that is closed on the first day has its last close before it
_MOST_BEHIND = 10  # days by which a series may start before its portfolio


def risk_history(
    workspace: Workspace,
    positions: Positions,
    prices: "Data | None",
    period: HistoryOptions,
    options: RiskOptions,
    market: str | None,
) -> RiskHistory:
    holdings, lookup = looked_up(workspace, holdings_of(positions, options.currency), prices, options, market)

    def load(tickers: Sequence[str], is_held: bool) -> dict[str, Prices | NextcloseError]:
        return dict(lookup.selection(tickers, is_held).load(None))

    return replayed(workspace.registry, holdings, load, period, options, MOST_FORECASTS)


def replayed(
    registry: Registry, holdings: Holdings, load: Load, period: HistoryOptions, options: RiskOptions, most: int
) -> RiskHistory:
    """`most` bounds the holdings times the days times the steps."""
    registry.choose(period.model, period.start).refuse_beyond(period.horizon)
    confidence, past = options.one_confidence(), _Past(registry, load, period)
    days = past.days_of(holdings.tickers, most, needs_all=not options.skip_errors)
    portfolios, refusals = list[Portfolio](), dict[date, NextcloseError]()
    for day in reversed(days):
        try:
            asked = replace(options, forecast=options.forecast._replace(as_of=day))
            portfolio = answered(portfolio_of(holdings, asked), past.forecasts)
        except NextcloseError as refusal:
            refusals[day] = refusal
            continue
        if portfolio.as_of == day:
            portfolios.insert(0, portfolio)
        if len(portfolios) == 1:  # the positions' own prices are of the end, and the currency must not change
            holdings = replace(holdings, positions=tuple(replace(each, price=None) for each in holdings.positions))
            options = replace(options, currency=portfolio.currency)
    if not portfolios:
        raise next(iter(refusals.values()))
    errors = dict(chain(*(each.errors.items() for each in portfolios)))
    notices = own_notices(replace(portfolios[-1], errors=errors))
    if refusals:
        message = f"{len(refusals)} of the days have no VaR. The last is {max(refusals)}: {refusals[max(refusals)]}"
        notices.append(Notice("days_left_out", message, {"count": len(refusals), "day": max(refusals)}))
    followed = cache(lambda batch: holders_returns_after(batch.origins, period.horizon + _MOST_BEHIND))
    rows = [_row(portfolio, followed) for portfolio in portfolios]
    return RiskHistory(rows, confidence, period.horizon, options.currency, tuple(notices), errors)


def _row(portfolio: Portfolio, followed: Callable[[Batch], Floats]) -> dict[str, Any]:
    day, exposures, simulation = portfolio.dates[-1], portfolio.exposures, portfolio.simulation()
    worst_first = simulation.worst_first(simulation.gains(exposures)[0][-1:], exposures)
    tails = [read(worst_first, portfolio.options.confidence).item() for read in (value_at_risk, expected_shortfall)]
    returns = {code: _return_by(made, day, followed(made.batch)) for code, made in portfolio.moving.items()}
    gains = [
        each.value * expm1(returns[each.code] + (each.rate.power * returns[each.rate.code] if each.rate else 0))
        for each in exposures
    ]
    var, es, loss = significant(np.array([*tails, -fsum(gains)])).tolist()
    value, is_known = without_dust(fsum(each.value for each in exposures)), not isnan(loss)
    outcome = {"loss": loss + 0.0, "breach": loss > var} if is_known else {"loss": None, "breach": None}
    return {"as_of": portfolio.as_of, "date": day, "value": value, "var": var, "es": es} | outcome


def _return_by(made: Forecast, day: date, followed: Floats) -> float:
    steps = made.series.market.days_between(made.as_of, day)
    return followed.item(made.place, steps - 1) if steps else 0.0


class _Past:
    """Answers as `as_of` would, from forecasts of all the period's days that are made at once."""

    def __init__(self, registry: Registry, load: Load, period: HistoryOptions) -> None:
        self._registry, self._load, self._period = registry, load, period
        self._made: dict[tuple[str, str | None, bool], dict[date, Forecast] | NextcloseError] = {}
        self._prices: dict[tuple[str, bool], Prices | NextcloseError] = {}

    def days_of(self, tickers: Sequence[str], most: int, needs_all: bool) -> list[date]:
        """Those on which any of them traded. This settles the period."""
        period, loaded = self._period, list(self._loaded(tickers, is_held=True).values())
        series = [each.bars.dates for each in loaded if isinstance(each, Prices)] or [
            unless_refused(loaded[0]).bars.dates
        ]
        ends = [each[-1].item() for each in series if len(each) and needs_all]
        last = period.end or min(ends, default=date.max)
        days = [day for day in np.unique(np.concatenate(series)).tolist() if day <= last]
        end = days[-1] if days else date.max
        start = period.start or min(end, max(end - DEFAULT_SPAN, self._registry.versions(period.model).first_unseen))
        if not (days := [day for day in days if day >= start]):
            raise TooLittleHistoryError("No holding has prices in that period.", reason="no_days")
        if len(days) * len(tickers) * period.horizon > most:
            raise TooLargeError(f"That is over {most:,} holdings times days times steps: ask for a shorter period.")
        self._period = replace(period, start=start - _LEAD, end=end)
        return days

    def forecasts(self, tickers: Sequence[str], options: ForecastOptions) -> Answers:
        assert options.as_of
        kind = options.model, options.for_a_holder
        if wanted := sorted(text for text in tickers if (text, *kind) not in self._made):
            self._made |= {(text, *kind): made for text, made in self._replay(wanted, *kind).items()}
        return {text: _as_of(self._made[text, *kind], text, options.as_of, options.for_a_holder) for text in tickers}

    def _loaded(self, tickers: Sequence[str], is_held: bool) -> dict[str, Prices | NextcloseError]:
        if wanted := [text for text in tickers if (text, is_held) not in self._prices]:
            self._prices |= {(text, is_held): each for text, each in self._load(wanted, is_held).items()}
        return {text: self._prices[text, is_held] for text in tickers}

    def _replay(
        self, tickers: Sequence[str], model: str | None, is_held: bool
    ) -> dict[str, dict[date, Forecast] | NextcloseError]:
        loaded, versions = self._loaded(tickers, is_held), self._registry.versions(model)
        usable = [(text, each) for text, each in loaded.items() if isinstance(each, Prices)]
        made: dict[str, Any] = {text: each if isinstance(each, NextcloseError) else {} for text, each in loaded.items()}
        if not usable:
            return made
        period = replace(self._period, model=model, start=max(self._period.start or date.min, versions.first_unseen))
        replay = Replay.of(self._registry, [each for _, each in usable], period)
        made |= {usable[series][0]: refusal for series, refusal in replay.refusals.items()}
        for card, own in versions.answering(replay.origins.days):
            answering = versions.load(card)
            answering = for_a_holder(answering) if is_held else answering
            for batch in in_batches(answering, replay.origins[own], period.horizon, lambda batch: batch):
                for place, (series, day) in enumerate(batch.origins.evenings()):
                    text, prices = usable[series]
                    made[text][day] = Forecast(batch, place, batch.tickers[place], (), prices.provenance)
        return made


def _as_of(made: Mapping[date, Forecast] | NextcloseError, text: str, day: date, is_held: bool) -> Answer:
    """A rate that lacks the day is taken from an earlier one."""
    if isinstance(made, NextcloseError):
        return made
    market = next(iter(made.values())).series.market
    earlier = (made.get(market.on_or_before(day, -back)) for back in range(1 if is_held else _MOST_BEHIND // 2))
    return next(filter(None, earlier), None) or NotTradingError(
        f"{text[:40]} was not trading on {day}, or was too new to forecast."
    )
