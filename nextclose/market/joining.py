"""Older rows of a series joined to newer ones, so that no day is lost and the newer win."""

from dataclasses import replace

import numpy as np

from nextclose.market.bars import COLUMNS, PRICES, VOLUME, Bars, Floats

_COMPARED_DAYS = 5
_LARGEST_RESTATEMENT = np.log(10_000)  # of a price, by all its splits together


@np.errstate(all="ignore")
def are_one_series(older: Bars, newer: Bars) -> bool:
    """Splits and dividends restate whole stretches by one ratio, so most days' moves still agree."""
    older, newer = older[older.priced], newer[newer.priced]
    _, in_older, in_newer = np.intersect1d(older.dates, newer.dates, assume_unique=True, return_indices=True)
    closes = np.array([older.close[in_older], newer.close[in_newer]])
    if (ratios := np.log(closes[1] / closes[0])).size < _COMPARED_DAYS:
        return True  # so few may all have been corrected
    rounding = (np.where((closes % 1 == 0).all(axis=1), 1, 0.01)[:, None] / closes).sum(axis=0)
    agreeing = np.abs(np.diff(ratios)) <= rounding[1:] + 1e-4
    return bool(agreeing.mean() >= 0.5 and abs(np.median(ratios)) < _LARGEST_RESTATEMENT)


@np.errstate(all="ignore")
def share_a_scale(older: Bars, newer: Bars) -> bool:
    """Whether the days that two providers both have show one ratio between their prices."""
    _, in_older, in_newer = np.intersect1d(older.dates, newer.dates, assume_unique=True, return_indices=True)
    ratios = newer.values[PRICES, in_newer] / older.values[PRICES, in_older]
    return len(in_older) >= min(3, len(older)) and _agreed(ratios) is not None


def _agreed(ratios: Floats) -> float | None:
    known = ratios[(ratios > 0) & np.isfinite(ratios)]
    ratio = float(np.median(known)) if len(known) else np.nan
    return ratio if np.count_nonzero(np.abs(known / ratio - 1) < 0.005) > len(known) / 2 else None


@np.errstate(all="ignore")
def join(older: Bars, newer: Bars) -> Bars:
    """Sources rewrite their history after a split, so rows that only `older` has are put on the newer scale.

    With no shared day to tell the scale they stay as they are, and cleaning judges the seam like any move.
    """
    alone = ~np.isin(older.dates, newer.dates[newer.priced]) & (older.priced | ~np.isin(older.dates, newer.dates))
    if not alone.any():
        return newer
    kept, priced = older[alone], older[older.priced]
    newer = newer[~np.isin(newer.dates, kept.dates)]
    shared, in_older, in_newer = np.intersect1d(priced.dates, newer.dates, assume_unique=True, return_indices=True)
    ratios = newer.values[:, in_newer] / priced.values[:, in_older]
    # Each stretch of old rows takes the scale of the shared days that follow it, or of the last ones.
    places = np.searchsorted(shared, kept.dates)
    for place in np.unique(places) if len(shared) else ():
        start = place if place < len(shared) else max(0, place - _COMPARED_DAYS)
        stretch, compared = places == place, slice(start, start + _COMPARED_DAYS)
        step = newer.close[in_newer[start]] / kept.close[stretch][-1]
        kept.values[:, stretch] *= _scale(ratios[:, compared], step)[:, None]
    order = np.argsort(dates := np.concatenate([kept.dates, newer.dates]))
    changes = np.concatenate(
        [np.full(len(part), np.nan) if part.changes is None else part.changes for part in (kept, newer)]
    )
    values = np.hstack([kept.values, newer.values])[:, order]
    return replace(newer, dates=dates[order], values=values, changes=changes[order])


def _scale(ratios: Floats, step: float) -> Floats:
    """A factor for each column, from new over old values, (COLUMNS, days). `step` is the move across the seam."""
    factors = np.ones(len(COLUMNS))
    factor = _agreed(ratios[PRICES]) or 1.0
    # A day or two may simply have been corrected. A split moves the scale far, and closes the seam.
    is_split = abs(np.log(factor)) > 0.15 and abs(np.log(step / factor)) < abs(np.log(step))
    if abs(factor - 1) > 1e-6 and (ratios.shape[1] >= 3 or is_split):
        factors[PRICES] = factor
        # Yahoo adjusts volume too, and Naver does not.
        if np.allclose(ratios[VOLUME] * factor, 1, rtol=0.02):
            factors[VOLUME] = 1 / factor
    return factors
