"""A trained network behind the `Model` interface."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from nextclose.market.bars import Floats, Notice
from nextclose.market.cleaning import History
from nextclose.market.dividends import likely_dividends
from nextclose.models.card import Card
from nextclose.models.events import DIVIDEND_INPUTS
from nextclose.models.inputs import Inputs, InputSpec
from nextclose.models.model import Origins, in_groups
from nextclose.models.own_inputs import require_columns, require_values

_VALUES_A_CALL = 4_000_000


class Network:
    """`call` maps raw windows to quantiles in units of each window's scale."""

    spec_kind = InputSpec

    def __init__(self, card: Card, call: Callable[[Any], Any]) -> None:
        assert card.training
        self.card, self._training, self._call = card, card.training, call
        self.spec = self.spec_kind(card.inputs, card.training.config, card.training.scale_rule)
        self._allows_for_dividends = DIVIDEND_INPUTS[0] in card.inputs

    def admit(self, history: History, steps: int) -> list[Notice]:
        require_values(history, self.spec.config, self.card.name, steps)
        if not self._allows_for_dividends:
            return []
        day = history.bars.last_day
        return [dividend.notice for dividend in likely_dividends(history, day, day)]

    def with_dividends_received(self) -> "Network":
        """Its forecasts of what a holder has. The drop that a served network adds itself is paid out, and no loss."""
        if not self._allows_for_dividends:
            return self
        kept = np.isin(self.card.inputs, DIVIDEND_INPUTS, invert=True)
        return type(self)(self.card, lambda windows: self._call(windows * kept))

    def inputs(self, origins: Sequence[Origins]) -> Inputs:
        for each in origins:
            require_columns(each.history, self.spec.config, self.card.name)
        return Inputs.of(origins, self.spec)

    def quantiles(self, origins: Sequence[Origins], steps: int) -> Floats:
        size = max(1, _VALUES_A_CALL // (self._training.config.days_read * len(self.card.inputs)))
        parts = []
        for group in in_groups(origins, rows=30_000):
            inputs = self.inputs(group)
            for start in range(0, len(inputs), size):
                chosen = slice(start, start + size)
                scaled = np.asarray(self._call(inputs.windows(chosen)))[:, :steps]
                parts.append(scaled * inputs.scales[chosen, None, None])
        return np.concatenate(parts)
