"""What a forecast is asked for, apart from the series."""

from collections.abc import Iterable
from datetime import date, datetime
from numbers import Integral, Real
from typing import NamedTuple, TypeAlias

import numpy as np

from nextclose.bands import MAX_HORIZON
from nextclose.errors import InvalidRequestError
from nextclose.models.config import DEFAULT_HORIZON

LOWEST_LEVEL, HIGHEST_LEVEL = 0.005, 0.995  # further out, no tail has been checked against outcomes
MOST_LEVELS = 200
Day: TypeAlias = str | date | np.datetime64


class ForecastOptions(NamedTuple):
    horizon: int = DEFAULT_HORIZON
    as_of: date | None = None
    model: str | None = None
    quantiles: tuple[float, ...] = ()
    history_days: int = 0  # of cleaned prices to keep with the forecast
    overnight: bool | None = None

    @property
    def wants_morning(self) -> bool:
        return self.as_of is None if self.overnight is None else self.overnight


def checked_horizon(horizon: int) -> int:
    if isinstance(horizon, bool) or not isinstance(horizon, Integral) or not 1 <= horizon <= MAX_HORIZON:
        raise InvalidRequestError(f"horizon is {horizon!r}: give a whole number of days from 1 to {MAX_HORIZON}.")
    return int(horizon)


def checked_levels(levels: float | Iterable[float]) -> tuple[float, ...]:
    listed = list(levels) if isinstance(levels, Iterable) else [levels]
    if len(listed) > MOST_LEVELS:
        raise InvalidRequestError(f"Ask for at most {MOST_LEVELS} quantiles.")
    for level in listed:
        if not isinstance(level, Real) or not LOWEST_LEVEL <= level <= HIGHEST_LEVEL:
            raise InvalidRequestError(f"The quantile {level!r} is not a level from {LOWEST_LEVEL} to {HIGHEST_LEVEL}.")
    return tuple(dict.fromkeys(round(float(level), 12) for level in listed))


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
