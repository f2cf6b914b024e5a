"""The jump on the day that a stock's results move it, added to a network's forecast."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from nextclose.bands import BAND_IN_DEVIATIONS, LEVELS, MAX_HORIZON, MEDIAN
from nextclose.features.rolling import averages
from nextclose.market.bars import Flags, Floats, Ints, Notice
from nextclose.market.calendars import Days
from nextclose.market.earnings import Reactions
from nextclose.market.origins import Origins
from nextclose.models.card import Card
from nextclose.models.fitted import answering

_AHEAD = 2  # announcements that one horizon may hold
_QUIET_AFTER, _LISTED_BEFORE = np.timedelta64(55, "D"), np.timedelta64(100, "D")
_OWN_FROM = 3.0  # a stock is taken to have had so many usual announcements besides its own
_USUAL_DAYS, _USUAL_JUMP = 250, 2.0  # its mean size, in daily deviations
_USUAL_SURGE, _TELLING = 0.7, 3.0  # the log volume past which the news has likely come, and how fast its odds grow
_LEAST_CHANCE = 0.1  # of one that was announced today, to be worth a notice
_WIDTHS = ndtri(LEVELS)


class Constants(NamedTuple):
    """Fitted by `scripts/fit_updates.py`. Sizes are in logs."""

    size: float  # a jump's deviation, over the mean size of the stock's earlier ones
    stir: float  # how far it follows the deviation of these days instead
    tails: float  # the power by which its outer quantiles reach further than a normal law's
    maybe: float  # the power of its chance, where it may come a day later
    before: float  # the width of the days before it, or of a horizon that has none
    after: float  # and of the ordinary part of the days from it on


@dataclass(frozen=True, eq=False)
class Coming:
    """What the calendar says at each origin. Arrays are (origins, _AHEAD) unless they say otherwise."""

    days: Days  # the first close that each may move from here on. NaT where there is none.
    steps: Ints  # of those days
    chances: Floats  # that it does move that close
    rest: Floats  # and that it moves the next one
    sizes: Floats  # the jump's mean size
    is_covered: Flags  # (origins,): the calendar would list one, if one were coming

    @classmethod
    @np.errstate(all="ignore")
    def at(cls, origins: Origins) -> "Coming":
        panel, said, evenings = origins.panel, origins.panel.announcements, origins.days[:, None]
        last = said.rows_until(origins.series, origins.days)
        # One that was announced today at an unknown time may be yet to move a close.
        is_open = (last >= 0) & (said.dates[last] == origins.days) & np.isnan(said.values[last])
        places = (np.where(last < 0, said.starts[origins.series], last + 1) - is_open)[:, None] + np.arange(_AHEAD)
        is_listed = places < said.stops[origins.series, None]
        places = np.where(is_listed, places, 0)
        days = np.where(is_listed, said.dates[places], np.datetime64("NaT"))
        sizes, known, untimed, on_the_day = (each[places] for each in Reactions.of(panel))
        deviation = np.sqrt(averages(panel.returns**2, origins.rows, origins.floors, 0, days=_USUAL_DAYS)[0])[:, None]
        sizes = (sizes + _OWN_FROM * _USUAL_JUMP * deviation) / (known + _OWN_FROM)
        chances = np.where(said.values[places] == 1, 1, (on_the_day + 0.3) / (untimed + 0.6)) * is_listed
        rest = (1 - chances) * is_listed
        ahead = origins.days_after(origins.days, MAX_HORIZON + 1)
        if is_open.any():
            logs, own = np.log(panel.volume), origins[is_open]
            surges = np.nan_to_num(logs[own.rows] - averages(logs, own.rows, own.floors, 0.03)[0] - _USUAL_SURGE)
            chances[is_open, 0] = expit(np.log(rest / chances)[is_open, 0] - _TELLING * surges)
            days[is_open, 0], rest[is_open, 0] = ahead[is_open, 0], 0
        steps = 1 + np.where(is_listed, (ahead[:, None] < days[..., None]).sum(axis=2), MAX_HORIZON + 1)
        is_recent = (last >= 0) & (origins.days - said.dates[last] < _QUIET_AFTER)
        return cls(days, steps, chances, rest, sizes, is_recent | (days - evenings < _LISTED_BEFORE)[:, 0])

    def __getitem__(self, chosen: Flags) -> "Coming":
        return Coming(*(each[chosen] for each in vars(self).values()))

    def notices(self, steps: int, card: Card) -> Iterator[tuple[int, Notice]]:
        """By origin, of the first announcement within so many steps."""
        is_within = (self.steps <= steps) & (self.chances + self.rest > _LEAST_CHANCE)
        for place in np.flatnonzero(is_within.any(axis=1)).tolist():
            day, is_sure = self.days[place, is_within[place]].item(0), self.rest[place, is_within[place]][0] == 0
            closes = f"the close of {day}" if is_sure else f"the close of {day} or the next"
            said = "The bands allow for a jump." if card.allows_for_earnings else f"{card.name} adds no jump for them."
            yield place, Notice("earnings", f"Results are due, and may move {closes}. {said}", {"day": day})

    def once_opened(self, gaps: Floats, deviations: Floats) -> tuple["Coming", Floats]:
        """What is left after the first day's open, and the chance that its gap was the jump."""
        is_today = self.steps == 1
        quiet, loud = 0.6 * deviations[:, None], np.hypot(0.6 * deviations[:, None], self.sizes)
        # Both are Student's t of three degrees.
        usual, jumped = ((3 + (gaps[:, None] / each) ** 2) ** -2 / each for each in (quiet, loud))
        came = np.where(is_today, self.chances * jumped / (self.chances * jumped + (1 - self.chances) * usual), 0)
        rest = np.where(is_today, (self.rest > 0) * (1 - came), self.rest)
        return replace(self, chances=self.chances * ~is_today, rest=rest), came.max(axis=1)

    def variances(self, steps: int, deviations: Floats, constants: Constants) -> Floats:
        """What the jumps add by each step, (origins, steps). `deviations` are those of an ordinary day."""
        later = np.arange(1, steps + 1) - self.steps[..., None]
        chances = self.chances[..., None] * (later >= 0) + self.rest[..., None] * (later >= 1)
        sizes = np.exp(constants.size) * self.sizes * (2 * deviations[:, None] / self.sizes) ** constants.stir
        found: Floats = (chances**constants.maybe * sizes[..., None] ** 2).sum(axis=1)
        return found


def with_jumps(knots: Floats, variances: Floats, is_covered: Flags, constants: Constants) -> Floats:
    """A network guesses at announcements, so its bands narrow where the calendar has none."""
    median = knots[..., MEDIAN, None]
    ordinary = np.exp(np.where(variances > 0, constants.after, constants.before * is_covered[:, None]))[..., None]
    jumps = variances[..., None] * np.abs(_WIDTHS) ** (2 + 2 * constants.tails)
    found: Floats = median + np.sign(_WIDTHS) * np.sqrt(((knots - median) * ordinary) ** 2 + jumps)
    return found


def ordinary_deviations(knots: Floats) -> Floats:
    """Of a day, read from the fifth, where a network's own guess at an announcement counts for little."""
    deviations: Floats = np.maximum(knots[:, 4, -2] - knots[:, 4, 1], 1e-6) / BAND_IN_DEVIATIONS / sqrt(5)
    return deviations


def with_earnings(
    knots: Floats, days: Days, coming: Coming, deviations: Floats, is_live: bool
) -> tuple[Floats, Floats]:
    """The quantiles, and the share of each day's variance that is a jump's."""
    found, added = knots.copy(), np.zeros(knots.shape[:2])
    for numbers, own in answering("earnings", days):
        constants = Constants(*numbers["constants"])
        added[own] = coming[own].variances(knots.shape[1], deviations[own], constants)
        found[own] = with_jumps(knots[own], added[own], coming.is_covered[own], constants)
    if is_live:  # the rest of today was learned with the calendar at hand
        found[:, 0] = knots[:, 0]
    daily = np.diff(added, prepend=0)
    return found, daily / (daily + deviations[:, None] ** 2)
