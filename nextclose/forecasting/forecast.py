"""Forecasts of many series from one call of each model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import cache, lru_cache, partial
from typing import Any, cast

import numpy as np

from nextclose.errors import InvalidRequestError, NextcloseError, unless_refused
from nextclose.forecasting.admission import admitted
from nextclose.forecasting.asking import Asked, Asking
from nextclose.forecasting.batch import Batch, each_of
from nextclose.forecasting.explanation import widths
from nextclose.forecasting.options import ForecastOptions
from nextclose.forecasting.results import Forecast, Forecasts
from nextclose.forecasting.selection import Data, Selection, select
from nextclose.forecasting.workspace import Workspace
from nextclose.market.bars import LOOKBACK, Notice
from nextclose.market.calendars import Market
from nextclose.market.origins import Origins
from nextclose.market.overnight import OvernightMoves
from nextclose.market.prices import Prices
from nextclose.market.quotes import Offer, Quote, fault_of, no_quote
from nextclose.market.ticks import EVIDENCE_DAYS
from nextclose.market.trading_status import TradingStatus, trading_status
from nextclose.models.model import Model
from nextclose.models.network import Network
from nextclose.models.registry import Registry, Versions
from nextclose.models.today import Today
from nextclose.simulation.sessions import SESSION_DAYS
from nextclose.sources.bulk import Loaded
from nextclose.sources.waiting import Waiting

Answer = Forecast | NextcloseError

_ROWS_A_LOT = 140_000  # with more, each pass waits for fresh memory


def forecast(workspace: Workspace, data: Data, options: ForecastOptions, market: str | None = None) -> Forecasts:
    workspace.follow_promotions()
    versions = versions_for(workspace.registry, options)
    selection = select(workspace, data, options.as_of, market, versions.columns)
    if options.supplied:
        (given := options.supplied.of_only(selection.requested)).refuse_others(selection.requested)
        options = options._replace(supplied=given)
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
    ask = Asking(workspace, options, versions.first)

    def asked_for(loaded: Mapping[str, Prices]) -> dict[str, Asked]:
        # Every step is started before any is waited for, so that the quotes travel together.
        steps = {text: partial(ask, text, each) for text, each in loaded.items()}
        waited = Waiting(steps, workspace.settings.wait_seconds).blocking(at_once=len(steps))
        return {text: unless_refused(each) for text, each in waited}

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
    kept = max(options.history_days, SESSION_DAYS if options.needs_paths else EVIDENCE_DAYS)
    for admitted_model, origins in admitted(versions, status, evenings, options.horizon):
        model = for_a_holder(admitted_model) if options.for_a_holder else admitted_model
        for (moves, is_live), own in _by_moment(origins, asked, status).items():
            chosen = origins[np.array(own)]
            series_list, quotes = chosen.series.tolist(), _quotes_used(chosen, asked) if is_live else None
            batch = Batch.of(model, chosen, options.horizon, moves, Today.of(quotes, chosen) if quotes else None)
            explained = widths(model, chosen, batch.prediction, batch.usual_volatility) if options.explain else None
            for place, notice in (
                coming.notices(options.horizon, model.card) if (coming := batch.prediction.coming) else ()
            ):
                status.notices[series_list[place]].append(notice)
            batch = replace(batch, origins=chosen.alone(kept), widths=explained, is_on_ticks=options.ticks)
            is_finite = np.isfinite(batch.summary.sum(axis=(1, 2))).tolist()
            for place, (series, ticker) in enumerate(zip(series_list, batch.tickers, strict=True)):
                notices = *prices[series].notices, *status.notices.get(series, ())
                made[series] = Forecast(
                    batch, place, ticker, notices, prices[series].provenance, quotes[place] if quotes else None
                )
                if not is_finite[place]:
                    detail = f"{model.card.name} gives no numbers for {ticker.code}: use another."
                    made[series] = InvalidRequestError(detail, reason="unsuitable_model")
    return [made.get(series) or status.refusals[series] for series in range(len(asked))]


def for_a_holder(model: Model) -> Model:
    """Of the price together with its dividends."""
    return model.without("dividend.") if isinstance(model, Network) else model


def _by_moment(
    origins: Origins, asked: Sequence[Asked], status: TradingStatus
) -> dict[tuple[OvernightMoves | None, bool], list[int]]:
    """The origins' places by what New York did after them, and whether they have a quote. Causes go to the status."""
    groups: dict[tuple[OvernightMoves | None, bool], list[int]] = {}
    moves_after = cache(lambda night, day: night.moves_after(day))
    is_offered = any(isinstance(each.offer, Offer) for each in asked)
    closes, limits = origins.closes.tolist(), origins.daily_limits().tolist() if is_offered else []
    first_days = origins.days_after(origins.days, 1)[:, 0].tolist()
    for place, (series, day) in enumerate(origins.evenings()):
        prices, _, night, offer, now, _ = asked[series]
        market = prices.bars.ticker.market
        if isinstance(offer, Offer) and (
            fault := fault_of(offer, market, first_days[place], closes[place], limits[place], now)
        ):
            offer = InvalidRequestError(fault[1], reason=fault[0]) if offer.is_the_callers else no_quote(*fault)
        if isinstance(offer, NextcloseError):
            status.refusals[series] = offer
            continue
        moves = moves_after(night, day)
        notices = [each for each in (moves, offer) if isinstance(each, Notice)]
        if (
            now
            and not isinstance(offer, Offer)
            and (unseen := _unseen_session(market, first_days[place], now, prices.is_users_own))
        ):
            notices.append(unseen)
        if notices:
            status.notices[series] += notices
        groups.setdefault((None if isinstance(moves, Notice) else moves, isinstance(offer, Offer)), []).append(place)
    return groups


@lru_cache(maxsize=64)
def _unseen_session(market: Market, day: date, now: datetime, is_at_the_exchange: bool) -> Notice | None:
    if not market.opens(day) <= now < (market.at_exchange if is_at_the_exchange else market).final_at(day):
        return None
    message = f"Trading on {day} has begun, and this forecast knows nothing of it: ask for a live one."
    return Notice("session_not_included", message, {"day": day})


def _quotes_used(origins: Origins, asked: Sequence[Asked]) -> list[Quote]:
    quotes = [cast(Offer, asked[series].offer).quote for series in origins.series.tolist()]
    changes = (np.array([each.price for each in quotes]) / origins.closes - 1).round(6).tolist()
    return [
        Quote(q.time, q.price, q.open, q.high, q.low, q.volume, change)
        for q, change in zip(quotes, changes, strict=True)
    ]
