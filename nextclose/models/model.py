"""The one interface of networks and baselines."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np

from nextclose.market.bars import Floats, Notice
from nextclose.market.origins import Origins
from nextclose.market.trading_status import Refusals
from nextclose.models.card import Card
from nextclose.models.distribution import Distribution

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
    """A model's answer within what each exchange allows. Serving and scoring both come through here."""
    card, limits, days = model.card, origins.daily_limits()[:, None], np.arange(1, steps + 1)
    card.refuse_beyond(steps)
    edges = np.where(np.isnan(limits), _WILDEST, np.array([-np.log1p(-limits), np.log1p(limits)]) * days)
    lowest, highest = -edges[0], edges[1]
    knots = model.quantiles(origins, steps).clip(lowest[..., None], highest[..., None])
    return Distribution(card.levels, knots, card.tail_freedom, lowest, highest)
