"""Every day of every series as one row of inputs and targets, split by date."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nextclose.errors import TooLittleHistoryError
from nextclose.evaluation.outcomes import known_steps
from nextclose.features.events import DIVIDEND_INPUTS
from nextclose.features.inputs import Inputs, InputSpec
from nextclose.features.rolling import running_sum
from nextclose.market.bars import Floats, Ints
from nextclose.market.calendars import Days
from nextclose.market.origins import Origins
from nextclose.market.panel import Panel
from nextclose.models.card import Period
from nextclose.models.networks import CLIP, Statistics
from nextclose.training.augmentation import augmented_copies
from nextclose.training.sample_weights import row_weights
from nextclose.training.targets import Targets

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
    targets: Targets
    dates: Days
    outcome_dates: Days  # of the last step that is known. NaT where none is.
    weights: NDArray[np.float32]
    series: NDArray[np.int32]
    markets: NDArray[np.int8]  # places in `market_names`
    market_names: list[str]
    originals: int  # how many rows come before those of altered copies
    validation_from: np.datetime64

    @classmethod
    def of(cls, originals: Panel, spec: InputSpec, seed: int, inherited: Statistics | None = None) -> "Dataset":
        """`inherited` are a parent's statistics, of as many of the first inputs as it reads."""
        panel = Panel.join([originals, *augmented_copies(originals, np.random.default_rng(seed))])
        dates, known, rows = panel.dates, known_steps(panel, spec.steps), np.arange(len(panel.dates))
        outcome_dates = np.where(known > 0, dates[rows + known], np.datetime64("NaT"))
        validation_from = _split(dates, outcome_dates)

        inputs = Inputs.of(Origins.at(panel, rows), spec, np.float16)
        dividends = [inputs.column(spec.names.index(name)) for name in DIVIDEND_INPUTS[:2] if name in spec.names]
        targets = Targets(spec.steps, known, running_sum(panel.returns, panel.offsets), inputs.scales, dividends)
        inputs = inputs.first(len(spec.learned))
        statistics = _statistics(inputs.table, inputs.rows[outcome_dates < validation_from], inherited)
        _standardise(inputs.table, statistics)
        markets, market_names = pd.factorize(np.array([ticker.market.name for ticker in panel.tickers]))
        return cls(
            spec,
            inputs,
            statistics,
            targets,
            dates,
            outcome_dates,
            row_weights(panel, originals, inputs.scales),
            np.arange(len(panel), dtype=np.int32).repeat(panel.lengths),
            markets.astype(np.int8).repeat(panel.lengths),
            market_names.tolist(),
            len(originals.dates),
            validation_from,
        )

    @property
    def training(self) -> Ints:
        """Origins whose last known step comes before validation's first day."""
        return np.flatnonzero(self.outcome_dates < self.validation_from)

    @property
    def validation(self) -> Ints:
        return np.flatnonzero((self.dates >= self.validation_from) & ~np.isnat(self.outcome_dates))

    @property
    def everything(self) -> Ints:
        return np.flatnonzero(~np.isnat(self.outcome_dates))

    def period(self, rows: Ints) -> Period:
        days = np.union1d(pd.unique(self.dates[rows].view(int)), pd.unique(self.outcome_dates[rows].view(int)))
        first, last = days[[0, -1]].view("datetime64[D]").tolist()
        return Period(first=first, last=last, days=len(days), windows=len(rows))

    def sample_weights(self, rows: Ints) -> Floats:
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


def _statistics(table: NDArray[Any], rows: Ints, inherited: Statistics | None) -> Statistics:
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
