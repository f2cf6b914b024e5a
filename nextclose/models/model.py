"""The one interface of networks and baselines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from nextclose.market.bars import Flags, Floats, Notice
from nextclose.market.calendars import Days
from nextclose.market.cleaning import MIN_DAYS, SELL_OFF_DAYS, History
from nextclose.market.jumps import ROUNDING
from nextclose.models.card import Card
from nextclose.models.distribution import Distribution

Rows = NDArray[np.intp]
_WILDEST = 12.0  # with no daily limit, this log return only keeps a wild series' prices finite and above zero
_NARROWEST_LIMIT = np.log(1.15)


@dataclass(frozen=True, eq=False)
class Origins:
    """The evenings from which one series is forecast, as ascending rows of its history."""

    history: History
    rows: Rows

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def as_of(cls, history: History, days: Days) -> "Origins":
        """For each day, the last row on or before it."""
        return cls(history, np.searchsorted(history.dates, days, side="right") - 1)

    @classmethod
    def latest(cls, history: History) -> "Origins":
        return cls(history, np.array([len(history) - 1]))

    @classmethod
    def with_outcomes(cls, history: History, steps: int) -> "Origins":
        """Every row with enough history, and so many unbroken trading days after it."""
        broken = np.cumsum(np.isnan(history.returns) | (history.skipped > 0))
        rows = np.flatnonzero(broken[steps:] == broken[:-steps])
        return cls(history, rows[rows >= MIN_DAYS - 1])

    @property
    def dates(self) -> Days:
        return self.history.dates[self.rows]

    @property
    def closes(self) -> Floats:
        return self.history.bars.close[self.rows]

    def daily_limits(self) -> Floats:
        """The share by which the price may move on each day ahead. NaN where there is no limit."""
        # Limits have only ever widened, so the one a month on covers every step.
        limits = self.history.ticker.daily_limits(self.dates + 31)
        history, closes = self.history, self.history.bars.close
        recent = history.returns[max(1, int(self.rows[0]) + 1 - SELL_OFF_DAYS) : int(self.rows[-1]) + 1]
        if history.ticker.has_daily_limit and not (np.abs(recent) <= _NARROWEST_LIMIT).all():
            # The last days before a delisting have none, which a trade past it shows. They may begin after a halt.
            rows = np.maximum(self.rows[:, None] - np.arange(SELL_OFF_DAYS), 1)
            moves = (closes[rows] / closes[rows - 1] - 1) * ~np.isin(history.dates[rows], history.level_shifts)
            limits[(np.abs(moves) > limits[:, None] + ROUNDING).any(axis=1)] = np.nan
        return limits

    def outcome_dates(self, steps: int) -> Days:
        """The last day that each origin's outcome depends on."""
        return self.history.dates[self.rows + steps]

    def where(self, kept: Flags) -> "Origins":
        return Origins(self.history, self.rows[kept])

    def outcomes(self, steps: int) -> Floats:
        """The cumulative log returns that followed, (origins, steps)."""
        return np.cumsum(self.history.returns[self.rows[:, None] + np.arange(1, steps + 1)], axis=1)


class Model(Protocol):
    @property
    def card(self) -> Card: ...

    def admit(self, history: History, steps: int) -> list[Notice]:
        """Refuses a series that this model cannot forecast, and says what its reader should know of any other."""

    def quantiles(self, origins: Sequence[Origins], steps: int) -> Floats:
        """Of the log return, at the card's levels: (all origins in order, steps, levels).

        No origin's answer depends on a later row, or on the other origins.
        """


def predict(model: Model, origins: Sequence[Origins], steps: int) -> Distribution:
    """A model's answer within what each exchange allows. Serving and scoring both come through here."""
    card = model.card
    card.refuse_beyond(steps)
    limits = np.concatenate([each.daily_limits() for each in origins])
    days = np.arange(1, steps + 1)
    lowest = np.nan_to_num(np.log1p(-limits)[:, None] * days, nan=-_WILDEST)
    highest = np.nan_to_num(np.log1p(limits)[:, None] * days, nan=_WILDEST)
    knots = np.clip(model.quantiles(origins, steps), lowest[..., None], highest[..., None])
    return Distribution(card.levels, knots, card.tail_freedom, lowest, highest)


def in_groups(origins: Sequence[Origins], rows: int) -> Iterator[Sequence[Origins]]:
    """Runs of series that span about `rows` rows in all, to bound memory."""
    start = spanned = 0
    for stop, each in enumerate(origins, start=1):
        spanned += int(each.rows[-1] - each.rows[0]) + 100  # the remembered past costs something too
        if spanned >= rows or stop == len(origins):
            yield origins[start:stop]
            start, spanned = stop, 0
