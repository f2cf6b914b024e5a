"""Which days a backtest scores, and the tasks that score them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from nextclose.errors import InvalidRequestError, TooLittleHistoryError
from nextclose.market.calendars import Days
from nextclose.market.cleaning import History
from nextclose.models.config import Config
from nextclose.models.model import Origins, Rows
from nextclose.training.backtest.tasks import Packed, Task

DEFAULT_DAYS = 250
_TICKERS_A_TASK = 50
Listed = dict[str, Days]  # the origins that the user wants, by ticker


@dataclass(frozen=True, eq=False)
class Plan:
    histories: Sequence[History]
    origins: dict[int, Origins]  # by each history's place; none is empty
    steps: int

    @classmethod
    def of(
        cls, histories: Sequence[History], first: date | None, last: date | None, steps: int, listed: Listed | None
    ) -> "Plan":
        """Origins from `first` to `last`. With no `first` and no list, the last DEFAULT_DAYS days."""
        known = [Origins.with_outcomes(history, steps) for history in histories]
        known = [each.where(each.dates <= np.datetime64(last or date.max)) for each in known]
        if listed:
            known = [
                each.where(np.isin(each.dates, listed.get(each.history.ticker.code, each.dates[:0]))) for each in known
            ]
        days = np.unique(np.concatenate([each.dates for each in known]))
        if len(days) and (first or not listed):
            start = np.datetime64(first) if first else days[-DEFAULT_DAYS:][0]
            known = [each.where(each.dates >= start) for each in known]
        if not any(map(len, known)):
            ending = f" The last such day is {days[-1]}." if len(days) else ""
            raise TooLittleHistoryError(
                f"No day of that period has 20 traded days before it and {steps} after it.{ending}"
            )
        return cls(histories, {place: each for place, each in enumerate(known) if len(each)}, steps)

    @property
    def days(self) -> Days:
        return np.unique(np.concatenate([each.dates for each in self.origins.values()]))

    def scoring(self, name: str, model: Packed, days: Days) -> Iterator[Task]:
        rows = list(self._rows_on(days).items())
        for start in range(0, len(rows), _TICKERS_A_TASK):
            yield Task(name, model, dict(rows[start : start + _TICKERS_A_TASK]), self.steps)

    def refitting(self, name: str, config: Config, every: int) -> Iterator[Task]:
        """A model learns from prices up to a block's first origin, and no outcome of the block is among them."""
        days = self.days
        for start in range(0, len(days), every):
            block = days[start : start + every]
            rows = self._rows_on(block)
            groups: list[dict[int, Rows]] = (
                [{place: rows[place]} for place in rows] if config.is_for_one_ticker else [rows]
            )
            yield from (Task(name, config, group, self.steps, block[0].item()) for group in groups)

    def _rows_on(self, days: Days) -> dict[int, Rows]:
        inside = {place: each.rows[np.isin(each.dates, days)] for place, each in self.origins.items()}
        return {place: rows for place, rows in inside.items() if len(rows)}


def read_origins(path: Path) -> Listed:
    try:
        frame = pd.read_csv(path, dtype=str)
        days = pd.to_datetime(frame["as_of"], format="%Y-%m-%d")
        return {str(code): group.to_numpy().astype("datetime64[D]") for code, group in days.groupby(frame["ticker"])}
    except (OSError, ValueError, KeyError) as error:
        raise InvalidRequestError(
            f"{path.name} must be a CSV with the columns ticker and as_of (as 2024-11-22)."
        ) from error
