"""One model's forecasts from many origins, and what users read of them: prices and chances for each step."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from math import isnan
from typing import cast

import numpy as np

from nextclose.bands import LEVELS, PRICE_LEVELS
from nextclose.forecasting.explanation import Width
from nextclose.forecasting.table import FIELDS, ForecastTable, quantile_field
from nextclose.kernels import Part, Result, kernel, side_by_side
from nextclose.market.bars import Floats, Ints
from nextclose.market.calendars import Days, day_at
from nextclose.market.origins import Origins
from nextclose.market.overnight import Overnight, OvernightMoves
from nextclose.market.rounding import significant, tidy
from nextclose.market.tickers import Ticker
from nextclose.market.ticks import EVIDENCE_DAYS, Ticks
from nextclose.models.card import Card
from nextclose.models.distribution import Distribution, root_steps
from nextclose.models.model import Model, Prediction
from nextclose.models.today import Today

_UNCHANGED_DAYS = 120
_USUAL_DAYS = 250
_ROWS_A_BATCH = 40_000


@dataclass(frozen=True, eq=False)
class Batch:
    origins: Origins
    model: Card
    distribution: Distribution
    dates: Days  # (origins, steps)
    summary: Floats  # (origins, steps, FIELDS), read from the distribution
    usual_volatility: Floats  # the standard deviation of the last year's daily log returns
    overnight: Overnight | None  # None in the evening
    prediction: Prediction
    today: Today | None  # None with no quotes
    widths: list[Width] | None = None  # where they were asked for
    is_on_ticks: bool = False  # whether the prices that are read from it are rounded to them

    @classmethod
    def of(
        cls, model: Model, origins: Origins, steps: int, moves: OvernightMoves | None = None, today: Today | None = None
    ) -> "Batch":
        distribution = (prediction := Prediction.of(model, origins, steps, moves, today)).distribution
        unchanged, variance = _recent_returns(origins.panel.returns, origins.rows, origins.floors)
        levels = np.moveaxis(_prices(distribution, origins.closes, LEVELS), -1, 0)
        found = dict(zip(PRICE_LEVELS, levels, strict=True))
        # Prices move in ticks, so some days end unchanged. A smooth law counts half of those as up.
        # A quote far above the last close leaves no such chance.
        above = 1 - distribution.cdf(0.0)
        chance = above - unchanged[:, None] / root_steps(steps) * (np.minimum(above, 1 - above) if today else above)
        found |= {"prob_up": chance.clip(0.005, 0.995).round(3), "volatility": significant(distribution.deviation(), 4)}
        return cls(
            origins,
            model.card,
            distribution,
            origins.days_after(origins.days, steps),
            np.stack([found[field] for field in FIELDS], axis=-1),
            significant(np.sqrt(variance), 4),
            moves.reported if moves else None,
            prediction,
            today,
        )

    @cached_property
    def tickers(self) -> list[Ticker]:
        return [self.origins.panel.tickers[each] for each in self.origins.series.tolist()]

    @cached_property
    def days(self) -> list[date]:
        return cast(list[date], self.origins.days.tolist())

    @cached_property
    def daily_deviations(self) -> Floats:
        return self.distribution.daily_deviations()

    @cached_property
    def last_closes(self) -> list[float]:
        return list(map(tidy, self.origins.closes.tolist()))

    @cached_property
    def last_changes(self) -> list[float | None]:
        """On each one's last day. None where that day's move is no return, as after a split."""
        origins = self.origins
        changes = np.where(origins.dates == origins.days, np.expm1(origins.panel.returns[origins.rows]), 0).round(12)
        return [None if isnan(each) else each for each in changes.tolist()]

    def ticks(self, place: int) -> Ticks:
        closes = self.origins.panel.close[self.origins.span(place, EVIDENCE_DAYS)]
        return Ticks.of(self.tickers[place], day_at(self.dates[place], 0), closes)

    def prices(self, levels: Sequence[float]) -> Floats:
        """As users get them, (origins, steps, levels)."""
        return _prices(self.distribution, self.origins.closes, levels)

    def table(self, levels: Sequence[float] = (), places: list[int] | slice = slice(None)) -> ForecastTable:
        """Of those origins. Each of `levels` adds a column."""
        columns = dict(zip(FIELDS, self.summary[places].transpose(2, 0, 1), strict=True))
        if levels:
            asked = _prices(self.distribution[places], self.origins.closes[places], levels).transpose(2, 0, 1)
            columns |= zip(map(quantile_field, levels), asked, strict=True)
        if self.is_on_ticks:
            names, own = [*PRICE_LEVELS, *map(quantile_field, levels)], np.arange(len(self.origins))[places].tolist()
            prices = np.stack([columns[name] for name in names], axis=1)
            rounded = [self.ticks(place).nearest(each) for place, each in zip(own, prices, strict=True)]
            columns |= zip(names, np.stack(rounded, axis=1), strict=True)
        return ForecastTable.of(self.origins, self.dates, places).with_columns(**columns)


def in_batches(model: Model, origins: Origins, steps: int, read: Callable[[Batch], Result]) -> Iterator[Result]:
    """What is read from each batch of many origins, which are never all held at once."""
    return each_of(model.card, lambda part: read(Batch.of(model, part, steps)), origins.in_parts(_ROWS_A_BATCH))


def each_of(card: Card, work: Callable[[Part], Result], parts: Iterable[Part]) -> Iterator[Result]:
    """Side by side, unless it may be a fit: those hold the interpreter, and change the warning filters."""
    return map(work, parts) if card.kind == "baseline" else side_by_side(work, parts)


def _prices(distribution: Distribution, closes: Floats, levels: Sequence[float]) -> Floats:
    """(origins, steps, levels)."""
    return significant(closes[:, None, None] * np.exp(distribution.quantiles(levels)))


@kernel
def _recent_returns(returns: Floats, rows: Ints, floors: Ints) -> tuple[Floats, Floats]:
    """For each origin, the share of its last days that ended unchanged, and its last year's variance."""
    unchanged, variances = np.empty(len(rows)), np.empty(len(rows))
    for place, row in enumerate(rows):
        year = returns[max(floors[place] + 1, row + 1 - _USUAL_DAYS) : row + 1]
        zeros, known, squares = 0, 0, 0.0
        for move in year[-_UNCHANGED_DAYS:]:
            zeros += move == 0
        for move in year:
            known, squares = known + (move == move), squares + (move * move if move == move else 0.0)
        unchanged[place], variances[place] = zeros / len(year[-_UNCHANGED_DAYS:]), squares / max(known, 1)
    return unchanged, variances
