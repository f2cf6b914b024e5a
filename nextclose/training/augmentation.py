"""Augmentation: altered copies of the training series, like the other series that users bring."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.signal import lfilter

from nextclose.market.bars import CLOSE, COLUMNS, HIGH, LOW, OPEN, PRICES, VOLUME, Floats
from nextclose.market.panel import Panel

Random = np.random.Generator
_SNIPPET_DAYS = 90
_MOST_ORIGINALS = 700  # more copies than of so many series would only fill memory
_CENTS = 2


def _without(series: Panel, *columns: str) -> Panel:
    values = series.values.copy()
    values[[COLUMNS.index(column) for column in columns]] = np.nan
    return replace(series, values=values)


def _repriced(series: Panel, prices: Floats, is_stock: bool = True) -> Panel:
    """With other opens, highs, lows and closes, and no volume. Breaks stay breaks."""
    return replace(
        series,
        values=np.vstack([prices, np.full(len(series.dates), np.nan)]),
        returns=np.where(np.isnan(series.returns), np.nan, series.changes_of(np.log(prices[CLOSE]))),
        tickers=[replace(series.ticker, is_stock=is_stock)],
        covariates=[{}],
        dividends=[None],
        earnings=[None],
    )


def _levered(series: Panel, times: float) -> Floats:
    """Prices whose every move is so many times the series' own. They start at 1."""
    prices: Floats = (series.values[PRICES] / series.close[0]) ** times
    return prices if times > 0 else prices[[OPEN, LOW, HIGH, CLOSE]]


def _like_a_currency(series: Panel, random: Random) -> Panel:
    """A third as volatile, with no volume. A stock this calm soon wakes up, and a currency does not."""
    return _repriced(series, _levered(series, 1 / 3), is_stock=False)


def _like_a_cash_fund(series: Panel, random: Random) -> Panel:
    """Hardly moving but for its interest, which most pay out monthly. Real ones have lived through few rates."""
    years = (series.dates - series.dates[0]).astype(float) / 365
    yearly_rate = np.maximum(0, 0.025 + 0.03 * np.sin(years / random.uniform(0.5, 1.5) + random.uniform(0, 7)))
    interest = np.cumsum(yearly_rate * np.diff(years, prepend=0))
    if series.ticker.market.name == "US":
        months = series.dates.astype("datetime64[M]")
        interest -= interest[np.searchsorted(months, months)]
    prices = 100 * _levered(series, np.exp(random.uniform(np.log(0.002), np.log(0.03)))) * np.exp(interest)
    fund = _repriced(series, prices.round(_CENTS))
    return _with_volume(fund, random) if random.random() < 0.5 else fund


def _like_an_inverse_fund(series: Panel, random: Random) -> Panel:
    return _repriced(series, _levered(series, random.choice([-1, -1, -2, -3])))


def _with_volume(series: Panel, random: Random) -> Panel:
    """One that wanders, and rises with the day's range as real ones do, or a lack of volume would mark a fund."""
    values, noise = series.values.copy(), random.standard_normal((2, len(series.dates)))
    day_range = np.log(values[HIGH] / values[LOW]) + 1e-4
    values[VOLUME] = day_range**0.5 * np.exp(0.3 * noise[0] + lfilter([0.06], [1, -0.98], noise[1]))
    return replace(series, values=values)


def _snippet(series: Panel, random: Random) -> Panel:
    start = np.array([random.integers(len(series.dates) - _SNIPPET_DAYS)])
    snippet = series.cut(np.array([0]), start, start + _SNIPPET_DAYS)
    snippet.returns[0] = np.nan
    return snippet


# Each kind of copy, and the share of the series that get one.
_OF_ANY_SERIES: tuple[tuple[Callable[[Panel, Random], Panel], float], ...] = (
    (lambda series, _: _without(series, "Volume"), 0.2),
    (lambda series, _: _without(series, "Open", "High", "Low", "Volume"), 0.14),
    (_like_a_currency, 0.03),
    (_like_a_cash_fund, 0.02),
)


def augmented_copies(panel: Panel, random: Random) -> list[Panel]:
    """Each is a panel of one."""

    def some(series: Sequence[Panel], share: float) -> list[Panel]:
        return [each for each in series if random.random() < share]

    # Those who have closes alone have them of well-known names, and these have the longest histories.
    longest = [panel.select([each]) for each in np.argsort(-panel.lengths, kind="stable")[:_MOST_ORIGINALS].tolist()]
    copies = [alter(each, random) for alter, share in _OF_ANY_SERIES for each in some(longest, share)]
    # Among listed series, those that come with ranges and no volume are funds.
    has_volume, has_ranges = (panel.count(np.isfinite(panel.values[column])) > 0 for column in (VOLUME, HIGH))
    funds = [panel.select([each]) for each in np.flatnonzero(panel.is_stock & has_ranges & ~has_volume).tolist()]
    inverses = [_like_an_inverse_fund(each, random) for each in some(funds, 0.5)]
    copies += inverses + [_with_volume(each, random) for each in some(funds + inverses, 0.4)]
    return copies + [_snippet(each, random) for each in longest if len(each.dates) > 10 * _SNIPPET_DAYS]
