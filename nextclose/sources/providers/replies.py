"""Each provider's route to daily prices, and what its reply shows."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from typing import Any

import numpy as np

from nextclose.market.bars import CLOSE, COLUMNS, HIGH, LOW, OPEN, VOLUME, Bars, Floats
from nextclose.market.calendars import Market
from nextclose.market.dividends import DIVIDENDS_KNOWN
from nextclose.market.tickers import Ticker
from nextclose.sources.providers.pool import Ask

FIRST_DAY = date(2000, 1, 1)
_STAMPED_EARLY = timedelta(seconds=61)  # a session's last trade may be, before its end
_YAHOOS_LAG = timedelta(minutes=25)  # in Seoul. A trade older than that is the last one.
_AFTER_HOURS = timedelta(minutes=10)  # past Seoul's bell, a trade is no longer of the session


@dataclass(frozen=True, eq=False)
class Reply:
    bars: Bars  # with the unfinished day, and the days that have no prices
    is_over: bool | None = None  # whether its times show the newest final day's session over. None if it has none.
    bases: Floats | None = None  # for each row, the official close before it
    dividends: dict[date, float] | None = None  # by ex-dividend day, the drop in the log price
    is_refused: bool = False

    @property
    def has_prices(self) -> bool:
        return bool(self.bars.priced.any())


def from_naver(ticker: Ticker, now: datetime, ask: Ask) -> Reply:
    return Reply(_bars(ticker, ask(_period("naver", ticker.symbol, FIRST_DAY, now))))


def from_yahoo(ticker: Ticker, now: datetime, ask: Ask, first: date = FIRST_DAY) -> Reply:
    answer = ask(_period("yahoo", ticker.symbol, first, now))
    bars, is_over = _bars(ticker, answer), None
    if last := answer.get("last_trade"):
        market, moment = bars.ticker.market, datetime.fromisoformat(last["time"])
        is_finished, due = _is_after_the_session(market, moment, last["session_ends"], now), market.last_final_day(now)
        is_after_hours = ticker.is_krx_stock and moment >= market.bell(moment.date()) + _AFTER_HOURS
        if is_finished and not is_after_hours:
            bars = _with_last_close(bars, moment.date(), np.array(last["values"]))
        is_over = None if moment.date() < due else is_finished or moment.date() > due
    return Reply(bars, is_over, dividends=_drops(bars, answer.get("dividends", [])) if bars.priced.any() else None)


def from_daum(ticker: Ticker, count: int, ask: Ask) -> Reply:
    answer = ask({"route": "daum", "symbol": ticker.symbol, "count": count})
    return Reply(_bars(ticker, answer), bases=np.array(answer.get("bases", [])), is_refused="is_refused" in answer)


def from_naver_bars(ticker: Ticker, first: date, last: date, ask: Ask) -> Reply:
    """Each day's session, from its five-minute bars. The bar of the bell is the closing auction."""
    answer = ask({"route": "naver-bars", "symbol": ticker.symbol, "first": str(first), "last": str(last)})
    starts, values = np.array(answer["days"], "datetime64[s]"), np.array(answer["values"]).reshape(len(COLUMNS), -1)
    days, rows = starts.astype("datetime64[D]"), {}
    for day in np.unique(days).tolist():
        bell = np.datetime64(ticker.market.bell(day).replace(tzinfo=None))
        own = starts[days == day]
        # A thin stock may have no trade in the auction. Only a later bar then shows that the session is over.
        if own[0] <= bell <= own[-1]:
            session = values[:, (days == day) & (starts <= bell)]
            whole = [session[OPEN, 0], session[HIGH].max(), session[LOW].min()]
            is_whole = own[0] < bell - np.timedelta64(6, "h")
            rows[day] = [*(whole if is_whole else [np.nan] * 3), session[CLOSE, -1], session[VOLUME].sum()]
    bars = Bars(ticker, np.array(list(rows), "datetime64[D]"), np.array(list(rows.values())).reshape(-1, 5).T)
    return Reply(bars, last in rows if np.datetime64(last) in days else None)


def _period(route: str, symbol: str, first: date, now: datetime) -> dict[str, Any]:
    last = now + timedelta(days=2)  # exclusive at Yahoo, and in another time zone
    return {"route": route, "symbol": symbol, "first": str(first), "last": f"{last:%Y-%m-%d}"}


def _bars(ticker: Ticker, answer: dict[str, Any]) -> Bars:
    days = np.array(answer["days"], dtype="datetime64[D]")
    described = replace(
        ticker,
        market=ticker.market.with_weekdays_of(days),
        name=ticker.name or answer.get("name"),
        currency=answer.get("currency") or ticker.currency,
    )
    return Bars(described, days, np.array(answer["values"], dtype=float).reshape(len(COLUMNS), len(days)))


def _is_after_the_session(market: Market, last_trade: datetime, session_ends: str | None, now: datetime) -> bool:
    if market.name == "KRX":  # Yahoo ends its session at 15:00
        return market.bell(last_trade.date()) <= last_trade <= now - _YAHOOS_LAG
    bell = market.bell(last_trade.date())
    if session_ends:  # it knows other markets' hours and half days
        bell = datetime.combine(last_trade.date(), time.fromisoformat(session_ends), last_trade.tzinfo)
    return last_trade >= bell - _STAMPED_EARLY


def _with_last_close(bars: Bars, day: date, last: Floats) -> Bars:
    """The newest close stays null for hours, or its row absent, while it stands among the facts of the last trade."""
    if not len(bars) or day < bars.last_day or not bars.ticker.market.is_open(dates := np.array([day], "M8[D]"))[0]:
        return bars
    if day > bars.last_day:
        return replace(bars, dates=np.append(bars.dates, dates), values=np.column_stack([bars.values, last]))
    if not bars.priced[-1]:
        bars.values[:, -1] = np.where(bars.values[:, -1] > 0, bars.values[:, -1], last)
    return bars


def _drops(bars: Bars, dividends: list[tuple[str, float]]) -> dict[date, float]:
    """Over the close before, a dividend needs no restating after a split."""
    priced, shares = bars[bars.priced], dict[date, float]()
    for text, amount in dividends:
        if (day := date.fromisoformat(text)) >= priced.last_day - DIVIDENDS_KNOWN.item() and (
            row := int(priced.dates.searchsorted(np.datetime64(day)))
        ):
            shares[day] = shares.get(day, 0) + amount / priced.close[row - 1]
    return {day: round(-float(np.log1p(-share)), 6) for day, share in sorted(shares.items()) if 0 < share < 0.5}
