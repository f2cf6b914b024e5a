"""The one feature function of training and serving.

Every input is causal and free of the price's level: a ratio of prices, most often divided by the
series' recent daily deviation, its scale. An input that a series cannot give is NaN. Stored models
ask for inputs by name, so a name keeps its meaning for good, and a new meaning takes a new name.
"""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextclose.bands import MAX_HORIZON
from nextclose.market.bars import Floats
from nextclose.market.calendars import weekdays
from nextclose.models.card import ScaleRule
from nextclose.models.config import Config
from nextclose.models.context import Context, trailing_mean
from nextclose.models.distribution import LEAST_SCALE
from nextclose.models.events import Events, coming_dividends
from nextclose.models.own_inputs import own_inputs
from nextclose.models.seasonality import earnings_seasonality

Group = dict[str, Floats]

_SEQUENCE_GROUP = "day"  # read on every day of a window; the other groups only on its last
_RATES = {"fastest": 0.3, "fast": 0.1, "month": 0.05, "mid": 0.02, "slow": 0.01, "long": 0.003}


def features(context: Context, config: Config, scale_rule: ScaleRule, last_only: bool = False) -> tuple[Group, Floats]:
    """Inputs named `group.input`, and the scale, each (series, kept).

    With `last_only`, the inputs that are read only on a window's last day are given only for the last, as (series, 1).
    """
    with np.errstate(all="ignore"):
        window = _Series(context, scale_rule)
        series = window.on_the_last_day() if last_only else window
        context = series.context
        groups = {
            _SEQUENCE_GROUP: window.day(),
            "base": series.base(),
            "volatility": series.volatility(),
            "drift": series.drift(),
            "calendar": series.calendar(),
            "earnings": earnings_seasonality(context, series.volume, series.movement, series.ahead),
            "character": series.character(),
            "event": series.events.inputs(context, series.scale),
        }
        named = {f"{group}.{name}": values for group, inputs in groups.items() for name, values in inputs.items()}
        return named | own_inputs(context, config, series.ahead) | coming_dividends(context, series.scale), window.scale


def sequence_inputs(names: Sequence[str]) -> int:
    """How many of them are read on every day of a window. They come first."""
    return sum(name.startswith(f"{_SEQUENCE_GROUP}.") for name in names)


class _Series:
    """Log prices and their differences, (series, days), from which each group is made."""

    def __init__(self, context: Context, scale_rule: ScaleRule) -> None:
        self.context = context
        opened, high, low, close, self.volume = np.log(context.values)
        self.returns, self.size = context.returns, np.abs(context.returns)
        self.body = close - opened
        self.gap = self.returns - self.body
        self.above = np.maximum(high, np.fmax(opened, close)) - close
        self.below = close - np.minimum(low, np.fmin(opened, close))
        self.range = self.above + self.below
        # The log price with its breaks closed.
        self.level = self.unpadded(np.cumsum(np.where(np.isnan(self.returns), 0, self.returns), axis=1))
        self.squares = self.returns**2
        self.variances = context.averages(self.squares, 0.06, 0.015, 0.2, 0.003)
        self.events = Events(context, close, self.range)
        variance = self.variances[:2].mean(axis=0)
        self.scale: Floats = (
            np.fmax(np.sqrt(variance), 0.002)
            if scale_rule == "returns"
            else np.fmax(np.sqrt(variance + self.events.variance(context)), LEAST_SCALE)
        )
        self.volumes = context.averages(self.volume, 0.3, 0.06, 0.015, 0.003)
        self.is_krx = np.array([[history.ticker.has_daily_limit] for history in context.histories])

    def on_the_last_day(self) -> "_Series":
        last = copy(self)
        last.context = self.context.last_day
        last.scale, last.variances, last.volumes = map(last.last, (self.scale, self.variances, self.volumes))
        return last

    def last(self, values: Floats) -> Floats:
        return self.context.last(values)

    @property
    def today(self) -> NDArray[np.int64]:
        return self.context.days[:, -self.context.kept :]

    @cached_property
    def ahead(self) -> NDArray[np.int64]:
        """The next trading days, (series, kept, days)."""
        ahead = np.empty((*self.today.shape, MAX_HORIZON), dtype=np.int64)
        markets = [history.ticker.market for history in self.context.histories]
        for market in set(markets):
            chosen = [each == market for each in markets]
            days, places = np.unique(self.today[chosen], return_inverse=True)
            ahead[chosen] = market.days_after(days.view("datetime64[D]"), MAX_HORIZON).view(np.int64)[places]
        return ahead

    def unpadded(self, values: NDArray[Any]) -> Floats:
        """The values of the last so many days, with NaN before each series began."""
        return np.where(self.context.is_padding[:, -values.shape[1] :], np.nan, values)

    def signed(self, move: Floats) -> Floats:
        return np.arcsinh(move / self.scale)

    def sized(self, size: Floats) -> Floats:
        return np.log(size / self.scale + 0.05)

    def averaged(self, name: str, values: Floats, *rates: str) -> Group:
        averages = self.context.averages(values, *(_RATES[rate] for rate in rates))
        return {f"{name}_{rate}": average for rate, average in zip(rates, averages, strict=True)}

    @cached_property
    def movement(self) -> Floats:
        full = np.abs(self.gap) + self.range / 2
        return np.where(np.isnan(full), 1.2 * self.size, full)

    def day(self) -> Group:
        moves = {"return": self.returns, "gap": self.gap, "body": self.body, "above": self.above, "below": self.below}
        return {
            **{name: self.signed(self.last(move)) for name, move in moves.items()},
            "range": self.sized(self.last(self.range)),
            "size": self.sized(self.last(self.size)),
            "volume": self.last(self.volume) - self.volumes[1],
            "has_volume": self.unpadded(np.isfinite(self.last(self.volume))),
            "has_range": self.unpadded(np.isfinite(self.last(self.range))),
            "skipped": np.log1p(self.last(self.context.skipped)),
            "scale": self.unpadded(np.log(self.scale)),
        }

    def base(self) -> Group:
        alphas = {"fast": 0.1, "mid": 0.03, "slow": 0.008}
        distances = self.last(self.level) - self.context.averages(self.level, *alphas.values())
        sizes = self.averaged("size", self.size, "fast", "mid") | self.averaged("range", self.range, "fast", "mid")
        cubes = self.context.averages(self.squares * self.returns, 0.015)[0]
        return {
            **{
                f"trend_{rate}": self.signed(distance * np.sqrt(2 * alpha))
                for (rate, alpha), distance in zip(alphas.items(), distances, strict=True)
            },
            **{name: self.sized(size) for name, size in sizes.items()},
            **self.averaged("unchanged", 1 - np.sign(self.size), "mid"),
            "volume_trend": self.volumes[1] - self.volumes[2],
            "krx_stock": np.broadcast_to(self.is_krx, self.scale.shape),
            "skew": np.arcsinh(cubes / (self.variances[1] + 1e-8) ** 1.5),
        }

    def volatility(self) -> Group:
        roots = self.averaged("typical", np.sqrt(self.size), "month", "long")
        sizes = {
            "deviation_fastest": np.sqrt(self.variances[2]),
            "deviation_long": np.sqrt(self.variances[3]),
            **self.averaged("size", self.size, "fastest", "long"),
            **self.averaged("range", self.range, "fastest", "long"),
            **self.averaged("gap", np.abs(self.gap), "fast", "slow"),
            **self.averaged("fall", np.maximum(-self.returns, 0), "fast", "slow"),
            **{name: root**2 for name, root in roots.items()},
        }
        fourth = self.context.averages(self.squares**2, 0.005)[0]
        return {
            **{name: self.sized(size) for name, size in sizes.items()},
            "volume_fast": self.volumes[0] - self.volumes[1],
            "volume_long": self.volumes[2] - self.volumes[3],
            "kurtosis": np.log(fourth / (self.variances[3] + 1e-8) ** 2 + 0.1),
            "days_known": np.log(np.clip(self.last(np.isfinite(self.level).cumsum(axis=1)), 1, 250)),
        }

    def drift(self) -> Group:
        surge = self.volume - trailing_mean(self.volume, 40)
        self_products = self.returns * np.pad(self.returns[:, :-1], ((0, 0), (1, 0)), constant_values=np.nan)
        means = {
            **self.averaged("gap", self.gap, "fast", "slow"),
            **self.averaged("body", self.body, "fast", "slow"),
            **self.averaged("wick", self.above - self.below, "fast", "slow"),
            **self.averaged("pressure", self.returns * surge, "fast", "mid"),
            **self.averaged("return", self.returns, "long"),
        }
        level = self.last(self.level)
        extremes = {
            "below_year_high": (self._highest(self.level, 250) - level) / 8,
            "above_year_low": (self._highest(-self.level, 250) + level) / 8,
            "below_month_high": (self._highest(self.level, 20) - level) / 2,
            "above_month_low": (self._highest(-self.level, 20) + level) / 2,
            "best_day": self._highest(self.returns, 20),
            "worst_day": self._highest(-self.returns, 20),
        }
        return {
            **{name: self.signed(5 * mean) for name, mean in means.items()},
            **{name: self.signed(extreme) for name, extreme in extremes.items()},
            **self.averaged("sign", np.sign(self.returns), "month", "long"),
            "autocorrelation": np.arcsinh(self.context.averages(self_products, 0.01)[0] / self.scale**2),
        }

    def character(self) -> Group:
        """What tells kinds of series apart. Stocks grow wilder as they fall, and inverse funds as they rise."""
        usual_size, movement = trailing_mean(self.size, 20), self.movement
        shock = np.tanh(self.returns / (2 * usual_size))
        stir = np.clip(np.log(movement / trailing_mean(movement, 40)), -2, 2)
        volume_change = np.minimum(np.abs(np.diff(self.volume, axis=1, prepend=np.nan)), 3)
        means = {
            "leverage_same_day": 10 * shock * stir,
            "leverage_week": 20 * trailing_mean(shock, 5) * stir,
            "direction": 10 * shock,
            "volume_noise": volume_change,
        }
        years = self.context.averages(np.concatenate(list(means.values())), 0.002)[0]
        return {
            **dict(zip(means, np.split(years, len(means)), strict=True)),
            **self.averaged("direction", shock, "month"),
        }

    def _highest(self, values: Floats, days: int) -> Floats:
        reached = np.fmax(values[:, -(self.context.kept + days) :], -20.0)  # fmax also replaces NaN
        if self.context.kept == 1:
            return reached[:, -days:].max(axis=1, keepdims=True)  # type: ignore[no-any-return]
        from scipy.ndimage import maximum_filter1d  # slow to import, and not needed for one day's forecast

        return self.last(maximum_filter1d(reached, days, axis=1, origin=(days - 1) // 2, mode="nearest"))

    def calendar(self) -> Group:
        weekday = weekdays(self.today.view("datetime64[D]"))
        return {
            **{f"days_to_{step}": np.log(self.ahead[..., step - 1] - self.today) for step in (1, 2, 5, 10, 20)},
            **{name: (weekday == day) * 1.0 for name, day in (("mon", 0), ("wed", 2), ("thu", 3), ("fri", 4))},
        }
