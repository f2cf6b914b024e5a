"""The inputs that are made from prices, for training and serving alike.

Every input is causal and free of the price's level: a ratio of prices, most often divided by the
series' recent daily deviation, its scale. An input that a series cannot give is NaN. Stored models
ask for inputs by name, so a name keeps its meaning for good, and a new meaning takes a new name.
"""

from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from typing import Literal

import numpy as np

from nextclose.features.context import Context, Group
from nextclose.features.events import Events
from nextclose.features.rolling import running_sum
from nextclose.features.seasonality import earnings_seasonality
from nextclose.market.bars import Floats
from nextclose.market.calendars import weekdays
from nextclose.market.panel import Panel

# What a network's unit of daily deviation is made from. Its inputs and outputs are in that unit, so it keeps its rule.
ScaleRule = Literal["returns", "returns_and_breaks"]
SCALE_RULE: ScaleRule = "returns_and_breaks"
LEAST_SCALE = 0.0001  # no daily deviation is taken to be smaller: it is a cent on the price of a cash fund

_RATES = {"fastest": 0.3, "fast": 0.1, "month": 0.05, "mid": 0.02, "slow": 0.01, "long": 0.003}


@np.errstate(all="ignore")
def price_inputs(context: Context, scale_rule: ScaleRule) -> tuple[Group, Group, Floats]:
    """By `group.input`: those of every day of the windows, and those of the origins alone. Last, the scales."""
    moves = _Moves(context.past)
    scales = np.sqrt(
        context.averages(moves.squares, 0.06, 0.015).mean(axis=0)
        + (0 if scale_rule == "returns" else moves.events.variance(context))
    )
    scales = np.fmax(scales, 0.002 if scale_rule == "returns" else LEAST_SCALE)
    daily, last = _Inputs(context, moves, scales), _Inputs(context.last_days, moves, scales[context.ends])
    groups = {
        "base": last.base(),
        "volatility": last.volatility(),
        "drift": last.drift(),
        "calendar": last.calendar(),
        "earnings": earnings_seasonality(last.context, moves.volume, moves.movement),
        "character": last.character(),
        "event": moves.events.inputs(last.context, last.scale),
    }
    named = {f"{group}.{name}": values for group, inputs in groups.items() for name, values in inputs.items()}
    return {f"day.{name}": values for name, values in daily.day().items()}, named, last.scale


class _Moves:
    """Log prices and their differences, for every row."""

    def __init__(self, panel: Panel) -> None:
        opened, high, low, close, self.volume = np.log(panel.values)
        self.returns, self.size, self.squares = panel.returns, np.abs(panel.returns), panel.returns**2
        self.body = close - opened
        self.gap = self.returns - self.body
        self.above = np.maximum(high, np.fmax(opened, close)) - close
        self.below = close - np.minimum(low, np.fmin(opened, close))
        self.range = self.above + self.below
        self.level = running_sum(self.returns, panel.offsets)  # the log price with its breaks closed
        self.events = Events(panel, close, self.range)
        full = np.abs(self.gap) + self.range / 2
        self.movement = np.where(np.isnan(full), 1.2 * self.size, full)


@dataclass(frozen=True, eq=False)
class _Inputs:
    """Each group, on the context's rows."""

    context: Context
    moves: _Moves
    scale: Floats

    def signed(self, move: Floats) -> Floats:
        return np.arcsinh(move / self.scale)

    def sized(self, size: Floats) -> Floats:
        return np.log(size / self.scale + 0.05)

    def averaged(self, name: str, values: Floats, *rates: str) -> Group:
        averages = self.context.averages(values, *(_RATES[rate] for rate in rates))
        return {f"{name}_{rate}": average for rate, average in zip(rates, averages, strict=True)}

    @cached_property
    def variances(self) -> Floats:
        return np.maximum(self.context.averages(self.moves.squares, 0.015, 0.2, 0.003), 0)

    @cached_property
    def volumes(self) -> Floats:
        return self.context.averages(self.moves.volume, 0.3, 0.06, 0.015, 0.003)

    def day(self) -> Group:
        moves, rows = self.moves, self.context.rows
        parts = {
            "return": moves.returns,
            "gap": moves.gap,
            "body": moves.body,
            "above": moves.above,
            "below": moves.below,
        }
        return {
            **{name: self.signed(move[rows]) for name, move in parts.items()},
            "range": self.sized(moves.range[rows]),
            "size": self.sized(moves.size[rows]),
            "volume": moves.volume[rows] - self.context.averages(moves.volume, 0.06)[0],
            "has_volume": 1.0 * np.isfinite(moves.volume[rows]),
            "has_range": 1.0 * np.isfinite(moves.range[rows]),
            "skipped": np.log1p(self.context.past.skipped[rows]),
            "scale": np.log(self.scale),
        }

    def base(self) -> Group:
        moves, context, alphas = self.moves, self.context, {"fast": 0.1, "mid": 0.03, "slow": 0.008}
        distances = moves.level[context.rows] - context.averages(moves.level, *alphas.values())
        sizes = self.averaged("size", moves.size, "fast", "mid") | self.averaged("range", moves.range, "fast", "mid")
        cubes = context.averages(moves.squares * moves.returns, 0.015)[0]
        return {
            **{
                f"trend_{rate}": self.signed(distance * sqrt(2 * alpha))
                for (rate, alpha), distance in zip(alphas.items(), distances, strict=True)
            },
            **{name: self.sized(size) for name, size in sizes.items()},
            **self.averaged("unchanged", 1 - np.sign(moves.size), "mid"),
            "volume_trend": self.volumes[1] - self.volumes[2],
            "krx_stock": 1.0 * context.origins.panel.is_krx_stock[context.origins.series],
            "skew": np.arcsinh(cubes / (self.variances[0] + 1e-8) ** 1.5),
        }

    def volatility(self) -> Group:
        moves, context = self.moves, self.context
        roots = self.averaged("typical", np.sqrt(moves.size), "month", "long")
        sizes = {
            "deviation_fastest": np.sqrt(self.variances[1]),
            "deviation_long": np.sqrt(self.variances[2]),
            **self.averaged("size", moves.size, "fastest", "long"),
            **self.averaged("range", moves.range, "fastest", "long"),
            **self.averaged("gap", np.abs(moves.gap), "fast", "slow"),
            **self.averaged("fall", np.maximum(-moves.returns, 0), "fast", "slow"),
            **{name: root**2 for name, root in roots.items()},
        }
        fourth = context.averages(moves.squares**2, 0.005)[0]
        return {
            **{name: self.sized(size) for name, size in sizes.items()},
            "volume_fast": self.volumes[0] - self.volumes[1],
            "volume_long": self.volumes[2] - self.volumes[3],
            "kurtosis": np.log(fourth / (self.variances[2] + 1e-8) ** 2 + 0.1),
            "days_known": np.log(np.minimum(context.rows + 1 - context.floors, 250)),
        }

    def drift(self) -> Group:
        moves, context = self.moves, self.context
        surge, falls = moves.volume - context.trailing_mean(moves.volume, 40), -moves.returns
        self_products = np.append(np.nan, moves.returns[1:] * moves.returns[:-1])
        means = {
            **self.averaged("gap", moves.gap, "fast", "slow"),
            **self.averaged("body", moves.body, "fast", "slow"),
            **self.averaged("wick", moves.above - moves.below, "fast", "slow"),
            **self.averaged("pressure", moves.returns * surge, "fast", "mid"),
            **self.averaged("return", moves.returns, "long"),
        }
        level, depths = moves.level[context.rows], -moves.level
        extremes = {
            "below_year_high": (context.highest(moves.level, 250) - level) / 8,
            "above_year_low": (context.highest(depths, 250) + level) / 8,
            "below_month_high": (context.highest(moves.level, 20) - level) / 2,
            "above_month_low": (context.highest(depths, 20) + level) / 2,
            "best_day": np.fmax(context.highest(moves.returns, 20), -20),
            "worst_day": np.fmax(context.highest(falls, 20), -20),
        }
        return {
            **{name: self.signed(5 * mean) for name, mean in means.items()},
            **{name: self.signed(extreme) for name, extreme in extremes.items()},
            **self.averaged("sign", np.sign(moves.returns), "month", "long"),
            "autocorrelation": np.arcsinh(context.averages(self_products, 0.01)[0] / self.scale**2),
        }

    def character(self) -> Group:
        """What tells kinds of series apart. Stocks grow wilder as they fall, and inverse funds as they rise."""
        moves, context = self.moves, self.context
        shock = np.tanh(moves.returns / (2 * context.trailing_mean(moves.size, 20)))
        stir = np.log(moves.movement / context.trailing_mean(moves.movement, 40)).clip(-2, 2)
        volume_change = np.minimum(np.abs(context.past.changes_of(moves.volume)), 3)
        return {
            "leverage_same_day": 10 * context.averages(shock * stir, 0.002)[0],
            "leverage_week": 20 * context.averages(context.trailing_mean(shock, 5) * stir, 0.002)[0],
            "direction": 10 * context.averages(shock, 0.002)[0],
            "volume_noise": context.averages(volume_change, 0.002)[0],
            **self.averaged("direction", shock, "month"),
        }

    def calendar(self) -> Group:
        today, ahead = self.context.origins.dates, self.context.ahead
        weekday = weekdays(today)
        return {
            **{f"days_to_{step}": np.log((ahead[:, step - 1] - today).view(np.int64)) for step in (1, 2, 5, 10, 20)},
            **{name: (weekday == day) * 1.0 for name, day in (("mon", 0), ("wed", 2), ("thu", 3), ("fri", 4))},
        }
