"""The one interface of networks and baselines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from nextclose.market.bars import Floats
from nextclose.market.cleaning import MIN_DAYS, History
from nextclose.models.card import Card
from nextclose.models.quantiles import HORIZON

Rows = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Origins:
    """The evenings from which one series is forecast, as ascending rows of its history."""

    history: History
    rows: Rows

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def latest(cls, history: History) -> "Origins":
        return cls(history, np.array([len(history) - 1]))

    @classmethod
    def with_outcomes(cls, history: History) -> "Origins":
        """Every row with enough history, and ten unbroken trading days after it."""
        broken = np.cumsum(np.isnan(history.returns) | (history.skipped > 0))
        rows = np.flatnonzero(broken[HORIZON:] == broken[:-HORIZON])
        return cls(history, rows[rows >= MIN_DAYS - 1])

    @property
    def dates(self) -> NDArray[np.datetime64]:
        return self.history.dates[self.rows]

    @property
    def outcome_dates(self) -> NDArray[np.datetime64]:
        """The last day that each origin's outcome depends on."""
        return self.history.dates[self.rows + HORIZON]

    def where(self, kept: NDArray[np.bool_]) -> "Origins":
        return Origins(self.history, self.rows[kept])

    def outcomes(self) -> Floats:
        """The cumulative log returns that followed, (origins, HORIZON)."""
        return np.cumsum(self.history.returns[self.rows[:, None] + np.arange(1, HORIZON + 1)], axis=1)


class Model(Protocol):
    @property
    def card(self) -> Card: ...

    def quantiles(self, origins: Sequence[Origins]) -> Floats:
        """Ascending quantiles of the log return, (all origins in order, HORIZON, LEVELS).

        No origin's answer depends on a later row, or on the other origins.
        """


def predict(model: Model, origins: Sequence[Origins]) -> Floats:
    """A model's quantiles within what each exchange allows. Serving and scoring both come through here."""
    # Limits have only ever widened, so that of three weeks on covers every step.
    limits = np.concatenate([each.history.ticker.daily_limits(each.dates + 21) for each in origins])
    steps = np.arange(1, HORIZON + 1)[:, None]
    lowest, highest = (np.log1p(sign * limits)[:, None, None] * steps for sign in (-1, 1))
    # Without a limit, the bound only keeps a wild series' prices finite and above zero.
    return np.clip(model.quantiles(origins), np.nan_to_num(lowest, nan=-12), np.nan_to_num(highest, nan=12))


def in_groups(origins: Sequence[Origins], rows: int) -> Iterator[Sequence[Origins]]:
    """Runs of series that span about `rows` rows in all, to bound memory."""
    start = spanned = 0
    for stop, each in enumerate(origins, start=1):
        spanned += int(each.rows[-1] - each.rows[0]) + 100  # the remembered past costs something too
        if spanned >= rows or stop == len(origins):
            yield origins[start:stop]
            start, spanned = stop, 0
