"""Augmentation: altered copies of the training series, like the other series that users bring."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.signal import lfilter

from nextclose.market.bars import CLOSE, COLUMNS, HIGH, LOW, OPEN, PRICES, VOLUME, Bars, Floats
from nextclose.market.cleaning import History

Random = np.random.Generator
_SNIPPET_DAYS = 90
_MOST_ORIGINALS = 700  # more copies than of so many series would only fill memory
_CENTS = 2


def _without(history: History, *columns: str) -> History:
    values = history.bars.values.copy()
    values[[COLUMNS.index(column) for column in columns]] = np.nan
    return replace(history, bars=replace(history.bars, values=values))


def _repriced(history: History, prices: Floats, is_stock: bool = True) -> History:
    """With other opens, highs, lows and closes, and no volume. Breaks stay breaks."""
    values = np.vstack([prices, np.full(len(history), np.nan)])
    bars = Bars(replace(history.ticker, is_stock=is_stock), history.dates, values)
    returns = np.diff(np.log(bars.close), prepend=np.nan)
    return replace(history, bars=bars, returns=np.where(np.isnan(history.returns), np.nan, returns))


def _levered(history: History, times: float) -> Floats:
    """Prices whose every move is so many times the series' own. They start at 1."""
    prices: Floats = (history.bars.values[PRICES] / history.bars.close[0]) ** times
    return prices if times > 0 else prices[[OPEN, LOW, HIGH, CLOSE]]


def _like_a_currency(history: History, random: Random) -> History:
    """A third as volatile, with no volume. A stock this calm soon wakes up, and a currency does not."""
    return _repriced(history, _levered(history, 1 / 3), is_stock=False)


def _like_a_cash_fund(history: History, random: Random) -> History:
    """Hardly moving but for its interest, which most pay out monthly. Real ones have lived through few rates."""
    years = (history.dates - history.dates[0]).astype(float) / 365
    yearly_rate = np.maximum(0, 0.025 + 0.03 * np.sin(years / random.uniform(0.5, 1.5) + random.uniform(0, 7)))
    interest = np.cumsum(yearly_rate * np.diff(years, prepend=0))
    if history.ticker.market.name == "US":
        months = history.dates.astype("datetime64[M]")
        interest -= interest[np.searchsorted(months, months)]
    prices = 100 * _levered(history, np.exp(random.uniform(np.log(0.002), np.log(0.03)))) * np.exp(interest)
    fund = _repriced(history, prices.round(_CENTS))
    return _with_volume(fund, random) if random.random() < 0.5 else fund


def _like_an_inverse_fund(history: History, random: Random) -> History:
    return _repriced(history, _levered(history, random.choice([-1, -1, -2, -3])))


def _with_volume(history: History, random: Random) -> History:
    """One that wanders, and rises with the day's range as real ones do, or a lack of volume would mark a fund."""
    values, noise = history.bars.values.copy(), random.standard_normal((2, len(history)))
    day_range = np.log(history.bars.high / history.bars.low) + 1e-4
    values[VOLUME] = day_range**0.5 * np.exp(0.3 * noise[0] + lfilter([0.06], [1, -0.98], noise[1]))
    return replace(history, bars=replace(history.bars, values=values))


def _snippet(history: History, random: Random) -> History:
    start = int(random.integers(len(history) - _SNIPPET_DAYS))
    rows = slice(start, start + _SNIPPET_DAYS)
    returns = np.append(np.nan, history.returns[rows][1:])
    return replace(history, bars=history.bars[rows], returns=returns, skipped=history.skipped[rows])


# Each kind of copy, and the share of the series that get one.
_OF_ANY_SERIES: tuple[tuple[Callable[[History, Random], History], float], ...] = (
    (lambda history, _: _without(history, "Volume"), 0.2),
    (lambda history, _: _without(history, "Open", "High", "Low", "Volume"), 0.14),
    (_like_a_currency, 0.03),
    (_like_a_cash_fund, 0.02),
)


def augmented_copies(histories: Sequence[History], random: Random) -> list[History]:
    def some(series: Sequence[History], share: float) -> list[History]:
        return [each for each in series if random.random() < share]

    # Those who have closes alone have them of well-known names, and these have the longest histories.
    longest = sorted(histories, key=len, reverse=True)[:_MOST_ORIGINALS]
    copies = [alter(each, random) for alter, share in _OF_ANY_SERIES for each in some(longest, share)]
    # Among listed series, those that come with ranges and no volume are funds.
    funds = [
        each
        for each in histories
        if each.ticker.is_stock and np.isnan(each.bars.volume).all() and np.isfinite(each.bars.high).any()
    ]
    inverses = [_like_an_inverse_fund(each, random) for each in some(funds, 0.5)]
    copies += inverses + [_with_volume(each, random) for each in some(funds + inverses, 0.4)]
    return copies + [_snippet(each, random) for each in longest if len(each) > 10 * _SNIPPET_DAYS]
