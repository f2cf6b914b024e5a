"""The one interface of networks and baselines."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from nextclose.bands import MEDIAN
from nextclose.market.bars import Floats, Notice
from nextclose.market.origins import Origins
from nextclose.market.overnight import OvernightMoves
from nextclose.market.trading_status import Refusals
from nextclose.models.card import Card
from nextclose.models.distribution import Distribution
from nextclose.models.earnings import Coming, ordinary_deviations, with_earnings
from nextclose.models.live import updated
from nextclose.models.morning import in_the_morning
from nextclose.models.today import Today

_WILDEST = 12.0  # with no daily limit, this log return only keeps a wild series' prices finite and above zero


class Model(Protocol):
    @property
    def card(self) -> Card: ...

    def refusals(self, origins: Origins, steps: int) -> Refusals:
        """By origin, why it cannot forecast from there."""

    def notices(self, origins: Origins) -> Iterable[tuple[int, Notice]]:
        """What the reader of an origin's forecast should know."""

    def quantiles(self, origins: Origins, steps: int) -> Floats:
        """Of the log return, at the card's levels: (origins, steps, levels).

        No origin's answer depends on a later row, or on the other origins.
        """


def predict(model: Model, origins: Origins, steps: int) -> Distribution:
    """The evening's."""
    return Prediction.of(model, origins, steps).distribution


@dataclass(frozen=True, eq=False)
class Prediction:
    """A model's answer, given all that is known, within the exchange's limits. Serving and scoring come here."""

    stages: dict[str, Distribution]  # after each thing that was known has been taken in. The last stands.
    night_shifts: Floats  # of the log medians, from the evening's
    jumps: Floats  # (origins, steps): the share of each day's variance that comes from results
    coming: Coming | None  # where any series has a calendar

    @property
    def distribution(self) -> Distribution:
        return next(reversed(self.stages.values()))

    @classmethod
    def of(
        cls, model: Model, origins: Origins, steps: int, moves: OvernightMoves | None = None, today: Today | None = None
    ) -> "Prediction":
        """With New York's `moves` it is the morning's, and with `today` the live one."""
        card, limits, days = model.card, origins.daily_limits()[:, None], np.arange(1, max(steps, 5) + 1)
        card.refuse_beyond(steps)
        edges = np.where(np.isnan(limits), _WILDEST, np.array([-np.log1p(-limits), np.log1p(limits)]) * days)
        lowest, highest, stages = -edges[0], edges[1], {}

        def stage(name: str, knots: Floats) -> Floats:
            knots = knots.clip(lowest[..., None], highest[..., None])
            stages[name] = Distribution(
                card.levels, knots[:, :steps], card.tail_freedom, lowest[:, :steps], highest[:, :steps]
            )
            return knots

        coming = left = Coming.at(origins) if any(origins.panel.earnings) else None
        knots = stage("model", model.quantiles(origins, len(days)))
        shifts, has_news, jumps = np.zeros(len(origins)), np.zeros(len(origins)), np.zeros((len(origins), steps))
        if moves:
            knots, shifts = in_the_morning(knots, origins, moves)
            knots = stage("overnight", knots)
        deviations = ordinary_deviations(knots)
        if today:
            if coming:
                left, has_news = coming.once_opened(today.gap, deviations)
            median = knots[..., MEDIAN, None]
            stage("time_left", today.price[:, None, None] + (knots - median) * np.sqrt(today.left)[:, None, None])
            knots = stage("day_so_far", updated(knots, origins, today, has_news))
        if left and card.allows_for_earnings:
            widened, jumps = with_earnings(knots, origins.days, left, deviations, is_live=bool(today))
            stage("earnings", widened)
        return cls(stages, shifts, jumps[:, :steps], coming)
