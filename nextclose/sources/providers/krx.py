"""The download of a KRX series: its history from whoever has it, and its closes from all who do."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from functools import partial

import numpy as np

from nextclose.errors import NextcloseError, SourceUnavailableError
from nextclose.market.bars import Bars
from nextclose.market.calendars import AFTER_MARKET_FROM, Markets
from nextclose.market.cleaning import FROZEN_DAYS
from nextclose.market.joining import join, share_a_scale
from nextclose.market.tickers import Ticker
from nextclose.sources.providers import official, replies
from nextclose.sources.providers.cache import Stored
from nextclose.sources.providers.download import Downloader, finished
from nextclose.sources.providers.pool import Ask, DownloadPool
from nextclose.sources.providers.replies import Reply

PROVIDERS = ("yahoo", "daum", "naver-bars", "naver")  # of those that agree on a close, the first is its source
DAUM_DAYS = 100
_FEWEST_DAYS = 10  # of Daum's, and the most of Naver's bars
_YAHOO_SUFFIXES = {"KOSPI": ["KS"], "KOSDAQ": ["KQ"], "KONEX": []}
_YAHOO_YEARS = timedelta(days=1300)  # enough for the dividends, where the history is stored


@dataclass
class _Inquiry:
    """The providers, asked side by side so that a slow one holds up no other."""

    pools: dict[str, DownloadPool]
    patience: float
    asked: dict[str, Future[Reply]] = field(default_factory=dict)

    def ask(self, provider: str, route: Callable[[Ask], Reply]) -> None:
        self.asked[provider] = self.pools[provider].call(route)

    def wait(self, *providers: str, patient: bool = False) -> None:
        """For those, or for all."""
        wait([self.asked[name] for name in providers or self.asked], None if patient else self.patience)

    def wait_for_a_history(self) -> None:
        while not any(each.has_prices for name, each in self.replies.items() if name in ("naver", "yahoo")):
            if not (coming := [self.asked[name] for name in ("naver", "yahoo") if not self.asked[name].done()]):
                return
            wait(coming, return_when=FIRST_COMPLETED)

    @property
    def replies(self) -> dict[str, Reply]:
        done = {name: self.asked[name] for name in PROVIDERS if name in self.asked and self.asked[name].done()}
        return {name: each.result() for name, each in done.items() if not each.exception()}


class KrxDownloader:
    def __init__(self, pools: dict[str, DownloadPool], markets: Markets, patience: float) -> None:
        self._pools, self._patience, self._naver = pools, patience, Downloader(pools["naver"], markets)

    def download(self, ticker: Ticker, stored: Stored | None, now: datetime) -> Stored:
        """Three requests, and a fourth where they do not settle a close."""
        inquiry = _Inquiry(self._pools, self._patience)
        try:
            return self._download(inquiry, ticker, stored, now)
        finally:
            for future in inquiry.asked.values():
                future.cancel()  # what still waits its turn at a slow provider

    def _download(self, inquiry: _Inquiry, ticker: Ticker, stored: Stored | None, now: datetime) -> Stored:
        market, due = ticker.market, ticker.market.last_final_day(now)
        inquiry.ask("naver", partial(replies.from_naver, ticker, now))
        if due < AFTER_MARKET_FROM:
            inquiry.wait()
        if due >= AFTER_MARKET_FROM or "naver" not in inquiry.replies:
            inquiry.ask("yahoo", partial(_from_yahoo, ticker, stored, now))
            if ticker.is_stock and ticker.board != "KONEX":
                inquiry.ask("daum", partial(replies.from_daum, ticker, _days_wanted(stored, due)))
            inquiry.wait_for_a_history()
            inquiry.wait()
        provider, history = self._history(inquiry, ticker, stored, now)

        def counted() -> official.Count:
            answers = inquiry.replies
            return official.count(history, answers, stored, _has_no_after_market(history.ticker, answers), now)

        count, recently = counted(), market.on_or_before(due, -_FEWEST_DAYS)
        open_days = [
            day for day in (*count.unofficial, *count.withheld, *{due} & {*count.unconfirmed}) if day > recently
        ]
        if open_days and not _has_no_after_market(history.ticker, inquiry.replies):
            inquiry.ask("naver-bars", partial(replies.from_naver_bars, ticker, min(open_days), due))
            inquiry.wait("naver-bars")
            count = counted()
        if count.withheld:
            inquiry.wait(patient=True)
            count = counted()
        if len(count.withheld) > FROZEN_DAYS or not len(count.bars):
            raise _no_official_close(ticker, inquiry)

        def peers_reach(bars: Bars) -> date:
            is_current = provider == "naver" and not count.withheld
            return self._naver.peers_reach(bars, now, self._ask_naver) if is_current else bars.last_day

        yahoo, earlier = inquiry.replies.get("yahoo"), stored and stored.metadata
        return finished(
            count.bars,
            stored,
            now,
            peers_reach,
            withheld=bool(count.withheld),
            source=count.source or provider,
            unofficial=count.unofficial,
            unconfirmed=[day for day in count.unconfirmed if market.days_between(day, due) < DAUM_DAYS - 2],
            # Yahoo lacks the dividends of many Korean stocks, so that it has none shows nothing.
            dividends=(yahoo and yahoo.dividends) or (earlier and earlier.dividends) or None,
            yahoo_symbol=yahoo.bars.ticker.symbol if yahoo and yahoo.has_prices else earlier and earlier.yahoo_symbol,
        )

    def _history(self, inquiry: _Inquiry, ticker: Ticker, stored: Stored | None, now: datetime) -> tuple[str, Bars]:
        """Naver's, joined to what is stored. Another's only lengthens that, and only on a scale that both show."""
        due, answers, failure = ticker.market.last_final_day(now), inquiry.replies, None
        older = stored.bars.until(due) if stored else None
        for provider in ("naver", "yahoo", "daum"):
            if not (reply := answers.get(provider)) or not len((bars := reply.bars[reply.bars.priced]).until(due)):
                continue
            if provider != "naver":
                bars = replace(bars, ticker=replace(ticker, name=older.ticker.name if older else None))
            if older is None:
                return provider, bars
            if bars.last_day < older.last_day:
                failure = failure or self._pools[provider].failed("a reply that ends before the cached prices")
            elif provider == "naver" or share_a_scale(
                older, bars := bars[bars.dates >= older.dates[-_FEWEST_DAYS:][0]]
            ):
                return provider, join(older, bars)
        inquiry.asked["naver"].result()
        if failure:
            raise failure
        return "naver", self._naver.without_a_reply(ticker, stored, now, self._ask_naver)

    def _ask_naver(self, request: dict[str, object]) -> dict[str, object]:
        return self._pools["naver"].call(lambda ask: ask(request)).result()


def yahoo_symbols(ticker: Ticker) -> list[str]:
    if not ticker.is_stock:
        return [f"^{ticker.code}"]
    return [f"{ticker.code}.{suffix}" for suffix in _YAHOO_SUFFIXES.get(ticker.board or "", ["KS", "KQ"])]


def _from_yahoo(ticker: Ticker, stored: Stored | None, now: datetime, ask: Ask) -> Reply:
    """Its symbol names the board. Under the wrong one it has nothing, or prices that ended long ago."""
    due, known = ticker.market.last_final_day(now), stored and stored.metadata.yahoo_symbol
    first = min(due - _YAHOO_YEARS, stored.bars.last_day - timedelta(days=30)) if stored else replies.FIRST_DAY
    for symbol in sorted(yahoo_symbols(ticker), key=lambda each: each != known):
        reply = replies.from_yahoo(replace(ticker, symbol=symbol), now, ask, first)
        if reply.has_prices and ticker.market.days_between(reply.bars.last_day, due) < FROZEN_DAYS:
            return reply
    return Reply(Bars(ticker, np.empty(0, "datetime64[D]"), np.empty((5, 0))))


def _days_wanted(stored: Stored | None, due: date) -> int:
    if stored is None:
        return DAUM_DAYS
    first = min([stored.bars.last_day, *stored.metadata.unofficial, *stored.metadata.unconfirmed])
    return min(max(stored.bars.ticker.market.days_between(first, due) + 3, _FEWEST_DAYS), DAUM_DAYS)


def _has_no_after_market(ticker: Ticker, answers: dict[str, Reply]) -> bool:
    """Indices, KONEX and ETNs, which the other providers lack. With no listing, their refusals show KONEX."""
    if not ticker.is_stock or ticker.board == "KONEX" or "ETN" in (ticker.name or "").split():
        return True
    daum, yahoo = answers.get("daum"), answers.get("yahoo")
    return bool(ticker.board is None and daum and daum.is_refused and yahoo and not yahoo.has_prices)


def _no_official_close(ticker: Ticker, inquiry: _Inquiry) -> NextcloseError:
    failing = [name for name in inquiry.asked if name not in inquiry.replies]
    cause = f"{' and '.join(failing)} failed" if failing else "they lack them, or disagree"
    return SourceUnavailableError(
        f"No provider gives the official closes of {ticker.code}: {cause}. Ask again later, or run nextclose doctor.",
        60,
        reason="no_official_close",
        ticker=ticker.code,
    )
