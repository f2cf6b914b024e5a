"""A portfolio's positions matched to their forecasts and valued in one currency."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from math import fsum

from nextclose.engine.joint import Outcomes, in_step
from nextclose.engine.options import ForecastOptions, RiskOptions
from nextclose.engine.results import Forecast
from nextclose.errors import InvalidRequestError, NextcloseError
from nextclose.market.holdings import Holdings, Position, whole_currency
from nextclose.simulation.portfolio import Exposure, Rate

_QUOTED_FIRST = ("EUR", "GBP", "AUD", "NZD", "USD")  # as the market writes pairs
_NAMED = 10


@dataclass(frozen=True, eq=False)
class Holding:
    """All the positions in one series."""

    forecast: Forecast
    positions: list[Position]

    @property
    def quoted_in(self) -> str | None:
        """Its prices' own currency, or the one that its positions state."""
        stated = {each.currency for each in self.positions} - {None}
        return self.forecast.currency or (stated.pop() if len(stated) == 1 else None)

    @property
    def currency(self) -> str | None:
        return whole_currency(self.quoted_in)[0]

    @property
    def price(self) -> float:
        """Of a share, in whole units of its currency."""
        return self.forecast.last_close * whole_currency(self.quoted_in)[1]


@dataclass(frozen=True, eq=False)
class Book:
    holdings: list[Holding]  # in the order given
    currency: str | None
    options: RiskOptions
    errors: dict[str, NextcloseError]  # of what is left out at the caller's wish
    left_out: tuple[str, ...]

    @classmethod
    def of(cls, given: Holdings, outcomes: Outcomes, options: RiskOptions) -> "Book":
        """`outcomes` are by each position's own words."""
        by_code: dict[str, Holding] = {}
        for position in given.positions:
            if isinstance(made := outcomes[position.ticker], Forecast):
                by_code.setdefault(made.ticker, Holding(made, [])).positions.append(position)
        errors = {text: each for text, each in outcomes.items() if isinstance(each, NextcloseError)}
        holdings = list(by_code.values())
        book = cls(holdings, options.currency or _usual_currency(holdings), options, {}, given.left_out)
        return book._without(errors | book._currency_faults())

    @property
    def as_of(self) -> date:
        return max(each.forecast.as_of for each in self.holdings)

    @property
    def dates(self) -> list[date]:
        """The next days on which any holding trades."""
        horizon, markets = self.options.forecast.horizon, {each.forecast.series.market for each in self.holdings}
        as_of = self.as_of
        return sorted({day for market in markets for day in market.next_days(as_of, horizon)})[:horizon]

    @property
    def newest(self) -> Forecast:
        return max((each.forecast for each in self.holdings), key=lambda made: (made.as_of, made.model.version))

    @property
    def rate_codes(self) -> list[str]:
        return sorted({rate.code for rate in map(self._rate, self.holdings) if rate})

    @property
    def rate_options(self) -> ForecastOptions:
        """As of the holdings' day, by their model if that can forecast any series."""
        card = self.newest.model
        suits = (card.serves_any_series or card.kind == "baseline") and not card.has_seen_after(self.as_of)
        return self.options.forecast._replace(
            as_of=self.as_of, model=card.version if suits else "garch", overnight=False, for_a_holder=False
        )

    def with_rates(self, rates: Outcomes) -> tuple["Book", dict[str, Forecast]]:
        """The book of the holdings whose exchange rate is at hand, and those rates."""
        rates, errors = in_step(rates, self.as_of), dict[str, NextcloseError]()
        for holding in self.holdings:
            if (rate := self._rate(holding)) and isinstance(refusal := rates[rate.code], NextcloseError):
                detail = f"It is quoted in {holding.currency}, and needs the rate {rate.code}. {refusal}"
                error = type(refusal)(detail, refusal.retry_after, reason="no_rate", rate=rate.code)
                errors |= dict.fromkeys((each.ticker for each in holding.positions), error)
        book = self._without(errors)
        return book, {code: made for code in book.rate_codes if isinstance(made := rates[code], Forecast)}

    def valued(self, holding: Holding, rates: Mapping[str, Forecast]) -> tuple[Exposure, float]:
        """What it is worth in the portfolio's currency, and so many shares."""
        rate = self._rate(holding)
        to_book = float(rates[rate.code].last_close) ** rate.power if rate else 1.0
        price = holding.price * to_book
        parts = []
        for each in holding.positions:
            currency, unit = whole_currency(each.currency)
            parts += [
                (each.shares or 0) * price,
                (each.value or 0) * unit * (to_book if currency == holding.currency else 1),
            ]
        value = fsum(parts)
        return Exposure(holding.forecast.ticker, value, rate), value / price

    def _rate(self, holding: Holding) -> Rate | None:
        if not holding.currency or not self.currency or holding.currency == self.currency:
            return None
        pair = sorted([holding.currency, self.currency], key=_place_in_a_pair)
        return Rate("/".join(pair), 1 if pair[0] == holding.currency else -1)

    def _currency_faults(self) -> dict[str, NextcloseError]:
        faults: dict[str, NextcloseError] = {}
        # Values with no currency at all are in the caller's own unit, and so is a lone holding.
        is_added = self.currency or (
            len(self.holdings) > 1 and any(each.shares for holding in self.holdings for each in holding.positions)
        )
        for holding in self.holdings:
            for position in holding.positions:
                if is_added and not holding.currency:
                    detail = (
                        "Its currency is unknown: give its market, or its position's currency, such as GBX for pence."
                    )
                elif whole_currency(position.currency)[0] not in (None, self.currency, holding.currency):
                    detail = f"Its value is in {position.currency}, which is neither its currency nor the portfolio's."
                else:
                    continue
                fault = InvalidRequestError(detail, reason="unknown_currency")
                faults |= dict.fromkeys((each.ticker for each in holding.positions), fault)
        return faults

    def _without(self, errors: Mapping[str, NextcloseError]) -> "Book":
        kept = [each for each in self.holdings if each.positions[0].ticker not in errors]
        if errors and not (kept and self.options.skip_errors):
            raise _refusal(errors, could_go_on=bool(kept))
        return Book(kept, self.currency, self.options, {**self.errors, **errors}, self.left_out)


def _usual_currency(holdings: Sequence[Holding]) -> str | None:
    """That which every position is stated in, else won if anything is in won, else dollars."""
    stated = {whole_currency(each.currency)[0] for holding in holdings for each in holding.positions}
    if len(stated) == 1 and None not in stated:
        return stated.pop()
    currencies = filter(None, [*stated, *(each.currency for each in holdings)])
    return min(currencies, key=lambda code: (code != "KRW", code != "USD", code), default=None)


def _place_in_a_pair(currency: str) -> tuple[int, bool, str]:
    return (*_QUOTED_FIRST, currency).index(currency), currency == "KRW", currency


def _refusal(errors: Mapping[str, NextcloseError], could_go_on: bool) -> NextcloseError:
    """Of the kind of the first cause that waiting would not mend, if there is one."""
    names = [text[:40] for text in errors]
    first, cause = min(errors.items(), key=lambda error: (bool(error[1].retry_after), error[0]))
    listed = ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")
    said = cause.detail if first in cause.detail else f"{first[:40]}: {cause.detail}"
    advice = " To go on without such holdings, set skip_errors." if could_go_on else ""
    detail = f"The portfolio's risk cannot be measured with {listed}. {said}{advice}"
    return type(cause)(detail, cause.retry_after, reason="holdings_refused", tickers=names, could_go_on=could_go_on)
