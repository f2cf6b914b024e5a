"""A portfolio's positions matched to their forecasts and valued in one currency."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from itertools import starmap
from math import fsum
from typing import cast

from nextclose.errors import InvalidRequestError, NextcloseError, listed
from nextclose.forecasting.options import ForecastOptions, RiskOptions
from nextclose.forecasting.results import Forecast
from nextclose.market.holdings import Holdings, Position, rough_rate, whole_currency
from nextclose.portfolios.shared_days import Answers, in_step, marginal_of
from nextclose.simulation.losses import Exposure, Rate, Simulation

_QUOTED_FIRST = ("EUR", "GBP", "AUD", "NZD", "USD")  # as the market writes pairs
# A holder's price, over the ticker's. It may be an old purchase's, so it may lie further below than above.
_LOWEST_PRICE, _HIGHEST_PRICE = 1 / 8, 4


@dataclass(frozen=True, eq=False)
class Holding:
    """All the positions in one series."""

    forecast: Forecast
    positions: list[Position]
    quoted_in: str | None  # its prices' own currency, or the one that its positions state
    currency: str | None  # the same, but pounds for pence
    currencies: set[str]  # of its prices, and of its positions' values

    @classmethod
    def of(cls, forecast: Forecast, positions: list[Position]) -> "Holding":
        stated = {each.currency for each in positions if each.currency}
        quoted_in = forecast.currency or (stated.pop() if len(stated) == 1 else None)
        own, _ = whole_currency(quoted_in)
        of_values = (whole_currency(each.currency)[0] for each in positions if each.value)
        return cls(forecast, positions, quoted_in, own, set(filter(None, (own, *of_values))))

    def is_priced_like(self, position: Position) -> bool:
        """Whether a position's own price could be this listing's. A file's currency may be that of its values only."""
        if position.price is None:
            return True

        def ratio(currency: str | None) -> float:
            return (position.price or 0) * (rough_rate(currency, self.quoted_in) or 1) / self.forecast.last_close

        others = (self.quoted_in, self.currency, "KRW") if self.forecast.currency else ()
        fits_as_stated = _LOWEST_PRICE < ratio(position.currency) < _HIGHEST_PRICE
        return fits_as_stated or any(0.5 < ratio(each) < 2 for each in others)


@dataclass(frozen=True, eq=False)
class Portfolio:
    holdings: list[Holding]  # in the order given
    currency: str | None
    options: RiskOptions
    errors: dict[str, NextcloseError]  # of what is left out at the caller's wish
    requested: Holdings
    rates: dict[str, Forecast] = field(default_factory=dict)  # by code, once they have been asked for
    movers: dict[str, Forecast] = field(default_factory=dict)  # of a scenario, by the words that asked for each

    @classmethod
    def of(cls, requested: Holdings, answers: Answers, options: RiskOptions) -> "Portfolio":
        """`answers` are by each position's own words."""
        by_code: dict[str, tuple[Forecast, list[Position]]] = {}
        for position in requested.positions:
            if isinstance(made := answers[position.ticker], Forecast):
                by_code.setdefault(made.ticker, (made, []))[1].append(position)
        errors = {text: each for text, each in answers.items() if isinstance(each, NextcloseError)}
        holdings = list(starmap(Holding.of, by_code.values()))
        portfolio = cls(holdings, options.currency or _usual_currency(holdings), options, {}, requested)
        return portfolio._without(errors | portfolio._faults())

    @cached_property
    def as_of(self) -> date:
        return max(each.forecast.as_of for each in self.holdings)

    @cached_property
    def dates(self) -> list[date]:
        """The next days on which any holding trades."""
        horizon, markets = self.options.forecast.horizon, {each.forecast.series.market for each in self.holdings}
        as_of = self.as_of
        return sorted({day for market in markets for day in market.next_days(as_of, horizon)})[:horizon]

    @property
    def newest(self) -> Forecast:
        return max((each.forecast for each in self.holdings), key=lambda made: (made.as_of, made.model.version))

    @cached_property
    def rate_codes(self) -> list[str]:
        return sorted({rate.code for holding in self.holdings for rate in self._rates(holding).values()})

    @property
    def rate_options(self) -> ForecastOptions:
        """As of the holdings' day, by their model if that can forecast any series."""
        card = self.newest.model
        suits = (card.serves_any_series or card.kind == "baseline") and not card.has_seen_after(self.as_of)
        return self.options.forecast._replace(
            as_of=self.as_of, model=card.version if suits else "garch", overnight=False, for_a_holder=False
        )

    @cached_property
    def exposures(self) -> list[Exposure]:
        return [self.valued(each)[0] for each in self.holdings]

    @cached_property
    def moving(self) -> dict[str, Forecast]:
        """By code, the holdings and the rates that their worth follows."""
        held = {each.forecast.ticker: each.forecast for each in self.holdings}
        return {each.rate.code: self.rates[each.rate.code] for each in self.exposures if each.rate} | held

    def simulation(self, others: Iterable[Forecast] = ()) -> Simulation:
        moving = {each.ticker: each for each in others} | self.moving
        return Simulation(list(starmap(marginal_of, moving.items())), self.as_of, self.dates)

    def with_rates(self, rates: Answers) -> "Portfolio":
        """The portfolio of the holdings whose exchange rate is at hand."""
        rates, errors = in_step(rates, self.as_of), dict[str, NextcloseError]()
        for holding in self.holdings:
            for currency, rate in self._rates(holding).items():
                if isinstance(refusal := rates[rate.code], NextcloseError):
                    detail = f"It is in {currency}, and needs the rate {rate.code}. {refusal}"
                    error = type(refusal)(detail, refusal.retry_after, reason="no_rate", rate=rate.code)
                    errors |= dict.fromkeys((each.ticker for each in holding.positions), error)
        portfolio = self._without(errors)
        return replace(portfolio, rates={code: cast(Forecast, rates[code]) for code in portfolio.rate_codes})

    def valued(self, holding: Holding) -> tuple[Exposure, float]:
        """What it is worth in the portfolio's currency, and so many shares."""
        needed, rates = self._rates(holding), self.rates

        def worth(quoted_in: str | None) -> float:
            currency, unit = whole_currency(quoted_in)
            return unit * (float(rates[rate.code].price) ** rate.power if (rate := needed.get(currency)) else 1)

        price = holding.forecast.price * worth(holding.quoted_in)
        value = fsum(
            each.value * worth(each.currency) if each.value else (each.shares or 0) * price
            for each in holding.positions
        )
        return Exposure(holding.forecast.ticker, value, needed.get(holding.currency)), value / price

    def at_the_close(self, holding: Holding) -> float:
        """What it was worth at the last closes, over what it is worth now."""
        rate, own, rates = self._rates(holding).get(holding.currency), holding.forecast, self.rates
        return (
            own.last_close
            / own.price
            * (float(rates[rate.code].last_close / rates[rate.code].price) ** rate.power if rate else 1)
        )

    def _rates(self, holding: Holding) -> dict[str | None, Rate]:
        """By currency: those that turn its prices and its positions' values into the portfolio's."""
        own = self.currency
        return {currency: _rate(currency, own) for currency in holding.currencies if own and currency != own}

    def _faults(self) -> dict[str, NextcloseError]:
        faults: dict[str, NextcloseError] = {}
        # Values with no currency at all are in the caller's own unit, and so is a lone holding.
        is_added = self.currency or (
            len(self.holdings) > 1 and any(each.shares for holding in self.holdings for each in holding.positions)
        )
        for holding in self.holdings:
            made = holding.forecast
            if is_added and not holding.currency:
                detail = "Its currency is unknown: give its market, or its position's currency, such as GBX for pence."
                fault = InvalidRequestError(detail, reason="unknown_currency")
            elif other := next((each for each in holding.positions if not holding.is_priced_like(each)), None):
                detail = (
                    f"Its price is given as {other.price:,.10g}, and {made.ticker} closed at {made.last_close:,.10g}. "
                    "That is another listing, or from before a split: add its exchange, as in INFY.NS."
                )
                fault = InvalidRequestError(detail, reason="another_listing", price=other.price, close=made.last_close)
            else:
                continue
            faults |= dict.fromkeys((each.ticker for each in holding.positions), fault)
        return faults

    def _without(self, errors: Mapping[str, NextcloseError]) -> "Portfolio":
        kept = [each for each in self.holdings if each.positions[0].ticker not in errors]
        if errors and not (kept and self.options.skip_errors):
            raise _refusal(errors, could_go_on=bool(kept))
        return Portfolio(kept, self.currency, self.options, {**self.errors, **errors}, self.requested)


def _usual_currency(holdings: Sequence[Holding]) -> str | None:
    """That which every position is stated in, else the only one, else won if anything is in won, else dollars.

    A position of nothing has no say, so a stock that is only being sized does not change what the others' values mean.
    """
    held = [Holding.of(own.forecast, [each for each in own.positions if each.value or each.shares]) for own in holdings]
    holdings = [each for each in held if each.positions] or holdings
    stated = {whole_currency(each.currency)[0] for holding in holdings for each in holding.positions}
    if len(stated) == 1 and None not in stated:
        return stated.pop()
    currencies = {*stated, *(each.currency for each in holdings)} - {None}
    return next(iter(currencies), None) if len(currencies) < 2 else "KRW" if "KRW" in currencies else "USD"


def _rate(of: str, into: str) -> Rate:
    pair = sorted([of, into], key=_place_in_a_pair)
    return Rate("/".join(pair), 1 if pair[0] == of else -1)


def _place_in_a_pair(currency: str) -> tuple[int, bool, str]:
    return (*_QUOTED_FIRST, currency).index(currency), currency == "KRW", currency


def _refusal(errors: Mapping[str, NextcloseError], could_go_on: bool) -> NextcloseError:
    """Of the kind of the first cause that waiting would not mend, if there is one."""
    names = [text[:40] for text in errors]
    first, cause = min(errors.items(), key=lambda error: (bool(error[1].retry_after), error[0]))
    said = cause.detail if first in cause.detail else f"{first[:40]}: {cause.detail}"
    advice = " To go on without such holdings, set skip_errors." if could_go_on else ""
    detail = f"The portfolio's risk cannot be measured with {listed(names)}. {said}{advice}"
    values = {"reason": "holdings_refused", "tickers": names, "could_go_on": could_go_on}
    return type(cause)(detail, cause.retry_after, **{**cause.values, **values, "cause": cause.values.get("reason")})
