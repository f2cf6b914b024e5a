"""The providers' newest quotes. They are kept in memory for seconds, and never stored as bars."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from time import sleep
from typing import Any

from cachetools import LRUCache

from nextclose.errors import NextcloseError
from nextclose.market.bars import Notice
from nextclose.market.clock import Clock, is_recent
from nextclose.market.quotes import Offer, Quote, no_quote
from nextclose.market.tickers import KRX_INDICES, Ticker
from nextclose.sources.providers.pool import Ask, DownloadPool
from nextclose.sources.source import Permit
from nextclose.sources.waiting import Pending

Found = Offer | Notice

_KEPT_FOR = timedelta(seconds=10)
_A_REQUEST = 1000  # codes that Naver takes
_GATHERING = 0.03  # seconds for which a request waits for more codes
_AUCTION = timedelta(minutes=1)  # for so long after Seoul's bell, its closing auction may not be in the price
_AFTER_MARKET = timedelta(minutes=30)
_YAHOO_INDICES = {code: f"^{code}" for code in KRX_INDICES}


class Quotes:
    def __init__(self, pools: Mapping[str, DownloadPool], board_of: Callable[[str], str | None], clock: Clock) -> None:
        self._pools, self._board_of, self._clock = pools, board_of, clock
        self._kept: LRUCache[str, tuple[datetime, Found]] = LRUCache(10_000)
        self._gathering: tuple[list[str], Future[dict[str, Any]]] | None = None
        self._lock = threading.RLock()

    def get(self, ticker: Ticker, permit: Permit) -> Found | Pending[Found]:
        with self._lock:
            moment, found = self._kept.get(ticker.code, (None, None))
        if found and is_recent(moment, self._clock(), _KEPT_FOR):
            return found
        if ticker.provider not in ("naver", "yahoo"):
            return no_quote("no_source", "No provider quotes this series: send your own.")
        if ticker.is_krx_stock:
            return self._awaited(
                ticker,
                partial(self._from_naver, ticker.code, permit),
                ticker.code,
                partial(self._from_yahoo, ticker, permit),
            )
        return self._from_yahoo(ticker, permit)

    def _from_yahoo(self, ticker: Ticker, permit: Permit) -> Found | Pending[Found]:
        """For KRX it is some twenty minutes late, which its time shows."""
        symbol = _YAHOO_INDICES.get(ticker.code, ticker.symbol)
        if ticker.is_krx_stock:
            symbol += ".KQ" if self._board_of(ticker.code) == "KOSDAQ" else ".KS"
        request, pool = {"route": "yahoo-quotes", "symbol": symbol}, self._pools["yahoo-quotes"]
        return self._awaited(ticker, lambda: pool.submit(symbol, lambda ask: ask(request), permit), symbol)

    def _from_naver(self, code: str, permit: Permit) -> Future[dict[str, Any]]:
        """Joins the request that has not left yet, or starts the next."""
        codes: list[str] = []

        def send(ask: Ask) -> dict[str, Any]:
            sleep(_GATHERING)
            with self._lock:
                self._gathering = None if self._gathering and self._gathering[0] is codes else self._gathering
            return ask({"route": "naver-quotes", "symbols": list(dict.fromkeys(codes))})

        with self._lock:
            if not self._gathering or len(self._gathering[0]) >= _A_REQUEST:
                self._gathering = codes, self._pools["naver-quotes"].submit(object(), send, permit)
            self._gathering[0].append(code)
            return self._gathering[1]

    def _awaited(
        self,
        ticker: Ticker,
        start: Callable[[], Future[Any]],
        symbol: str,
        otherwise: Callable[[], Found | Pending[Found]] | None = None,
    ) -> Found | Pending[Found]:
        def resume() -> Found | Pending[Found]:
            if failure := future.exception():
                return failed(failure)
            found = offer_of(ticker, future.result()["quotes"].get(symbol))
            if otherwise and isinstance(found, Notice) and found.values["reason"] not in ("halted", "no_trade"):
                return otherwise()
            return self._keep(ticker, found)

        def failed(failure: BaseException) -> Found | Pending[Found]:
            return (
                otherwise()
                if otherwise
                else self._keep(ticker, no_quote("failed", str(failure).partition(": ask")[0] + "."))
            )

        try:
            future = start()
        except NextcloseError as refusal:
            return failed(refusal)
        return Pending(future, resume, lambda: no_quote("failed", "The quote did not come in time."))

    def _keep(self, ticker: Ticker, found: Found) -> Found:
        with self._lock:
            self._kept[ticker.code] = self._clock(), found
        return found


def offer_of(ticker: Ticker, answer: Mapping[str, Any] | None) -> Found:
    """From a route's answer about one symbol."""
    if answer is None:
        return no_quote("unknown", f"The provider has none of {ticker.code}.")
    if answer.get("is_halted"):
        return no_quote("halted", f"Trading in {ticker.code} is halted.")
    if ticker.is_krx_stock and answer["values"][-1] == 0:
        return no_quote("no_trade", f"{ticker.code} has not traded today.")
    given = {
        name: value or None
        for name, value in zip(("price", "open", "high", "low", "volume"), answer["values"], strict=True)
    }
    try:
        quote = Quote.of({"time": answer["time"], **given})
    except NextcloseError:
        return no_quote("bad_quote", "The provider's quote has no believable price or time.")
    if ticker.is_krx_stock:
        late = quote.time - (bell := ticker.market.bell(ticker.market.day_of(quote.time)))
        if answer.get("is_after_market") or late >= _AFTER_MARKET:
            return no_quote("after_market", "The quote is of the after-market, and not of the session.")
        if "is_after_market" in answer and timedelta(0) <= late < _AUCTION:  # Naver stamps a reply, and not a trade
            quote = replace(quote, time=bell - timedelta(seconds=1))
    return Offer(quote, previous_close=answer["previous"] or None)
