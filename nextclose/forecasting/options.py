"""What a forecast is asked for, apart from the series."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from nextclose.bands import MAX_HORIZON
from nextclose.errors import InvalidRequestError
from nextclose.market.holdings import checked_currency
from nextclose.models.config import DEFAULT_HORIZON
from nextclose.simulation.past import PAST_DAYS

LOWEST_LEVEL, HIGHEST_LEVEL = 0.005, 0.995  # further out, no tail has been checked against outcomes
MOST_LEVELS = 200
DEFAULT_CONFIDENCE, LOWEST_CONFIDENCE, MOST_CONFIDENCES = (0.95, 0.99), 0.5, 20
MOST_TOUCHES = 50
Day: TypeAlias = str | date | np.datetime64


class ForecastOptions(NamedTuple):
    horizon: int = DEFAULT_HORIZON
    as_of: date | None = None
    model: str | None = None
    quantiles: tuple[float, ...] = ()
    history_days: int = 0  # of cleaned prices to keep with the forecast
    overnight: bool | None = None
    touch: tuple[float, ...] = ()
    for_a_holder: bool = False  # of the price together with its dividends

    @property
    def wants_morning(self) -> bool:
        return self.as_of is None if self.overnight is None else self.overnight


@dataclass(frozen=True)
class RiskOptions:
    forecast: ForecastOptions
    confidence: tuple[float, ...]
    currency: str | None
    skip_errors: bool

    @classmethod
    def of(
        cls, forecast: ForecastOptions, confidence: float | Iterable[float], currency: str | None, skip_errors: bool
    ) -> "RiskOptions":
        levels = _numbers(confidence)
        if not 1 <= len(levels) <= MOST_CONFIDENCES:
            raise InvalidRequestError(f"Give from 1 to {MOST_CONFIDENCES} levels of confidence.")
        return cls(
            forecast._replace(history_days=PAST_DAYS + 1, for_a_holder=True),
            _between(levels, LOWEST_CONFIDENCE, "confidence"),
            currency if currency is None else checked_currency(currency),
            bool(checked_flag(skip_errors, "skip_errors")),
        )


def checked_horizon(horizon: int) -> int:
    if isinstance(horizon, bool) or not isinstance(horizon, Integral) or not 1 <= horizon <= MAX_HORIZON:
        raise InvalidRequestError(f"horizon is {horizon!r}: give a whole number of days from 1 to {MAX_HORIZON}.")
    return int(horizon)


def checked_levels(levels: float | Iterable[float]) -> tuple[float, ...]:
    if len(listed := _numbers(levels)) > MOST_LEVELS:
        raise InvalidRequestError(f"Ask for at most {MOST_LEVELS} quantiles.")
    return _between(listed, LOWEST_LEVEL, "quantile")


def checked_prices(prices: float | Iterable[float]) -> tuple[float, ...]:
    if len(listed := _numbers(prices)) > MOST_TOUCHES:
        raise InvalidRequestError(f"Ask for at most {MOST_TOUCHES} prices to touch.")
    for price in listed:
        if isinstance(price, bool) or not isinstance(price, Real) or not 0 < float(price) < np.inf:
            raise InvalidRequestError(f"{price!r} is not a price to touch: give a number above zero.")
    return tuple(map(float, listed))


def _numbers(given: float | Iterable[float]) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _between(levels: list[Any], lowest: float, name: str) -> tuple[float, ...]:
    for level in levels:
        if not isinstance(level, Real) or not lowest <= float(level) <= HIGHEST_LEVEL:
            raise InvalidRequestError(f"The {name} {level!r} is not a level from {lowest} to {HIGHEST_LEVEL}.")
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
