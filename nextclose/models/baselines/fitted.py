"""GARCH from `arch` and ARIMA from statsmodels.

Parameters are fitted on the days before the origin's year, so a backtest needs one fit a year and
still gives exactly what serving would have. A young series uses the days before the origin's month.
"""

import warnings
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from nextclose.features.prices import LEAST_SCALE
from nextclose.market.bars import Floats, Ints
from nextclose.market.origins import Origins

_FIT_DAYS = 1000
_ENOUGH_FOR_A_YEAR = 250
_ENOUGH_TO_FIT = 100
_PATHS = 4000
_NODES_PER_UNIT = 2  # simulations for each factor of e in tomorrow's variance


def _fits(origins: Origins) -> Iterator[tuple[Ints, Floats, Floats]]:
    """For each refit: its origins as positions in the returns, the returns to fit on, and those returns."""
    for own in origins.by_series():
        span = own.panel.span(own.series[0])
        dates, returns, all_rows = own.panel.dates[span], own.panel.returns[span], own.rows - span.start
        year, month = (np.searchsorted(dates, own.dates.astype(f"datetime64[{unit}]")) for unit in "YM")
        stops = np.where(year >= _ENOUGH_FOR_A_YEAR, year, np.where(month > _ENOUGH_TO_FIT, month, all_rows + 1))
        for stop in np.unique(stops):
            rows, start = all_rows[stops == stop], max(0, stop - _FIT_DAYS)
            sample = returns[start:stop]
            yield rows - start, sample[np.isfinite(sample)], returns[start : rows[-1] + 1]


def _size(sample: Floats) -> float:
    return max(LEAST_SCALE, float(np.sqrt(np.square(sample).sum() / max(1, len(sample)))))


def garch(origins: Origins, steps: int, levels: Floats) -> Floats:
    from scipy.signal import lfilter

    parts = []
    for rows, sample, returns in _fits(origins):
        unit = _size(sample)
        parameters = omega, alpha, beta, _ = _garch_parameters((sample / unit).tobytes())
        squares = np.nan_to_num((returns / unit) ** 2, nan=1.0)
        tomorrow = lfilter([1.0], [1.0, -beta], omega + alpha * squares, zi=np.array([beta]))[0][rows]
        # Paths are simulated on a fixed lattice of variances, and an origin lies between two nodes.
        position = np.log(np.maximum(tomorrow, (LEAST_SCALE / unit) ** 2)) * _NODES_PER_UNIT
        below = np.floor(position).astype(int)
        nodes = np.union1d(below, below + 1)
        shapes, at = (
            _simulate(np.exp(nodes / _NODES_PER_UNIT), steps, levels, *parameters),
            np.searchsorted(nodes, below),
        )
        share = (position - below)[:, None, None]
        size = unit * np.exp(position / _NODES_PER_UNIT / 2)
        parts.append(((1 - share) * shapes[at] + share * shapes[at + 1]) * size[:, None, None])
    return np.concatenate(parts)


@lru_cache(maxsize=1024)
def _garch_parameters(standardised: bytes) -> tuple[float, float, float, float]:
    from arch import arch_model

    typical = 0.04, 0.08, 0.88, 5.0
    sample = np.frombuffer(standardised)
    if np.count_nonzero(sample) < _ENOUGH_TO_FIT:
        return typical
    with np.errstate(all="ignore"):
        fit = arch_model(sample, mean="zero", dist="t", rescale=False).fit(disp="off", show_warning=False)
    omega, alpha, beta, freedom = map(float, fit.params)
    return typical if fit.convergence_flag else (omega, alpha, beta, freedom)


def _simulate(
    variances: Floats, steps: int, levels: Floats, omega: float, alpha: float, beta: float, freedom: float
) -> Floats:
    """Quantiles in units of tomorrow's deviation, (variances, steps, levels)."""
    shocks = np.random.default_rng(0).standard_t(freedom, (steps, _PATHS)) * np.sqrt(1 - 2 / freedom)
    moves = np.empty((len(variances), steps, _PATHS))
    variance = variances[:, None]
    for step in range(steps):
        moves[:, step] = np.sqrt(variance) * shocks[step]
        variance = omega + alpha * moves[:, step] ** 2 + beta * variance
    # The law is symmetric, so sizes tell both tails, and the median is exactly zero.
    sizes = np.sort(np.abs(moves.cumsum(axis=1)))[..., (np.abs(2 * levels - 1) * _PATHS).astype(int)]
    return np.sign(levels - 0.5) * sizes / np.sqrt(variances)[:, None, None]  # type: ignore[no-any-return]


def arima(origins: Origins, steps: int, levels: Floats) -> Floats:
    from scipy.signal import lfilter
    from statsmodels.tsa.arima.model import ARIMA

    parts = []
    for rows, sample, returns in _fits(origins):
        unit, ar, ma, variance = _size(sample), 0.0, 0.0, 1.0
        if np.count_nonzero(sample) >= _ENOUGH_TO_FIT:
            with warnings.catch_warnings(action="ignore"):  # returns are near noise, so the fit is often flat
                ar, ma, variance = ARIMA(sample / unit, order=(1, 0, 1), trend="n").fit(cov_type="none").params
        known = np.nan_to_num(returns)
        tomorrow = (ar * known + ma * lfilter([1.0, -ar], [1.0, ma], known))[rows]
        fading = np.cumsum(ar ** np.arange(steps))
        responses = np.append(1.0, 1 + (ar + ma) * fading[:-1])  # of the log price to one shock
        spread = unit * np.sqrt(variance * np.cumsum(responses**2))
        parts.append((tomorrow[:, None] * fading)[..., None] + spread[:, None] * ndtri(levels))
    return np.concatenate(parts)
