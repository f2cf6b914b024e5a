"""One download, judged: is it whole, is the ticker real, and up to which day can it be trusted?"""

from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

import numpy as np

from nextclose.errors import UnknownTickerError
from nextclose.market import lateness
from nextclose.market.bars import COLUMNS, Bars
from nextclose.market.calendars import Markets
from nextclose.market.cleaning import FROZEN_DAYS
from nextclose.market.joining import join
from nextclose.market.providers.cache import Provenance, Stored, as_served
from nextclose.market.providers.pool import Ask, DownloadPool
from nextclose.market.source import is_recent
from nextclose.market.tickers import Ticker, symbol

# Tickers that trade every day: when one of these is empty or late, the provider is at fault.
_CANARIES = {"naver": "005930", "yahoo": "AAPL"}
_CANARY_TRUSTED = timedelta(seconds=20)


@dataclass
class Downloader:
    pool: DownloadPool
    markets: Markets
    _canary_seen: tuple[datetime, date] | None = None

    def download(self, ticker: Ticker, stored: Stored | None, now: datetime, ask: Ask) -> Stored:
        """The reply joined to what was stored, of which no day is lost."""
        reply = _fetch(ticker, now, ask)
        due = reply.ticker.market.last_final_day(now)
        bars = reply[reply.priced].until(due)
        if not len(bars):
            canary, canary_day = self._canary(ticker, now, ask)
            if canary.market.days_between(canary_day, canary.market.last_final_day(now)) > FROZEN_DAYS:
                raise self.pool.failed("old prices for every ticker")
            if stored is None:
                raise UnknownTickerError(
                    f"{ticker.provider} has no prices for {ticker.code}: check the code.", ticker=ticker.code
                )
            bars = stored.bars  # delisted tickers vanish from providers
        elif stored and bars.last_day < min(stored.bars.last_day, due):
            raise self.pool.failed("a reply that ends before the cached prices")
        elif stored:
            bars = join(stored.bars.until(due), bars)
        later = reply[reply.dates > np.datetime64(bars.last_day)]
        next_open = float(later.open[0]) if len(later) and later.open[0] > 0 else None
        served, _ = as_served(bars, next_open)
        complete_to = lateness.complete_to(
            served, due, lambda: self._peers_reach(served, due, now, ask), withheld=bool(len(later.until(due)))
        )
        name, currency = bars.ticker.name, bars.ticker.currency
        provenance = Provenance(
            fetched_at=now, complete_to=complete_to, name=name, currency=currency, next_open=next_open
        )
        return Stored(bars, provenance)

    def _peers_reach(self, bars: Bars, due: date, now: datetime, ask: Ask) -> date:
        canary, canary_day = self._canary(bars.ticker, now, ask)
        if canary.market == bars.ticker.market:
            return canary_day
        # Another market's prices show only that the provider has not stood still for weeks.
        is_current = canary.market.days_between(canary_day, canary.market.last_final_day(now)) <= 1
        is_long_gone = bars.ticker.market.days_between(bars.last_day, due) > FROZEN_DAYS
        return due if is_current and is_long_gone else bars.last_day

    def _canary(self, ticker: Ticker, now: datetime, ask: Ask) -> tuple[Ticker, date]:
        canary = symbol(_CANARIES[str(ticker.provider)], self.markets)
        assert canary
        seen = self._canary_seen
        if seen is None or not is_recent(seen[0], now, _CANARY_TRUSTED) or canary.code == ticker.code:
            reply = _fetch(canary, now, ask)
            if not len(bars := reply[reply.priced].until(canary.market.last_final_day(now))):
                raise self.pool.failed(f"no prices even for {canary.code}")
            seen = self._canary_seen = now, bars.last_day
        return canary, seen[1]


def _fetch(ticker: Ticker, now: datetime, ask: Ask) -> Bars:
    """The whole reply, with its unfinished day and the days that have no prices."""
    answer = ask({"provider": str(ticker.provider), "symbol": ticker.symbol, "today": f"{now:%Y-%m-%d}"})
    days = np.array(answer["days"], dtype="datetime64[D]")
    described = replace(
        ticker,
        market=ticker.market.with_weekdays_of(days),
        name=ticker.name or answer.get("name"),
        currency=answer.get("currency") or ticker.currency,
    )
    return Bars(described, days, np.array(answer["values"], dtype=float).reshape(len(COLUMNS), len(days)))
