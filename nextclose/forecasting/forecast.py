"""Forecasts of many series from one call of each model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from nextclose.errors import InvalidRequestError, NextcloseError
from nextclose.forecasting.admission import admitted
from nextclose.forecasting.batch import Batch, each_of
from nextclose.forecasting.options import ForecastOptions
from nextclose.forecasting.overnight import Asked
from nextclose.forecasting.results import Forecast, Forecasts
from nextclose.forecasting.selection import Data, Selection, select
from nextclose.forecasting.workspace import Workspace
from nextclose.market.bars import LOOKBACK, Notice
from nextclose.market.notices import Notices
from nextclose.market.origins import Origins
from nextclose.market.overnight import OvernightMoves
from nextclose.market.prices import Prices
from nextclose.market.trading_status import trading_status
from nextclose.models.network import Network
from nextclose.models.registry import Registry, Versions
from nextclose.simulation.sessions import SESSION_DAYS
from nextclose.sources.bulk import Loaded
from nextclose.sources.waiting import waited_for

Answer = Forecast | NextcloseError

_ROWS_A_LOT = 140_000  # with more, each pass waits for fresh memory


def forecast(workspace: Workspace, data: Data, options: ForecastOptions, market: str | None = None) -> Forecasts:
    workspace.follow_promotions()
    versions = versions_for(workspace.registry, options)
    selection = select(workspace, data, options.as_of, market, versions.columns)
    return Forecasts(forecast_selection(workspace, selection, versions, options))


def versions_for(registry: Registry, options: ForecastOptions) -> Versions:
    """The versions that had seen no day after `as_of`. The first must reach the horizon."""
    versions = registry.versions(options.model, options.as_of)
    versions.first.refuse_beyond(options.horizon)
    return versions


def forecast_selection(
    workspace: Workspace, selection: Selection, versions: Versions, options: ForecastOptions
) -> dict[str, Answer]:
    """In the order asked for. May wait for downloads."""
    answers: dict[str, Answer] = {}
    ask = workspace.overnight.asking(options, versions.first)

    def asked_for(loaded: Mapping[str, Prices]) -> dict[str, Asked]:
        return {text: waited_for(partial(ask, each), workspace.settings.wait_seconds) for text, each in loaded.items()}

    def answer(asked: Mapping[str, Asked]) -> dict[str, Answer]:
        return dict(zip(asked, forecast_asked(versions, list(asked.values()), options), strict=True))

    parts = map(asked_for, in_lots(selection.load(options.as_of, whole=False), answers))
    for answered in each_of(versions.first, answer, parts):
        answers |= answered
    return {text: answers[text] for text in selection.requested}


def in_lots(loaded: Iterator[Loaded], refused: dict[str, Any]) -> Iterator[dict[str, Prices]]:
    """The prices, as many at a time as are cleaned together. The refusals are put in `refused`."""
    lot, rows = {}, 0
    for text, each in loaded:
        if isinstance(each, NextcloseError):
            refused[text] = each
            continue
        lot[text], rows = each, rows + min(len(each.bars.dates), LOOKBACK)
        if rows >= _ROWS_A_LOT:
            yield lot
            lot, rows = {}, 0
    if lot:
        yield lot


def forecast_asked(versions: Versions, asked: Sequence[Asked], options: ForecastOptions) -> list[Answer]:
    """Each has its own evening, so `options.as_of` is not read."""
    prices, evenings = [each.prices for each in asked], [each.as_of for each in asked]
    status, made = trading_status(prices, evenings), dict[int, Answer]()
    kept = max(options.history_days, SESSION_DAYS if options.touch else 1)
    for model, origins in admitted(versions, status, evenings, options.horizon):
        if options.for_a_holder and isinstance(model, Network):
            model = model.with_dividends_received()
        for moves, own in _by_night(origins, asked, status.notices).items():
            batch = Batch.of(model, origins[np.array(own)], options.horizon, moves)
            series_list, batch = batch.origins.series.tolist(), replace(batch, origins=batch.origins.alone(kept))
            is_finite = np.isfinite(batch.figures.sum(axis=(1, 2))).tolist()
            for place, (series, ticker) in enumerate(zip(series_list, batch.tickers, strict=True)):
                notices = *prices[series].notices, *status.notices.get(series, ())
                made[series] = Forecast(batch, place, ticker, notices, prices[series].provenance)
                if not is_finite[place]:
                    detail = f"{model.card.name} gives no numbers for {ticker.code}: use another."
                    made[series] = InvalidRequestError(detail, reason="unsuitable_model")
    return [made.get(series) or status.refusals[series] for series in range(len(asked))]


def _by_night(origins: Origins, asked: Sequence[Asked], notices: Notices) -> dict[OvernightMoves | None, list[int]]:
    """The origins' places by what New York did after them. None is for evening forecasts."""
    groups: dict[OvernightMoves | None, list[int]] = {}
    moves_after = cache(lambda night, day: night.moves_after(day))
    for place, (series, day) in enumerate(origins.evenings()):
        if isinstance(moves := moves_after(asked[series].night, day), Notice):
            notices[series].append(moves)
        groups.setdefault(None if isinstance(moves, Notice) else moves, []).append(place)
    return groups
