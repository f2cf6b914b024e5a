"""After a close, and for KRX again at dawn: refresh the watchlist, record its forecasts, and judge the earlier ones."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import numpy as np

from nextclose.bands import FIGURES, LEVELS, PRICE_LEVELS
from nextclose.errors import InvalidRequestError, NextcloseError, SourceUnavailableError
from nextclose.forecasting.asking import Asked
from nextclose.forecasting.forecast import forecast_asked, forecast_selection
from nextclose.forecasting.options import ForecastOptions
from nextclose.forecasting.results import Forecast
from nextclose.forecasting.selection import Selection
from nextclose.forecasting.workspace import Workspace
from nextclose.market.calendars import SURELY_FINAL, Market, as_days, day_at
from nextclose.market.cleaning import clean
from nextclose.market.origins import Origins
from nextclose.market.panel import Panel
from nextclose.market.prices import Prices
from nextclose.market.rounding import significant
from nextclose.models.baselines import BASELINES
from nextclose.models.model import predict
from nextclose.operations.settlement import ANCHOR_DAYS, changed_outcomes
from nextclose.records.track_record import RecordedForecast, TrackRecord
from nextclose.sources import bulk
from nextclose.sources.waiting import waited_for

_CORRECTED_WITHIN = timedelta(days=30)  # for how long a ticker that is no longer watched is still read
_A_MARKET = 3  # fewer tickers may be late on their own
_EVENING, _MORNING = ForecastOptions(history_days=ANCHOR_DAYS, overnight=False), ForecastOptions()
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Refreshed:
    summary: str
    markets: set[Market]
    incomplete: bool  # some prices were late, and are worth asking for again before the next close
    retry_at: datetime | None  # when the first of those may be downloaded again


def refresh(workspace: Workspace) -> Refreshed:
    record = TrackRecord(workspace.database)
    watched, failed = workspace.watchlist()
    unwatched = record.open_tickers(since=workspace.clock().date() - _CORRECTED_WITHIN)
    loaded = dict(bulk.load(workspace.source, list(dict.fromkeys([*watched, *unwatched]))))
    prices = {text: each for text, each in loaded.items() if isinstance(each, Prices)}
    panel = clean([each.bars for each in prices.values()]).panel
    in_hand = {text: prices[text] for text in watched if text in prices}

    workspace.follow_promotions(warm=True)
    versions = workspace.registry.versions()
    answers = forecast_selection(
        workspace, Selection(workspace.source, list(in_hand), set(), dict(in_hand)), versions, _EVENING
    )
    made = {text: each for text, each in answers.items() if isinstance(each, Forecast)}
    failed |= {text: each for text in watched if isinstance(each := answers.get(text, loaded[text]), NextcloseError)}
    now = workspace.clock()
    recorded = sum(_record(record, each, prices[text], now) for text, each in made.items())
    mornings, lacks_mornings = _record_mornings(workspace, record, [prices[text] for text in made])
    judged = sum(
        _judge(record, panel, series, each, now) for series, each in enumerate(prices.values()) if panel.lengths[series]
    )

    for text, refusal in failed.items():
        _log.warning("%s was left out. %s", text, refusal)
    late = {text: prices[text] for text in made if prices[text].stale}
    _fail_if_mostly_lacking([prices[text] for text in made], list(failed.values()), now)
    summary = f"{recorded} forecasts recorded, {judged} steps settled, {len(failed)} tickers left out"
    summary += f", {mornings} mornings recorded" if mornings else ""
    summary += ", no morning forecast for want of US prices" if lacks_mornings else ""
    markets = {each.bars.ticker.market for each in in_hand.values()}
    incomplete = bool(late) or lacks_mornings or any(refusal.retry_after for refusal in failed.values())
    retry_at = min(
        (each.fresh_until for each in late.values() if each.fresh_until and each.fresh_until > now), default=None
    )
    return Refreshed(f"{summary}, {len(late)} late" if late else summary, markets, incomplete, retry_at)


def _rows_ahead(made: Forecast, market: Market, now: datetime) -> list[dict[str, Any]]:
    """Steps whose day has begun are not forecasts."""
    shared = {"market": market.name, "last_close": made.last_close, "model": made.model.version, "recorded_at": now}
    ahead = (row for row in made.rows() if now < market.begins(row["date"]))
    return [shared | {field: row[field] for field in ("step", "date", *FIGURES)} for row in ahead]


def _record_mornings(workspace: Workspace, record: TrackRecord, prices: Sequence[Prices]) -> tuple[int, bool]:
    """How many were recorded, and whether late US prices are still worth waiting for."""
    seoul, count, is_lacking = workspace.markets["KRX"], 0, False
    if workspace.overnight.next_change(workspace.clock()):
        return 0, False  # over a Korean holiday, New York closes more than once
    korean = [each for each in prices if each.bars.ticker.market.name == seoul.name]
    night_of = workspace.overnight.asking(_MORNING, (versions := workspace.registry.versions()).first)
    asked = [Asked(each, None, waited_for(partial(night_of, each), workspace.settings.wait_seconds)) for each in korean]
    for made in forecast_asked(versions, [each for each in asked if each.night.new_york], _MORNING):
        now = workspace.clock()
        if isinstance(made, Forecast) and made.overnight:
            count += record.record_morning(made.ticker, made.as_of, _rows_ahead(made, seoul, now))
        elif isinstance(made, Forecast) and now < seoul.begins(made.dates[0]):
            is_lacking |= any(notice.code == "no_overnight" for notice in made.notices)
    return count, is_lacking


def _record(record: TrackRecord, made: Forecast, prices: Prices, now: datetime) -> bool:
    """A forecast from a close that is not the official one waits for that."""
    last = made.recent(ANCHOR_DAYS)
    closes = zip(last.dates.tolist(), last.close.tolist(), strict=True)
    official = {day: close for day, close in closes if day not in prices.unofficial}
    rows = _rows_ahead(made, made.series.market, now)
    return last.last_day in official and record.record(made.ticker, made.as_of, rows, official)


def _judge(record: TrackRecord, panel: Panel, series: int, prices: Prices, now: datetime) -> int:
    bars = panel.bars(series)
    recorded, first_day = record.origins(code := bars.ticker.code), day_at(bars.dates, 0)
    if not (later := [each for each in recorded if each.as_of >= first_day]):
        return 0
    origins = Origins.as_of(panel, np.full(len(later), series), as_days(each.as_of for each in later))
    changed = changed_outcomes(recorded, origins, prices.complete_to or bars.last_day, prices.unofficial)
    record.add_outcomes(code, changed, now)
    if lacking := [place for place, each in enumerate(later) if not each.has_baseline and each.as_of > first_day]:
        record.add_baselines(code, _garch_rows([later[place] for place in lacking], origins[np.array(lacking)]))
    return len(changed)


def _garch_rows(recorded: Sequence[RecordedForecast], origins: Origins) -> Iterator[dict[str, Any]]:
    """From the prices up to each origin, in the units of its last close."""
    garch = predict(BASELINES["garch"], origins, max(max(each.outcomes) for each in recorded))
    for origin, quantiles in zip(recorded, garch.quantiles(LEVELS), strict=True):
        levels = significant(origin.last_close * np.exp(quantiles)).tolist()
        for step in origin.outcomes:
            yield {"as_of": origin.as_of, "step": step, **dict(zip(PRICE_LEVELS, levels[step - 1], strict=True))}


def _fail_if_mostly_lacking(forecast_from: Sequence[Prices], refusals: Sequence[NextcloseError], now: datetime) -> None:
    """A bad ticker fails no run. Lacking the prices of most tickers, or of a whole market, does."""
    outages = [refusal for refusal in refusals if refusal.retry_after]
    if not forecast_from:
        raise next(iter(outages or refusals), InvalidRequestError("The watchlist is empty."))
    overdue = [each for each in forecast_from if _is_overdue(each, now)]
    watched, behind = (Counter(each.bars.ticker.market.name for each in group) for group in (forecast_from, overdue))
    mostly = len(outages) + len(overdue) > len(forecast_from) - len(overdue)
    for market, count in behind.most_common():
        if mostly or _A_MARKET <= count == watched[market]:
            newest = max(each.bars.last_day for each in overdue if each.bars.ticker.market.name == market)
            raise SourceUnavailableError(
                f"The prices of {count} {market} tickers are stale: they end on {newest}.", 600
            )
    if mostly:
        raise outages[0]


def _is_overdue(prices: Prices, now: datetime) -> bool:
    """A vendor's file is waited for until the next day has begun, and Seoul's official close until night."""
    market = prices.bars.ticker.market.at_exchange if prices.is_users_own else prices.bars.ticker.market
    if not prices.stale or prices.bars.last_day >= market.last_final_day(now):
        return False  # at most a day in the middle is missing
    if prices.is_users_own:
        return now >= market.begins(market.on_or_before(prices.bars.last_day, shift=2))
    return market.name != "KRX" or now >= market.bell(market.on_or_before(prices.bars.last_day, shift=1)) + SURELY_FINAL
