"""Targets with the market's move of another day, or its mirror image, in place of their own.

Millions of windows hold only a few thousand days. Left alone, a network recognises the day and recalls
what the whole market did next, which is worth less than nothing in later years.
"""

import numpy as np

from nextclose.market.bars import Floats, Ints
from nextclose.models.distribution import root_steps
from nextclose.training.dataset import Dataset

_SERIES_FOR_A_MARKET = 5
_BETA_DAYS = 3 * 365
_BETA_PRIOR = 5.0  # of a beta of one, as a sum of squared market moves: a few weeks' worth
_WILDEST = 4.0  # in units of the scale
_FULL_SHARE_FROM = 10  # steps


class MarketMoves:
    """Reads the targets of `rows` and of no other."""

    def __init__(self, dataset: Dataset, rows: Ints, share: float, random: np.random.Generator) -> None:
        self._dataset, self._random, steps = dataset, random, dataset.targets.steps
        # The next day's market move is hard to recall, and what foretells its size is worth keeping.
        self._shares = share * np.minimum(np.log(np.arange(1, steps + 1)) / np.log(_FULL_SHARE_FROM), 1)
        self._first_day, last_day = dataset.dates.min(), dataset.dates.max()
        self._days = int((last_day - self._first_day).astype(int)) + 1
        self._stretches_a_series = self._days // _BETA_DAYS + 1
        originals = rows[rows < dataset.originals]
        counts = np.bincount(self._keys(originals), minlength=self._days * len(dataset.market_names))
        self._is_known = counts >= _SERIES_FOR_A_MARKET
        self._moves = self._mean_targets(originals) * self._is_known[:, None]
        self._betas = self._fitted_betas(rows)
        self._known_keys = np.flatnonzero(self._is_known)
        self._typical = np.zeros((len(dataset.market_names), steps))
        for market in np.unique(markets := self._known_keys // self._days):
            self._typical[market] = np.median(self._moves[self._known_keys[markets == market]], axis=0)
        # Elsewhere nothing foretells the market's direction, even for a day. On KRX something does.
        self._mirror_shares = np.where(np.array(dataset.market_names) == "KRX", 0, share / 2)

    def swapped(self, rows: Ints) -> Floats:
        """The rows' targets, (*rows.shape, steps). Each series takes a market's move by its own beta."""
        targets, keys = self._dataset.targets.of(rows), self._keys(rows)
        if not len(self._known_keys):
            return targets
        # Keys are ordered by market, so a market's known days are one run of them.
        markets, own = keys // self._days, self._moves[keys]
        start, stop = (np.searchsorted(self._known_keys, (markets + edge) * self._days) for edge in (0, 1))
        drawn = start + (self._random.random(rows.shape) * (stop - start)).astype(int)
        is_swapped = self._random.random((*rows.shape, 1)) < self._shares
        is_mirrored = self._random.random(rows.shape) < self._mirror_shares[markets]
        unswapped = np.where(is_mirrored[..., None], 2 * self._typical[markets] - own, own)
        moves = np.where(is_swapped, self._moves[self._known_keys.take(drawn, mode="clip")], unswapped)
        betas = self._betas[self._stretches(rows)] * self._is_known[keys]
        swapped: Floats = targets + betas[..., None] * (moves - own)
        return swapped

    def _day_numbers(self, rows: Ints) -> Ints:
        numbers: Ints = (self._dataset.dates[rows] - self._first_day).view(np.intp)
        return numbers

    def _keys(self, rows: Ints) -> Ints:
        """One for each market and day."""
        return self._dataset.markets[rows].astype(np.intp) * self._days + self._day_numbers(rows)

    def _stretches(self, rows: Ints) -> Ints:
        """One for each series and few years."""
        series = self._dataset.series[rows].astype(np.intp)
        return series * self._stretches_a_series + self._day_numbers(rows) // _BETA_DAYS

    def _mean_targets(self, rows: Ints) -> Floats:
        known = self._dataset.targets
        sums, counts = np.zeros((2, len(self._is_known), known.steps))
        for part in np.array_split(rows, len(rows) // 200_000 + 1):
            keys, reach = self._keys(part), _WILDEST * root_steps(known.steps)
            for step, targets in enumerate(np.clip(known.of(part), -reach, reach).T):
                sums[:, step] += np.bincount(keys, np.nan_to_num(targets), len(sums))
                counts[:, step] += np.bincount(keys, np.isfinite(targets), len(sums))
        means: Floats = sums / np.maximum(counts, 1)
        return means

    def _fitted_betas(self, rows: Ints) -> Floats:
        count = (int(self._dataset.series[-1]) + 1) * self._stretches_a_series
        products, squares = np.full((2, count), _BETA_PRIOR)
        for part in np.array_split(rows, len(rows) // 500_000 + 1):
            market = self._moves[self._keys(part), 0]
            own = np.clip(self._dataset.targets.of(part, np.array([1]))[:, 0], -_WILDEST, _WILDEST)
            products += np.bincount(self._stretches(part), market * own, count)
            squares += np.bincount(self._stretches(part), market**2, count)
        betas: Floats = products / squares
        return betas
