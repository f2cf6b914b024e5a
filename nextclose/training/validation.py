"""The scores on a card: a network beside the baselines, on days that it was not fitted to."""

from collections.abc import Sequence

import numpy as np

from nextclose.market.cleaning import History
from nextclose.models.card import Period, Score
from nextclose.models.model import Model, Origins
from nextclose.training.progress import Progress
from nextclose.training.tally import Tally

_TICKERS_A_MARKET = 150  # GARCH is fitted to each


def held_out(histories: Sequence[History], first: np.datetime64) -> list[Origins]:
    by_market: dict[str, list[Origins]] = {}
    for history in histories:
        known = Origins.with_outcomes(history)
        if len(later := known.where(known.dates >= first)):
            by_market.setdefault(history.ticker.market.name, []).append(later)
    return [each for group in by_market.values() for each in group[:: -(-len(group) // _TICKERS_A_MARKET)]]


def period(origins: Sequence[Origins]) -> Period:
    days = np.unique(np.concatenate([days for each in origins for days in (each.dates, each.outcome_dates)]))
    return Period(first=days[0].item(), last=days[-1].item(), days=len(days), windows=sum(map(len, origins)))


def scores(models: Sequence[Model], origins: Sequence[Origins], progress: Progress) -> tuple[Score, ...]:
    """The first model is the one judged. A later one is left out if it has seen these days."""
    fair = [models[0], *(model for model in models[1:] if not model.card.has_seen_after(period(origins).first))]
    tallies = []
    for done, model in enumerate(fair):
        progress("Scoring beside the baselines", done, len(fair))
        is_older_namesake = done and model.card.name == fair[0].card.name
        tallies.append((model.card.version if is_older_namesake else model.card.name, Tally.of(model, origins)))
    progress("Scoring beside the baselines", len(fair), len(fair))
    garch = next(entry for entry in tallies if entry[0] == "garch")
    rows = [
        Score.model_validate({"model": name, "market": market, **row})
        for name, tally in tallies
        for market, row in tally.figures(["market"], garch).round(2).to_dict("index").items()
    ]
    return tuple(sorted(rows, key=lambda score: score.market))
