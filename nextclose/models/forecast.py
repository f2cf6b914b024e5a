"""Quantiles turned into what users read: prices and chances on dated rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
from scipy.special import ndtr

from nextclose.market.bars import Floats, Notice
from nextclose.market.cleaning import History
from nextclose.market.source import Prices
from nextclose.market.standing import Standing, standing
from nextclose.market.tickers import Ticker
from nextclose.models.card import Card
from nextclose.models.model import Model, Origins, predict
from nextclose.models.quantiles import BANDS, HORIZON, MEDIAN, NORMAL_SCORES, ROOT_STEPS
from nextclose.refusals import InvalidRequest, LookAhead, Refusal

BAND_FIELDS = tuple(f"{edge}_{band}" for band in BANDS for edge in ("lo", "hi"))
FIGURES = ("close", "prob_up", *BAND_FIELDS)
ROW_FIELDS = ("step", "date", *FIGURES)
_BAND_LEVELS = [level for edges in BANDS.values() for level in edges]


@dataclass(frozen=True, eq=False)
class Forecast:
    ticker: Ticker
    as_of: date
    last_close: float
    dates: list[date]
    figures: Floats  # (HORIZON, FIGURES)
    model: Card
    notices: list[Notice]

    def rows(self, horizon: int = HORIZON) -> list[dict[str, Any]]:
        steps = zip(range(1, horizon + 1), self.dates, *self.figures.T.tolist(), strict=False)
        return [dict(zip(ROW_FIELDS, row, strict=True)) for row in steps]


def forecast(model: Model, prices: Sequence[Prices], as_of: date | None = None) -> list[Forecast | Refusal]:
    """Each series' forecast or refusal, from one call of the model."""
    checked = [_checked(model.card, each, as_of) for each in prices]
    ready = [each for each in checked if not isinstance(each, Refusal)]
    if not ready:
        return [each for each in checked if isinstance(each, Refusal)]
    histories = [known.history for known, _ in ready]
    origins = [Origins.latest(history) for history in histories]
    quantiles = predict(model, origins)
    closes = np.array([history.bars.close[-1] for history in histories])
    levels = significant(closes[:, None, None] * np.exp(quantiles))
    chances = prob_up(quantiles, origins).round(3)
    figures = np.dstack([levels[..., MEDIAN], chances, levels[..., _BAND_LEVELS]])
    made = (
        Forecast(known.history.ticker, known.day, tidy(close), dates, rows, model.card, known.notices)
        if np.isfinite(rows).all()
        else InvalidRequest(f"{model.card.name} gives no numbers for {known.history.ticker.code}: use another model.")
        for (known, dates), close, rows in zip(ready, closes.tolist(), figures, strict=True)
    )
    return [each if isinstance(each, Refusal) else next(made) for each in checked]


def _checked(card: Card, prices: Prices, as_of: date | None) -> tuple[Standing, list[date]] | Refusal:
    ticker = prices.bars.ticker
    try:
        if card.training and card.training.only_ticker not in (None, ticker.code):
            raise InvalidRequest(
                f"{card.name} learned the price levels of {card.training.only_ticker}, and forecasts nothing else."
            )
        known = standing(prices, as_of)
    except Refusal as refusal:
        return refusal.with_traceback(None)
    dates = ticker.market.days_after(np.array(known.day, dtype="datetime64[D]"), HORIZON).tolist()
    if card.trained_until and card.trained_until >= dates[0]:
        seen = f"The prices end on {known.day}, and the model has seen days up to {card.trained_until}"
        if as_of:
            return LookAhead(f"{seen}: ask for the model garch or naive, or train one with --until {known.day}.")
        known.notices.append(Notice("model_saw_later_days", f"{seen}. This is no test of its skill."))
    if as_of and as_of >= dates[0]:
        known.notices.append(Notice("earlier_day", f"There are no finished prices after {known.day}."))
    learned = card.training and card.training.level_range
    if learned and not learned[0] <= known.history.bars.close[-1] <= learned[1]:
        message = "The last close is outside the price levels that this model learned. Do not rely on it."
        known.notices.append(Notice("outside_learned_levels", message))
    return known, dates


def prob_up(quantiles: Floats, origins: Sequence[Origins]) -> Floats:
    """The chance of a close above the last one, (origins, HORIZON)."""
    upper = np.clip((quantiles < 0).sum(axis=-1, keepdims=True), 1, len(NORMAL_SCORES) - 1)
    low, high = (np.take_along_axis(quantiles, edge, axis=-1) for edge in (upper - 1, upper))
    share = -low / np.maximum(high - low, 1e-12)
    score = NORMAL_SCORES[upper - 1] + share * np.diff(NORMAL_SCORES)[upper - 1]
    # Prices move in ticks, so some days end unchanged. A smooth law counts half of those as up.
    unchanged = np.concatenate([_share_unchanged(each.history, each.rows) for each in origins])
    chance: Floats = ndtr(-score[..., 0]) * (1 - unchanged[:, None] / ROOT_STEPS)
    return np.clip(chance, 0.005, 0.995)


def _share_unchanged(history: History, rows: Any, days: int = 120) -> Floats:
    count = np.cumsum(history.returns == 0)
    share: Floats = (count[rows] - count[np.maximum(rows - days, 0)]) / np.minimum(rows, days)
    return share


def significant(prices: Floats, digits: int = 6) -> Floats:
    places = digits - 1 - np.floor(np.log10(prices))
    # Only whole powers of ten are exact, so multiply by one or divide by one.
    up, down = 10.0 ** np.maximum(places, 0), 10.0 ** np.maximum(-places, 0)
    rounded: Floats = np.round(prices * up / down) * down / up
    return rounded


def tidy(price: float) -> float:
    """A price as it was quoted. Yahoo's pass through single precision: 269.7 comes as 269.70001220703125."""
    if price.is_integer():
        return int(price) if abs(price) < 2**53 else price  # JSON's readers and writers hold no longer integers
    return float(str(np.float32(price))) if float(np.float32(price)) == price else price
