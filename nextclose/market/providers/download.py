"""One download, judged: is it whole, is the ticker real, and up to which day can it be trusted?"""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

import numpy as np

from nextclose.market.bars import COLUMNS, Bars
from nextclose.market.calendars import Markets
from nextclose.market.cleaning import FROZEN_DAYS
from nextclose.market.providers.cache import Cached, Provenance
from nextclose.market.providers.lane import Ask, Lane
from nextclose.market.tickers import Ticker, symbol
from nextclose.refusals import UnknownTicker

# Tickers that trade every day: when one of these is empty or late, the provider is at fault.
_WITNESSES = {"naver": "005930", "yahoo": "AAPL"}
_WITNESS_TRUSTED = timedelta(seconds=20)
_OVERLAP_DAYS = 20


@dataclass
class Downloader:
    lane: Lane
    markets: Markets
    _witnessed: tuple[datetime, date] | None = None

    def download(self, ticker: Ticker, cached: Cached | None, now: datetime, ask: Ask) -> tuple[Bars, Provenance]:
        bars, name, currency = _fetch(ticker, now, ask)
        if not len(bars):
            witness, witness_day = self._witness(ticker, now, ask)
            if witness.market.days_between(witness_day, witness.market.last_final_day(now)) > FROZEN_DAYS:
                raise self.lane.failed("old prices for every ticker")
            if cached is None:
                raise UnknownTicker(f"{ticker.provider} has no prices for {ticker.code}: check the code.")
            # Delisted tickers vanish from providers. What was cached stays.
            bars, name, currency = cached.bars, cached.provenance.name, cached.provenance.currency
        elif cached and bars.last_day < cached.bars.last_day:
            raise self.lane.failed("a reply that ends before the cached prices")
        if ticker.provider == "krx-index" and np.diff(bars.dates).astype(int).max(initial=0) > 30:
            raise self.lane.failed("a reply with a year missing")
        complete_to = self._complete_to(bars, now, ask)
        provenance = Provenance(fetched_at=now, complete_to=complete_to, name=name, currency=currency)
        return _with_older_rows(bars, cached.bars) if cached else bars, provenance

    def _complete_to(self, bars: Bars, now: datetime, ask: Ask) -> date:
        """Missing last days mean that the stock did not trade, or that the provider is behind."""
        market = bars.ticker.market
        due = market.last_final_day(now)
        if bars.last_day >= due or bars.ticker.provider not in _WITNESSES:
            return bars.last_day
        witness, witness_day = self._witness(bars.ticker, now, ask)
        if witness.market == market:
            return max(bars.last_day, witness_day)
        provider_is_current = witness.market.days_between(witness_day, witness.market.last_final_day(now)) <= 1
        return due if provider_is_current and market.days_between(bars.last_day, due) > FROZEN_DAYS else bars.last_day

    def _witness(self, ticker: Ticker, now: datetime, ask: Ask) -> tuple[Ticker, date]:
        witness = symbol(_WITNESSES.get(ticker.provider or "", ticker.code), self.markets)
        assert witness
        if self._witnessed is None or now - self._witnessed[0] > _WITNESS_TRUSTED or witness.code == ticker.code:
            bars, _, _ = _fetch(witness, now, ask)
            if not len(bars):
                raise self.lane.failed(f"no prices even for {witness.code}")
            self._witnessed = now, bars.last_day
        return witness, self._witnessed[1]


def _fetch(ticker: Ticker, now: datetime, ask: Ask) -> tuple[Bars, str | None, str | None]:
    answer = ask({"provider": str(ticker.provider), "symbol": ticker.symbol, "today": f"{now:%Y-%m-%d}"})
    days = np.array(answer["days"], dtype="datetime64[D]")
    bars = Bars(ticker, days, np.array(answer["values"], dtype=float).reshape(len(COLUMNS), len(days)))
    return bars.until(ticker.market.last_final_day(now)), answer.get("name"), answer.get("currency")


def _with_older_rows(new: Bars, old: Bars) -> Bars:
    """Providers give only recent years, and rewrite them after a split: keep old rows that still join."""
    _, in_new, in_old = np.intersect1d(new.dates, old.dates, return_indices=True)
    first_new, first_old = in_new[:_OVERLAP_DAYS], in_old[:_OVERLAP_DAYS]
    if len(first_new) < _OVERLAP_DAYS or not np.allclose(new.close[first_new], old.close[first_old], rtol=1e-4):
        return new
    older = old[old.dates < new.dates[0]]
    return Bars(new.ticker, np.concatenate([older.dates, new.dates]), np.hstack([older.values, new.values]))
