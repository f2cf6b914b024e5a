"""What a forecast is asked for, apart from the series."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache, partial
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from nextclose.bands import MAX_HORIZON
from nextclose.errors import InvalidRequestError, NextcloseError
from nextclose.market.calendars import Markets
from nextclose.market.earnings import Announcement
from nextclose.market.holdings import checked_currency
from nextclose.market.quotes import Quote, moment_of
from nextclose.market.rounding import without_dust
from nextclose.market.tickers import split_market, symbol
from nextclose.models.config import DEFAULT_HORIZON
from nextclose.simulation.past import PAST_DAYS
from nextclose.sources.waiting import attempt

LOWEST_LEVEL, HIGHEST_LEVEL = 0.005, 0.995  # further out, no tail has been checked against outcomes
MOST_LEVELS = 200
DEFAULT_CONFIDENCE, LOWEST_CONFIDENCE, MOST_CONFIDENCES = (0.95, 0.99), 0.5, 20
MOST_TOUCHES, MOST_STOPS = 50, 10
LOWEST_CHANCE, HIGHEST_CHANCE = 0.01, 0.9
MOST_MOVES = 5
MOST_ANNOUNCEMENTS = 200
ONLY = ""  # stands for the ticker of a request that has one
_MARKETS = Markets()
_PERCENTAGE = re.compile(r"([+-]?(?:[0-9]{1,6}\.?[0-9]{0,8}|\.[0-9]{1,8})) ?%")

Day: TypeAlias = str | date | np.datetime64
Target: TypeAlias = float | str  # a price, or a percentage such as "-5%"


@dataclass(frozen=True, eq=False)
class Supplied:
    """What the caller knows of its tickers, by `key_of` the words that ask for each."""

    quotes: Mapping[str, Quote | NextcloseError]
    earnings: Mapping[str, Sequence[Announcement]]

    @classmethod
    def of(cls, quotes: Mapping[Any, Any] | None, earnings: Mapping[Any, Any] | None) -> "Supplied | None":
        for name, given in (("quotes", quotes), ("earnings", earnings)):
            if given is not None and not isinstance(given, Mapping):
                raise InvalidRequestError(f"{name} are given by ticker, as in {{'AAPL': ...}}.")
        return (
            cls(
                {key_of(text): attempt(partial(Quote.of, quote)) for text, quote in (quotes or {}).items()},  # type: ignore[misc]
                {key_of(text): _announcements(days) for text, days in (earnings or {}).items()},
            )
            if quotes or earnings
            else None
        )

    def of_only(self, asked_for: Sequence[str]) -> "Supplied":
        """With what was given of no ticker put under the only one."""
        if len(asked_for) > 1 and ONLY in {*self.quotes, *self.earnings}:
            raise InvalidRequestError("There are several series: give quotes and earnings by ticker.")
        named = {ONLY: key_of(asked_for[0])}
        return Supplied(
            {named.get(key, key): each for key, each in self.quotes.items()},
            {named.get(key, key): each for key, each in self.earnings.items()},
        )

    def refuse_others(self, asked_for: Iterable[str]) -> None:
        """Ignored, a misspelt ticker would leave its stock at yesterday's price."""
        if others := sorted({*self.quotes, *self.earnings}.difference(map(key_of, asked_for))):
            raise InvalidRequestError(
                f"{others[0][:40]} has a quote or earnings, and is not among the tickers as they were asked for."
            )


@lru_cache(maxsize=32_768)
def key_of(text: object) -> str:
    """The same for every spelling of a code."""
    spelled = split_market(str(text))[1] or str(text)
    return ticker.code if (ticker := symbol(spelled, _MARKETS)) else spelled


def _announcements(given: Any) -> list[Announcement]:
    listed = _as_list(given)
    if len(listed) > MOST_ANNOUNCEMENTS:
        raise InvalidRequestError(f"Give at most {MOST_ANNOUNCEMENTS} earnings days of a ticker.")
    for each in listed:
        if (moment := moment_of(each)) is None or (isinstance(moment, datetime) and not moment.tzinfo):
            raise InvalidRequestError(
                f"{each!r:.40} is no earnings day: write 2026-01-29, or 2026-01-29T16:30:00-05:00."
            )
    return list(filter(None, map(moment_of, listed)))


class ForecastOptions(NamedTuple):
    horizon: int = DEFAULT_HORIZON
    as_of: date | None = None
    model: str | None = None
    quantiles: tuple[float, ...] = ()
    history_days: int = 0  # of cleaned prices to keep with the forecast
    overnight: bool | None = None
    touch: tuple[Target, ...] = ()
    for_a_holder: bool = False  # of the price together with its dividends
    live: bool = False  # from the source's quote, where the caller gives none
    explain: bool = False
    supplied: Supplied | None = None
    stop_chance: tuple[float, ...] = ()
    ticks: bool = False  # round prices to those at which the exchange takes orders

    @property
    def may_be_live(self) -> bool:
        return self.live or bool(self.supplied and self.supplied.quotes)

    @property
    def needs_paths(self) -> bool:
        return bool(self.touch or self.stop_chance)

    @property
    def wants_morning(self) -> bool:
        return self.as_of is None if self.overnight is None else self.overnight


@dataclass(frozen=True)
class RiskOptions:
    forecast: ForecastOptions
    confidence: tuple[float, ...]
    currency: str | None
    skip_errors: bool
    moves: Mapping[str, float]  # of the series that a scenario is given, by ticker: -0.05 is a fall of 5%

    @classmethod
    def of(
        cls,
        forecast: ForecastOptions,
        confidence: float | Iterable[float],
        currency: str | None,
        skip_errors: bool,
        moves: Mapping[str, Target] | None = None,
    ) -> "RiskOptions":
        levels = _as_list(confidence)
        if not 1 <= len(levels) <= MOST_CONFIDENCES:
            raise InvalidRequestError(f"Give from 1 to {MOST_CONFIDENCES} levels of confidence.")
        return cls(
            forecast._replace(history_days=PAST_DAYS + 1, for_a_holder=True),
            _between(levels, LOWEST_CONFIDENCE, "confidence"),
            currency if currency is None else checked_currency(currency),
            bool(checked_flag(skip_errors, "skip_errors")),
            _checked_moves({} if moves is None else moves),
        )

    def one_confidence(self) -> float:
        if len(self.confidence) > 1:
            raise InvalidRequestError("Give one level of confidence.")
        return self.confidence[0]


def checked_horizon(horizon: int) -> int:
    if isinstance(horizon, bool) or not isinstance(horizon, Integral) or not 1 <= horizon <= MAX_HORIZON:
        raise InvalidRequestError(f"horizon is {horizon!r}: give a whole number of days from 1 to {MAX_HORIZON}.")
    return int(horizon)


def checked_levels(levels: float | Iterable[float]) -> tuple[float, ...]:
    if len(listed := _as_list(levels)) > MOST_LEVELS:
        raise InvalidRequestError(f"Ask for at most {MOST_LEVELS} quantiles.")
    return _between(listed, LOWEST_LEVEL, "quantile")


def checked_prices(prices: Target | Iterable[Target]) -> tuple[Target, ...]:
    """A percentage stays one, in one spelling, since each series has its own price for it."""
    if len(listed := _as_list(prices)) > MOST_TOUCHES:
        raise InvalidRequestError(f"Ask for at most {MOST_TOUCHES} prices to touch.")
    found: list[Target] = []
    for price in listed:
        if is_a_number(price) and price > 0:
            found.append(float(price))
        elif (move := _percentage(price)) is not None:
            found.append(f"{100 * move:+.10g}%")
        else:
            raise InvalidRequestError(
                f"{price!r:.40} is not a price to touch: give a number above zero, or a percentage such as -5%."
            )
    return tuple(found)


def written_price(given: Target) -> Target:
    """From a query or a command line, where a number is text too."""
    with suppress(ValueError):
        given = float(given)
    return checked_prices(given)[0]


def price_of(target: Target, now: float) -> float:
    return without_dust(now * (1 + float(target[:-1]) / 100)) if isinstance(target, str) else target


def checked_chances(chances: float | Iterable[float]) -> tuple[float, ...]:
    if len(listed := _as_list(chances)) > MOST_STOPS:
        raise InvalidRequestError(f"Ask for at most {MOST_STOPS} stops.")
    return _between(listed, LOWEST_CHANCE, "chance", HIGHEST_CHANCE)


def _checked_moves(moves: Any) -> dict[str, float]:
    if not isinstance(moves, Mapping) or len(moves) > MOST_MOVES or not all(isinstance(each, str) for each in moves):
        raise InvalidRequestError(f"given has the moves of up to {MOST_MOVES} tickers, as in {{'KS11': -0.05}}.")
    found = {}
    for text, given in moves.items():
        if (move := float(given) if is_a_number(given) and given > -1 else _percentage(given)) is None:
            raise InvalidRequestError(f"{given!r:.40} is no move of {text[:40]}: write a fall of 5% as -0.05 or -5%.")
        found[text] = move
    return found


def _percentage(given: Any) -> float | None:
    """As a share. No price falls by all of itself."""
    match = _PERCENTAGE.fullmatch(given.strip().replace("\N{MINUS SIGN}", "-")) if isinstance(given, str) else None
    return float(match[1]) / 100 if match and float(match[1]) > -100 else None


def is_a_number(given: Any) -> bool:
    return isinstance(given, Real) and not isinstance(given, bool) and abs(float(given)) < np.inf


def _as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _between(levels: list[Any], lowest: float, name: str, highest: float = HIGHEST_LEVEL) -> tuple[float, ...]:
    for level in levels:
        if not isinstance(level, Real) or not lowest <= float(level) <= highest:
            raise InvalidRequestError(f"The {name} {level!r} is not a level from {lowest} to {highest}.")
    return tuple(dict.fromkeys(round(float(level), 12) for level in levels))


def checked_flag(flag: bool | None, name: str) -> bool | None:
    if flag is not None and not isinstance(flag, bool | np.bool_):
        raise InvalidRequestError(f"{name} is {flag!r}: give True or False.")
    return None if flag is None else bool(flag)


def checked_day(day: Day | None, name: str) -> date | None:
    try:
        value = day.astype("datetime64[D]").item() if isinstance(day, np.datetime64) else day
        value = datetime.fromisoformat(value) if isinstance(value, str) else value
        # Through its parts, so that pandas' NaT is refused.
        return None if day is None else date(value.year, value.month, value.day)  # type: ignore[union-attr]
    except (ValueError, TypeError, AttributeError) as error:
        raise InvalidRequestError(f"{name} is {day!r}: write a date as 2024-11-22.") from error
