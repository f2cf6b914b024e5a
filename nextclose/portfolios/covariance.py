"""The covariance of coming returns, for portfolio optimisers."""

from itertools import starmap

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from nextclose.errors import NextcloseError
from nextclose.forecasting.options import ForecastOptions
from nextclose.forecasting.selection import Data
from nextclose.forecasting.workspace import Workspace
from nextclose.market.bars import Floats
from nextclose.market.holdings import refuse_too_many
from nextclose.portfolios.shared_days import marginal_of, together
from nextclose.simulation.joint import JointPaths
from nextclose.simulation.past import PAST_DAYS

_PATHS = 8192
_WILDEST = 5  # deviations. A few paths must not set a correlation.
_MAIN_SHARE = 0.95  # of the main move, so that even twins keep a little of their own


def covariance(
    workspace: Workspace, data: Data, options: ForecastOptions, market: str | None = None
) -> tuple[pd.DataFrame, dict[str, NextcloseError]]:
    """The forecasts' variances, with the correlations of their joint paths. Also why a series is not in it."""
    made = together(workspace, data, options, market, refuse_too_many)
    if not made:
        return pd.DataFrame(), made.errors
    joint, places = (
        JointPaths(list(starmap(marginal_of, made.items())), _PATHS, seed=0),
        {code: at for at, code in enumerate(made)},
    )
    moves = np.empty((len(made), _PATHS), np.float32)
    for code, returns in joint.of(list(made)):
        moves[places[code]] = (returns[-1] - returns[-1].mean()) / (returns[-1].std() + 1e-12)
    moves = moves.clip(-_WILDEST, _WILDEST)
    moves /= np.linalg.norm(moves, axis=1, keepdims=True) + 1e-12
    deviations = np.array([each.distribution.deviation()[-1] for each in made.values()]).clip(1e-8)
    ids = made.ids
    return pd.DataFrame(
        _shrunk((moves @ moves.T).astype(float)) * np.outer(deviations, deviations), ids, ids
    ), made.errors


def _shrunk(correlations: Floats) -> Floats:
    """Towards what the main common move explains. With more series to the past's days, more of the rest is noise."""
    count = len(correlations)
    (size,), main = eigh(correlations, subset_by_index=[count - 1, count - 1])
    doubt = count / (count + PAST_DAYS)
    shrunk: Floats = (1 - doubt) * correlations + doubt * _MAIN_SHARE * size * main @ main.T
    np.fill_diagonal(shrunk, 1)
    return (shrunk + shrunk.T) / 2
