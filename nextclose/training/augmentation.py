"""Augmentation: altered copies of the training stocks, like the other series that users bring."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from nextclose.market.bars import COLUMNS, Bars
from nextclose.market.cleaning import History

_SNIPPET_DAYS = 90


def _without(history: History, *columns: str) -> History:
    values = history.bars.values.copy()
    values[[COLUMNS.index(column) for column in columns]] = np.nan
    return replace(history, bars=replace(history.bars, values=values))


def _like_a_currency(history: History) -> History:
    """A third as volatile, with no volume. A stock this calm soon wakes up, and a currency does not."""
    values = _without(history, "Volume").bars.values ** (1 / 3)
    bars = Bars(replace(history.ticker, is_stock=False), history.dates, values)
    return replace(history, bars=bars, returns=history.returns / 3)


def _snippet(history: History, start: int) -> History:
    rows = slice(start, start + _SNIPPET_DAYS)
    returns = np.append(np.nan, history.returns[rows][1:])
    return replace(history, bars=history.bars[rows], returns=returns, skipped=history.skipped[rows])


# Each kind of copy, and the share of the series that get one.
_KINDS: tuple[tuple[Callable[[History], History], float], ...] = (
    (lambda history: _without(history, "Volume"), 0.2),
    (lambda history: _without(history, "Open", "High", "Low", "Volume"), 0.06),
    (_like_a_currency, 0.05),
)


def augmented_copies(histories: Sequence[History], random: np.random.Generator) -> list[History]:
    copies = [alter(history) for alter, share in _KINDS for history in histories if random.random() < share]
    long = [history for history in histories if len(history) > 10 * _SNIPPET_DAYS]
    return copies + [_snippet(history, int(random.integers(len(history) - _SNIPPET_DAYS))) for history in long]
