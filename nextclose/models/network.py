"""A trained network behind the `Model` interface."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from nextclose.market.bars import Floats, Notice
from nextclose.market.cleaning import History
from nextclose.models.card import Card
from nextclose.models.context import Context
from nextclose.models.features import Group, features
from nextclose.models.inputs import Inputs
from nextclose.models.model import Origins, in_groups

_VALUES_A_CALL = 4_000_000


class Network:
    """`call` maps raw windows to quantiles in units of each window's scale."""

    def __init__(self, card: Card, call: Callable[[Any], Any]) -> None:
        assert card.training
        self.card, self._training, self._call = card, card.training, call

    def admit(self, history: History) -> list[Notice]:
        return []

    def inputs(self, origins: Sequence[Origins]) -> Inputs:
        return Inputs.of(origins, self.card.inputs, self._training.config.days_read, make=self._features)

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

    @staticmethod
    def _features(context: Context) -> tuple[Group, Floats]:
        return features(context)
