"""The scores on a card: a network beside the baselines, on days that it was not fitted to."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from nextclose.evaluation.outcomes import beside_outcomes, with_outcomes
from nextclose.evaluation.scores import Scores
from nextclose.forecasting.batch import Batch
from nextclose.market.origins import Origins
from nextclose.market.panel import Panel
from nextclose.models.card import Period, Score
from nextclose.models.model import Model
from nextclose.progress import Progress

_TICKERS_A_MARKET = 150  # GARCH is fitted to each
_TICKERS_FOR_A_SCORE = 5
_TICKERS_DRAWN = 3


def held_out(panel: Panel, first: np.datetime64, steps: int) -> Origins:
    known, by_market = with_outcomes(panel, steps), dict[str, list[int]]()
    later = known[known.dates >= first]
    for series in np.unique(later.series).tolist():
        by_market.setdefault(panel.tickers[series].market.name, []).append(series)
    # Beside real markets, the scores of a lone index or currency would pass for those of its kind.
    fewest = _TICKERS_FOR_A_SCORE if sum(map(len, by_market.values())) > _TICKERS_A_MARKET else 1
    groups = [group for group in by_market.values() if len(group) >= fewest]
    drawn = [each for group in groups for each in group[:: math.ceil(len(group) / _TICKERS_A_MARKET)]]
    return later[np.isin(later.series, drawn)]


def period(origins: Origins, steps: int) -> Period:
    days = np.union1d(origins.dates, origins.panel.dates[origins.rows + steps])
    return Period(first=days[0].item(), last=days[-1].item(), days=len(days), windows=len(origins))


def scores(model: Model, others: Sequence[Model], origins: Origins, progress: Progress) -> tuple[Score, ...]:
    """Another model is left out if it has seen these days, or has fewer steps."""
    own, first = model.card, origins.dates.min().item()
    fair = {own.name: model} | {
        each.card.version if each.card.name == own.name else each.card.name: each
        for each in others
        if not each.card.has_seen_after(first) and each.card.steps >= own.steps
    }
    scored = {}
    for done, (name, each) in enumerate(fair.items(), start=1):
        scored[name] = Scores.of(each, origins, own.steps)
        progress("Scoring beside the baselines", done, len(fair))
    rows = []
    for name, own_scores in scored.items():
        table = own_scores.metrics(["market"], ("garch", scored["garch"]))
        table["mae1_vs_last"] = own_scores.metrics(["step", "market"])["mae_vs_last"].loc[1]
        by_market = table.round(2).to_dict("index")
        rows += [Score.model_validate({"model": name, "market": market, **row}) for market, row in by_market.items()]
    return tuple(sorted(rows, key=lambda score: score.market))


def next_days(model: Model, origins: Origins) -> pd.DataFrame:
    """The rows of step 1, for the tickers that have the most."""
    drawn = np.argsort(-np.bincount(origins.series), kind="stable")[:_TICKERS_DRAWN]
    return beside_outcomes(Batch.of(model, origins[np.isin(origins.series, drawn)], 1)).to_frame()
