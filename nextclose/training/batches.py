"""Endless batches from a dataset: windows drawn at random, or series walked from end to end."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nextclose.market.bars import Ints
from nextclose.models.config import Config
from nextclose.training.dataset import Dataset
from nextclose.training.loop import Minibatch
from nextclose.training.market_moves import MarketMoves

_CHUNKS_A_LANE = 12


class Batches:
    """Draws on `rows` and nothing else: no other row's target is ever read."""

    def __init__(self, dataset: Dataset, rows: Ints, config: Config, random: np.random.Generator) -> None:
        self._dataset, self._rows, self._config, self._random = dataset, rows, config, random
        self._sample_weights = np.zeros(len(dataset.dates), dtype=np.float32)
        self._sample_weights[rows] = dataset.sample_weights(rows)
        self._market = MarketMoves(dataset, rows, config.market_shuffle, random)

    def drawn(self, size: int) -> Iterator[Minibatch]:
        cumulative = self._sample_weights[self._rows].cumsum(dtype=float)
        days = self._config.window if self._config.strategy == "seq2seq" else 1
        while True:
            chosen = self._rows[np.searchsorted(cumulative, self._random.random(size) * cumulative[-1])]
            places = self._places(chosen, days)
            weights = (places >= 0) & (self._sample_weights[places] > 0)
            yield Minibatch(self._dataset.inputs.windows(chosen), self._market.swapped(places), weights)

    def walked(self, lanes: int) -> Iterator[Minibatch]:
        """Each lane reads chunk after chunk of a series, and then the next series."""
        days = self._config.truncate or 1
        inputs = replace(self._dataset.inputs, window=days)
        floors = inputs.floors[self._rows]
        lasts = self._rows[np.append(floors[1:] != floors[:-1], True)]  # of each series
        firsts = inputs.first_origins(lasts)
        while True:
            order = self._random.permutation(len(lasts))
            # The last row of each chunk, series after series, cut into as many equal runs as there are lanes.
            ends = np.concatenate([np.arange(lasts[each], firsts[each] - 1, -days)[::-1] for each in order])
            ends = np.resize(np.roll(ends, self._random.integers(len(ends))), (lanes, math.ceil(len(ends) / lanes)))
            for turn, chosen in enumerate(ends.T):
                places = self._places(chosen, days)
                weights = (places >= 0) * self._sample_weights[places] * len(self._rows)
                continues = (chosen == ends[:, turn - 1] + days) & (chosen - days >= inputs.first_origins(chosen))
                yield Minibatch(inputs.windows(chosen), self._market.swapped(places), weights, continues & (turn > 0))

    def lanes(self, size: int) -> int:
        days = self._config.truncate or 1
        return max(1, min(4 * size // days, len(self._rows) // (days * _CHUNKS_A_LANE)))

    def _places(self, chosen: Ints, days: int) -> Ints:
        """The rows of each window's last days, or -1 before its series began."""
        places = chosen[:, None] + np.arange(1 - days, 1)
        return np.where(places >= self._dataset.inputs.first_origins(chosen)[:, None], places, -1)
