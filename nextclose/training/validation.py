"""The scores on a card: a network beside the baselines, on days that it was not fitted to."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from nextclose.market.cleaning import History
from nextclose.models.card import Period, Score
from nextclose.models.figures import figures, past_rows
from nextclose.models.model import Model, Origins, predict
from nextclose.training.metrics import Metrics
from nextclose.training.progress import Progress

_TICKERS_A_MARKET = 150  # GARCH is fitted to each
_TICKERS_FOR_A_SCORE = 5
_TICKERS_DRAWN = 3


def held_out(histories: Sequence[History], first: np.datetime64, steps: int) -> list[Origins]:
    by_market: dict[str, list[Origins]] = {}
    for history in histories:
        known = Origins.with_outcomes(history, steps)
        if len(later := known.where(known.dates >= first)):
            by_market.setdefault(history.ticker.market.name, []).append(later)
    # Beside real markets, the scores of a lone index or currency would pass for those of its kind.
    fewest = _TICKERS_FOR_A_SCORE if sum(map(len, by_market.values())) > _TICKERS_A_MARKET else 1
    groups = [group for group in by_market.values() if len(group) >= fewest]
    return [each for group in groups for each in group[:: math.ceil(len(group) / _TICKERS_A_MARKET)]]


def period(origins: Sequence[Origins], steps: int) -> Period:
    days = np.unique(np.concatenate([days for each in origins for days in (each.dates, each.outcome_dates(steps))]))
    return Period(first=days[0].item(), last=days[-1].item(), days=len(days), windows=sum(map(len, origins)))


def scores(model: Model, others: Sequence[Model], origins: Sequence[Origins], progress: Progress) -> tuple[Score, ...]:
    """Another model is left out if it has seen these days, or has fewer steps."""
    own, first = model.card, min(each.dates[0] for each in origins).item()
    fair = {own.name: model} | {
        each.card.version if each.card.name == own.name else each.card.name: each
        for each in others
        if not each.card.has_seen_after(first) and each.card.steps >= own.steps
    }
    scored = {}
    for done, (name, each) in enumerate(fair.items(), start=1):
        scored[name] = Metrics.of(each, origins, own.steps)
        progress("Scoring beside the baselines", done, len(fair))
    rows = []
    for name, metrics in scored.items():
        table = metrics.figures(["market"], ("garch", scored["garch"]))
        table["mae1_vs_last"] = metrics.figures(["step", "market"])["mae_vs_last"].loc[1]
        by_market = table.round(2).to_dict("index")
        rows += [Score.model_validate({"model": name, "market": market, **row}) for market, row in by_market.items()]
    return tuple(sorted(rows, key=lambda score: score.market))


def next_days(model: Model, origins: Sequence[Origins]) -> pd.DataFrame:
    """The rows of step 1, for the tickers that have the most."""
    drawn = sorted(origins, key=len, reverse=True)[:_TICKERS_DRAWN]
    made = ((each, figures(predict(model, [each], 1), [each])) for each in drawn)
    return pd.concat([past_rows(each, each.dates, found, model.card.version) for each, found in made])
