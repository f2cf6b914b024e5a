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
from nextclose.models.events import DIVIDEND_INPUTS
from nextclose.models.inputs import Inputs, InputSpec
from nextclose.models.model import Origins, Rows
from nextclose.models.networks import CLIP, Statistics
from nextclose.training.augmentation import augmented_copies
from nextclose.training.outcomes import Outcomes
from nextclose.training.sample_weights import row_weights

_VALIDATION_SHARE = 0.1
_VALIDATION_DAYS = (40, 250)
_FEWEST_WINDOWS = 100
_CHUNK = 50_000


@dataclass(frozen=True, eq=False)
class Dataset:
    """Arrays over all rows. Row `i` is origin `i` of `inputs`."""

    spec: InputSpec
    inputs: Inputs  # those that the core reads: standardised, with zeros for what is unknown
    statistics: Statistics
    outcomes: Outcomes
    dates: Days
    outcome_dates: Days  # of the last step that is known. NaT where none is.
    weights: NDArray[np.float32]
    series: NDArray[np.int32]
    markets: NDArray[np.int8]  # places in `market_names`
    market_names: list[str]
    originals: int  # how many rows come before those of altered copies
    validation_from: np.datetime64

    @classmethod
    def of(cls, histories: Sequence[History], spec: InputSpec, inherited: Statistics | None = None) -> "Dataset":
        """`inherited` are a parent's statistics, of as many of the first inputs as it reads."""
        config = spec.config
        series = [*histories, *augmented_copies(histories, np.random.default_rng(config.seed))]
        lengths = [len(history) for history in series]
        dates = np.concatenate([history.dates for history in series])
        known_steps = np.concatenate([Outcomes.known_steps_of(history, config.steps) for history in series])
        outcome_dates = np.where(known_steps > 0, dates[np.arange(len(dates)) + known_steps], np.datetime64("NaT"))
        validation_from = _split(dates, outcome_dates)

        inputs = Inputs.of([Origins(history, np.arange(len(history))) for history in series], spec, np.float16)
        dividends = [inputs.column(spec.names.index(name)) for name in DIVIDEND_INPUTS[:2] if name in spec.names]
        outcomes = Outcomes.of(series, config.steps, known_steps, inputs.scales, *dividends)
        inputs = inputs.first(len(spec.learned))
        statistics = _statistics(inputs.table, inputs.rows[outcome_dates < validation_from], inherited)
        _standardise(inputs.table, statistics)

        markets, market_names = pd.factorize(np.array([history.ticker.market.name for history in series]))
        return cls(
            spec,
            inputs,
            statistics,
            outcomes,
            dates,
            outcome_dates,
            row_weights(series, histories, inputs.scales),
            np.arange(len(series), dtype=np.int32).repeat(lengths),
            markets.astype(np.int8).repeat(lengths),
            market_names.tolist(),
            sum(lengths[: len(histories)]),
            validation_from,
        )

    @property
    def training(self) -> Rows:
        """Origins whose last known step comes before validation's first day."""
        return np.flatnonzero(self.outcome_dates < self.validation_from)

    @property
    def validation(self) -> Rows:
        return np.flatnonzero((self.dates >= self.validation_from) & ~np.isnat(self.outcome_dates))

    @property
    def everything(self) -> Rows:
        return np.flatnonzero(~np.isnat(self.outcome_dates))

    def period(self, rows: Rows) -> Period:
        days = np.union1d(pd.unique(self.dates[rows].view(int)), pd.unique(self.outcome_dates[rows].view(int)))
        first, last = days[[0, -1]].view("datetime64[D]").tolist()
        return Period(first=first, last=last, days=len(days), windows=len(rows))

    def sample_weights(self, rows: Rows) -> Floats:
        """Each row's share of the loss."""
        weights = self.weights[rows].astype(float)
        return weights / weights.sum()  # type: ignore[no-any-return]


def _split(dates: Days, outcome_dates: Days) -> np.datetime64:
    days = np.sort(pd.unique(dates.view(int))).view(dates.dtype)
    count = int(np.clip(_VALIDATION_SHARE * len(days), *_VALIDATION_DAYS))
    validation_from: np.datetime64 = days[max(0, len(days) - count)]
    training = int((outcome_dates < validation_from).sum())
    validation = int(((dates >= validation_from) & ~np.isnat(outcome_dates)).sum())
    if training < _FEWEST_WINDOWS or not validation:
        raise TooLittleHistoryError(
            f"These prices give {training} windows to train on and {validation} to validate on. Training needs "
            f"{_FEWEST_WINDOWS} and some: add tickers, or give about 180 unbroken trading days of one."
        )
    return validation_from


def _statistics(table: NDArray[Any], rows: Rows, inherited: Statistics | None) -> Statistics:
    sample = np.ma.masked_invalid(table[rows[:: max(1, len(rows) // 100_000)]].astype(np.float64))
    # The floor keeps a flag that hardly varied in training from exploding when it does.
    mean, deviation = sample.mean(axis=0).filled(0.0), np.maximum(sample.std(axis=0).filled(1.0), 0.1)
    if inherited:
        mean[: len(inherited.mean)], deviation[: len(inherited.mean)] = inherited.mean, inherited.deviation
    return Statistics(mean, deviation)


def _standardise(table: NDArray[Any], statistics: Statistics) -> None:
    mean, deviation = statistics.mean.astype(np.float32), statistics.deviation.astype(np.float32)
    for start in range(0, len(table), _CHUNK):
        part = (table[start : start + _CHUNK] - mean) / deviation
        table[start : start + _CHUNK] = np.clip(np.where(np.isnan(part), 0, part), -CLIP, CLIP)
