"""Every day of every series as one row of inputs and targets, split by date."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nextclose.errors import TooLittleHistoryError
from nextclose.market.bars import Floats
from nextclose.market.calendars import Days
from nextclose.market.cleaning import History
from nextclose.models.card import Period
from nextclose.models.config import Config
from nextclose.models.distribution import root_steps
from nextclose.models.inputs import Inputs
from nextclose.models.model import Origins, Rows
from nextclose.models.networks import CLIP, Statistics
from nextclose.training.augmentation import augmented_copies

_VALIDATION_SHARE = 0.1
_VALIDATION_DAYS = (30, 250)
_FEWEST_WINDOWS = 100
_SERIES_FOR_A_MARKET = 20
_CHUNK = 50_000
_WEIGHTIEST_SCALE = 0.08  # wilder series count no more, or a few would rule the loss


@dataclass(frozen=True, eq=False)
class Dataset:
    """Arrays over all rows. Row `i` is origin `i` of `inputs`."""

    names: tuple[str, ...]
    inputs: Inputs  # standardised, with zeros for what is unknown
    statistics: Statistics
    dates: Days
    outcome_dates: Days  # NaT where a row has no whole outcome
    targets: NDArray[np.float32]  # (rows, steps), in units of the row's scale
    markets: NDArray[np.int8]
    validation_from: np.datetime64

    @classmethod
    def of(
        cls, histories: Sequence[History], names: tuple[str, ...], config: Config, statistics: Statistics | None = None
    ) -> "Dataset":
        series = [*histories, *augmented_copies(histories, np.random.default_rng(config.seed))]
        dates = np.concatenate([history.dates for history in series])
        outcome_dates = np.full(len(dates), np.datetime64("NaT"), dtype=dates.dtype)
        targets = np.zeros((len(dates), config.steps), dtype=np.float32)
        lengths = np.array([len(history) for history in series])
        for history, first in zip(series, lengths.cumsum() - lengths, strict=True):
            known = Origins.with_outcomes(history, config.steps)
            outcome_dates[first + known.rows], targets[first + known.rows] = (
                known.outcome_dates(config.steps),
                known.outcomes(config.steps),
            )
        validation_from = _split(dates, outcome_dates)
        every_row = [Origins(history, np.arange(len(history))) for history in series]
        inputs = Inputs.of(every_row, names, config.days_read, np.float16)
        targets /= inputs.scales[:, None]
        statistics = statistics or _statistics(inputs.table, inputs.rows[outcome_dates < validation_from])
        _standardise(inputs.table, statistics)
        markets = pd.factorize(np.array([history.ticker.market.name for history in series]))[0].astype(np.int8)
        return cls(names, inputs, statistics, dates, outcome_dates, targets, markets.repeat(lengths), validation_from)

    @property
    def training(self) -> Rows:
        """Origins whose last step comes before validation's first day."""
        return np.flatnonzero(self.outcome_dates < self.validation_from)

    @property
    def validation(self) -> Rows:
        return np.flatnonzero((self.dates >= self.validation_from) & ~np.isnat(self.outcome_dates))

    @property
    def everything(self) -> Rows:
        return np.flatnonzero(~np.isnat(self.outcome_dates))

    def period(self, rows: Rows) -> Period:
        days = np.union1d(self.dates[rows], self.outcome_dates[rows])
        return Period(first=days[0].item(), last=days[-1].item(), days=len(days), windows=len(rows))

    def sample_weights(self, rows: Rows) -> Floats:
        """Each row's share of the loss.

        Forecasts are judged on plain returns, so a scaled loss counts by its scale. Markets count by
        the root of their size, so that a small calm one is not drowned.
        """
        scales, markets = np.minimum(self.inputs.scales[rows], _WEIGHTIEST_SCALE), self.markets[rows]
        weights = scales * (np.sqrt(np.bincount(markets)) / np.maximum(np.bincount(markets, scales), 1e-9))[markets]
        return weights / weights.sum()  # type: ignore[no-any-return]

    def market_moves(self, rows: Rows) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        """For all rows, a key of market and day; for each key, the mean target of `rows`, or zeros if they are few."""
        days = (self.dates - self.dates.min()).astype(np.int32)
        keys = self.markets.astype(np.int32) * (days.max() + 1) + days
        counts = np.bincount(keys[rows], minlength=keys.max() + 1)
        sums = [
            np.bincount(keys[rows], np.clip(self.targets[rows, step], -4 * root, 4 * root), len(counts))
            for step, root in enumerate(root_steps(self.targets.shape[1]))
        ]
        return keys, (np.transpose(sums) / np.where(counts >= _SERIES_FOR_A_MARKET, counts, np.inf)[:, None]).astype(
            np.float32
        )


def _split(dates: Days, outcome_dates: Days) -> np.datetime64:
    days = np.unique(dates)
    count = int(np.clip(_VALIDATION_SHARE * len(days), *_VALIDATION_DAYS))
    validation_from: np.datetime64 = days[max(0, len(days) - count)]
    training = int((outcome_dates < validation_from).sum())
    validation = int(((dates >= validation_from) & ~np.isnat(outcome_dates)).sum())
    if training < _FEWEST_WINDOWS or not validation:
        raise TooLittleHistoryError(
            f"These prices give {training} windows to train on and {validation} to validate on. Training needs "
            f"{_FEWEST_WINDOWS} and some: add tickers, or give about 160 unbroken trading days of one."
        )
    return validation_from


def _statistics(table: NDArray[Any], rows: Rows) -> Statistics:
    sample = np.ma.masked_invalid(table[rows[:: max(1, len(rows) // 100_000)]].astype(np.float64))
    # The floor keeps a flag that hardly varied in training from exploding when it does.
    return Statistics(sample.mean(axis=0).filled(0.0), np.maximum(sample.std(axis=0).filled(1.0), 0.1))


def _standardise(table: NDArray[Any], statistics: Statistics) -> None:
    mean, deviation = statistics.mean.astype(np.float32), statistics.deviation.astype(np.float32)
    for start in range(0, len(table), _CHUNK):
        part = (table[start : start + _CHUNK] - mean) / deviation
        table[start : start + _CHUNK] = np.clip(np.where(np.isnan(part), 0, part), -CLIP, CLIP)
