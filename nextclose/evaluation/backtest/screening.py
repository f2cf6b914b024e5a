"""What ranking a day's stocks by their median return has been worth."""

import pandas as pd

from nextclose.evaluation.scores import Scores
from nextclose.evaluation.significance import standard_error

FEWEST_STOCKS = 10  # on a day, so that a fifth is more than one
_HEADINGS = ("market", "step", "days", "rank_ic", "rank_ic_se", "top_minus_bottom", "top_minus_bottom_se")


def screening(scores: Scores) -> pd.DataFrame:
    """For each market, at the first and last step: means over the days, with their standard errors.

    `rank_ic` is Spearman's correlation. `top_minus_bottom` is the difference between the mean log returns of
    the highest and the lowest fifth, in percent. Days on which all medians are equal rank nothing.
    """
    rows = []
    for step in sorted({scores.steps[0], scores.steps[-1]}):
        pairs = scores.by_origin[[f"median_{step}", f"actual_{step}"]].set_axis(["median", "actual"], axis=1)
        for market, stocks in pairs.dropna().groupby("market"):
            daily = _daily(stocks.droplevel(["market", "ticker"]))
            if len(daily):
                means = (
                    value for name in daily for value in (daily[name].mean(), standard_error(daily[name].to_numpy()))
                )
                rows.append((market, step, len(daily), *means))
    return pd.DataFrame(rows, columns=list(_HEADINGS))


def _daily(stocks: pd.DataFrame) -> pd.DataFrame:
    days = stocks.groupby("day")
    counts = days["median"].transform("size").to_numpy()
    ranks = days.rank()
    centred = ranks.sub((counts + 1) / 2, axis=0)
    products = centred.assign(both=centred["median"] * centred["actual"], median=centred["median"] ** 2)
    sums = products.assign(actual=centred["actual"] ** 2).groupby("day").sum()
    fifth, rank = counts // 5, ranks["median"].to_numpy()
    top, bottom = (
        stocks["actual"].where(side).groupby("day").mean() for side in (rank > counts - fifth, rank <= fifth)
    )
    daily = pd.DataFrame(
        {"rank_ic": sums["both"] / (sums["median"] * sums["actual"]) ** 0.5, "spread": 100 * (top - bottom)}
    )
    return daily[days.size() >= FEWEST_STOCKS].dropna()
