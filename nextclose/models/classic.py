"""The tutorial's kind of network, which has learned one ticker's price levels."""

from collections.abc import Sequence

import numpy as np

from nextclose.errors import InvalidRequestError
from nextclose.market.bars import COLUMNS, Floats, Notice
from nextclose.market.cleaning import History
from nextclose.models.context import Context
from nextclose.models.features import Group
from nextclose.models.inputs import Inputs, InputSpec
from nextclose.models.model import Origins
from nextclose.models.network import Network

INPUTS = tuple(f"level.{column.lower()}" for column in COLUMNS)


class _Levels(InputSpec):
    def features(self, context: Context, last_only: bool) -> tuple[Group, Floats]:
        """The prices and the volume as they are, with no scale."""
        values = context.last(context.values)
        return dict(zip(INPUTS, values, strict=True)), np.ones_like(values[0])


class ClassicNetwork(Network):
    spec_kind = _Levels

    def admit(self, history: History, steps: int) -> list[Notice]:
        only, learned = self._training.only_ticker, self._training.level_range
        if history.ticker.code != only:
            raise InvalidRequestError(
                f"{self.card.name} learned the price levels of {only}, and forecasts nothing else.",
                reason="unsuitable_model",
            )
        if learned and not learned[0] <= history.bars.close[-1] <= learned[1]:
            message = "The last close is outside the price levels that this model learned. Do not rely on it."
            return [Notice("outside_learned_levels", message)]
        return []

    def inputs(self, origins: Sequence[Origins]) -> Inputs:
        for each in origins:
            self.admit(each.history, self.card.steps)
        return super().inputs(origins)
