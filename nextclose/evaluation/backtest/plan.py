"""Which days a backtest scores, and the tasks that score them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from nextclose.errors import InvalidRequestError, TooLittleHistoryError
from nextclose.evaluation.backtest.sheet import Sheet
from nextclose.evaluation.backtest.tasks import Packed, Task, Trainer
from nextclose.evaluation.outcomes import with_outcomes
from nextclose.market.calendars import Days, day_at
from nextclose.market.origins import Origins
from nextclose.market.panel import Panel
from nextclose.models.config import Config

DEFAULT_DAYS = 250
_TICKERS_A_TASK = 50
Listed = dict[str, Days]  # the origins that the user wants, by ticker


@dataclass(frozen=True, eq=False)
class Plan:
    origins: Origins
    sheet: Sheet

    @classmethod
    def of(cls, panel: Panel, first: date | None, last: date | None, steps: int, listed: Listed | None) -> "Plan":
        """Origins from `first` to `last`. With no `first` and no list, the last DEFAULT_DAYS days."""
        known = with_outcomes(panel, steps)
        known = known[known.dates <= np.datetime64(last or date.max)]
        if listed:
            wanted = [
                panel.rows_on(np.array(series), listed[ticker.code])
                for series, ticker in enumerate(panel.tickers)
                if ticker.code in listed
            ]
            known = known[np.isin(known.rows, np.hstack([-1, *wanted]))]
        days = np.unique(known.dates)
        if len(days) and (first or not listed):
            known = known[known.dates >= (np.datetime64(first) if first else days[-DEFAULT_DAYS:][0])]
        if not len(known):
            ending = f" The last such day is {days[-1]}." if len(days) else ""
            raise TooLittleHistoryError(
                f"No day of that period has 20 traded days before it and {steps} after it.{ending}"
            )
        return cls(known, Sheet.whole(known, steps))

    @cached_property
    def days(self) -> Days:
        return np.unique(self.origins.dates)

    def scoring(self, name: str, model: Packed, days: Days) -> Iterator[Task]:
        for each in self._on(days).by_series(_TICKERS_A_TASK):
            yield Task(name, model, self.sheet.of(each))

    def refitting(self, name: str, config: Config, every: int, trainer: Trainer | None) -> Iterator[Task]:
        """A model learns from prices up to a block's first origin, and no outcome of the block is among them."""
        for start in range(0, len(self.days), every):
            block = self._on(self.days[start : start + every])
            for each in block.by_series() if config.is_for_one_ticker else [block]:
                yield Task(name, config, self.sheet.of(each), day_at(self.days, start), trainer)

    def _on(self, days: Days) -> Origins:
        return self.origins[np.isin(self.origins.dates, days)]


def read_origins(path: Path) -> Listed:
    try:
        frame = pd.read_csv(path, dtype=str)
        if frame.empty:
            raise InvalidRequestError(f"{path.name} lists no origins.")
        days = pd.to_datetime(frame["as_of"], format="%Y-%m-%d")
        return {str(code): group.to_numpy().astype("datetime64[D]") for code, group in days.groupby(frame["ticker"])}
    except (OSError, ValueError, KeyError) as error:
        raise InvalidRequestError(
            f"{path.name} must be a CSV with the columns ticker and as_of (as 2024-11-22)."
        ) from error
