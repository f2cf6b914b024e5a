"""ARIMA(1,1,1) of the log price, from statsmodels."""

import warnings

import numpy as np
from scipy.special import ndtri

from nextclose.market.bars import Floats
from nextclose.market.origins import Origins
from nextclose.models.baselines.refits import refits


def arima(origins: Origins, steps: int, levels: Floats) -> Floats:
    from scipy.signal import lfilter
    from statsmodels.tsa.arima.model import ARIMA

    parts = []
    for returns, rows, unit, sample in refits(origins):
        ar, ma, variance = 0.0, 0.0, 1.0
        if sample is not None:
            with warnings.catch_warnings(action="ignore"):  # returns are near noise, so the fit is often flat
                ar, ma, variance = ARIMA(sample, order=(1, 0, 1), trend="n").fit(cov_type="none").params
        known = np.nan_to_num(returns)
        tomorrow = (ar * known + ma * lfilter([1.0, -ar], [1.0, ma], known))[rows]
        fading = np.cumsum(ar ** np.arange(steps))
        responses = np.append(1.0, 1 + (ar + ma) * fading[:-1])  # of the log price to one shock
        spread = unit * np.sqrt(variance * np.cumsum(responses**2))
        parts.append((tomorrow[:, None] * fading)[..., None] + spread[:, None] * ndtri(levels))
    return np.concatenate(parts)
