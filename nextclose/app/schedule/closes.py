"""After a close: refresh the watchlist, record its forecasts, and settle the earlier ones."""

import logging
from dataclasses import dataclass
from datetime import date

import numpy as np

from nextclose.app.track_record import TrackRecord
from nextclose.app.workspace import Workspace
from nextclose.market import bulk
from nextclose.market.bars import LOOKBACK
from nextclose.market.calendars import Days, Market
from nextclose.market.cleaning import History, clean
from nextclose.market.source import Prices
from nextclose.models.forecast import Forecast, forecast
from nextclose.refusals import InvalidRequest, Refusal, SourceUnavailable

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Refreshed:
    summary: str
    markets: set[Market]
    incomplete: bool  # some prices were late, and are worth asking for again before the next close


def refresh(workspace: Workspace) -> Refreshed:
    record = TrackRecord(workspace.database)
    watched, failed = workspace.watchlist()
    outcomes = dict(bulk.load(workspace.source, list(dict.fromkeys([*watched, *record.unsettled_tickers()]))))
    prices = {text: outcome for text, outcome in outcomes.items() if isinstance(outcome, Prices)}
    failed |= {text: outcome for text, outcome in outcomes.items() if isinstance(outcome, Refusal)}
    late = {text: SourceUnavailable("Its prices are stale.", 600) for text, each in prices.items() if each.stale}
    failed |= late

    workspace.follow_promotions(warm=True)
    model = workspace.registry.load(workspace.registry.choose())
    fresh = [text for text in watched if text not in failed]
    made = dict(zip(fresh, forecast(model, [prices[text] for text in fresh]), strict=True))
    failed |= {text: each for text, each in made.items() if isinstance(each, Refusal)}
    forecasts = [each for each in made.values() if isinstance(each, Forecast)]
    recorded = record.record(forecasts, workspace.clock())
    settled = record.settle(*_known(list(prices.values())))

    for text, refusal in failed.items():
        _log.warning("%s was left out. %s", text, refusal)
    outages = [refusal for refusal in failed.values() if refusal.retry_after]
    if not forecasts or len(outages) > len(forecasts):
        raise next(iter(outages or failed.values()), InvalidRequest("The watchlist is empty."))
    summary = f"{recorded} forecasts recorded, {settled} steps settled, {len(failed)} tickers left out"
    return Refreshed(summary, {each.bars.ticker.market for each in prices.values()}, bool(outages))


def _known(prices: list[Prices]) -> tuple[dict[str, tuple[History, date]], dict[str, Days]]:
    """Each series, and the days on which its market really opened: those on which any of them has a row."""
    histories: dict[str, tuple[History, date]] = {}
    days: dict[str, list[Days]] = {}
    for each in prices:
        bars = each.bars[-LOOKBACK:]
        if len(bars):
            history = clean(bars)
            histories[bars.ticker.code] = history, each.complete_to or bars.last_day
            # Yahoo fills some holidays with a repeated close. Naver's repeats are days with no trade.
            rows = history.dates if each.source == "yahoo" else np.setdiff1d(bars.dates, history.impossible)
            days.setdefault(bars.ticker.market.name, []).append(rows)
    return histories, {market: np.unique(np.concatenate(rows)) for market, rows in days.items()}
